package cpu

import (
	"math"
	"sort"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

// blockRows is how many rows are turned into columns at a time, within the cache.
const blockRows = 256

// columnKeys fills keys with those of every stride-th value, and returns the place in keys
// of the first value that is not allowed, or -1.
func columnKeys(keys []uint32, values []float32, stride int, missing float32, categorical bool) (bad int) {
	const exponentBits = 0xff << 23
	bad = -1
	for i := range keys {
		value := values[i*stride]
		if keys[i] = op.KeyOf(value); categorical || value == missing || math.Float32bits(value)&exponentBits == exponentBits {
			var ok bool
			if keys[i], ok = op.CheckedKey(value, missing, categorical); !ok && bad < 0 {
				bad = i
			}
		}
	}
	return bad
}

func (p *program) FillWindow(a op.FillWindow) {
	p.thenInspect(a.Flaw, a.Features.Rows, 16*blockRows, func(from, to int) (flaw op.Flaw) {
		for row := from; row < to; row += blockRows {
			flaw = max(flaw, fillBlock(&a, row, min(blockRows, to-row)))
		}
		return flaw
	})
}

func fillBlock(a *op.FillWindow, row, rows int) (flaw op.Flaw) {
	var weights [blockRows]float32
	values, categorical, weighted := a.Features.Values.Host(), a.Features.Categorical.Host(), a.Window.Weights.Present()
	columns, given, hessians := len(categorical), a.Weights.Host(), a.Hessians.Host()
	for i := 0; weighted && i < rows; i++ {
		var ok bool
		if weights[i], ok = op.RowWeight(given, hessians, row+i); !ok {
			flaw = max(flaw, op.NewFlaw((row+i)*columns, op.BadWeight))
		}
	}
	for c := range columns {
		start := c*a.Window.Stride + a.At + row
		keys := a.Window.Keys.Host()[start:][:rows]
		if bad := columnKeys(keys, values[row*columns+c:], columns, a.Features.Missing, categorical[c]); bad >= 0 {
			flaw = max(flaw, op.NewFlaw((row+bad)*columns+c, op.FeatureFlaw(categorical[c])))
		}
		if !weighted {
			continue
		}
		copy(a.Window.Weights.Host()[start:], weights[:rows])
		for i := range keys {
			if weights[i] == 0 {
				keys[i] = op.MissingKey
			}
		}
	}
	return flaw
}

func (p *program) BinValues(a op.BinValues) {
	bin := binRange[uint32]
	switch a.Width {
	case 1:
		bin = binRange[uint8]
	case 2:
		bin = binRange[uint16]
	}
	// A sparse matrix is shared out as if each value were a row.
	rowValues, rowBins := a.RowValues, a.Columns.Len()
	if a.ColumnOf.Present() {
		rowValues, rowBins = 1, 1
	}
	rows := func() int { return a.Values.Used() / rowValues }
	p.thenInspect(a.Flaw, rows, 4*blockRows, func(from, to int) op.Flaw { return bin(&a, from, to) })
	if a.Written.Present() {
		p.then(func() { a.Written.Set(int64(rows() * rowBins)) })
	}
}

func binRange[B unsigned](a *op.BinValues, from, to int) (flaw op.Flaw) {
	if a.ColumnOf.Present() {
		return binSparse[B](a, from, to)
	}
	values, out, columns := a.Values.Host(), mem.Cast[B](a.Out.Host()), a.Columns.Host()
	var keys, found [blockRows]uint32
	for row := from; row < to; row += blockRows {
		rows := min(blockRows, to-row)
		for c := range columns {
			column, at := &columns[c], row*len(columns)+c
			if bad := columnKeys(keys[:rows], values[row*a.RowValues+int(column.Source):], a.RowValues, a.Missing, column.Categorical); bad >= 0 {
				flaw = max(flaw, op.NewFlaw(at+bad*len(columns), op.FeatureFlaw(column.Categorical)))
			}
			bins, offset := uint32(column.Bins), uint32(column.Offset)
			if column.Categorical {
				for i, key := range keys[:rows] {
					found[i] = min(uint32(op.ValueOf(key)), bins)
				}
			} else {
				countAtMost(&found, &keys, rows, a.Cuts.Host()[column.First:][:bins-1])
			}
			for i, bin := range found[:rows] {
				if keys[i] == op.MissingKey {
					bin = bins
				}
				if out[at] = B(bin + offset); uint32(out[at]) != bin+offset {
					flaw = max(flaw, op.NewFlaw(at, op.NoRoomForMissing))
				}
				at += len(columns)
			}
		}
	}
	return flaw
}

func binSparse[B unsigned](a *op.BinValues, from, to int) op.Flaw {
	values, columnOf, out, columns, allCuts := a.Values.Host(), a.ColumnOf.Host(), mem.Cast[B](a.Out.Host()), a.Columns.Host(), a.Cuts.Host()
	for at := from; at < to; at++ {
		column := &columns[columnOf[at]]
		key, ok := op.CheckedKey(values[at], a.Missing, column.Categorical)
		bin := column.Bins
		switch {
		case !ok:
			return op.NewFlaw(at, op.FeatureFlaw(column.Categorical))
		case key == op.MissingKey:
		case column.Categorical:
			bin = min(int64(values[at]), bin)
		default:
			cuts := allCuts[column.First:][:bin-1]
			bin = int64(sort.Search(len(cuts), func(i int) bool { return cuts[i] > key }))
		}
		if out[at] = B(bin + column.Offset); int64(out[at]) != bin+column.Offset {
			return op.NewFlaw(at, op.NoRoomForMissing)
		}
	}
	return 0
}

// countAtMost finds how many of the sorted cuts are at most each of the first n keys. It
// makes four searches at once and without branches, which would be mispredicted.
func countAtMost(counts, keys *[blockRows]uint32, n int, cuts []uint32) {
	for i := 0; i < n; i += 4 {
		four := (*[4]uint32)(keys[i:])
		advance := func(at, step int, key uint32) int { return at + step&^int((int64(key)-int64(cuts[at+step-1]))>>63) }
		var a, b, c, d int
		for left := len(cuts); left > 0; left /= 2 {
			step := (left + 1) / 2
			a, b, c, d = advance(a, step, four[0]), advance(b, step, four[1]), advance(c, step, four[2]), advance(d, step, four[3])
		}
		*(*[4]uint32)(counts[i:]) = [4]uint32{uint32(a), uint32(b), uint32(c), uint32(d)}
	}
}
