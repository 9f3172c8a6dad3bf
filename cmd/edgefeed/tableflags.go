package main

import (
	"cmp"
	"encoding"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/embedding"
)

// tableFlags give embedding tables their sizes, vectors and rules.
type tableFlags struct {
	tables, onBad, reserved, pool, padding, storage []string
	// mapped are the vectors that apply has opened.
	mapped []*embedding.Vectors
}

func (f *tableFlags) register(cmd *cobra.Command, tableUsage string) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.tables, "table", nil, tableUsage)
	flags.StringArrayVar(&f.onBad, "on-bad", nil, "the `[COL=]POLICY` for an index outside its table: error (default), drop, reserve, hash or zero")
	flags.StringArrayVar(&f.reserved, "reserved", nil, "the `[COL=]ROW` of the policy reserve (default: an extra one after the last)")
}

func (f *tableFlags) registerPooling(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.pool, "pool", nil, "the `[COL=]POOLING`: sum (default), mean or max")
	flags.StringArrayVar(&f.padding, "padding", nil, "a `[COL=]ROW` that pooling skips")
	flags.StringArrayVar(&f.storage, "storage", nil, "the `[COL=]TYPE` of a .npy file of packed integers: bfloat16 or int8")
}

// cutPair splits the value of a flag that takes COL=WHAT.
func cutPair(flag, pair, what string) (column, value string, err error) {
	if column, value, _ = strings.Cut(pair, "="); column == "" || value == "" {
		err = usagef("%s is %q, and must be COL=%s", flag, pair, what)
	}
	return column, value, err
}

// cutSize splits COL[=N], and gives 0 for no N.
func cutSize(value string) (column string, rows int64, err error) {
	column, size, sized := strings.Cut(value, "=")
	if !sized {
		return column, 0, nil
	}
	if rows, err = strconv.ParseInt(size, 10, 64); err != nil || rows < 1 {
		return "", 0, usagef("the size in %q must be a plain number of rows, from 1", value)
	}
	return column, rows, nil
}

// tableChoice finds the positions of the tables that a flag means by a name.
type tableChoice func(name string) ([]int, error)

// setEach applies a flag whose values are for every table, or after COL= for some. Those that
// name a table win.
func setEach(flag string, values []string, tables int, choose tableChoice, set func(table int, value string) error) error {
	for _, named := range []bool{false, true} {
		for _, value := range values {
			if strings.Contains(value, "=") != named {
				continue
			}
			chosen := make([]int, tables)
			for t := range chosen {
				chosen[t] = t
			}
			var err error
			if name, rest, _ := strings.Cut(value, "="); named {
				value = rest
				chosen, err = choose(name)
			}
			for _, t := range chosen {
				err = cmp.Or(err, set(t, value))
			}
			if err != nil {
				return usagef("%s: %w", flag, err)
			}
		}
	}
	return nil
}

func parseRow(row **int64, text string) error {
	value, err := strconv.ParseInt(text, 10, 64)
	if *row = &value; err != nil || value < 0 {
		return fmt.Errorf("%q is not the number of a row", text)
	}
	return nil
}

// apply sets the rules of the tables, and maps the file that each has in files, if any.
// Call close when they are no longer in use.
func (f *tableFlags) apply(tables []embedding.Table, files []string, choose tableChoice) error {
	storages := make([]embedding.Storage, len(tables))
	parse := func(into encoding.TextUnmarshaler, text string) error { return into.UnmarshalText([]byte(text)) }
	each := func(flag string, values []string, set func(t int, value string) error) error {
		if len(values) > 0 && len(tables) == 0 {
			return usagef("%s is for embedding tables, and the data has none", flag)
		}
		return setEach(flag, values, len(tables), choose, set)
	}
	if err := cmp.Or(
		each("--on-bad", f.onBad, func(t int, value string) error { return parse(&tables[t].OnBad, value) }),
		each("--reserved", f.reserved, func(t int, value string) error { return parseRow(&tables[t].Reserved, value) }),
		each("--pool", f.pool, func(t int, value string) error { return parse(&tables[t].Pool, value) }),
		each("--padding", f.padding, func(t int, value string) error { return parseRow(&tables[t].Padding, value) }),
		each("--storage", f.storage, func(t int, value string) error { return parse(&storages[t], value) }),
	); err != nil {
		return err
	}
	for t, path := range files {
		var err error
		switch {
		case path == "":
			continue
		case t > 0 && path == files[t-1] && storages[t] == storages[t-1]:
			// A range of columns shares one mapping.
			tables[t].Vectors = tables[t-1].Vectors
			continue
		case storages[t] == embedding.BFloat16 || storages[t] == embedding.Int8:
			tables[t].Vectors, err = embedding.MapPackedVectors(path, storages[t])
		default:
			tables[t].Vectors, err = embedding.MapVectors(path)
		}
		if err != nil {
			return err
		}
		f.mapped = append(f.mapped, tables[t].Vectors)
	}
	return nil
}

// sizeOrFile reads what follows the = of --table.
func sizeOrFile(value string) (rows int64, file string, err error) {
	if strings.Trim(value, "+-0123456789.,_e") != "" {
		return 0, value, nil
	}
	if rows, err = strconv.ParseInt(value, 10, 64); err != nil || rows < 0 {
		return 0, "", usagef("the size of a table is %q, and must be a plain number of rows", value)
	}
	return rows, "", nil
}

// attach returns a data set's tables as the flags change them.
func (f *tableFlags) attach(tables []embedding.Table) ([]embedding.Table, error) {
	tables, names := slices.Clone(tables), embedding.Names(tables)
	choose := func(name string) (chosen []int, err error) {
		first, last := slices.Index(names, name), slices.Index(names, name)
		if from, to, isRange := strings.Cut(name, ".."); first < 0 && isRange {
			first, last = slices.Index(names, from), slices.Index(names, cmp.Or(to, names[len(names)-1]))
		}
		if first < 0 || last < first {
			return nil, fmt.Errorf("there is no table %q; the data has %.300q", name, names)
		}
		for t := first; t <= last; t++ {
			chosen = append(chosen, t)
		}
		return chosen, nil
	}
	if len(tables) == 0 && len(f.tables) > 0 {
		return nil, usagef("--table is for the data's bags, and it has none: " +
			"give a graph some with --node-table and --bags, or stream a table of samples with --ids")
	}
	files := make([]string, len(tables))
	for _, pair := range f.tables {
		if _, _, err := cutPair("--table", pair, "ROWS or COL=FILE.npy"); err != nil {
			return nil, err
		}
	}
	err := setEach("--table", f.tables, len(tables), choose, func(t int, value string) error {
		rows, file, err := sizeOrFile(value)
		if file == "" {
			tables[t].Rows = rows
		}
		files[t] = cmp.Or(file, files[t])
		return err
	})
	if err != nil {
		return nil, err
	}
	return tables, f.apply(tables, files, choose)
}

func (f *tableFlags) close() {
	for _, vectors := range f.mapped {
		_ = vectors.Close() // they were only read
	}
	f.mapped = nil
}
