package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/internal/plaintext"
)

// sampleColumnFlags make SRC a table of samples, such as a click log, by choosing its columns.
type sampleColumnFlags struct {
	opt                              datasets.SampleOptions
	ids, hash, vocabulary, weighedBy []string
	vocabularyFrom                   string
}

func (f *sampleColumnFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.opt.Labels, "label", nil, "SRC is a table of samples, and these `COLS` are its labels; A..B is a range")
	flags.StringSliceVar(&f.opt.Dense, "dense", nil, "the `COLS` of a sample table's dense features")
	flags.StringSliceVar(&f.ids, "ids", nil, "a sample table's `COLS[=N]` whose ids are row numbers (default N: one more than the greatest)")
	flags.StringSliceVar(&f.hash, "hash", nil, "a sample table's `COLS=N` whose ids are hashed into N rows")
	flags.StringSliceVar(&f.vocabulary, "vocabulary", nil, "a sample table's `COLS` that get a row for each distinct id")
	flags.StringVar(&f.vocabularyFrom, "vocabulary-from", "", "take the vocabularies from this `STORE`, such as the training set's")
	flags.BoolVar(&f.opt.ZeroMissing, "zero-missing", false, "read a missing dense value or feature as 0")
	registerBagText(cmd, &f.weighedBy, &f.opt.Separator)
}

func (f *sampleColumnFlags) given() bool {
	return len(slices.Concat(f.opt.Labels, f.opt.Dense, f.ids, f.hash, f.vocabulary, f.weighedBy)) > 0 || f.vocabularyFrom != ""
}

// sampleTableFlags are those that a sample table can use, beside the ones of its columns.
var sampleTableFlags = strings.Fields(`label dense ids hash vocabulary vocabulary-from zero-missing weights separator
	header no-header skip delimiter comments decimal date-order encoding`)

// use calls job with the options that the flags give, and shows its progress.
func (f *sampleColumnFlags) use(cmd *cobra.Command, layout *layoutFlags, workers int, job func(datasets.SampleOptions) error) error {
	opt := f.opt
	for encoding, values := range [][]string{datasets.RowNumbers: f.ids, datasets.Hashed: f.hash, datasets.Vocabulary: f.vocabulary} {
		for _, value := range values {
			columns, rows, err := cutSize(value)
			if err != nil {
				return err
			}
			opt.IDs = append(opt.IDs, datasets.IDColumns{Columns: columns, Encoding: datasets.IDEncoding(encoding), Rows: rows})
		}
	}
	opt.Weights = map[string]string{}
	for _, pair := range f.weighedBy {
		ids, weights, err := cutPair("--weights", pair, "WCOL")
		if opt.Weights[ids] = weights; err != nil {
			return err
		}
	}
	if err := opt.Check(); err != nil {
		return usageError{err}
	}
	if f.vocabularyFrom != "" {
		if len(f.vocabulary) == 0 {
			return usagef("--vocabulary-from needs --vocabulary")
		}
		var err error
		if opt.Vocabularies, err = datasets.OpenSamples(f.vocabularyFrom); err != nil {
			return err
		}
		defer func() { _ = opt.Vocabularies.Close() }() // it was only read
	}
	bar := newProgress(cmd.ErrOrStderr())
	defer bar.clear()
	opt.Rows, opt.Workers, opt.Progress = layout.options(cmd), workers, bar.show
	opt.Note = func(message string) {
		bar.clear()
		opt.Rows.Note(message)
	}
	return job(opt)
}

// open maps the store at path, or imports a file to a temporary one.
func (f *sampleColumnFlags) open(cmd *cobra.Command, path string, layout *layoutFlags, workers int) (table *datasets.SampleTable, err error) {
	if !f.given() {
		return datasets.OpenSamples(path)
	}
	err = f.use(cmd, layout, workers, func(opt datasets.SampleOptions) error {
		table, err = datasets.ReadSamples(cmd.Context(), path, opt)
		return err
	})
	return table, err
}

// refuseGraphFlags fails if a flag is set that is neither for every sample table nor allowed.
func refuseGraphFlags(cmd *cobra.Command, allowed string) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(sampleTableFlags, flag.Name) && !slices.Contains(strings.Fields(allowed), flag.Name) {
			err = cmp.Or(err, usagef("--%s is for graphs, and SRC is a table of samples", flag.Name))
		}
	})
	return err
}

func writeSampleInfo(w io.Writer, summary *datasets.SampleSummary, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(w).Encode(summary)
	}
	fmt.Fprintf(w, "%d samples; labels: %d, dense values: %d, id columns: %d\n", summary.Rows, summary.LabelWidth, summary.DenseWidth, len(summary.Tables))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(summary.Tables) > 0 {
		fmt.Fprintln(table, "table\trows\tindices\tids")
	}
	for _, t := range summary.Tables {
		encoding, _ := t.Encoding.MarshalText() // it has been read or written already
		if t.Weighted {
			encoding = append(encoding, ", weighted"...)
		}
		if t.Least < -1 || t.Greatest >= t.Rows {
			encoding = append(encoding, ", some outside the table"...)
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\n", plaintext.Append(nil, []byte(t.Name)), t.Rows, t.Indices, encoding)
	}
	return table.Flush()
}

// withSampleStore opens a store of samples for a job.
func withSampleStore(path string, job func(*datasets.SampleTable) error) error {
	table, err := datasets.OpenSamples(path)
	if err != nil {
		return err
	}
	return cmp.Or(job(table), table.Close())
}
