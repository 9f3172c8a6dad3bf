package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/graph"
)

func exportCommand() *cobra.Command {
	var source sourceFlags
	var values bool
	var workers int
	cmd := &cobra.Command{
		Use:   "export SRC",
		Short: "List a data set's edges",
		Long: `List a data set's distinct edges in sorted order, one to a line: src<TAB>dst, or
head<TAB>relation<TAB>tail. An undirected edge is listed once. Ids are spelt as in
the input, with tabs and line ends in them written as \t and \n.`,
		Example: `  edgefeed export cora.store --part test
  edgefeed export ratings.csv --bipartite --values`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ds, err := source.open(cmd, args[0], workers)
			if err != nil {
				return err
			}
			return errors.Join(writeEdges(cmd.Context(), cmd.OutOrStdout(), ds, values), ds.Close())
		},
	}
	source.register(cmd)
	source.registerPart(cmd, datasets.All)
	cmd.Flags().BoolVar(&values, "values", false, "add the weight and the time, if edges have them")
	cmd.Flags().IntVar(&workers, "workers", 0, "use `N` threads (default: one for each CPU)")
	return cmd
}

func writeEdges(ctx context.Context, w io.Writer, ds *datasets.Dataset, values bool) error {
	const bufferSize = 64 << 10
	g, sources, targetLabels := ds.Graph, ds.SourceLabels(), ds.TargetLabels()
	offsets, targets := g.CSR()
	columns := g.Columns()
	var text, source []byte
	for u := range int32(g.Sources()) {
		source = append(sources.AppendText(source[:0], u), '\t')
		for at := offsets[u]; at < offsets[u+1]; at++ {
			if g.Kind() == graph.Undirected && targets[at] < u {
				continue
			}
			if text = append(text, source...); columns.Relation != nil {
				text = append(ds.Relations.AppendText(text, columns.Relation[at]), '\t')
			}
			text = targetLabels.AppendText(text, targets[at])
			if values && columns.Weight != nil {
				text = strconv.AppendFloat(append(text, '\t'), float64(columns.Weight[at]), 'g', -1, 32)
			}
			if values && columns.Time != nil {
				text = strconv.AppendFloat(append(text, '\t'), columns.Time[at], 'f', -1, 64)
			}
			if text = append(text, '\n'); len(text) >= bufferSize {
				if _, err := w.Write(text); err != nil || ctx.Err() != nil {
					return cmp.Or(err, ctx.Err())
				}
				text = text[:0]
			}
		}
	}
	_, err := w.Write(text)
	return err
}
