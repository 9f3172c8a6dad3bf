package main

import (
	"context"
	"iter"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// streamFlags say which batches to make, and which of them this process gets.
type streamFlags struct {
	drawFlags
	batch, negatives, globalNegatives int
	epochs, fromStep, steps           int64
	rank, world, prefetch             int
}

func (s *streamFlags) register(cmd *cobra.Command) {
	s.drawFlags.register(cmd, datasets.Train)
	flags := cmd.Flags()
	flags.IntVar(&s.batch, "batch", 1024, "positive edges in a batch")
	flags.IntVar(&s.negatives, "negatives", 1, "negatives for each positive, which replace its dst")
	flags.IntVar(&s.globalNegatives, "global-negatives", 0, "instead, so many pairs for each batch, from all the non-edges")
	flags.Int64Var(&s.epochs, "epochs", 1, "the end: so many epochs after step 0")
	flags.Int64Var(&s.fromStep, "from-step", 0, "the step to start at")
	flags.Int64Var(&s.steps, "steps", 0, "stop after so many batches of this rank (default: at the end)")
	flags.IntVar(&s.rank, "rank", 0, "this process's number among --world")
	flags.IntVar(&s.world, "world", 1, "processes that share each epoch")
	flags.IntVar(&s.prefetch, "prefetch", 0, "batches in flight (default: what suits the device)")
	cmd.MarkFlagsMutuallyExclusive("negatives", "global-negatives")
}

func (s *streamFlags) validate() error {
	if err := atLeast(1, map[string]int64{"--batch": int64(s.batch), "--world": int64(s.world)}); err != nil {
		return err
	}
	if s.rank >= s.world {
		return usagef("--rank is %d, and must be below --world, which is %d", s.rank, s.world)
	}
	return atLeast(0, map[string]int64{
		"--negatives": int64(s.negatives), "--global-negatives": int64(s.globalNegatives), "--epochs": s.epochs,
		"--from-step": s.fromStep, "--steps": s.steps, "--rank": int64(s.rank), "--prefetch": int64(s.prefetch),
	})
}

// stream is an open loader and the part of its steps that the flags ask for.
type stream struct {
	input
	loader *loader.Loader
	config loader.Config
	span   loader.Span
}

// open starts from the data set at path, or from generate's if there is no path.
func (s *streamFlags) open(cmd *cobra.Command, path string, generate func() (*datasets.Dataset, error)) (*stream, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	in, err := openInput(cmd, &s.source, &s.compute, path, generate)
	if err != nil {
		return nil, err
	}
	opened := &stream{input: in, config: s.config(cmd, &in)}
	if opened.loader, err = loader.New(in.Graph, opened.config); err != nil {
		defer in.close()
		return nil, withLabel(err, in.Dataset)
	}
	opened.span = loader.Span{From: s.fromStep, To: opened.loader.Epochs(0, s.epochs).To}
	if cmd.Flags().Changed("steps") {
		opened.span = opened.loader.Limit(opened.span, s.steps)
	}
	return opened, nil
}

func (s *streamFlags) config(cmd *cobra.Command, in *input) loader.Config {
	negatives := sampler.Uniform(s.negatives, s.options(cmd, in.Dataset))
	if cmd.Flags().Changed("global-negatives") {
		negatives = sampler.Global(s.globalNegatives, s.options(cmd, in.Dataset))
	}
	scope := scopeOf(in.Dataset)
	return loader.Config{
		BatchSize: s.batch, Negatives: negatives, Tables: in.Tables, Seed: s.seed,
		Known: in.Known, Candidates: scope.Candidates, Half: scope.Half,
		Rank: s.rank, World: s.world,
		Device: in.device, Workers: s.compute.workers, Prefetch: s.prefetch,
	}
}

// batches yields borrowed batches.
func (s *stream) batches(ctx context.Context) iter.Seq2[*loader.Batch, error] {
	return s.loader.Borrow(ctx, s.span)
}

// names must survive a feed too: see toFeed.
func (s *stream) names() batchNames {
	names := batchNames{labels: s.Labels}
	for _, table := range s.Tables {
		names.tables = append(names.tables, tableName{table.Name, table.Rows, table.NodeType})
	}
	return names
}

func (s *stream) close() {
	s.loader.Close()
	s.input.close()
}
