package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets/rows"
)

// numberTable is ROWS, for a command that reads its columns as numbers.
type numberTable struct {
	*rows.Reader
	bar *progress
	// columns are all of the file's, and fields those to read, in the order of asking.
	columns, fields []rows.Field
}

// openNumbers takes a first row that has any of the names for a header.
func openNumbers(cmd *cobra.Command, path string, layout *layoutFlags, workers int, names ...[]string) (*numberTable, error) {
	opt, bar := layout.options(cmd), newProgress(cmd.ErrOrStderr())
	opt.Workers, opt.Familiar = workers, rows.Naming(slices.Concat(names...)...)
	opt.Progress = func(done, total int64) { bar.show("reading", done, total) }
	reader, err := rows.Open(path, opt)
	if err != nil {
		return nil, err
	}
	return &numberTable{Reader: reader, bar: bar, columns: reader.Fields()}, nil
}

// ask adds some columns to those to read, and returns their places among them.
func (t *numberTable) ask(nullable bool, columns ...string) (places []int, err error) {
	for _, column := range columns {
		field, err := t.Field(column, rows.Float)
		if err != nil {
			return nil, err
		}
		if slices.Contains(t.taken(), field.Position) {
			return nil, usagef("the column %q is given twice", field.Name)
		}
		places = append(places, t.askAt(field.Position, nullable))
	}
	return places, nil
}

// askAt is ask for a position in the file.
func (t *numberTable) askAt(position int, nullable bool) int {
	t.fields = append(t.fields, rows.Field{Name: t.columns[position].Name, Position: position, Type: rows.Float, Nullable: nullable})
	return len(t.fields) - 1
}

// taken returns the positions in the file of the columns to read.
func (t *numberTable) taken() (positions []int) {
	for _, field := range t.fields {
		positions = append(positions, field.Position)
	}
	return positions
}

// each passes on the rows, of which there must be some.
func (t *numberTable) each(cmd *cobra.Command, use func(*rows.Chunk) error) error {
	defer t.bar.clear()
	empty := true
	for chunk, err := range t.Chunks(t.fields...) {
		if err == nil {
			err = cmd.Context().Err()
		}
		if err == nil {
			empty, err = false, use(chunk)
		}
		if err != nil {
			return err
		}
	}
	if empty {
		return fmt.Errorf("%s has no rows", t.Name())
	}
	return nil
}

// matrixOf returns some of a chunk's columns row by row, in dst's memory if that has room.
func matrixOf[F float32 | float64](dst []F, chunk *rows.Chunk, places []int) []F {
	dst = slices.Grow(dst[:0], chunk.Rows*len(places))[:chunk.Rows*len(places)]
	for c, place := range places {
		for row, value := range chunk.Columns[place].Floats {
			dst[row*len(places)+c] = F(value)
		}
	}
	return dst
}

// optional returns a flag's value as a list, which is empty if the flag is.
func optional(column string) []string {
	if column == "" {
		return nil
	}
	return []string{column}
}

// parseMemory reads the flag --memory, and gives 0 if that is not set.
func parseMemory(text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	budget, err := humanize.ParseBytes(text)
	if err != nil || budget < 1e6 || budget > math.MaxInt64 {
		return 0, usagef("--memory takes a size of at least 1MB, with its unit, such as 2GiB")
	}
	return int64(budget), nil
}
