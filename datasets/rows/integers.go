package rows

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// integerParser is the fast path for the lines of a typical edge list: plain
// integers, one delimiter between cells, no quotes and no padding. It stops at
// any other line, which rowParser then reads, so it never decides anything.
type integerParser struct {
	dialect
	builder *builder
	targets []*Column // by position in the file; nil for a column not wanted
	values  [][]int64 // the spare capacity of each target
}

// newIntegerParser returns nil if the fields or the dialect rule it out.
func newIntegerParser(d *delimited, b *builder) *integerParser {
	p := &integerParser{dialect: d.dialect, builder: b, targets: make([]*Column, d.width), values: make([][]int64, d.width)}
	for _, field := range b.decoders {
		if field.Type != Int && field.Type != ID || field.List || p.targets[field.Position] != nil {
			return nil
		}
		p.targets[field.Position] = field.Column
	}
	// The first column is where comments and repeated headers show.
	if len(d.delimiter) != 1 || d.delimiter[0]-'0' <= 9 || p.targets[0] == nil {
		return nil
	}
	return p
}

// parse adds the rows that it can from the start of block, and returns their
// size and number.
func (p *integerParser) parse(block []byte) (size, rows int) {
	const batch = 4096
	for {
		for position, column := range p.targets {
			if column == nil {
				continue
			}
			if len(column.ends) > 0 {
				return size, rows // the chunk's ids have become text
			}
			column.Ints = slices.Grow(column.Ints, batch)
			p.values[position] = column.Ints[len(column.Ints):][:batch]
		}
		used, added := parseIntegerRows(p.values, block[size:], p.delimiter[0], batch)
		for _, column := range p.targets {
			if column != nil {
				column.Ints = column.Ints[:len(column.Ints)+added]
			}
		}
		p.builder.Rows += added
		if size, rows = size+used, rows+added; added < batch {
			return size, rows
		}
	}
}

// parseIntegerRows fills up to most rows of the columns that are not nil.
func parseIntegerRows(columns [][]int64, data []byte, delimiter byte, most int) (size, rows int) {
	// The longest cell, its line end and the load of a whole word stay in bounds.
	const margin = 24
	last := len(columns) - 1
	for ; rows < most; rows++ {
		at := size
		for position, values := range columns {
			if at > len(data)-margin {
				return size, rows
			}
			if values == nil {
				if at = skipPlainCell(data, at, delimiter); at > len(data)-margin {
					return size, rows
				}
			} else {
				cell := (*[margin]byte)(data[at:])
				value, digits := leadingDigits(binary.LittleEndian.Uint64(cell[:]))
				for digits >= 8 && digits < 18 && cell[digits]-'0' <= 9 {
					value, digits = value*10+uint64(cell[digits]-'0'), digits+1
				}
				if digits == 0 || cell[0] == '0' && digits > 1 {
					return size, rows
				}
				values[rows], at = int64(value), at+digits
			}
			switch next := data[at]; {
			case position < last && next == delimiter, position == last && next == '\n':
				at++
			case position == last && next == '\r' && data[at+1] == '\n':
				at += 2
			default:
				return size, rows
			}
		}
		size = at
	}
	return size, rows
}

// leadingDigits returns the value and number of the digits that eight bytes
// start with, combining them in pairs, fours and eights without a loop.
func leadingDigits(word uint64) (value uint64, digits int) {
	word ^= 0x3030303030303030
	digits = bits.TrailingZeros64((word+0x7676767676767676|word)&0x8080808080808080) / 8
	word <<= (64 - 8*digits) & 63
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32, digits
}

// skipPlainCell returns the end of a cell that is not empty and has no quote or
// white space, and len(data) for any other.
func skipPlainCell(data []byte, start int, delimiter byte) int {
	at := start
	for at < len(data) && data[at] != delimiter && data[at] > '"' {
		at++
	}
	if at == start {
		return len(data)
	}
	return at
}
