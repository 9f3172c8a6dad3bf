package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
)

// nodeTableFlags join one file about nodes to a graph. A description file can join more.
type nodeTableFlags struct {
	table datasets.NodeTable
	bags  []string
}

func (f *nodeTableFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.table.Path, "node-table", "", "a `FILE` with rows about the nodes, or a .npy matrix of their features")
	flags.StringVar(&f.table.ID, "node-id", "", "the `COL` of --node-table that has the nodes' ids (default: row i is node i)")
	flags.StringVar(&f.table.Type, "node-type", "", "the `TYPE` of --node-table's nodes: source or target in a bipartite graph")
	flags.StringSliceVar(&f.bags, "bags", nil, "--node-table's `COLS[=N]` of bags: words, or with N the rows of a table of that size")
	flags.StringSliceVar(&f.table.Features, "features", nil, "--node-table's `COLS` of dense features; A..B is a range")
}

// hasFeatures reports whether the flags give nodes dense features.
func (f *nodeTableFlags) hasFeatures() bool {
	return f.table.Path != "" && (len(f.table.Features) > 0 || len(f.bags) == 0)
}

// join adds the node table, if there is one, to the options of SRC.
func (f *nodeTableFlags) join(cmd *cobra.Command, source *sourceFlags, columns *sampleColumnFlags) error {
	table := f.table
	if table.Path == "" {
		if i := slices.IndexFunc(needsNodeTable, cmd.Flags().Changed); i >= 0 {
			return usagef("--%s needs --node-table", needsNodeTable[i])
		}
		return nil
	}
	for _, value := range f.bags {
		column, rows, err := cutSize(value)
		if err != nil {
			return err
		}
		table.Bags = append(table.Bags, datasets.BagColumns{Column: column, TableRows: rows, Separator: columns.opt.Separator})
	}
	table.ZeroMissing, table.Rows.Encoding = columns.opt.ZeroMissing, source.layout.Encoding
	source.opt.NodeTables = []datasets.NodeTable{table}
	return nil
}

var needsNodeTable = []string{"node-id", "node-type", "bags", "features", "zero-missing", "separator"}
