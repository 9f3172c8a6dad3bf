package rowfile

import (
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/edgefeed/edgefeed/datasets/rows"
)

var arrowTypes = map[rows.Type]arrow.DataType{
	rows.Text: arrow.BinaryTypes.String, rows.Int: arrow.PrimitiveTypes.Int64, rows.Float: arrow.PrimitiveTypes.Float64,
}

type arrowWriter struct {
	*ipc.FileWriter
	fields  []rows.Field
	builder *array.RecordBuilder
}

func newArrowWriter(file io.WriteSeeker, fields []rows.Field) (Writer, error) {
	columns := make([]arrow.Field, len(fields))
	for i, field := range fields {
		if columns[i] = (arrow.Field{Name: field.Name, Type: arrowTypes[field.Type], Nullable: true}); field.List {
			columns[i].Type = arrow.ListOf(columns[i].Type)
		}
	}
	schema := arrow.NewSchema(columns, nil)
	writer, err := ipc.NewFileWriter(file, ipc.WithSchema(schema))
	return &arrowWriter{writer, fields, array.NewRecordBuilder(memory.DefaultAllocator, schema)}, err
}

func (w *arrowWriter) Write(chunk *rows.Chunk) error {
	for i, builder := range w.builder.Fields() {
		column := &chunk.Columns[i]
		for row := range chunk.Rows {
			if list, isList := builder.(*array.ListBuilder); isList {
				list.Append(true)
				for at, to := Span(column, row); at < to; at++ {
					appendArrow(list.ValueBuilder(), column, at)
				}
			} else if at, err := single(chunk, &w.fields[i], column, row); err != nil {
				return err
			} else {
				appendArrow(builder, column, at)
			}
		}
	}
	record := w.builder.NewRecord()
	defer record.Release()
	return w.FileWriter.Write(record)
}

func appendArrow(builder array.Builder, column *rows.Column, at int) {
	if at < 0 || column.IsNull(at) {
		builder.AppendNull()
		return
	}
	switch builder := builder.(type) {
	case *array.Int64Builder:
		builder.Append(column.Ints[at])
	case *array.Float64Builder:
		builder.Append(column.Floats[at])
	case *array.StringBuilder:
		builder.BinaryBuilder.Append(column.Text(at))
	}
}
