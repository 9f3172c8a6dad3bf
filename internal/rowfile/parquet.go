package rowfile

import (
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/edgefeed/edgefeed/datasets/rows"
)

// orderedGroup keeps the columns' order, where a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return slices.Clone(g.fields) }

type parquetWriter struct {
	*parquet.Writer
	fields []rows.Field
	row    parquet.Row
}

func newParquetWriter(file io.Writer, fields []rows.Field) Writer {
	leaves := map[rows.Type]parquet.Node{rows.Text: parquet.String(), rows.Int: parquet.Int(64), rows.Float: parquet.Leaf(parquet.DoubleType)}
	group := orderedGroup{Group: parquet.Group{}}
	for _, field := range fields {
		node := parquet.Optional(leaves[field.Type])
		if field.List {
			node = parquet.List(node)
		}
		group.Group[field.Name], group.fields = node, append(group.fields, parquet.Group{field.Name: node}.Fields()...)
	}
	// A row group is held in memory until it is full, so a wide table's has fewer rows.
	rowsPerGroup := int64(min(1<<18, max(1<<12, 1<<25/max(1, len(fields)))))
	writer := parquet.NewWriter(file, parquet.NewSchema("rows", group), parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(rowsPerGroup))
	return &parquetWriter{Writer: writer, fields: fields}
}

func (w *parquetWriter) Write(chunk *rows.Chunk) error {
	for row := range chunk.Rows {
		w.row = w.row[:0]
		for i := range w.fields {
			column := &chunk.Columns[i]
			from, to := Span(column, row)
			switch {
			case !w.fields[i].List:
				at, err := single(chunk, &w.fields[i], column, row)
				if err != nil {
					return err
				}
				w.add(i, column, at, 0, 0)
			case from == to:
				w.add(i, column, -1, 0, 0)
			default:
				for at := from; at < to; at++ {
					w.add(i, column, at, min(at-from, 1), 1)
				}
			}
		}
		if _, err := w.WriteRows([]parquet.Row{w.row}); err != nil {
			return err
		}
	}
	return nil
}

// add appends a value to the row. nullLevel is the definition level of a null in its place.
func (w *parquetWriter) add(field int, column *rows.Column, at, repetition, nullLevel int) {
	value, level := parquet.NullValue(), nullLevel+1
	switch kind := w.fields[field].Type; {
	case at < 0 || column.IsNull(at):
		level = nullLevel
	case kind == rows.Int:
		value = parquet.Int64Value(column.Ints[at])
	case kind == rows.Float:
		value = parquet.DoubleValue(column.Floats[at])
	default:
		value = parquet.ByteArrayValue(column.Text(at))
	}
	w.row = append(w.row, value.Level(repetition, level, field))
}
