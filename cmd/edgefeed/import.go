package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
)

type importFlags struct {
	source      sourceFlags
	nodeTable   nodeTableFlags
	samples     sampleColumnFlags
	destination string
	shares      []float64
	memory      string
	asJSON      bool
	workers     int
}

func importCommand() *cobra.Command {
	var f importFlags
	cmd := &cobra.Command{
		Use:   "import SRC -o STORE",
		Short: "Build a store, which opens without parsing",
		Long: `Build a store: a folder of checksummed .npy arrays that opens without parsing,
remembers its flags and holds a split into train, valid and test.

An existing store is replaced in one step. If the import fails or is killed, STORE
stays as it was. Edges that do not fit in --memory are sorted on STORE's disk.

With --label, --dense, --ids, --hash or --vocabulary, SRC is a table of samples, such
as a click log, and may be larger than memory. docs/tables.md has more.`,
		Example: `  edgefeed import cora.cites --undirected --split 0.85,0.05,0.10 -o cora.store
  edgefeed import ratings.csv --bipartite --split-by leave-last-out -o ratings.store
  zcat shards/*.gz | edgefeed import - --memory 2GiB -o big.store
  edgefeed import day0.tsv --no-header --label 0 --dense 1..13 --zero-missing --hash 14..39=1000000 -o day0.store`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.source.register(cmd)
	f.nodeTable.register(cmd)
	f.samples.register(cmd)
	flags, split := cmd.Flags(), &f.source.opt.Split
	flags.StringVarP(&f.destination, "output", "o", "", "the `STORE` to write")
	flags.Float64SliceVar(&f.shares, "split", nil, "the `SHARES` of train, valid and test, such as 0.85,0.05,0.10")
	flags.TextVar(&split.Method, "split-by", datasets.Unsplit, "the `METHOD`: random (implied by --split), time or leave-last-out")
	flags.Uint64Var(&split.Seed, "seed", 0, "the seed `S` of a random split")
	flags.StringVar(&f.memory, "memory", "", "the `SIZE` of memory for edges, such as 2GiB (default: half of the machine's)")
	flags.BoolVar(&f.asJSON, "json", false, "describe the store as one JSON object")
	flags.IntVar(&f.workers, "workers", 0, "use `N` threads (default: one for each CPU)")
	_ = cmd.MarkFlagRequired("output") // the flag exists
	return cmd
}

func (f *importFlags) run(cmd *cobra.Command, path string) error {
	opt := &f.source.opt
	if f.destination == "" {
		return usagef("-o needs the name of a folder")
	}
	if f.samples.given() {
		return f.importSamples(cmd, path)
	}
	if err := f.nodeTable.join(cmd, &f.source, &f.samples); err != nil {
		return err
	}
	if f.shares != nil {
		if len(f.shares) != 3 || f.shares[0] == 0 {
			return usagef("--split takes three shares, for train, valid and test, such as 0.85,0.05,0.10")
		}
		opt.Split.Train, opt.Split.Valid, opt.Split.Test = f.shares[0], f.shares[1], f.shares[2]
	}
	if err := opt.Split.Check(); err != nil {
		return usageError{err}
	}
	var err error
	if opt.Memory, err = parseMemory(f.memory); err != nil {
		return err
	}
	var summary *datasets.Summary
	if err := f.source.use(cmd, f.workers, func(opt datasets.Options) (err error) {
		summary, err = datasets.Import(cmd.Context(), path, f.destination, opt)
		return err
	}); err != nil {
		return err
	}
	return writeInfo(cmd.OutOrStdout(), summary, datasets.Options{EdgeSet: opt.EdgeSet, Part: datasets.All}, f.asJSON)
}

func (f *importFlags) importSamples(cmd *cobra.Command, path string) error {
	if err := refuseGraphFlags(cmd, "output json workers"); err != nil {
		return err
	}
	old, _ := os.Stat(f.destination)
	if given, _ := os.Stat(f.samples.vocabularyFrom); os.SameFile(old, given) {
		return usagef("-o would replace the input %s; name another folder", f.samples.vocabularyFrom)
	}
	var summary *datasets.SampleSummary
	if err := f.samples.use(cmd, &f.source.layoutFlags, f.workers, func(opt datasets.SampleOptions) (err error) {
		summary, err = datasets.ImportSamples(cmd.Context(), path, f.destination, opt)
		return err
	}); err != nil {
		return err
	}
	return writeSampleInfo(cmd.OutOrStdout(), summary, f.asJSON)
}
