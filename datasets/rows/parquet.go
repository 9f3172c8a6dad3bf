package rows

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/edgefeed/edgefeed/internal/infile"
	"github.com/edgefeed/edgefeed/internal/npy"
)

type parquetTable struct {
	columns
	name     string
	opt      *Options
	content  *io.SectionReader
	file     *parquet.File
	leaves   []parquetLeaf
	elements []format.SchemaElement // of the leaves
}

// parquetLeaf is a column of values. A struct has one for each member.
type parquetLeaf struct {
	*parquet.Column
	// itemLevel is the definition level from which a list has an item, be it null.
	itemLevel int
	add       func(d *decoder, value *parquet.Value) error
}

func openParquet(file *infile.File, opt *Options) (table, error) {
	p := &parquetTable{name: file.Name, opt: opt, columns: columns{named: true, typed: true}}
	return p, guarded(p.name, "Parquet", func() error {
		if file.StartsWith("PARE") {
			return limitError("the Parquet file is encrypted; decrypt it first")
		}
		content, err := file.Seekable()
		if err != nil {
			return err
		}
		footer, err := readFooter(content, "PAR1")
		if err != nil {
			return err
		}
		if err := checkParquetFooter(footer); err != nil {
			return err
		}
		p.content = content
		p.file, err = parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
		if err != nil {
			return err
		}
		p.elements = slices.DeleteFunc(slices.Clone(p.file.Metadata().Schema), func(e format.SchemaElement) bool { return !e.Type.Valid })
		p.addLeaves(p.file.Root(), nil, 0)
		return checkNotJoined(content, p.unclaimedBytes(len(footer)), "PAR1")
	})
}

func (p *parquetTable) addLeaves(parent *parquet.Column, path []string, itemLevel int) {
	for _, column := range parent.Columns() {
		path, itemLevel := path, itemLevel
		// The levels that only wrap a list's items are not part of its name.
		wrapper := len(parent.Columns()) == 1 && len(path) > 0 && (column.Repeated() || parent.Repeated())
		if !wrapper {
			path = append(path[:len(path):len(path)], column.Name())
		}
		if column.Repeated() {
			itemLevel = column.MaxDefinitionLevel()
		}
		if !column.Leaf() {
			p.addLeaves(column, path, itemLevel)
			continue
		}
		as, add := parquetDecoding(column.Type(), p.elements[len(p.leaves)].LogicalType.Value)
		p.leaves = append(p.leaves, parquetLeaf{column, itemLevel, add})
		p.fields = append(p.fields, Field{Name: strings.Join(path, "."), Position: len(p.fields), Type: as, Nullable: true, List: itemLevel > 0})
	}
}

// parquetDecoding returns a column's natural type, and how to add its values.
// The library's type covers old files' annotations, and logical those that it
// does not know.
func parquetDecoding(t parquet.Type, logical format.LogicalTypeValue) (Type, func(*decoder, *parquet.Value) error) {
	if t.LogicalType() != nil {
		logical = t.LogicalType().Value
	}
	switch logical := logical.(type) {
	case *format.DateType:
		return Time, func(d *decoder, v *parquet.Value) error { return d.addTime(time.Unix(int64(v.Int32())*86400, 0)) }
	case *format.TimestampType:
		perSecond := int64(time.Second / logical.Unit.Value.Duration())
		return Time, func(d *decoder, v *parquet.Value) error {
			return d.addTime(time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*(1e9/perSecond)))
		}
	case *format.DecimalType:
		return Float, func(d *decoder, v *parquet.Value) error { return d.addDecimal(unscaled(v), int(logical.Scale)) }
	case *format.Float16Type:
		return Float, func(d *decoder, v *parquet.Value) error {
			return d.addFloat(float64(npy.FromFloat16(binary.LittleEndian.Uint16(v.ByteArray()))), 32)
		}
	case *format.UUIDType:
		return Text, func(d *decoder, v *parquet.Value) error { return d.addValue(spellUUID(v.ByteArray())) }
	case *format.IntType:
		if !logical.IsSigned {
			mask := ^uint64(0) >> (64 - max(32, logical.BitWidth))
			return Int, func(d *decoder, v *parquet.Value) error { return d.addUint(v.Uint64() & mask) }
		}
	}
	switch t.Kind() {
	case parquet.Boolean:
		return Int, func(d *decoder, v *parquet.Value) error { d.addBool(v.Boolean()); return nil }
	case parquet.Int32:
		return Int, func(d *decoder, v *parquet.Value) error { d.addInt(int64(v.Int32())); return nil }
	case parquet.Int64:
		return Int, func(d *decoder, v *parquet.Value) error { d.addInt(v.Int64()); return nil }
	case parquet.Int96:
		return Time, func(d *decoder, v *parquet.Value) error {
			const unixEpochJulianDay = 2440588
			words := v.Int96()
			return d.addTime(time.Unix((int64(words[2])-unixEpochJulianDay)*86400, int64(words[1])<<32|int64(words[0])))
		}
	case parquet.Float:
		return Float, func(d *decoder, v *parquet.Value) error { return d.addFloat(float64(v.Float()), 32) }
	case parquet.Double:
		return Float, func(d *decoder, v *parquet.Value) error { return d.addFloat(v.Double(), 64) }
	}
	return Text, func(d *decoder, v *parquet.Value) error { return d.addValue(v.ByteArray()) }
}

func spellUUID(id []byte) []byte {
	return fmt.Appendf(nil, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

// unscaled returns the digits of a decimal.
func unscaled(v *parquet.Value) string {
	switch v.Kind() {
	case parquet.Int32:
		return fmt.Sprint(v.Int32())
	case parquet.Int64:
		return fmt.Sprint(v.Int64())
	}
	twosComplement := v.ByteArray()
	value := new(big.Int).SetBytes(twosComplement)
	if len(twosComplement) > 0 && twosComplement[0] >= 0x80 {
		value.Sub(value, new(big.Int).Lsh(big.NewInt(1), uint(8*len(twosComplement))))
	}
	return value.String()
}

func (p *parquetTable) read(fields []Field, emit func(*Chunk) bool) error {
	b := newBinaryBuilder(p.name, fields, p.opt)
	cursors := make([]parquetCursor, len(fields))
	for i, field := range fields {
		leaf := p.leaves[field.Position]
		if leaf.MaxRepetitionLevel() > 1 {
			return fmt.Errorf("%s: column %s holds lists of lists, which cannot be read", p.name, quote(field.Name))
		}
		if err := guarded(p.name, "Parquet", func() error { return p.checkPages(leaf) }); err != nil {
			return err
		}
		cursors[i] = parquetCursor{parquetLeaf: leaf, groups: p.file.RowGroups(), buffer: make([]parquet.Value, 1024)}
		if p.fields[field.Position].Type == Text && leaf.itemLevel == 0 && field.List {
			cursors[i].add = func(d *decoder, v *parquet.Value) error { return d.addCell(v.ByteArray()) }
		}
		defer cursors[i].close()
	}
	total := p.file.NumRows()
	for done := int64(0); ; {
		b.reset()
		b.first, b.Rows = done+1, int(max(0, min(total-done, int64(chunkRows(fields, p.fields)))))
		err := guarded(p.name, "Parquet", func() error {
			for i := range cursors {
				if err := cursors[i].readRows(b, &b.decoders[i], done+int64(b.Rows) >= total); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		done += int64(b.Rows)
		if b.share = float64(done) / float64(max(1, total)); !emit(b.finish()) || done >= total {
			return nil
		}
	}
}

// parquetCursor walks one column through the pages of every row group.
type parquetCursor struct {
	parquetLeaf
	groups []parquet.RowGroup // not yet opened
	pages  parquet.Pages
	page   parquet.Page
	values parquet.ValueReader
	buffer []parquet.Value
	unread []parquet.Value
}

// readRows adds the builder's number of rows, which last says are the final ones.
func (c *parquetCursor) readRows(b *builder, d *decoder, last bool) error {
	for row := range b.Rows {
		var fault error
		for taken := 0; taken == 0 || c.itemLevel > 0 && fault == nil; taken++ {
			if len(c.unread) == 0 {
				if err := c.refill(); err != nil {
					return err
				}
			}
			if taken == 0 && len(c.unread) == 0 {
				return fmt.Errorf("column %s ends at row %d", quote(d.Name), b.first+int64(row))
			}
			if taken > 0 && (len(c.unread) == 0 || c.unread[0].RepetitionLevel() == 0) {
				break
			}
			value := &c.unread[0]
			switch c.unread = c.unread[1:]; {
			case !value.IsNull():
				fault = c.add(d, value)
			case c.itemLevel > 0 && value.DefinitionLevel() >= c.itemLevel:
				fault = d.addNull()
			}
			if taken > 0 && fault == nil {
				fault = d.checkSize()
			}
		}
		if err := d.endRow(row, fault); err != nil {
			return fmt.Errorf("%s: %w", b.Where(row), err)
		}
	}
	if !last {
		return nil
	}
	if err := c.refill(); err != nil || len(c.unread) == 0 {
		return err
	}
	return fmt.Errorf("column %s has more rows than the file states", quote(d.Name))
}

// refill leaves unread empty only at the end of the column.
func (c *parquetCursor) refill() (err error) {
	for len(c.unread) == 0 {
		switch {
		case c.values != nil:
			var n int
			if n, err = c.values.ReadValues(c.buffer); err != nil || n == 0 {
				c.values = nil
			}
			c.unread = c.buffer[:n]
		case c.pages != nil:
			parquet.Release(c.page)
			if c.page, err = c.pages.ReadPage(); err == nil {
				c.values = c.page.Values()
			} else {
				c.close()
			}
		case len(c.groups) > 0:
			c.pages, c.groups = c.groups[0].ColumnChunks()[c.Index()].Pages(), c.groups[1:]
		default:
			return nil
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

func (c *parquetCursor) close() {
	if c.pages != nil {
		_ = c.pages.Close() // only returns buffers to a pool
	}
	c.pages, c.page = nil, nil
}
