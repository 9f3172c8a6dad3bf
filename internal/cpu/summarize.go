package cpu

import (
	"cmp"
	"math"
	"slices"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

func (p *program) SummarizeWindow(a op.SummarizeWindow) {
	words := (a.Rows + 1) / 2
	if a.Window.Weights.Present() {
		words = 2 * a.Rows
	}
	scratch := op.Alloc[uint64](p, min(p.threads, a.Totals.Len())*words)
	p.thenEach(a.Totals.Len, 1, func(worker, column, _ int) {
		start := column * a.Window.Stride
		keys, weights := a.Window.Keys.Slice(start, a.Rows).Host(), a.Window.Weights.Slice(start, a.Rows).Host()
		a.Totals.Host()[column] = summarizeColumn(a.Ranks.Host()[column*a.Room():], keys, weights, a.Steps, a.Exact, scratch.Host()[worker*words:])
	})
}

func summarizeColumn(ranks []op.Rank, keys []uint32, weights []float32, steps, exact int, scratch []uint64) op.ColumnTotal {
	n := len(keys)
	if weights == nil {
		return pickRanks(ranks, sortByKey(keys, mem.Cast[uint32](mem.Bytes(scratch))[:n]), steps, exact)
	}
	for i, key := range keys {
		scratch[i] = uint64(math.Float32bits(weights[i]))<<32 | uint64(key)
	}
	return pickRanks(ranks, sortByKey(scratch[:n], scratch[n:2*n]), steps, exact)
}

// keyedValue has a key in its low 32 bits, and the bits of a weight in any others.
type keyedValue interface{ uint32 | uint64 }

func weightOf[V keyedValue](value V) float64 {
	if mem.SizeOf[V]() == 4 {
		return 1
	}
	return float64(math.Float32frombits(uint32(uint64(value) >> 32)))
}

// sortByKey sorts stably, drops missing values, and returns whichever buffer it wrote last.
func sortByKey[V keyedValue](values, spare []V) []V {
	const digits, tooFewForCounters = 1 << maxDigitBits, 64
	if len(values) <= tooFewForCounters {
		values = slices.DeleteFunc(values, func(value V) bool { return uint32(value) == op.MissingKey })
		slices.SortStableFunc(values, func(a, b V) int { return cmp.Compare(uint32(a), uint32(b)) })
		return values
	}
	var places [3][digits]uint32
	n := 0
	for _, value := range values {
		if key := uint32(value); key != op.MissingKey {
			places[0][key%digits]++
			places[1][key>>maxDigitBits%digits]++
			places[2][key>>(2*maxDigitBits)]++
			values[n] = value
			n++
		}
	}
	values, spare = values[:n], spare[:n]
	for pass := 0; pass < len(places) && n > 1; pass++ {
		shift, place := uint(pass*maxDigitBits)&31, &places[pass]
		if int(place[uint32(values[0])>>shift%digits]) == n {
			continue // all have this digit, as small whole numbers do
		}
		var before uint32
		for digit, count := range place {
			place[digit], before = before, before+count
		}
		scatter(spare, values, place, shift)
		values, spare = spare, values
	}
	return values
}

// scatter is not inlined so that its loop has the registers to itself.
//
//go:noinline
func scatter[V keyedValue](dst, src []V, places *[1 << maxDigitBits]uint32, shift uint) {
	for _, value := range src {
		place := &places[uint32(value)>>(shift&31)%uint32(len(places))]
		dst[*place] = value
		*place++
	}
}

func pickRanks[V keyedValue](ranks []op.Rank, sorted []V, steps, exact int) op.ColumnTotal {
	total := op.ColumnTotal{Values: int64(len(sorted)), Weight: float64(len(sorted))}
	if mem.SizeOf[V]() > 4 {
		total.Weight = 0
		for _, value := range sorted {
			total.Weight += weightOf(value)
		}
	}
	distinct := min(len(sorted), 1)
	for i := 1; i < len(sorted) && distinct <= exact; i++ {
		distinct += oneIf(uint32(sorted[i]) != uint32(sorted[i-1]))
	}
	all := distinct <= exact || len(sorted) <= steps

	var below, upTo, target float64
	step := 0
	for i, value := range sorted {
		upTo += weightOf(value)
		last := i+1 == len(sorted)
		if !last && uint32(sorted[i+1]) == uint32(value) {
			continue
		}
		// The final step is kept for the largest value, however light that is.
		if all || last || upTo >= target && step < steps {
			ranks[total.Ranks] = op.Rank{Below: below, UpTo: upTo, Key: uint32(value)}
			total.Ranks++
			for !all && target <= upTo && step < steps {
				step++
				target = total.Weight * float64(step) / float64(steps)
			}
		}
		below = upTo
	}
	return total
}
