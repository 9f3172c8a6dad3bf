// Package rowfile writes the chunks that package rows reads, as CSV, TSV, JSON Lines,
// Parquet or Arrow, and has the checks that readers of id columns share.
package rowfile

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"

	"github.com/edgefeed/edgefeed/datasets/rows"
)

// Format is a kind of file.
type Format uint8

// The formats.
const (
	CSV Format = iota
	TSV
	JSONLines
	Parquet
	Arrow
)

var extensions = map[string]Format{
	".csv": CSV, ".tsv": TSV, ".jsonl": JSONLines, ".ndjson": JSONLines, ".parquet": Parquet, ".arrow": Arrow, ".feather": Arrow,
}

// FormatOf returns the format that a file's extension names.
func FormatOf(path string) (Format, error) {
	format, known := extensions[strings.ToLower(filepath.Ext(path))]
	if !known {
		return 0, fmt.Errorf("%s must end in .csv, .tsv, .jsonl, .parquet or .arrow", path)
	}
	return format, nil
}

// Writer writes one table.
type Writer interface {
	// Write adds a chunk that has a column for each field. A field that is not a list may
	// still come with offsets. Parquet and Arrow then take one value or none in each row.
	Write(chunk *rows.Chunk) error
	// Close ends the table, but does not close the file.
	Close() error
}

// NewWriter starts a table whose fields are Text, Int or Float. Only CSV and TSV can do
// without a header.
func (f Format) NewWriter(file io.WriteSeeker, fields []rows.Field, header bool) (Writer, error) {
	if f >= JSONLines {
		seen := map[string]bool{}
		for _, field := range fields {
			if seen[field.Name] {
				return nil, fmt.Errorf("two columns are named %q, which only CSV and TSV allow", field.Name)
			}
			seen[field.Name] = true
		}
	}
	switch f {
	case JSONLines:
		return &jsonWriter{file: file, fields: fields}, nil
	case Parquet:
		return newParquetWriter(file, fields), nil
	case Arrow:
		return newArrowWriter(file, fields)
	}
	return newDelimitedWriter(file, fields, f, header)
}

// Span returns where a row's values are in a column.
func Span(column *rows.Column, row int) (from, to int) {
	if len(column.Offsets) == 0 {
		return row, row + 1
	}
	return int(column.Offsets[row]), int(column.Offsets[row+1])
}

// single returns where the value of a field that is not a list is, or -1 for a null.
func single(chunk *rows.Chunk, field *rows.Field, column *rows.Column, row int) (int, error) {
	switch from, to := Span(column, row); {
	case to-from > 1:
		return 0, fmt.Errorf("%s: the column %q has a list here, but single values in the first file", chunk.Where(row), field.Name)
	case to == from || column.IsNull(from):
		return -1, nil
	default:
		return from, nil
	}
}

// CheckWeights makes sure that a list column has a finite float32 for each id of another.
func CheckWeights(chunk *rows.Chunk, name string, ids, weights *rows.Column) error {
	for row := range chunk.Rows {
		from, to := Span(weights, row)
		if first, end := Span(ids, row); end-first != to-from {
			return fmt.Errorf("%s: the column %q has %d ids but %d weights", chunk.Where(row), name, end-first, to-from)
		}
		for _, weight := range weights.Floats[from:to] {
			if !(math.Abs(weight) <= math.MaxFloat32) {
				return fmt.Errorf("%s: a weight of the column %q is %v, and must be a finite float32", chunk.Where(row), name, weight)
			}
		}
	}
	return nil
}

// NoteBlank tells of rows that were skipped, since a row of empty bags looks the same.
func NoteBlank(table *rows.Reader, note func(string)) {
	if table.Blank() > 0 && note != nil {
		note(fmt.Sprintf("%s: skipped %d rows with nothing in them; if they are samples, write an empty bag as []", table.Name(), table.Blank()))
	}
}
