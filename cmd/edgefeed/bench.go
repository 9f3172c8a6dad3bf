package main

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/internal/bench"
	"github.com/edgefeed/edgefeed/internal/cpu"
)

type benchFlags struct {
	source   sourceFlags
	compute  computeFlags
	data     string
	seed     uint64
	edges    int
	duration time.Duration
	asJSON   bool
}

func benchCommand() *cobra.Command {
	var flags benchFlags
	cmd := &cobra.Command{
		Use:   "bench [NAME ...]",
		Short: "Measure throughput, on generated data or your own",
		Long: `Measure throughput, on generated data or your own.

A NAME is one of these families, alone for its usual sizes or with sizes of your own:

` + bench.Usage() + `
The generated graph is an R-MAT with 16 edges drawn a node: 2^20 nodes on the CPU
and 2^22 on a GPU. Times are medians.`,
		Example: "  edgefeed bench\n  edgefeed bench link/1024x20 --data ratings.csv --bipartite --json",
		RunE:    flags.run,
	}
	flags.source.register(cmd)
	flags.compute.register(cmd)
	cmd.Flags().StringVar(&flags.data, "data", "", "a `SRC` to use instead of the generated graph")
	cmd.Flags().IntVar(&flags.edges, "edges", 0, "draw so many edges for the generated graph instead")
	cmd.Flags().Uint64Var(&flags.seed, "seed", 0, "decides every random choice")
	cmd.Flags().DurationVar(&flags.duration, "duration", time.Second, "about how long to time each benchmark")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print one JSON object")
	return cmd
}

func (f *benchFlags) run(cmd *cobra.Command, names []string) error {
	// The benchmarks generate their graph only if they need it.
	in, err := openInput(cmd, &f.source, &f.compute, f.data, func() (*datasets.Dataset, error) { return nil, nil })
	if err != nil {
		return err
	}
	defer in.close()
	benchmarks, err := bench.Select(names, in.device != nil)
	if err != nil {
		return usageError{err}
	}

	env := &bench.Env{Device: in.device, Workers: f.compute.workers, Seed: f.seed, Data: in.Dataset, Edges: f.edges}
	report := struct {
		Device  string         `json:"device"`
		Results []bench.Result `json:"results"`
	}{Device: cpu.Or(in.device, f.compute.workers).Name()}
	const row = "%-32s %12s %16s %10s   %s\n"
	out := cmd.OutOrStdout()
	if !f.asJSON {
		fmt.Fprintf(out, "%s\n\n"+row, report.Device, "benchmark", "each call", "one call alone", "memory", "throughput")
	}
	for _, benchmark := range benchmarks {
		result, err := benchmark.Measure(cmd.Context(), env, f.duration)
		if err != nil {
			return err
		}
		report.Results = append(report.Results, result)
		if !f.asJSON {
			fmt.Fprintf(out, row, result.Name, showMillis(result.Millis), showMillis(result.LatencyMillis), humanize.IBytes(uint64(result.Bytes)),
				humanize.SIWithDigits(result.PerSecond, 1, " "+result.Unit+"/s"))
		}
	}
	if f.asJSON {
		return json.NewEncoder(out).Encode(report)
	}
	return nil
}

func showMillis(ms float64) string { return humanize.SIWithDigits(ms/1e3, 1, "s") }
