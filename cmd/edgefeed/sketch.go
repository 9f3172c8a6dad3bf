package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/internal/plaintext"
	"github.com/edgefeed/edgefeed/loader/sketch"
)

type sketchFlags struct {
	layout                       layoutFlags
	compute                      computeFlags
	bins                         int
	columns, categorical, merged []string
	weight, hessian              string
	missing                      float32
	memory, saved                string
	asJSON                       bool
}

func sketchCommand() *cobra.Command {
	var f sketchFlags
	cmd := &cobra.Command{
		Use:   "sketch ROWS",
		Short: "Find quantile cuts for the columns of a table",
		Long: `Find quantile cuts for the columns of a table of any length, in one pass.

The cuts are XGBoost's, without its leading -Inf: a value's bin is how many of them
are at most the value. Empty cells and NaN are missing. Each line of the output has
a column's name and then its cuts, with tabs between.`,
		Example: `  edgefeed sketch clicks.parquet --bins 64 --columns price,age --weight cost --json
  edgefeed sketch tuesday.csv --merge monday.sketch --save both.sketch`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.IntVar(&f.bins, "bins", 256, "make at most `N` bins of a numeric column")
	flags.StringSliceVar(&f.columns, "columns", nil, "the `COLS` to sketch, by name or position from 0 (default: all that have no other role)")
	flags.StringSliceVar(&f.categorical, "categorical", nil, "the `COLS` whose values are category numbers")
	flags.StringVar(&f.weight, "weight", "", "the `COL` of the rows' weights")
	flags.StringVar(&f.hessian, "hessian", "", "the `COL` of a further factor of the weights")
	flags.Float32Var(&f.missing, "missing", float32(math.NaN()), "a value `V` that stands for a missing one")
	flags.StringVar(&f.memory, "memory", "", "the `SIZE` of the window of rows (default: 256MiB, or 2GiB on a GPU)")
	flags.StringArrayVar(&f.merged, "merge", nil, "add the sketch in a `FILE`, which has the same columns in the same order")
	flags.StringVar(&f.saved, "save", "", "write the sketch to a `FILE`, for --merge")
	flags.BoolVar(&f.asJSON, "json", false, "print one JSON object")
	f.compute.register(cmd)
	f.layout.register(cmd)
	return cmd
}

func (f *sketchFlags) run(cmd *cobra.Command, path string) (err error) {
	config := sketch.Config{Bins: f.bins, Missing: &f.missing, Workers: f.compute.workers}
	if config.MemoryBudget, err = parseMemory(f.memory); err != nil {
		return err
	}
	if _, err := sketch.Need(sketch.Config{Columns: 1, Bins: f.bins}); err != nil || f.bins == 0 {
		return usagef("--bins is %d, and must be from 2 to 16777216", f.bins)
	}
	// A merged sketch may be saved over, since the new one holds all of it.
	if err := spareInputs("--save", f.saved, path); err != nil {
		return err
	}
	dev, release, err := f.compute.open()
	if err != nil {
		return err
	}
	defer release()
	table, err := openNumbers(cmd, path, &f.layout, f.compute.workers, f.columns, f.categorical, optional(f.weight), optional(f.hessian))
	if err != nil {
		return err
	}
	defer table.Close()
	roles, err := f.assign(table)
	if err != nil {
		return err
	}
	config.Columns, config.Categorical, config.Device = len(roles.values), roles.categorical, dev
	columns := table.fields[roles.values[0]:]
	if table.HasHeader() {
		for _, column := range columns {
			config.Names = append(config.Names, column.Name)
		}
	}
	s, err := sketch.New(config)
	if err != nil {
		return err
	}
	defer s.Close()
	for _, path := range f.merged {
		if err := mergeSaved(s, config, path); err != nil {
			return fmt.Errorf("--merge %s: %w", path, err)
		}
	}
	if err := roles.addRows(cmd, s, table); err != nil {
		return err
	}
	return f.report(cmd.OutOrStdout(), s, columns)
}

// sketchRoles are places among the columns that are read. The values come last.
type sketchRoles struct {
	weight, hessian, values []int
	categorical             []bool
}

func (f *sketchFlags) assign(table *numberTable) (roles sketchRoles, err error) {
	var errs [3]error
	roles.weight, errs[0] = table.ask(false, optional(f.weight)...)
	roles.hessian, errs[1] = table.ask(false, optional(f.hessian)...)
	roles.values, errs[2] = table.ask(true, f.columns...)
	if err := cmp.Or(errs[:]...); err != nil {
		return roles, err
	}
	taken := table.taken()
	for position := range table.columns {
		if len(f.columns) == 0 && !slices.Contains(taken, position) {
			roles.values = append(roles.values, table.askAt(position, true))
		}
	}
	if len(roles.values) == 0 {
		return roles, fmt.Errorf("%s has no column to sketch", table.Name())
	}
	roles.categorical = make([]bool, len(roles.values))
	for _, column := range f.categorical {
		field, err := table.Field(column, rows.Float)
		if err != nil {
			return roles, err
		}
		at := slices.Index(table.taken()[roles.values[0]:], field.Position)
		if at < 0 {
			return roles, usagef("--categorical has %q, which is not among the columns to sketch", field.Name)
		}
		roles.categorical[at] = true
	}
	return roles, nil
}

func (r *sketchRoles) addRows(cmd *cobra.Command, s *sketch.Sketch, table *numberTable) error {
	var values []float32
	var weights sketch.Weights
	err := table.each(cmd, func(chunk *rows.Chunk) error {
		values, weights.Rows, weights.Hessians = matrixOf(values, chunk, r.values), matrixOf(weights.Rows, chunk, r.weight), matrixOf(weights.Hessians, chunk, r.hessian)
		err := s.Add(values, weights)
		bad, ok := errors.AsType[*sketch.ValueError](err)
		if !ok {
			return err
		}
		// A bad weight is the first column's fault, unless the hessian has that value.
		place := 0
		if bad.Column >= 0 {
			place = r.values[bad.Column]
		} else if len(r.hessian) > 0 && weights.Hessians[bad.Row] == bad.Value {
			place = r.hessian[0]
		}
		return fmt.Errorf("%s: column %q is %v: %s", chunk.Where(bad.Row), table.fields[place].Name, bad.Value, bad.Rule)
	})
	if bad, ok := errors.AsType[*rows.FieldError](err); ok && bad.Field.Nullable {
		return fmt.Errorf("%w; --columns chooses which to sketch", err)
	}
	return err
}

func mergeSaved(s *sketch.Sketch, config sketch.Config, path string) error {
	state, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	other, err := sketch.New(config)
	if err != nil {
		return err
	}
	defer other.Close()
	if err := other.UnmarshalBinary(state); err != nil {
		return err
	}
	return s.Merge(other)
}

func (f *sketchFlags) report(out io.Writer, s *sketch.Sketch, columns []rows.Field) error {
	cuts, err := s.Cuts()
	if err != nil {
		return err
	}
	counts, err := s.Counts()
	if err != nil {
		return err
	}
	w := bufio.NewWriter(out)
	if f.asJSON {
		printCutsAsJSON(w, columns, cuts, counts)
	} else {
		for c, column := range columns {
			fmt.Fprintf(w, "%s\t%s\n", plaintext.Append(nil, []byte(column.Name)), joinCuts(cuts.Values[c], '\t', "Inf"))
		}
	}
	if err := w.Flush(); err != nil || f.saved == "" {
		return err
	}
	state, err := s.MarshalBinary()
	if err != nil {
		return err
	}
	return writeOutput(f.saved, func(w *os.File) error {
		_, err := w.Write(state)
		return err
	})
}

func printCutsAsJSON(w io.Writer, columns []rows.Field, cuts *sketch.Cuts, counts []sketch.Count) {
	before := `{"features":[`
	for c, column := range columns {
		fmt.Fprintf(w, `%s{"name":%s,"categorical":%t,"values":%d,"left_out":%d,"cuts":[%s]}`, before,
			plaintext.AppendJSON(nil, []byte(column.Name)), cuts.Categorical[c], counts[c].Values, counts[c].LeftOut, joinCuts(cuts.Values[c], ',', `"Inf"`))
		before = ","
	}
	fmt.Fprintln(w, "]}")
}

// joinCuts needs a spelling of infinity because the last cut is twice the greatest value.
func joinCuts(cuts []float32, separator byte, infinity string) (text []byte) {
	for _, cut := range cuts {
		if math.IsInf(float64(cut), 1) {
			text = append(text, infinity...)
		} else {
			text = strconv.AppendFloat(text, float64(cut), 'g', -1, 32)
		}
		text = append(text, separator)
	}
	return text[:len(text)-1]
}
