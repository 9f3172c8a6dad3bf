//go:build cuda

package gpu

// #include "leafsums.h"
// #include "refit.h"
import "C"

import (
	"math/bits"

	"github.com/edgefeed/edgefeed/internal/op"
)

func leavesArg(l op.Leaves) C.Leaves {
	return C.Leaves{data: ptr(l.Data), width: C.int64_t(l.Width), stride: C.int64_t(l.Stride)}
}

func targetsArg(t op.Targets) C.Targets {
	return C.Targets{labels: ptr(t.Labels), weights: ptr(t.Weights), initialScores: ptr(t.InitialScores)}
}

func (r *recorder) RouteRows(a op.RouteRows) {
	// A batch has too few rows to fill the card, so its trees are shared out as well.
	g, trees := threads(a.Rows), a.Forest.Starts.Len()-1
	g.y = max(1, min(trees, 8*r.device.multiprocessors/g.x))
	launch(r, g, func() C.RouteRows {
		return C.RouteRows{
			splits: ptr(a.Forest.Splits), starts: ptr(a.Forest.Starts), bitsets: ptr(a.Forest.Bitsets), narrow: ptr(a.Narrow), wide: ptr(a.Wide),
			trees: C.int64_t(trees), rows: C.int64_t(a.Rows), columns: C.int64_t(a.Columns), out: leavesArg(a.Out),
		}
	})
}

func (r *recorder) KeepTargets(a op.KeepTargets) {
	launch(r, threads(a.In.Labels.Len()), func() C.KeepTargets {
		return C.KeepTargets{
			in: targetsArg(a.In), out: targetsArg(a.Out), narrowScores: ptr(a.NarrowScores), rows: C.int64_t(a.In.Labels.Len()),
			classes: C.int32_t(a.Classes), classLabels: flag(a.ClassLabels), flaw: ptr(a.Flaw.Buf),
		}
	})
}

func (r *recorder) Boost(a op.Boost) {
	rows, objective := a.Targets.Labels.Len(), a.Objective
	launch(r, threads(rows), func() C.Boost {
		return C.Boost{
			loss: C.int32_t(objective.Loss), classes: C.int32_t(a.Classes), sigmoid: C.double(objective.Sigmoid),
			negativeWeight: C.double(objective.NegativeWeight), positiveWeight: C.double(objective.PositiveWeight),
			rows: C.int64_t(rows), maxLeaves: C.int64_t(a.MaxLeaves), targets: targetsArg(a.Targets), leaves: leavesArg(a.Leaves),
			values: ptr(a.Values), scores: ptr(a.Scores), gradients: ptr(a.Gradients), hessians: ptr(a.Hessians),
		}
	})
}

func (r *recorder) SumLeaves(a op.SumLeaves) {
	rows := a.Gradients.Len()
	if rows == 0 {
		return
	}
	// Every block ends by adding its sums to the output, so there are only as many as
	// the registers let run at once.
	const blocksEach, fewestRows = 4, 2 * tileItems
	blockRows := min(max(blocks(rows, blocksEach*r.device.multiprocessors*blockThreads).x*blockThreads, fewestRows), 1<<C.BLOCK_ROW_BITS)
	copyBits := bits.Len(uint(max(1, min(C.SHARED_SUMS/a.Out.Len(), warpThreads)))) - 1
	launch(r, blocks(rows, blockRows), func() C.SumLeaves {
		return C.SumLeaves{
			leaves: ptr(a.Leaves.Data), gradients: ptr(a.Gradients), hessians: ptr(a.Hessians),
			rows: C.int64_t(rows), blockRows: C.int64_t(blockRows), leafCount: C.int64_t(a.Out.Len()),
			width: C.int32_t(a.Leaves.Width), copyBits: C.int32_t(copyBits), out: ptr(a.Out), flaw: ptr(a.Flaw.Buf),
		}
	})
}
