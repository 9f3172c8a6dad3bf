package main

import (
	"github.com/spf13/cobra"
)

func sampleCommand() *cobra.Command {
	var flags streamFlags
	var format formatFlag
	cmd := &cobra.Command{
		Use:   "sample SRC",
		Short: "Stream batches of edges with their negatives",
		Long: `Stream batches of edges with their negatives.

jsonl prints a batch a line: epoch, step, src, dst, and in neg a list of
replacements for each dst, with null where one is masked. --global-negatives
gives neg_src and neg_dst instead. Triples add rel and side, and --fanout adds
hops, each with a list of nodes and one of their neighbours. docs/samplers.md has
the fields of the other samplers. digest prints each batch's step and a hash of
its content. arrow writes an IPC stream with a batch a row.

If SRC has bags, tables lists them for the batch's nodes; --table pools them. SRC
may also be a table of samples, such as a click log: a store from import, or a file
with import's flags. docs/tables.md has both.

A step is the same batch on any device and with any number of workers or ranks.
Ranks that have no step in an epoch's last round print an empty batch, step -1.`,
		Example: `  edgefeed sample edges.csv --undirected --batch 1024 --negatives 5
  edgefeed sample edges.csv --degree-negatives 4 --two-hop-negatives 1 --fanout 15,10
  edgefeed sample ratings.csv --bipartite --epochs 3 --rank 1 --world 4 --format digest
  edgefeed sample clicks.store --batch 8192 --table tags=tags.npy --on-bad drop`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := flags.open(cmd, args[0], nil)
			if err != nil {
				return err
			}
			defer s.close()
			return format.print(cmd.OutOrStdout(), s.names(), s.batches(cmd.Context()))
		},
	}
	flags.register(cmd)
	flags.tables.register(cmd)
	format.register(cmd)
	return cmd
}
