package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/loader"
)

// streamTableFlags attach tables to a stream's batches, or make it one of a sample table.
type streamTableFlags struct {
	tableFlags
	nodeTable                nodeTableFlags
	columns                  sampleColumnFlags
	shuffle                  loader.Shuffle
	keepPruned, withFeatures bool
}

func (f *streamTableFlags) register(cmd *cobra.Command) {
	f.tableFlags.register(cmd, "`COL=N` resizes the table of some bags, and COL=FILE.npy pools them")
	f.registerPooling(cmd)
	f.nodeTable.register(cmd)
	f.columns.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.keepPruned, "keep-pruned", false, "leave the index -1 in the bags")
	flags.BoolVar(&f.withFeatures, "with-features", false, "add the nodes' dense features to each batch (implied by --features)")
	flags.BoolVar(&f.shuffle.Off, "no-shuffle", false, "keep a sample table's own order")
	flags.IntVar(&f.shuffle.BlockRows, "block-rows", 0, "neighbouring rows of a sample table that are read together (default 1024)")
	flags.IntVar(&f.shuffle.WindowBlocks, "window-blocks", 0, "blocks whose rows are shuffled together (default 64)")
}

// forSampleStreams are the flags of sample and serve that do not need a graph.
const forSampleStreams = `batch epochs from-step steps rank world prefetch seed device workers format
	table on-bad reserved pool padding storage keep-pruned no-shuffle block-rows window-blocks
	output ahead budget batches-per-file zstd stay metrics log-format verbose config`

// openSamples starts a stream of a sample table's rows.
func (s *streamFlags) openSamples(cmd *cobra.Command, path string, opened *stream) (err error) {
	f := &s.tables
	if err := cmp.Or(refuseGraphFlags(cmd, forSampleStreams), atLeast(0, map[string]int64{
		"--block-rows": int64(f.shuffle.BlockRows), "--window-blocks": int64(f.shuffle.WindowBlocks),
	})); err != nil {
		return err
	}
	if opened.device, opened.closeDevice, err = s.compute.open(); err != nil {
		return err
	}
	if opened.samples, err = f.columns.open(cmd, path, &s.source.layoutFlags, s.compute.workers); err != nil {
		return err
	}
	opened.config = s.config(&opened.input)
	config := &opened.config
	config.Shuffle, config.KeepPruned = f.shuffle, f.keepPruned
	if config.Tables, err = f.attach(opened.samples.Samples.Tables); err != nil {
		return err
	}
	opened.loader, err = loader.NewSamples(opened.samples.Samples, *config)
	return err
}

// prepareGraph joins the node table to SRC, before that is read.
func (f *streamTableFlags) prepareGraph(cmd *cobra.Command, source *sourceFlags) error {
	if f.shuffle != (loader.Shuffle{}) {
		return usagef("--no-shuffle, --block-rows and --window-blocks are for a table of samples, and SRC is a graph")
	}
	return f.nodeTable.join(cmd, source, &f.columns)
}

// attachToNodes completes the tables of a config whose batches have these node types.
func (f *streamTableFlags) attachToNodes(config *loader.Config, nodeTypes []datasets.NodeType) (err error) {
	if f.withFeatures || f.nodeTable.hasFeatures() {
		for t, nodeType := range nodeTypes {
			for _, features := range nodeType.Features {
				config.Dense = append(config.Dense, embedding.Dense{Name: features.Name, NodeType: t, Width: features.Width, Values: features.Values})
			}
		}
		if config.Dense == nil {
			return usagef("--with-features needs features for the nodes, from --node-table or a description file")
		}
	}
	config.KeepPruned = f.keepPruned
	config.Tables, err = f.attach(config.Tables)
	return err
}
