package rows

import (
	"fmt"
	"sort"
)

// Type is what a column's values are read as.
type Type uint8

// The types.
const (
	// Text is read with Column.Text.
	Text Type = iota
	// Int fills Column.Ints. Whole numbers written as 12.0 and Booleans count.
	Int
	// Float fills Column.Floats.
	Float
	// Time fills Column.Floats: dates as seconds since 1970, in UTC unless they
	// have a zone, and plain numbers as they are.
	Time
	// ID is a label that keeps its spelling. A chunk in which every id is a plain
	// integer (007 is not) fills Column.Ints, and any other is read as Text. Words
	// such as NA are kept, since they may be labels.
	ID
)

// Field asks for one column, in one form. Get it from Reader.Field.
type Field struct {
	// Name is what messages call the column.
	Name string
	// Position counts the file's columns from 0.
	Position int
	Type     Type
	// Nullable accepts missing values, which are otherwise an error: nulls, empty
	// cells and, among numbers, words such as NA.
	Nullable bool
	// List reads any number of values from each row: a list, a single value, or
	// text such as a|b or [1, 2]. A missing cell is an empty list.
	List bool
	// Separator splits a list written as text. The default is "|", or "," inside
	// brackets; numbers are also split at commas, semicolons and spaces.
	Separator string
}

// FieldError is the cause of the error for a value that does not suit its field.
type FieldError struct {
	Field Field
	Err   error
}

func (e *FieldError) Error() string { return fmt.Sprintf("column %s: %v", quote(e.Field.Name), e.Err) }

// Column holds the values of one field: one for each row, unless it is a list.
type Column struct {
	Ints   []int64
	Floats []float64
	// Offsets is set for lists: row i has the values [Offsets[i], Offsets[i+1]).
	Offsets []int64
	// Null marks the missing values, which read as 0, NaN or empty text. It is
	// empty if there are none.
	Null []bool

	text []byte
	ends []int
}

// Len returns the number of values.
func (c *Column) Len() int { return len(c.Ints) + len(c.Floats) + len(c.ends) }

// Text returns value i of a column of text, which is valid UTF-8.
func (c *Column) Text(i int) []byte {
	start := 0
	if i > 0 {
		start = c.ends[i-1]
	}
	return c.text[start:c.ends[i]:c.ends[i]]
}

// IsNull reports whether value i is missing.
func (c *Column) IsNull(i int) bool { return i < len(c.Null) && c.Null[i] }

// Chunk is some consecutive rows of one file.
type Chunk struct {
	// Rows is the number of rows, which is at least 1.
	Rows int
	// Columns has an entry for each field that was asked for.
	Columns []Column
	// Shard counts the table's files from 0.
	Shard int

	file  string
	blank int64   // rows that were passed over
	first int64   // the line, or in a binary file the row, at which the chunk starts
	jumps []jump  // where rows stop following lines one to one
	byRow bool    // the file has no lines
	share float64 // how much of such a file has been read, if that is known
	// doubtfulLine is the first comment that could be a row, counted from 0, or -1.
	doubtfulLine int
}

// jump says that a row is on the given line of its chunk, both counted from 0.
type jump struct{ row, line int }

// Where returns the place of a row for a message: "file:line", or "file: row N"
// in a binary format. Both count from 1.
func (c *Chunk) Where(row int) string {
	if c.byRow {
		return fmt.Sprintf("%s: row %d", c.file, c.first+int64(row))
	}
	line := row
	if after := sort.Search(len(c.jumps), func(i int) bool { return c.jumps[i].row > row }); after > 0 {
		line += c.jumps[after-1].line - c.jumps[after-1].row
	}
	return fmt.Sprintf("%s:%d", c.file, c.first+int64(line))
}

// placeNextRow records the line on which the next row starts.
func (c *Chunk) placeNextRow(line int) {
	var last jump
	if len(c.jumps) > 0 {
		last = c.jumps[len(c.jumps)-1]
	}
	if line-c.Rows != last.line-last.row {
		c.jumps = append(c.jumps, jump{c.Rows, line})
	}
}

// builder fills a chunk, and keeps its memory for the next.
type builder struct {
	Chunk
	decoders []decoder
}

func newBuilder(fields []Field, notations []notation) *builder {
	b := &builder{Chunk: Chunk{Columns: make([]Column, len(fields))}, decoders: make([]decoder, len(fields))}
	for i, field := range fields {
		b.decoders[i] = decoder{Field: field, Column: &b.Columns[i]}
		if notations != nil {
			b.decoders[i].notation = notations[i]
		}
	}
	return b
}

func (b *builder) reset() {
	b.blank = 0
	b.Rows, b.jumps, b.doubtfulLine = 0, b.jumps[:0], -1
	for i := range b.Columns {
		c := &b.Columns[i]
		*c = Column{Ints: c.Ints[:0], Floats: c.Floats[:0], Offsets: c.Offsets[:0], Null: c.Null[:0], text: c.text[:0], ends: c.ends[:0]}
		if b.decoders[i].List {
			c.Offsets = append(c.Offsets, 0)
		}
	}
}

func (b *builder) finish() *Chunk {
	for i := range b.Columns {
		if c := &b.Columns[i]; len(c.Null) > 0 {
			c.Null = append(c.Null, make([]bool, c.Len()-len(c.Null))...)
		}
	}
	return &b.Chunk
}
