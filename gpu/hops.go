//go:build cuda

package gpu

// #include "hops.h"
import "C"

import (
	"math/bits"

	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

func (r *recorder) FindEntries(a op.FindEntries) {
	matches := r.newKeyed(a.Out.Len(), op.NewCell(r))
	for _, query := range a.Queries {
		launch(r, threads(query.Src.Len()), func() C.MatchEntries {
			return C.MatchEntries{
				offsets: ptr(a.Offsets), neighbors: ptr(a.Neighbors), byNeighbor: ptr(a.ByNeighbor), relations: ptr(a.Relations),
				wanted: pairsArg(query.Pairs), wantedRelations: ptr(query.Relations),
				out: matches.arg(), outCount: countArg(matches.keys), needed: ptr(a.Needed.Buf),
			}
		})
	}
	sorted, tiles := r.sort(matches, max(1, bits.Len(uint(a.Neighbors.Len())))), blocks(a.Out.Len(), tileItems)
	placing := r.newScan(tiles)
	launch(r, tiles, func() C.KeepDistinctEntries {
		return C.KeepDistinctEntries{
			sorted: ptr(sorted.keys.Buf), needed: ptr(a.Needed.Buf), scan: placing.arg(), out: ptr(a.Out.Buf), outCount: countArg(a.Out),
		}
	})
}

func (r *recorder) DrawNeighbors(a op.DrawNeighbors) {
	byRow, byResult := threads(a.Rows.Len()), threads(a.Out.Src.Len())
	spans, starts, blockRows := op.Alloc[C.RowSpan](r, a.Rows.Len()), op.Alloc[int64](r, a.Rows.Len()), op.Alloc[int32](r, byResult.x)
	measured := func() C.MeasuredRows {
		return C.MeasuredRows{
			count: countArg(a.Rows), trees: ptr(a.Trees), excluded: ptr(a.Excluded.Buf), replace: flag(a.Replace),
			spans: ptr(spans), starts: ptr(starts), blockRows: ptr(blockRows), out: pairsArg(a.Out),
		}
	}
	placing := r.newScan(byRow)
	launch(r, byRow, func() C.MeasureRows {
		return C.MeasureRows{
			measured: measured(), rows: ptr(a.Rows.Buf), offsets: ptr(a.Offsets), times: ptr(a.Times), limits: ptr(a.Limits),
			excludedCount: countArg(a.Excluded), fanout: C.int32_t(a.Fanout), fanouts: ptr(a.Fanouts), relations: ptr(a.Relations),
			scan: placing.arg(), needed: ptr(a.Needed.Buf),
		}
	})
	launch(r, r.striding(a.Out.Src.Len()), func() C.DrawEntries {
		return C.DrawEntries{
			step: ptr(r.step), drawBase: base(a.Seed, rng.Neighbors), lane: C.uint64_t(a.Lane), measured: measured(),
			neighbors: ptr(a.Neighbors), weights: ptr(a.Weights), owners: ptr(a.Owners), firstOwner: ptr(a.First.Buf),
			outEntries: ptr(a.OutEntries), outTrees: ptr(a.OutTrees),
		}
	})
}
