package rows

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// numberParser is the fast path for the lines of a typical edge list: plain
// numbers, one delimiter between cells, no quotes and no padding. It stops at any
// other line, which rowParser then reads, so it never decides anything.
type numberParser struct {
	dialect
	builder *builder
	targets []*decoder // by position in the file; nil for a column not wanted
	room    []spare
}

// spare is the capacity at the end of a column, in whichever array it fills.
type spare struct {
	ints   *[numberBatch]int64
	floats *[numberBatch]float64
}

// numberBatch is how many rows are parsed between checks of capacity.
const numberBatch = 4096

// newNumberParser returns nil if the fields or the dialect rule it out.
func newNumberParser(d *delimited, b *builder) *numberParser {
	// Spare capacity in very many columns would dwarf the text.
	const mostFields = 64
	if len(b.decoders) > mostFields {
		return nil
	}
	p := &numberParser{dialect: d.dialect, builder: b, targets: make([]*decoder, d.width), room: make([]spare, d.width)}
	for i := range b.decoders {
		field := &b.decoders[i]
		if field.Type == Text || field.List || field.dates == allDates || p.targets[field.Position] != nil {
			return nil
		}
		if field.decimal >= DecimalComma && field.fillsFloats() {
			return nil
		}
		p.targets[field.Position] = field
	}
	// The first column is where comments and repeated headers show.
	if len(d.delimiter) != 1 || d.delimiter[0]-'0' <= 9 || d.delimiter == "." || p.targets[0] == nil {
		return nil
	}
	return p
}

// parse adds the rows that it can from the start of block, and returns their
// size and number.
func (p *numberParser) parse(block []byte) (size, rows int) {
	for {
		for position, column := range p.targets {
			switch {
			case column == nil:
			case len(column.ends) > 0:
				return size, rows // the chunk's ids have become text
			case column.fillsFloats():
				p.room[position].floats = roomAfter(&column.Floats)
			default:
				p.room[position].ints = roomAfter(&column.Ints)
			}
		}
		used, added := parseNumberRows(p.room, block[size:], p.delimiter[0])
		for _, column := range p.targets {
			switch {
			case column == nil:
			case column.fillsFloats():
				column.Floats = column.Floats[:len(column.Floats)+added]
			default:
				column.Ints = column.Ints[:len(column.Ints)+added]
			}
		}
		p.builder.Rows += added
		if size, rows = size+used, rows+added; added < numberBatch {
			return size, rows
		}
	}
}

func roomAfter[T any](values *[]T) *[numberBatch]T {
	*values = slices.Grow(*values, numberBatch)
	return (*[numberBatch]T)((*values)[len(*values):][:numberBatch])
}

// cellMargin keeps the longest cell, its line end and the load of a whole word in
// bounds.
const cellMargin = 24

// parseNumberRows fills up to numberBatch rows of the columns that have room.
func parseNumberRows(columns []spare, data []byte, delimiter byte) (size, rows int) {
	last := len(columns) - 1
	for ; rows < numberBatch; rows++ {
		at := size
		for position, column := range columns {
			if at > len(data)-cellMargin {
				return size, rows
			}
			if column.ints == nil && column.floats == nil {
				if at = skipPlainCell(data, at, delimiter); at > len(data)-cellMargin {
					return size, rows
				}
			} else {
				cell := (*[cellMargin]byte)(data[at:])
				value, digits := leadingDigits(binary.LittleEndian.Uint64(cell[:]))
				for digits >= 8 && digits < 18 && cell[digits]-'0' <= 9 {
					value, digits = value*10+uint64(cell[digits]-'0'), digits+1
				}
				if digits == 0 || cell[0] == '0' && digits > 1 {
					return size, rows
				}
				if column.ints != nil {
					column.ints[rows] = int64(value)
				} else {
					column.floats[rows], digits = addFraction(cell, value, digits)
				}
				at += digits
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

// addFraction goes on from a cell's whole part. It takes at most 15 digits in all:
// they and the power of ten are then exact, so the quotient is correctly rounded.
func addFraction(cell *[cellMargin]byte, whole uint64, point int) (value float64, size int) {
	const longest = 16
	if cell[point] != '.' {
		return float64(int64(whole)), point
	}
	scale := int64(1)
	for size = point + 1; size < longest && cell[size]-'0' <= 9; size++ {
		whole, scale = whole*10+uint64(cell[size]-'0'), scale*10
	}
	return float64(int64(whole)) / float64(scale), size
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
