package cpu

import (
	"math"

	"github.com/edgefeed/edgefeed/internal/op"
)

func (p *program) ColumnMoments(a op.ColumnMoments) {
	columns := a.Out.Len()
	runValues := op.MomentRows * columns
	runs := op.Alloc[op.Moments](p, ceilDiv(a.Values.Len(), runValues)*columns)
	p.thenEach(runs.Len, 128, func(_, from, to int) {
		values, described := a.Values.Host(), runs.Host()
		for i := from; i < to; i++ {
			first := i / columns * runValues
			described[i] = describe(values[first+i%columns:min(first+runValues, len(values))], columns)
		}
	})
	p.then(func() {
		out := a.Out.Host()
		clear(out)
		for i, run := range runs.Host() {
			out[i%columns].Merge(run)
		}
	})
}

func describe(values []float32, stride int) op.Moments {
	count, sum, squares, least, greatest := int64(0), 0.0, 0.0, math.Inf(1), math.Inf(-1)
	for at := 0; at < len(values); at += stride {
		value := float64(values[at])
		if math.IsNaN(value) {
			continue
		}
		count, sum = count+1, sum+value
		if value < least {
			least = value
		}
		if value > greatest {
			greatest = value
		}
	}
	mean := sum / float64(count)
	for at := 0; at < len(values); at += stride {
		if value := float64(values[at]); !math.IsNaN(value) {
			squares += float64((value - mean) * (value - mean))
		}
	}
	return op.Moments{Count: count, Mean: mean, Squares: squares, Min: least, Max: greatest}
}
