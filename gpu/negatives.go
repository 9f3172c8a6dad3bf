//go:build cuda

package gpu

// #include "negatives.h"
import "C"

import "github.com/edgefeed/edgefeed/internal/op"

func (r *recorder) DrawMixed(a op.DrawMixed) {
	proposals := table(r, len(a.Proposals), func(i int) C.Proposal {
		p := &a.Proposals[i]
		return C.Proposal{
			kind: C.int32_t(p.Kind), until: C.int32_t(p.Until), origin: C.int32_t(p.Origin),
			buckets: ptr(p.Buckets), before: ptr(p.Before), totals: ptr(p.Totals),
			firstOffsets: ptr(p.First.Offsets), first: ptr(p.First.Neighbors),
			secondOffsets: ptr(p.Second.Offsets), second: ptr(p.Second.Neighbors),
		}
	})
	g, groups := r.groups(a.Items(a.Rows.Len()), a.K(), a.Replace)
	launch(r, g, func() C.DrawMixed {
		return C.DrawMixed{
			step: ptr(r.step), drawBase: base(a.Seed, a.Stage), space: spaceArg(&a.Space),
			rows: ptr(a.Rows.Buf), rowCount: countArg(a.Rows), chunk: C.int32_t(a.Chunk), starts: ptr(a.Starts),
			proposals: ptr(proposals), proposalCount: C.int32_t(proposals.Len()), groups: groups(),
			out: ptr(a.Out.Buf), outCount: ptr(a.Out.Count.Buf), origins: ptr(a.Origins), logProbs: ptr(a.LogProbs), missing: ptr(a.Short.Buf),
		}
	})
}

func (r *recorder) ShareNegatives(a op.ShareNegatives) {
	launch(r, threads(a.Rows.Len()*a.Width), func() C.ShareNegatives {
		return C.ShareNegatives{
			space: spaceArg(&a.Space), rows: ptr(a.Rows.Buf), rowCount: countArg(a.Rows),
			chunk: C.int32_t(a.Chunk), width: C.int32_t(a.Width), inBatch: C.int32_t(a.InBatch()),
			ends: ptr(a.Ends), drawn: ptr(a.Drawn), sides: ptr(a.Sides), drawnLogProbs: ptr(a.DrawnLogProbs),
			endLogProbs: ptr(a.EndLogProbs), firstHeadLogProb: C.int64_t(a.EndLogProbs.Len() / 2),
			out: ptr(a.Out.Buf), outCount: ptr(a.Out.Count.Buf), logProbs: ptr(a.LogProbs),
			hits: ptr(a.Hits.Buf), hitCount: ptr(a.Hits.Count.Buf),
		}
	})
}
