package main

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/loader"
)

// streamFlags say which batches to make, and which of them this process gets.
type streamFlags struct {
	drawFlags
	negatives               negativeFlags
	hops                    hopFlags
	seeds                   seedFlags
	tables                  streamTableFlags // registered apart, since demo has tables of its own
	batch                   int
	fixedShapes             bool
	epochs, fromStep, steps int64
	rank, world, prefetch   int
}

func (s *streamFlags) register(cmd *cobra.Command) {
	s.drawFlags.register(cmd, datasets.Train)
	flags := cmd.Flags()
	flags.IntVar(&s.batch, "batch", 1024, "positive edges, seed nodes or samples in a batch")
	flags.BoolVar(&s.fixedShapes, "fixed-shapes", false, "give each list one length in all batches, with masked filler")
	flags.Int64Var(&s.epochs, "epochs", 1, "the end: so many epochs after step 0")
	flags.Int64Var(&s.fromStep, "from-step", 0, "the step to start at")
	flags.Int64Var(&s.steps, "steps", 0, "stop after so many batches of this rank (default: at the end)")
	flags.IntVar(&s.rank, "rank", 0, "this process's number among --world")
	flags.IntVar(&s.world, "world", 1, "processes that share each epoch")
	flags.IntVar(&s.prefetch, "prefetch", 0, "batches in flight (default: what suits the device)")
	s.negatives.register(cmd)
	s.hops.register(cmd)
	s.seeds.register(cmd)
}

// needs has the flags that mean nothing without one of some others.
var needs = map[string][]string{
	"degree-power": {"degree-negatives"}, "shared-power": {"shared-negatives"}, "chunk": {"shared-negatives", "in-batch"},
	"relation-fanout": {"fanout"}, "direction": {"fanout"}, "weighted-hops": {"fanout"}, "replace-neighbors": {"fanout"},
	"edge-ids": {"fanout"}, "hop-time": {"fanout"},
}

func (s *streamFlags) validate(cmd *cobra.Command) error {
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		if changed := cmd.Flags().Changed; changed(name) && !slices.ContainsFunc(needs[name], changed) {
			return usagef("--%s needs --%s", name, strings.Join(needs[name], " or --"))
		}
	}
	if err := atLeast(1, map[string]int64{"--batch": int64(s.batch), "--world": int64(s.world)}); err != nil {
		return err
	}
	if s.rank >= s.world {
		return usagef("--rank is %d, and must be below --world, which is %d", s.rank, s.world)
	}
	return cmp.Or(s.negatives.validate(), atLeast(0, map[string]int64{
		"--epochs": s.epochs, "--from-step": s.fromStep, "--steps": s.steps, "--rank": int64(s.rank), "--prefetch": int64(s.prefetch),
	}))
}

// stream is an open loader and the part of its steps that the flags ask for.
type stream struct {
	input
	loader *loader.Loader
	config loader.Config
	span   loader.Span
	// naming is names without the tables.
	naming batchNames
	// samples takes the place of the data set in a stream of a sample table.
	samples *datasets.SampleTable
	tables  *tableFlags
}

// open starts from the data set at path, or from generate's if there is no path.
func (s *streamFlags) open(cmd *cobra.Command, path string, generate func() (*datasets.Dataset, error)) (*stream, error) {
	if err := s.validate(cmd); err != nil {
		return nil, err
	}
	opened := &stream{tables: &s.tables.tableFlags}
	if err := s.openSource(cmd, path, generate, opened); err != nil {
		opened.close()
		return nil, err
	}
	opened.span = loader.Span{From: s.fromStep, To: opened.loader.Epochs(0, s.epochs).To}
	if cmd.Flags().Changed("steps") {
		opened.span = opened.loader.Limit(opened.span, s.steps)
	}
	return opened, nil
}

func (s *streamFlags) openSource(cmd *cobra.Command, path string, generate func() (*datasets.Dataset, error), opened *stream) error {
	if generate == nil && (s.tables.columns.given() || datasets.IsSampleStore(path)) {
		return s.openSamples(cmd, path, opened)
	}
	if err := s.tables.prepareGraph(cmd, &s.source); err != nil {
		return err
	}
	in, err := openInput(cmd, &s.source, &s.compute, path, generate)
	if err != nil {
		return err
	}
	opened.input, opened.config = in, s.config(&in)
	return withLabel(s.openGraph(cmd, opened), in.Dataset)
}

// config has the settings that do not depend on what the batches are made of.
func (s *streamFlags) config(in *input) loader.Config {
	return loader.Config{
		BatchSize: s.batch, Seed: s.seed, FixedShapes: s.fixedShapes, Rank: s.rank, World: s.world,
		Device: in.device, Workers: s.compute.workers, Prefetch: s.prefetch,
	}
}

// openGraph completes a stream of edges or of seed nodes.
func (s *streamFlags) openGraph(cmd *cobra.Command, opened *stream) (err error) {
	ds, config, network := opened.Dataset, &opened.config, opened.Network()
	if config.Neighbors, err = s.hops.neighborhood(network); err != nil {
		return err
	}
	// Without hops, a batch has only the node types of its own edges.
	config.Tables, opened.naming = ds.Tables, namesOf(network, len(ds.Labels), 1)
	if config.Neighbors.Fanout != nil || s.seeds.given() {
		config.Neighbors.Over, config.Tables = network.Network, network.Tables
		opened.naming = namesOf(network, len(network.Nodes), len(network.Sets))
	}
	if err := s.tables.attachToNodes(config, network.NodeTypes[:len(opened.naming.labels)]); err != nil {
		return err
	}
	if s.seeds.given() {
		seeds, classes, err := s.seeds.seeds(cmd, network, &s.source.layoutFlags)
		if err != nil {
			return err
		}
		if classes != nil {
			opened.naming.vocabularies[classesColumn] = *classes
		}
		opened.loader, err = loader.NewSeeds(nil, seeds, *config)
		return err
	}
	if config.Negatives, err = s.negatives.negatives(cmd, ds, &s.source.layoutFlags, s.options(cmd)); err != nil {
		return err
	}
	config.Half = s.half()
	opened.loader, err = loader.New(ds.Graph, *config)
	return err
}

// batches yields borrowed batches.
func (s *stream) batches(ctx context.Context) iter.Seq2[*loader.Batch, error] {
	return s.loader.Borrow(ctx, s.span)
}

// names must survive a feed too: see toFeed.
func (s *stream) names() batchNames {
	names := s.naming
	for _, table := range s.config.Tables {
		names.tables = append(names.tables, tableName{table.Name, table.Rows, table.NodeType})
	}
	return names
}

// close frees whatever has been opened.
func (s *stream) close() {
	if s.loader != nil {
		s.loader.Close()
	}
	if s.samples != nil {
		_ = s.samples.Close() // it was only read
	}
	if s.tables.close(); s.closeDevice != nil {
		s.input.close()
	}
}
