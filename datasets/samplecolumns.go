package datasets

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/internal/enum"
	"github.com/edgefeed/edgefeed/internal/plainint"
)

// SampleOptions say which columns of a table of samples, such as a click log, to import.
// Columns are given as in rows.Reader.Select. The command-line flags are in brackets.
type SampleOptions struct {
	// Labels and Dense are columns of numbers, or of lists of them (--label, --dense).
	Labels, Dense []string
	// ZeroMissing gives zeros for missing dense values, which are otherwise an error
	// (--zero-missing).
	ZeroMissing bool
	// IDs are the columns of bags, in the order of their tables.
	IDs []IDColumns
	// Weights maps an id column to the column of its weights (--weights).
	Weights map[string]string
	// Separator splits a bag that is written as text, as in rows.Field (--separator).
	Separator string
	// Vocabularies, if set, has the vocabularies to use, such as those of the training
	// set (--vocabulary-from). An id that they lack is the index just outside its table.
	Vocabularies *SampleTable

	// The rest is as in Options.
	Rows     rows.Options
	Workers  int
	Progress func(stage string, done, total int64)
	Note     func(message string)
}

// IDColumns are columns with a bag of ids in each cell, each for a table of its own.
type IDColumns struct {
	// Columns is one column or a range of them.
	Columns  string
	Encoding IDEncoding
	// Rows is the size of each table. With RowNumbers, 0 means one more than the greatest
	// id. A Vocabulary takes none.
	Rows int64
}

// IDEncoding is how ids become rows of an embedding table.
type IDEncoding uint8

// The encodings.
const (
	// RowNumbers keeps integers as they are, even those outside the table (--ids).
	RowNumbers IDEncoding = iota
	// Hashed takes the 64-bit XXH3 of an id's text, modulo the table's size (--hash).
	Hashed
	// Vocabulary numbers the distinct ids in sorted order, and keeps them (--vocabulary).
	Vocabulary
)

var idEncodingNames = []string{"row numbers", "hash", "vocabulary"}

// MarshalText returns "row numbers", "hash" or "vocabulary".
func (e IDEncoding) MarshalText() ([]byte, error) { return enum.Name(e, idEncodingNames) }

// UnmarshalText accepts what MarshalText returns.
func (e *IDEncoding) UnmarshalText(text []byte) error { return enum.Parse(e, text, idEncodingNames) }

// Check finds what is wrong with the options whatever the data.
func (opt *SampleOptions) Check() error {
	if len(opt.Labels)+len(opt.Dense)+len(opt.IDs) == 0 {
		return errors.New("a sample table needs columns: --label, --dense, --ids, --hash or --vocabulary")
	}
	for _, ids := range opt.IDs {
		switch {
		case ids.Encoding > Vocabulary || ids.Rows < 0:
			return fmt.Errorf("the id column %q has the encoding %d and %d rows", ids.Columns, ids.Encoding, ids.Rows)
		case ids.Encoding == Hashed && ids.Rows == 0:
			return fmt.Errorf("hashing %q needs the size of the table, as in --hash %s=1000000", ids.Columns, ids.Columns)
		case ids.Encoding == Vocabulary && ids.Rows != 0:
			return fmt.Errorf("the vocabulary of %q decides its table's size, so it takes none", ids.Columns)
		}
	}
	return nil
}

// names returns what a header would have.
func (opt *SampleOptions) names() (names []string) {
	columns := slices.Concat(opt.Labels, opt.Dense)
	for _, ids := range opt.IDs {
		columns = append(columns, ids.Columns)
	}
	for _, column := range columns {
		names = append(names, strings.Split(column, "..")...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// idColumn turns one column's ids into rows.
type idColumn struct {
	IDSummary
	field rows.Field
	// weights is the place of the weights among a chunk's columns, if it is Weighted.
	weights int
	// A vocabulary is given, or else is learnt, and gives codes until the end.
	given  *Labels
	learnt *dictionary

	indices []int64
	codes   []int32
}

func (opt *SampleOptions) chooseIDs(table *rows.Reader) (columns []*idColumn, err error) {
	chosen := map[string]bool{}
	for _, ids := range opt.IDs {
		fields, err := table.Select(ids.Columns)
		if err != nil {
			return nil, err
		}
		for _, field := range fields {
			if chosen[field.Name] {
				return nil, fmt.Errorf("%s: the id column %q is chosen twice", table.Name(), field.Name)
			}
			chosen[field.Name] = true
			c := &idColumn{
				IDSummary: IDSummary{Name: field.Name, Rows: ids.Rows, Encoding: ids.Encoding, Greatest: -1},
				field:     rows.Field{Name: field.Name, Position: field.Position, Type: rows.ID, List: true, Separator: opt.Separator},
			}
			switch {
			case ids.Encoding == RowNumbers:
				c.field.Type = rows.Int
			case ids.Encoding == Vocabulary && opt.Vocabularies == nil:
				c.learnt = new(dictionary)
			case ids.Encoding == Vocabulary:
				given, err := opt.Vocabularies.Vocabulary(c.Name)
				if err != nil {
					return nil, fmt.Errorf("--vocabulary-from: %w", err)
				}
				c.given, c.Rows = &given, int64(given.Count)
			}
			columns = append(columns, c)
		}
	}
	for _, c := range columns {
		if c.learnt != nil {
			c.learnt.halvings = bits.Len(uint(len(columns) - 1))
		}
	}
	return columns, nil
}

// encode sets indices to the rows or codes of a chunk's ids.
func (c *idColumn) encode(chunk *rows.Chunk, ids *rows.Column) error {
	n := ids.Len()
	c.Indices, c.indices = c.Indices+int64(n), c.indices[:0]
	if c.learnt != nil {
		c.codes = slices.Grow(c.codes[:0], n)[:n]
		err := c.learnt.encode(c.codes, ids, func(i int) string {
			next, _ := slices.BinarySearch(ids.Offsets, int64(i)+1)
			return chunk.Where(min(next, chunk.Rows) - 1)
		})
		for _, code := range c.codes {
			c.indices = append(c.indices, int64(code))
		}
		return err
	}
	var digits [20]byte
	for i := range n {
		var index int64
		switch {
		case c.Encoding == RowNumbers:
			index = ids.Ints[i]
		case len(ids.Ints) > 0:
			index = c.rowOf(strconv.AppendInt(digits[:0], ids.Ints[i], 10))
		default:
			index = c.rowOf(ids.Text(i))
		}
		c.indices, c.Least, c.Greatest = append(c.indices, index), min(c.Least, index), max(c.Greatest, index)
	}
	return nil
}

func (c *idColumn) rowOf(id []byte) int64 {
	// pandas writes 12 as 12.0 in a column that has gaps.
	if whole, cut := bytes.CutSuffix(id, []byte(".0")); cut && plainint.Is(whole) && (c.given == nil || c.given.Form != textForm) {
		id = whole
	}
	if c.given == nil {
		return int64(xxh3.Hash(id) % uint64(c.Rows))
	}
	if row, found := c.given.Find(string(id)); found {
		return int64(row)
	}
	return c.Rows
}
