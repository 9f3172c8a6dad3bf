package main

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/cpu"
	"github.com/edgefeed/edgefeed/loader"
)

func demoCommand() *cobra.Command {
	flags := streamFlags{epochs: 1, world: 1}
	cmd := &cobra.Command{
		Use:   "demo [SRC]",
		Short: "Stream an epoch and check every batch",
		Long: `Stream an epoch and check every batch against the graph.

Without SRC it uses a generated graph of users and items with two tables.`,
		Example: "  edgefeed demo\n  edgefeed demo ratings.csv --bipartite",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := flags.open(cmd, cmp.Or(args...), func() (*datasets.Dataset, error) { return demoDataset(flags.compute.workers) })
			if err != nil {
				return err
			}
			defer s.close()
			return demo(cmd, s)
		},
	}
	flags.drawFlags.register(cmd, datasets.Train)
	cmd.Flags().IntVar(&flags.batch, "batch", 8192, "positive edges in a batch")
	cmd.Flags().IntVar(&flags.negatives.uniform, "negatives", 5, "negatives for each positive")
	return cmd
}

func demoDataset(workers int) (*datasets.Dataset, error) {
	return datasets.Generate(datasets.Synthetic{
		Kind: graph.Bipartite, Nodes: 100_000, Targets: 50_000, Edges: 2_000_000, Workers: workers,
		Tables: []datasets.SyntheticTable{
			{Name: "user_interests", Rows: 5000, MeanBag: 8},
			{Name: "item_tags", Rows: 300, MeanBag: 3, NodeType: 1},
		},
	})
}

func demo(cmd *cobra.Command, s *stream) error {
	out, g, number := cmd.OutOrStdout(), s.Graph, func(n int) string { return humanize.Comma(int64(n)) }
	nodes := number(g.Sources()) + " nodes"
	if g.Kind() == graph.Bipartite {
		nodes = number(g.Sources()) + " sources, " + number(g.Targets()) + " targets"
	}
	fmt.Fprintf(out, "Graph    %v, %s, %s edges\n", g.Kind(), nodes, humanize.Comma(g.Edges()))
	for _, table := range s.Tables {
		fmt.Fprintf(out, "Table    %q: %s rows, %s indices in its bags\n", table.Name, humanize.Comma(table.Rows), number(len(table.Indices)))
	}
	fmt.Fprintf(out, "Batches  %s an epoch, each of up to %s positives with %d negatives apiece\n",
		humanize.Comma(s.loader.StepsPerEpoch()), number(s.config.BatchSize), s.config.Negatives.Count())
	fmt.Fprintf(out, "Device   %s, %s allocated\n\n",
		cpu.Or(s.device, s.config.Workers).Name(), humanize.IBytes(uint64(s.loader.Memory().Total())))

	audit := newAudit(g, s.config)
	for b, err := range s.batches(cmd.Context()) {
		if err != nil {
			return err
		}
		if err := audit.check(b); err != nil {
			return fmt.Errorf("step %d failed its check: %w", b.Step, err)
		}
		if b.Step == 0 {
			showFirstPositive(out, s, b)
		}
	}
	if err := audit.finish(); err != nil {
		return err
	}
	fmt.Fprintf(out, "Checked against the graph:\n  ok  %s positives: every edge exactly once\n", humanize.Comma(audit.positives))
	fmt.Fprintf(out, "  ok  %s negatives (%s masked): none is an edge%s\n", humanize.Comma(audit.negatives), humanize.Comma(audit.masked),
		map[bool]string{false: ", none repeats for its positive"}[audit.mayRepeat])
	if len(s.Tables) > 0 {
		fmt.Fprintf(out, "  ok  %s bag indices: all inside their tables, with the right nodes\n", humanize.Comma(audit.indices))
	}

	start := time.Now()
	for _, err := range s.batches(cmd.Context()) {
		if err != nil {
			return err
		}
	}
	took := time.Since(start)
	fmt.Fprintf(out, "\nWithout the checks the epoch takes %v: %s positives a second.\n",
		took.Round(time.Microsecond), humanize.Comma(int64(float64(g.Edges())/took.Seconds())))
	return nil
}

func showFirstPositive(out io.Writer, s *stream, b *loader.Batch) {
	targets := s.TargetLabels()
	fmt.Fprintf(out, "The first positive is %s -> %s. Its negatives are:",
		s.SourceLabels().AppendText(nil, b.Sources()[b.Src[0]]), targets.AppendText(nil, b.Targets()[b.Dst[0]]))
	const mostShown = 10
	for _, position := range b.Neg[:min(s.config.Negatives.Count(), mostShown)] {
		if position >= 0 {
			fmt.Fprintf(out, " %s", targets.AppendText(nil, b.Targets()[position]))
		}
	}
	fmt.Fprint(out, "\n\n")
}
