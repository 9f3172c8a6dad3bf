package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/npy"
)

func lookupCommand() *cobra.Command {
	var f bagFlags
	cmd := &cobra.Command{
		Use:   "lookup ROWS --table COL=FILE.npy ... -o OUT.npy",
		Short: "Pool each row's bags of ids in embedding tables",
		Long: `Pool each row's bags of ids in embedding tables.

ROWS is CSV, TSV, JSON Lines, Parquet or Arrow. A bag is a list, a single id or an
empty cell, which gives zeros. The index -1 is skipped. OUT has a row of float32 for
each input row, with the tables side by side in the order of --table, and is the
same bit for bit on every device.`,
		Example: `  edgefeed lookup clicks.csv --table user=users.npy --table tags=tags.npy --pool mean -o pooled.npy
  edgefeed lookup clicks.parquet --table tags=tags.npy --weights tags=scores --on-bad drop -o pooled.npy`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.output == "" {
				return usagef("lookup needs -o OUT.npy")
			}
			return f.read(cmd, args[0], true, func(r *bagReader) error {
				return writeOutput(f.output, func(file *os.File) error { return lookUp(cmd, r, file) })
			})
		},
	}
	f.register(cmd, "`COL=FILE.npy`: an id column, or a range A..B of them, and its table")
	f.registerPooling(cmd)
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "the .npy `FILE` to write")
	return cmd
}

func lookUp(cmd *cobra.Command, r *bagReader, file *os.File) error {
	// A chunk of ids can stand for gigabytes of pooled rows.
	const valuesAtATime = 1 << 21
	out, step := npy.NewWriter(file, npy.DTypeOf[float32](), r.Width()), max(1, valuesAtATime/r.Width())
	var pooled []float32
	bad := make([]int64, len(r.tables))
	err := r.eachChunk(cmd, func(chunk *rows.Chunk) error {
		for from := 0; from < chunk.Rows; from += step {
			values, report, err := r.Lookup(pooled, r.bagsOf(chunk, from, min(from+step, chunk.Rows)))
			if pooled = values; err != nil {
				return r.refusal(err, report, chunk, from)
			}
			for t, found := range report.Features {
				bad[t] += found.Bad
			}
			if _, err := out.Write(mem.Bytes(pooled)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for t, count := range bad {
		if count > 0 {
			r.note(fmt.Sprintf("table %q: the policy %v dealt with %d bad indices", r.tables[t].Name, r.tables[t].OnBad, count))
		}
	}
	_, err = out.Finish()
	return err
}
