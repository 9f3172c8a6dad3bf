package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/rowfile"
)

// bagFlags are the flags of the commands that read id columns from ROWS.
type bagFlags struct {
	tableFlags
	layout    layoutFlags
	compute   computeFlags
	weights   []string
	separator string
	output    string
}

func (f *bagFlags) register(cmd *cobra.Command, tableUsage string) {
	f.tableFlags.register(cmd, tableUsage)
	f.layout.register(cmd)
	f.compute.register(cmd)
	registerBagText(cmd, &f.weights, &f.separator)
	_ = cmd.MarkFlagRequired("table") // the flag exists
}

func registerBagText(cmd *cobra.Command, weights *[]string, separator *string) {
	cmd.Flags().StringArrayVar(weights, "weights", nil, "`COL=WCOL`: the column WCOL has a weight for each id of COL")
	cmd.Flags().StringVar(separator, "separator", "", "the `TEXT` between a cell's ids (default: |, and for numbers also a semicolon, comma or space)")
}

// bagReader reads the id columns of a table of samples for a collection.
type bagReader struct {
	*rows.Reader
	*embedding.Collection
	tables []embedding.Table
	names  map[string]bool
	// fields start with each table's ids. weightsAt has the place of its weights, or 0.
	fields    []rows.Field
	weightsAt []int
	// done counts the rows before the current chunk.
	done int64
	bags embedding.Bags
	note func(string)
}

// read opens ROWS and the tables, which must all have vectors or all have sizes, for job.
func (f *bagFlags) read(cmd *cobra.Command, path string, wantVectors bool, job func(*bagReader) error) error {
	var columns, files []string
	var sizes []int64
	what := map[bool]string{false: "ROWS", true: "FILE.npy"}[wantVectors]
	for _, pair := range f.tables {
		column, value, err := cutPair("--table", pair, what)
		size, file, sizeErr := sizeOrFile(value)
		if err := cmp.Or(err, sizeErr); err != nil {
			return err
		}
		if (file != "") != wantVectors {
			return usagef("--table is %q, and must be COL=%s", pair, what)
		}
		columns, sizes, files = append(columns, column), append(sizes, size), append(files, file)
	}
	if err := spareInputs("-o", f.output, append([]string{path}, files...)...); err != nil {
		return err
	}
	dev, closeDevice, err := f.compute.open()
	if err != nil {
		return err
	}
	defer closeDevice()

	bar, layout := newProgress(cmd.ErrOrStderr()), f.layout.options(cmd)
	defer bar.clear()
	layout.Familiar = rows.Naming(strings.Split(strings.Join(columns, ".."), "..")...)
	layout.Progress = func(done, total int64) { bar.show("reading", done, total) }
	layout.Workers, layout.EveryKey = f.compute.workers, !wantVectors && f.output != ""
	r := &bagReader{names: map[string]bool{}, note: func(message string) { bar.clear(); layout.Note(message) }}
	if r.Reader, err = rows.Open(path, layout); err != nil {
		return err
	}
	defer r.Reader.Close()
	var tableFiles []string
	for i, column := range columns {
		fields, err := r.Select(column)
		if err != nil {
			return err
		}
		for _, field := range fields {
			r.add(field, sizes[i], f.separator)
			tableFiles = append(tableFiles, files[i])
		}
	}
	defer f.close()
	if err := cmp.Or(f.apply(r.tables, tableFiles, r.choose), r.addWeights(f.weights, f.separator)); err != nil {
		return err
	}
	if r.Collection, err = embedding.NewCollection(r.tables, embedding.Options{Device: dev, Workers: f.compute.workers}); err != nil {
		return err
	}
	defer r.Collection.Close()
	return job(r)
}

func (r *bagReader) add(column rows.Field, size int64, separator string) {
	name := column.Name
	// A column may be looked up in several tables.
	for n := 2; r.names[name]; n++ {
		name = fmt.Sprintf("%s (%d)", column.Name, n)
	}
	r.names[name] = true
	r.tables, r.weightsAt = append(r.tables, embedding.Table{Name: name, Rows: size}), append(r.weightsAt, 0)
	r.fields = append(r.fields, rows.Field{Name: column.Name, Position: column.Position, Type: rows.Int, List: true, Separator: separator})
}

// choose is a tableChoice.
func (r *bagReader) choose(name string) (chosen []int, err error) {
	columns, err := r.Select(name) // one column, or a range
	for t, field := range r.fields[:len(r.tables)] {
		if len(columns) > 0 && columns[0].Position <= field.Position && field.Position <= columns[len(columns)-1].Position {
			chosen = append(chosen, t)
		}
	}
	if err == nil && chosen == nil {
		err = fmt.Errorf("no --table is for the column %q", name)
	}
	return chosen, err
}

func (r *bagReader) addWeights(pairs []string, separator string) error {
	for _, pair := range pairs {
		ids, column, err := cutPair("--weights", pair, "WCOL")
		if err != nil {
			return err
		}
		chosen, err := r.choose(ids)
		if err != nil {
			return usagef("--weights: %w", err)
		}
		field, err := r.Field(column, rows.Float)
		if err != nil {
			return err
		}
		field.List, field.Separator = true, separator
		for _, t := range chosen {
			if r.tables[t].Pool != embedding.Sum {
				return usagef("--weights needs --pool sum, and %q has %v", r.tables[t].Name, r.tables[t].Pool)
			}
			r.weightsAt[t], r.fields = len(r.fields), append(r.fields, field)
		}
	}
	return nil
}

// eachChunk reads the table to its end, and checks the weights.
func (r *bagReader) eachChunk(cmd *cobra.Command, visit func(*rows.Chunk) error) error {
	for chunk, err := range r.Chunks(r.fields...) {
		err = cmp.Or(err, cmd.Context().Err())
		for t, at := range r.weightsAt {
			if err == nil && at != 0 {
				err = rowfile.CheckWeights(chunk, r.fields[t].Name, &chunk.Columns[t], &chunk.Columns[at])
			}
		}
		if err == nil {
			err = visit(chunk)
		}
		if err != nil {
			return err
		}
		r.done += int64(chunk.Rows)
	}
	rowfile.NoteBlank(r.Reader, r.note)
	return nil
}

// bagsOf returns the bags of a chunk's rows [from, to), which last until the next call.
func (r *bagReader) bagsOf(chunk *rows.Chunk, from, to int) *embedding.Bags {
	b, weighted := &r.bags, slices.Max(r.weightsAt) > 0
	b.Offsets, b.Indices, b.Weights = append(b.Offsets[:0], 0), b.Indices[:0], b.Weights[:0]
	for t, at := range r.weightsAt {
		ids := &chunk.Columns[t]
		first, end := ids.Offsets[from], ids.Offsets[to]
		for _, offset := range ids.Offsets[from+1 : to+1] {
			b.Offsets = append(b.Offsets, int64(len(b.Indices))+offset-first)
		}
		b.Indices = append(b.Indices, ids.Ints[first:end]...)
		for i := first; weighted && i < end; i++ {
			if b.Weights = append(b.Weights, 1); at != 0 {
				b.Weights[len(b.Weights)-1] = float32(chunk.Columns[at].Floats[i])
			}
		}
	}
	return b
}

// refusal describes the first index, in the file's order, that a table refused among a
// chunk's rows from first on. It passes on any other error.
func (r *bagReader) refusal(err error, report embedding.Report, chunk *rows.Chunk, first int) error {
	if _, refused := errors.AsType[*embedding.IndexError](err); !refused {
		return err
	}
	earliest := int64(chunk.Rows)
	for t, found := range report.Features {
		if table := &r.tables[t]; found.Bad > 0 && table.OnBad == embedding.Error && found.Bag < earliest {
			size, row := table.Rows, first+int(found.Bag)
			if table.Vectors != nil {
				size = table.Vectors.Rows()
			}
			earliest, err = found.Bag, fmt.Errorf("%s: table %q has %d rows, but bag %d has index %d at position %d; fix the data, or choose a policy with --on-bad",
				chunk.Where(row), table.Name, size, r.done+int64(row), found.Value, found.Position)
		}
	}
	return err
}
