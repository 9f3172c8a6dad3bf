//go:build cuda

package gpu

// #include "moments.h"
// #include "reduce.h"
import "C"

import (
	"math/bits"
	"slices"

	"github.com/edgefeed/edgefeed/internal/op"
)

// These do not depend on the card, so that the order of the additions does not.
const (
	// reducingThreads is how many threads share a reduction that has many outputs.
	reducingThreads = 1 << 20
	// reducingBlocks is how many blocks share one that has few. An H100 runs that many at
	// once, and they all end together.
	reducingBlocks = 3 * 132
)

// describeAxes splits the axes by kind, counting the last in units of so many values.
func describeAxes(axes []op.Axis, unitValues int) (kept, reduced C.Axes) {
	kept.count, reduced.count = 1, 1
	stride := 1
	for i, axis := range slices.Backward(axes) {
		size, kind := axis.Size, &kept
		if i == len(axes)-1 {
			size /= unitValues
		}
		if axis.Reduced {
			kind = &reduced
		}
		kind.count *= C.int64_t(size)
		if size > 1 {
			kind.size[kind.inner], kind.stride[kind.inner], kind.outerStride = C.int64_t(size), C.int64_t(stride), C.int64_t(stride)
			kind.reciprocal[kind.inner] = C.uint32_t(1 << 32 / size)
			kind.inner++
		}
		stride *= size
	}
	kept.inner, reduced.inner = max(kept.inner-1, 0), max(reduced.inner-1, 0)
	return kept, reduced
}

func (r *recorder) Reduce(a op.Reduce) {
	last, unitValues := a.Axes[len(a.Axes)-1], 1
	// Only borrowed memory can be out of line, and its address is known already.
	if last.Size%C.UNIT_VALUES == 0 && a.In.Addr()%uint64(C.UNIT_VALUES*a.InType.Size()) == 0 {
		unitValues = C.UNIT_VALUES
	}
	kept, reduced := describeAxes(a.Axes, unitValues)
	outputs, units := int(kept.count), int(reduced.count)
	job := func(a *op.Reduce) C.Reducing {
		return C.Reducing{
			in: ptr(a.In), out: ptr(a.Out), kept: kept, reduced: reduced, inType: C.int32_t(a.InType), outType: C.int32_t(a.OutType),
			transforms: [2]C.int32_t{C.int32_t(a.Transforms[0]), C.int32_t(a.Transforms[1])}, combiner: C.int32_t(a.Combiner),
			integer: flag(a.Integer), unitValues: C.int32_t(unitValues), lastIsReduced: flag(last.Reduced),
			floatIdentity: C.double(a.Identity.Float), floatInitial: C.double(a.Initial.Float), divisor: C.double(a.Divisor),
			intIdentity: C.int64_t(a.Identity.Int), intInitial: C.int64_t(a.Initial.Int),
		}
	}
	if last.Reduced && units <= C.LOADS {
		launch(r, blocks(outputs, blockThreads*C.LOADS), func() C.ReduceShortRows { return C.ReduceShortRows{job: job(&a)} })
		return
	}

	keptBits := 0
	if !last.Reduced {
		keptBits = bits.Len(uint(min(last.Size/unitValues, warpThreads) - 1))
	}
	// An output gets lanes until a warp's reads are contiguous and the card is busy.
	laneBits := 0
	for 2<<(keptBits+laneBits) <= blockThreads && 2*C.LOADS<<laneBits <= units &&
		(1<<(keptBits+laneBits) < warpThreads || outputs<<laneBits < reducingThreads) {
		laneBits++
	}
	g, perRound := blocks(outputs, blockThreads>>laneBits), C.LOADS<<laneBits
	const fewestRounds = 4
	stretches := max(1, min(reducingBlocks/g.x, units/(fewestRounds*perRound)))
	stretch := blocks(units, stretches*perRound).x * perRound
	g.y = blocks(units, stretch).x

	first, second := a, op.Reduce{}
	if g.y > 1 {
		first, second = r.inTwoPasses(a, g.y)
	}
	launch(r, g, func() C.ReduceAxes {
		return C.ReduceAxes{job: job(&first), keptBits: C.int32_t(keptBits), laneBits: C.int32_t(laneBits), stretch: C.int64_t(stretch)}
	})
	if g.y > 1 {
		r.Reduce(second)
	}
}

// inTwoPasses returns a reduction to so many unfinished copies of the output, and one of those.
func (r *recorder) inTwoPasses(a op.Reduce, copies int) (first, second op.Reduce) {
	outputs, wide := a.Out.Len()/a.OutType.Size(), op.Float64
	if a.Integer {
		wide = op.Int64
	}
	first, second = a, a
	first.Out, first.OutType, first.Initial, first.Divisor = op.Alloc[byte](r, copies*outputs*wide.Size()), wide, a.Identity, 1
	second.In, second.InType, second.Transforms = first.Out, wide, [2]op.Transform{}
	second.Axes = []op.Axis{{Size: copies, Reduced: true}, {Size: outputs}}
	return first, second
}

func (r *recorder) ColumnMoments(a op.ColumnMoments) {
	columns := a.Out.Len()
	rows := a.Values.Len() / columns
	runCount := (rows + op.MomentRows - 1) / op.MomentRows
	runs := op.Alloc[op.Moments](r, runCount*columns)
	launch(r, threads(runs.Len()), func() C.DescribeRuns {
		return C.DescribeRuns{values: ptr(a.Values), rows: C.int64_t(rows), columns: C.int64_t(columns), runRows: op.MomentRows, runs: ptr(runs)}
	})
	launch(r, threads(columns), func() C.MergeRuns {
		return C.MergeRuns{runs: ptr(runs), runCount: C.int64_t(runCount), columns: C.int64_t(columns), out: ptr(a.Out)}
	})
}
