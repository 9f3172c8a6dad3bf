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
			src: ptr(a.Src), dst: ptr(a.Dst), edges: C.int64_t(a.Src.Len()), flip: flag(a.Flip), out: pairsArg(a.Out),
		}
	})
}

func (r *recorder) DrawTargets(a op.DrawTargets) {
	if a.K == 0 {
		return
	}
	groupBits := bits.Len(uint(min(a.K, warpThreads) - 1))
	g := threads(a.Sources.Len() << groupBits)
	var seen op.Buf[int32]
	seenLen := 2 << bits.Len(uint(a.K))
	if a.K > warpThreads && !a.Replace {
		g = r.looping(g)
		seen = op.Alloc[int32](r, min(a.Sources.Len(), g.x*blockThreads/warpThreads)*seenLen)
	}
	launch(r, g, func() C.DrawTargets {
		return C.DrawTargets{
			step: ptr(r.step), drawBase: base(a.Seed, rng.TargetNegatives), space: spaceArg(&a.Space),
			sources: ptr(a.Sources.Buf), sourceCount: countArg(a.Sources),
			k: C.int32_t(a.K), replace: flag(a.Replace), groupBits: C.int32_t(groupBits),
			seen: ptr(seen), seenLen: C.int64_t(seenLen),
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
