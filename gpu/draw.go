//go:build cuda

package gpu

// #include "draw.h"
import "C"

import (
	"math/bits"

	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

func base(seed uint64, stage rng.Stage) C.uint64_t { return C.uint64_t(rng.Base(seed, stage)) }

func spaceArg(s *op.Space) C.Space {
	return C.Space{
		sources: C.int32_t(s.Sources), targets: C.int32_t(s.Targets), barSelf: flag(s.BarSelf),
		offsets: ptr(s.Offsets), barred: ptr(s.Barred), filter: ptr(s.Filter),
		poolNodes: ptr(s.PoolNodes), poolStart: ptr(s.PoolStart), poolSize: ptr(s.PoolSize),
	}
}

func (r *recorder) PickEdges(a op.PickEdges) {
	launch(r, threads(a.Out.Src.Len()), func() C.PickEdges {
		return C.PickEdges{
			step: ptr(r.step), orderBase: base(a.Seed, rng.EpochOrder), directionBase: base(a.Seed, rng.EdgeDirection),
			src: ptr(a.Src), dst: ptr(a.Dst), edges: C.int64_t(a.Src.Len()), flip: flag(a.Flip),
			out: pairsArg(a.Out), numbers: ptr(a.Numbers),
		}
	})
}

func (r *recorder) PickRows(a op.PickRows) {
	launch(r, threads(a.Numbers.Len()), func() C.PickRows {
		return C.PickRows{
			step: ptr(r.step), sideBase: base(a.Seed, rng.CorruptedSide), directionBase: base(a.Seed, rng.EdgeDirection),
			edges: pairsArg(a.Edges), numbers: ptr(a.Numbers.Buf), triples: ptr(a.Triples),
			flip: flag(a.Flip), eitherSide: flag(a.Side == op.EitherSide), side: C.int32_t(a.Side), chunk: C.int32_t(a.Chunk),
			rows: ptr(a.Rows), relations: ptr(a.Relations), replaced: ptr(a.Replaced), sides: ptr(a.Sides),
		}
	})
}

// groups lays out the lanes for so many items that each want k negatives.
func (r *recorder) groups(items, k int, replace bool) (grid, func() C.Groups) {
	groupBits := bits.Len(uint(min(k, warpThreads) - 1))
	g := threads(items << groupBits)
	var seen op.Buf[int32]
	seenLen := 2 << bits.Len(uint(k))
	if k > warpThreads && !replace {
		g = r.looping(g)
		seen = op.Alloc[int32](r, min(items, g.x*blockThreads/warpThreads)*seenLen)
	}
	return g, func() C.Groups {
		return C.Groups{k: C.int32_t(k), replace: flag(replace), groupBits: C.int32_t(groupBits), seen: ptr(seen), seenLen: C.int64_t(seenLen)}
	}
}

func (r *recorder) DrawTargets(a op.DrawTargets) {
	if a.K == 0 {
		return
	}
	g, groups := r.groups(a.Sources.Len(), a.K, a.Replace)
	launch(r, g, func() C.DrawTargets {
		return C.DrawTargets{
			step: ptr(r.step), drawBase: base(a.Seed, rng.TargetNegatives), space: spaceArg(&a.Space),
			sources: ptr(a.Sources.Buf), sourceCount: countArg(a.Sources), groups: groups(),
			out: ptr(a.Out.Buf), outCount: ptr(a.Out.Count.Buf), missing: ptr(a.Short.Buf),
		}
	})
}

func (r *recorder) DrawPairs(a op.DrawPairs) {
	launch(r, threads(a.Out.Src.Len()), func() C.DrawPairs {
		return C.DrawPairs{
			step: ptr(r.step), drawBase: base(a.Seed, rng.PairNegatives), space: spaceArg(&a.Space),
			unordered: flag(a.Unordered), out: pairsArg(a.Out),
		}
	})
}

func (r *recorder) RankPairs(a op.RankPairs) {
	launch(r, threads(a.Out.Src.Len()), func() C.RankPairs {
		return C.RankPairs{
			step: ptr(r.step), drawBase: base(a.Seed, rng.PairNegatives), orderBase: base(a.Seed, rng.PairOrder),
			space: spaceArg(&a.Space), before: ptr(a.Before), total: C.int64_t(a.Total),
			replace: flag(a.Replace), unordered: flag(a.Unordered), out: pairsArg(a.Out), missing: ptr(a.Short.Buf),
		}
	})
}
