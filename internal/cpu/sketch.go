package cpu

import (
	"math"
	"math/bits"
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
	var trees op.Buf[uint32]
	if !a.ColumnOf.Present() {
		trees = op.Alloc[uint32](p, 2*a.Cuts.Len()+a.Columns.Len())
		p.thenEach(a.Columns.Len, 64, func(_, from, to int) {
			for c := from; c < to; c++ {
				if column := &a.Columns.Host()[c]; !column.Categorical {
					plantTree(treeOf(trees.Host(), column, c), a.Cuts.Host()[column.First:][:column.Bins-1])
				}
			}
		})
	}
	p.thenInspect(a.Flaw, rows, 4*blockRows, func(from, to int) op.Flaw { return bin(&a, trees.Host(), from, to) })
	if a.Written.Present() {
		p.then(func() { a.Written.Set(int64(rows() * rowBins)) })
	}
}

func binRange[B unsigned](a *op.BinValues, trees []uint32, from, to int) (flaw op.Flaw) {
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
				countAtMost(&found, &keys, rows, treeOf(trees, column, c))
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

// treeOf returns the place of column c's search tree, which is at most twice as long as its
// cuts, and 1 if there are none.
func treeOf(trees []uint32, column *op.BinColumn, c int) []uint32 {
	return trees[2*int(column.First)+c:][:1<<bits.Len64(uint64(column.Bins-1))]
}

// plantTree lays sorted cuts out as a full search tree whose root is at 1. The cuts that are
// smaller than the one at i are under 2i+1, and the larger ones under 2i.
func plantTree(tree, cuts []uint32) {
	for i := 1; i < len(tree); i++ {
		level := bits.Len(uint(i))
		rank := (2*(1<<level-1-i)+1)*(len(tree)>>level) - 1
		if tree[i] = op.MissingKey; rank < len(cuts) {
			tree[i] = cuts[rank]
		}
	}
}

// countAtMost finds how many of a tree's cuts are at most each of the first n keys. It makes
// four searches at once and without branches, which would be mispredicted.
func countAtMost(counts, keys *[blockRows]uint32, n int, tree []uint32) {
	descend := func(at, key uint64) uint64 {
		_, smaller := bits.Sub64(key, uint64(tree[at]), 0)
		at, _ = bits.Add64(at, at, smaller)
		return at
	}
	size := uint64(len(tree))
	for i := 0; i < n; i += 4 {
		four := (*[4]uint32)(keys[i:])
		var a, b, c, d uint64 = 1, 1, 1, 1
		for a < size {
			a, b, c, d = descend(a, uint64(four[0])), descend(b, uint64(four[1])), descend(c, uint64(four[2])), descend(d, uint64(four[3]))
		}
		last, found := 2*size-1, (*[4]uint32)(counts[i:])
		found[0], found[1], found[2], found[3] = uint32(last-a), uint32(last-b), uint32(last-c), uint32(last-d)
	}
}
