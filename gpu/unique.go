//go:build cuda

package gpu

// #include "unique.h"
import "C"

import (
	"math/bits"

	"github.com/edgefeed/edgefeed/internal/op"
)

// Unique chooses as the CPU does, but a pass of the sort costs a launch here, so the
// bitmap stays ahead for longer.
func (r *recorder) Unique(a op.Unique) {
	if a.Len() == 0 {
		return
	}
	firsts := make([]int, len(a.Parts)+1)
	for i, part := range a.Parts {
		firsts[i+1] = firsts[i] + part.IDs.Len()
	}
	parts := table(r, len(a.Parts), func(i int) C.Part {
		part := a.Parts[i]
		return C.Part{ids: ptr(part.IDs.Buf), positions: ptr(part.Positions), count: countArg(part.IDs), first: C.int64_t(firsts[i])}
	})
	in := func() C.Parts {
		return C.Parts{parts: ptr(parts), len: C.int32_t(parts.Len()), capacity: C.int64_t(a.Len())}
	}
	const alwaysCheapWords, maxWordsPerID = 1 << 19, 16
	if words := a.Limit/32 + 1; words <= max(alwaysCheapWords, maxWordsPerID*a.Len()) {
		r.uniqueByBitmap(a, in, blocks(words, C.WORD_TILE))
	} else {
		r.uniqueBySort(a, in)
	}
}

func (r *recorder) uniqueByBitmap(a op.Unique, in func() C.Parts, wordTiles grid) {
	words := wordTiles.x * C.WORD_TILE
	present, ranked, ranking := zeroed[uint32](r, words), op.Alloc[C.RankedWord](r, words), r.newScan(wordTiles)
	launch(r, threads(a.Len()), func() C.MarkIDs {
		return C.MarkIDs{in: in(), present: ptr(present), mostlyRepeats: flag(a.Limit < a.Len())}
	})
	launch(r, wordTiles, func() C.RankWords {
		return C.RankWords{present: ptr(present), scan: ranking.arg(), ranked: ptr(ranked), nodeCount: ptr(a.Nodes.Count.Buf)}
	})
	launch(r, threads(a.Len()), func() C.LookUpIDs {
		return C.LookUpIDs{in: in(), ranked: ptr(ranked), nodes: ptr(a.Nodes.Buf)}
	})
}

func (r *recorder) uniqueBySort(a op.Unique, in func() C.Parts) {
	listed := r.newKeyed(a.Len(), op.Cell{})
	launch(r, threads(a.Len()), func() C.ListIDs {
		return C.ListIDs{in: in(), limit: C.uint64_t(a.Limit), out: listed.arg()}
	})
	sorted := r.sort(listed, bits.Len(uint(a.Limit)))
	tiles := blocks(a.Len(), tileItems)
	numbering := r.newScan(tiles)
	launch(r, tiles, func() C.NumberRuns {
		return C.NumberRuns{
			in: in(), limit: C.uint64_t(a.Limit), sorted: sorted.arg(), scan: numbering.arg(),
			nodes: ptr(a.Nodes.Buf), nodeCount: ptr(a.Nodes.Count.Buf),
		}
	})
}
