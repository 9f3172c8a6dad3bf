package conformance

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/internal/op"
)

const marker = -1

// features returns a matrix with holes, in which every third column has categories.
func (b *bench) features(rows, columns int) (values []float32, categorical []bool) {
	categorical = generate(columns, func(c int) bool { return c%3 == 2 })
	return generate(rows*columns, func(i int) float32 {
		switch {
		case b.IntN(8) == 0:
			return []float32{marker, float32(math.NaN()), float32(math.Copysign(0, -1))}[b.IntN(3)]
		case categorical[i%columns]:
			return float32(b.IntN(12))
		}
		return float32(b.IntN(4000)-2000) / 8
	}), categorical
}

func absent(value float32) bool { return value == marker || math.IsNaN(float64(value)) }

func TestFillWindow(t *testing.T) {
	type filling struct {
		rows, columns int
		weighted      bool
		// spoil, if it is set, puts in the flaw and a later one.
		spoil func(values, weights []float32)
		flaw  op.Flaw
	}
	inf := float32(math.Inf(1))
	eachCase(t, map[string]filling{
		"one value":    {rows: 1, columns: 1},
		"wide":         {rows: 300, columns: 70},
		"weighted":     {rows: 9000, columns: 3, weighted: true},
		"infinity":     {9000, 3, false, func(v, _ []float32) { v[901], v[26_000] = -inf, inf }, op.NewFlaw(901, op.BadValue)},
		"bad category": {9000, 3, false, func(v, _ []float32) { v[5], v[6] = 0.5, inf }, op.NewFlaw(5, op.BadCategory)},
		"bad weight":   {9000, 3, true, func(v, w []float32) { w[7], v[22] = -1, inf }, op.NewFlaw(21, op.BadWeight)},
	}, func(b *bench, f filling) {
		const at = 5
		stride := f.rows + 9
		values, categorical := b.features(f.rows, f.columns)
		keys := make([]uint32, stride*f.columns)
		var given, hessians, weights []float32
		if f.weighted {
			given, hessians = generate(f.rows, func(int) float32 { return float32(b.IntN(5)) }), generate(f.rows, func(int) float32 { return b.Float32() })
			weights = make([]float32, len(keys))
		}
		if f.spoil != nil {
			f.spoil(values, given)
		}
		var flaw op.Cell
		b.call(func(c op.Call) {
			flaw = op.NewCell(c)
			c.FillWindow(op.FillWindow{
				Features: op.Features{Values: read(c, values), Categorical: read(c, categorical), Missing: marker},
				Weights:  read(c, given), Hessians: read(c, hessians), At: at, Flaw: flaw,
				Window: op.Window{Keys: written(c, keys), Weights: written(c, weights), Stride: stride},
			})
		})
		if b.wantFlaw(flaw, f.flaw); f.flaw != 0 {
			return
		}
		wantKeys, wantWeights := make([]uint32, len(keys)), make([]float32, len(weights))
		for i, value := range values {
			row, place := i/f.columns, i%f.columns*stride+at+i/f.columns
			if wantKeys[place] = op.KeyOf(value); f.weighted {
				wantWeights[place] = given[row] * hessians[row]
			}
			if absent(value) || f.weighted && wantWeights[place] == 0 {
				wantKeys[place] = op.MissingKey
			}
		}
		equal(b, "keys", keys, wantKeys)
		equal(b, "weights", weights, wantWeights)
	})
}

func plainSummary(keys []uint32, weights []float32, steps, exact int) (ranks []op.Rank, total op.ColumnTotal) {
	weightOf := map[uint32]float64{}
	for i, key := range keys {
		if key != op.MissingKey {
			weightOf[key] += float64(weights[i])
			total.Values++
		}
	}
	for _, key := range slices.Sorted(maps.Keys(weightOf)) {
		ranks = append(ranks, op.Rank{Below: total.Weight, UpTo: total.Weight + weightOf[key], Key: key})
		total.Weight += weightOf[key]
	}
	if len(ranks) <= exact || total.Values <= int64(steps) {
		return ranks, total
	}
	return slices.Compact(generate(steps+1, func(j int) op.Rank {
		return ranks[slices.IndexFunc(ranks, func(r op.Rank) bool { return r.UpTo >= total.Weight*float64(j)/float64(steps) })]
	})), total
}

func TestSummarizeWindow(t *testing.T) {
	const steps, exact = 64, 16
	columns := []func(b *bench, row int) uint32{
		func(b *bench, _ int) uint32 { return b.Uint32() },
		func(b *bench, _ int) uint32 { return uint32(b.IntN(exact)) << 20 },
		func(b *bench, _ int) uint32 { return uint32(b.IntN(exact + 1)) },
		func(*bench, int) uint32 { return op.MissingKey },
		func(b *bench, _ int) uint32 { return []uint32{op.MissingKey, 1 << 31, b.Uint32()}[b.IntN(3)] },
		func(_ *bench, row int) uint32 { return op.MissingKey - 1 - uint32(row) },
	}
	type window struct {
		rows     int
		weighted bool
	}
	cases := map[string]window{}
	for _, rows := range []int{1, steps, steps + 1, 6144, 52_001} {
		cases[fmt.Sprint(rows, " rows")], cases[fmt.Sprint(rows, " weighted rows")] = window{rows, false}, window{rows, true}
	}
	eachCase(t, cases, func(b *bench, w window) {
		stride := w.rows + 3
		keys := generate(stride*len(columns), func(i int) uint32 { return columns[i/stride](b, i%stride) })
		// Whole weights add up to the same in any order.
		weights, most := make([]float32, len(keys)), map[bool]int{false: 1, true: 50}[w.weighted]
		for i := range weights {
			weights[i] = float32(1 + b.IntN(most))
		}
		a := op.SummarizeWindow{Rows: w.rows, Steps: steps, Exact: exact}
		ranks, totals := make([]op.Rank, a.Room()*len(columns)), make([]op.ColumnTotal, len(columns))
		b.call(func(c op.Call) {
			a.Window, a.Ranks, a.Totals = op.Window{Keys: read(c, slices.Clone(keys)), Stride: stride}, written(c, ranks), written(c, totals)
			if w.weighted {
				a.Window.Weights = read(c, slices.Clone(weights))
			}
			c.SummarizeWindow(a)
		})
		for c, total := range totals {
			got := ranks[c*a.Room():][:total.Ranks]
			slices.SortFunc(got, func(a, b op.Rank) int { return cmp.Compare(a.Key, b.Key) })
			want, wantTotal := plainSummary(keys[c*stride:][:w.rows], weights[c*stride:], steps, exact)
			equal(b, fmt.Sprint("ranks of column ", c), slices.Compact(got), want)
			if wantTotal.Ranks = total.Ranks; total != wantTotal {
				b.Fatalf("column %d has the total %+v, want %+v", c, total, wantTotal)
			}
		}
	})
}

func plainBin(value float32, column op.BinColumn, cuts []uint32) (bin int) {
	switch {
	case absent(value):
		bin = int(column.Bins)
	case column.Categorical:
		bin = min(int(value), int(column.Bins))
	default:
		for _, cut := range cuts[column.First:][:column.Bins-1] {
			if op.ValueOf(cut) <= value {
				bin++
			}
		}
	}
	return bin + int(column.Offset)
}

func TestBinValues(t *testing.T) {
	type binning struct {
		bins, offset int64
		width        int
		sparse       bool
	}
	eachCase(t, map[string]binning{
		"one bin": {1, 0, 1, false}, "two bins": {2, 0, 1, false}, "bytes": {255, 0, 1, false}, "no room": {256, 0, 1, false},
		"shorts": {700, 0, 2, false}, "indices": {37, 100_000, 4, false}, "sparse": {100, 0, 1, true}, "sparse without room": {256, 0, 1, true},
	}, func(b *bench, c binning) {
		const rows, rowValues = 2501, 4
		values, _ := b.features(rows, rowValues)
		cuts := append(generate(int(c.bins)-1, func(i int) uint32 { return op.KeyOf(float32(i-int(c.bins)/2) / 2) }), op.KeyOf(0), op.KeyOf(9))
		columns := []op.BinColumn{{Bins: c.bins, Source: 3, Offset: c.offset}, {Bins: 9, Source: 2, Categorical: true}, {First: c.bins - 1, Bins: 3}}
		inputs := generate(rows*len(columns), func(i int) float32 { return values[i/3*rowValues+int(columns[i%3].Source)] })
		want := generate(len(inputs), func(i int) int { return plainBin(inputs[i], columns[i%3], cuts) })
		var columnOf []int32
		if c.sparse {
			values, columnOf = inputs, generate(len(inputs), func(i int) int32 { return int32(i % 3) })
		}
		got := make([]byte, len(want)*c.width)
		a := op.BinValues{RowValues: rowValues, Missing: marker, Width: c.width}
		b.call(func(c op.Call) {
			a.Values, a.ColumnOf, a.Columns, a.Cuts = op.Full(read(c, values)), read(c, columnOf), read(c, columns), read(c, cuts)
			a.Out, a.Written, a.Flaw = written(c, got), op.NewCell(c), op.NewCell(c)
			c.BinValues(a)
		})
		if at := slices.IndexFunc(want, func(bin int) bool { return bin>>(8*c.width) != 0 }); at >= 0 {
			b.wantFlaw(a.Flaw, op.NewFlaw(at, op.NoRoomForMissing))
			return
		}
		b.wantFlaw(a.Flaw, 0)
		equal(b, "bins", got[:int(a.Written.Get())*c.width], packed(want, c.width))
	})
}
