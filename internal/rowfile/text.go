package rowfile

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/internal/plaintext"
)

// appendJSON appends one value. JSON has no NaN, and no word for infinity.
func appendJSON(line []byte, field *rows.Field, column *rows.Column, i int) []byte {
	switch {
	case column.IsNull(i) || field.Type == rows.Float && math.IsNaN(column.Floats[i]):
		return append(line, "null"...)
	case field.Type == rows.Int:
		return strconv.AppendInt(line, column.Ints[i], 10)
	case field.Type == rows.Text:
		return plaintext.AppendJSON(line, column.Text(i))
	case math.IsInf(column.Floats[i], 1):
		return append(line, "1e999"...)
	case math.IsInf(column.Floats[i], -1):
		return append(line, "-1e999"...)
	}
	return strconv.AppendFloat(line, column.Floats[i], 'g', -1, 64)
}

func appendJoined(line []byte, field *rows.Field, column *rows.Column, row int, separator string) []byte {
	from, to := Span(column, row)
	for i := from; i < to; i++ {
		if i > from {
			line = append(line, separator...)
		}
		line = appendJSON(line, field, column, i)
	}
	return line
}

func appendList(line []byte, field *rows.Field, column *rows.Column, row int) []byte {
	return append(appendJoined(append(line, '['), field, column, row, ","), ']')
}

type jsonWriter struct {
	file   io.Writer
	fields []rows.Field
	lines  []byte
}

func (w *jsonWriter) Write(chunk *rows.Chunk) error {
	keys, opener := make([][]byte, len(w.fields)), byte('{')
	for i, field := range w.fields {
		keys[i], opener = append(plaintext.AppendJSON([]byte{opener}, []byte(field.Name)), ':'), ','
	}
	lines := w.lines[:0]
	for row := range chunk.Rows {
		for i := range w.fields {
			field, column := &w.fields[i], &chunk.Columns[i]
			lines = append(lines, keys[i]...)
			switch from, to := Span(column, row); {
			case field.List || to-from > 1:
				lines = appendList(lines, field, column, row)
			case to == from:
				lines = append(lines, "null"...)
			default:
				lines = appendJSON(lines, field, column, from)
			}
		}
		lines = append(lines, "}\n"...)
	}
	w.lines = lines
	_, err := w.file.Write(lines)
	return err
}

func (*jsonWriter) Close() error { return nil }

// delimitedWriter joins a list of numbers by its field's separator or "|", and writes a list
// of text as JSON.
type delimitedWriter struct {
	csv    *csv.Writer
	fields []rows.Field
	cells  []string
}

func newDelimitedWriter(file io.Writer, fields []rows.Field, format Format, header bool) (Writer, error) {
	w := &delimitedWriter{csv.NewWriter(file), fields, make([]string, len(fields))}
	if format == TSV {
		w.csv.Comma = '\t'
	}
	if !header {
		return w, nil
	}
	for i, field := range fields {
		w.cells[i] = field.Name
	}
	return w, w.csv.Write(w.cells)
}

func (w *delimitedWriter) Write(chunk *rows.Chunk) error {
	var cell []byte
	// A row of empty cells would be taken for a blank line, so one of its lists is spelt out.
	aList := slices.IndexFunc(chunk.Columns, func(c rows.Column) bool { return len(c.Offsets) > 0 })
	for row := range chunk.Rows {
		blank := aList >= 0
		for i := range w.fields {
			field, column := &w.fields[i], &chunk.Columns[i]
			switch cell = cell[:0]; {
			case field.Type != rows.Text && len(column.Offsets) > 0:
				cell = appendJoined(cell, field, column, row, cmp.Or(field.Separator, "|"))
			case field.List:
				cell = appendList(cell, field, column, row)
			case field.Type == rows.Text:
				cell = append(cell, column.Text(row)...)
			case !column.IsNull(row):
				cell = appendJSON(cell, field, column, row)
			}
			w.cells[i], blank = string(cell), blank && len(bytes.TrimSpace(cell)) == 0
		}
		if blank {
			w.cells[aList] = "[]"
		}
		if err := w.csv.Write(w.cells); err != nil {
			return err
		}
	}
	return nil
}

func (w *delimitedWriter) Close() error {
	w.csv.Flush()
	return w.csv.Error()
}
