package main

import (
	"bufio"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/sampler"
)

func negativesCommand() *cobra.Command {
	var flags drawFlags
	var count int
	cmd := &cobra.Command{
		Use:   "negatives SRC --count N",
		Short: "Draw pairs uniformly from all the non-edges",
		Long: `Draw pairs uniformly from all the non-edges, and print src<TAB>dst a line.

None is an edge and none repeats. They come in draw order, so the first lines are
a uniform sample too. If too few exist, the error says how many do.`,
		Example: "  edgefeed negatives edges.csv --undirected --count 100000 --seed 1",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := atLeast(0, map[string]int64{"--count": int64(count)}); err != nil {
				return err
			}
			in, err := openInput(cmd, &flags.source, &flags.compute, args[0], nil)
			if err != nil {
				return err
			}
			defer in.close()
			s, err := sampler.NewPairSampler(in.Graph.WithoutRelations(), sampler.Global(count, flags.options(cmd)), sampler.Options{
				Seed: flags.seed, Scope: sampler.Scope{Half: flags.half()}, Device: in.device, Workers: flags.compute.workers, Prefetch: 1,
			})
			if err != nil {
				return err
			}
			defer s.Close()
			pairs, err := s.Draw(cmd.Context(), 0)
			if err != nil {
				return err
			}
			if pairs.Missing > 0 && in.Graph.Split().Half != 0 && !flags.bothHalves {
				fmt.Fprintln(cmd.ErrOrStderr(), "edgefeed: this part draws from its own half of the pairs; --both-halves gives it all of them")
			}
			return printPairs(cmd, in.Dataset, pairs)
		},
	}
	flags.register(cmd, datasets.All)
	cmd.Flags().IntVar(&count, "count", 0, "pairs to draw")
	_ = cmd.MarkFlagRequired("count")
	return cmd
}

func printPairs(cmd *cobra.Command, ds *datasets.Dataset, pairs sampler.Pairs) error {
	found := len(pairs.Src) - pairs.Missing
	if pairs.Missing > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "edgefeed: only %d of the %d negatives exist\n", found, len(pairs.Src))
	}
	out, sources, targets := bufio.NewWriterSize(cmd.OutOrStdout(), 1<<16), ds.SourceLabels(), ds.TargetLabels()
	var line []byte
	for i, source := range pairs.Src[:found] {
		line = append(sources.AppendText(line[:0], source), '\t')
		line = append(targets.AppendText(line, pairs.Dst[i]), '\n')
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}
