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
	in := r.parts(a.Parts)
	const alwaysCheapWords, maxWordsPerID = 1 << 19, 16
	if words := a.Limit/32 + 1; a.Trees == 0 && words <= max(alwaysCheapWords, maxWordsPerID*a.Len()) {
		r.uniqueByBitmap(a, in, blocks(words, C.WORD_TILE))
	} else {
		r.uniqueBySort(a, in)
	}
}

// parts lays the capacities of some parts end to end, so that one launch serves them all.
func (r *recorder) parts(all []op.UniquePart) func() C.Parts {
	firsts := make([]int, len(all)+1)
	for i, part := range all {
		firsts[i+1] = firsts[i] + part.IDs.Len()
	}
	parts := table(r, len(all), func(i int) C.Part {
		part := all[i]
		return C.Part{
			ids: ptr(part.IDs.Buf), positions: ptr(part.Positions), count: countArg(part.IDs), first: C.int64_t(firsts[i]),
			trees: ptr(part.Trees), perTree: C.int64_t(part.PerTree),
		}
	})
	return func() C.Parts {
		return C.Parts{parts: ptr(parts), len: C.int32_t(len(all)), capacity: C.int64_t(firsts[len(all)])}
	}
}

func (r *recorder) uniqueByBitmap(a op.Unique, in func() C.Parts, wordTiles grid) {
	words := wordTiles.x * C.WORD_TILE
	present, ranked, ranking := zeroed[uint32](r, words), op.Alloc[C.RankedWord](r, words), r.newScan(wordTiles)
	launch(r, r.striding(a.Len()), func() C.MarkIDs {
		return C.MarkIDs{in: in(), present: ptr(present), mostlyRepeats: flag(a.Limit < a.Len())}
	})
	launch(r, wordTiles, func() C.RankWords {
		return C.RankWords{present: ptr(present), scan: ranking.arg(), ranked: ptr(ranked), nodeCount: ptr(a.Nodes.Count.Buf)}
	})
	launch(r, r.striding(a.Len()), func() C.LookUpIDs {
		return C.LookUpIDs{in: in(), ranked: ptr(ranked), nodes: ptr(a.Nodes.Buf)}
	})
}

func (r *recorder) uniqueBySort(a op.Unique, in func() C.Parts) {
	listed := r.newKeyed(a.Len(), op.Cell{})
	idBits := bits.Len(uint(a.Limit))
	limit := uint64(max(a.Trees, 1)-1)<<idBits | uint64(a.Limit)
	launch(r, threads(a.Len()), func() C.ListIDs {
		return C.ListIDs{in: in(), limit: C.uint64_t(limit), idBits: C.int32_t(idBits), out: listed.arg()}
	})
	sorted := r.sort(listed, bits.Len64(limit))
	tiles := blocks(a.Len(), tileItems)
	numbering := r.newScan(tiles)
	launch(r, tiles, func() C.NumberRuns {
		return C.NumberRuns{
			in: in(), limit: C.uint64_t(limit), idBits: C.int32_t(idBits), sorted: sorted.arg(), scan: numbering.arg(),
			nodes: ptr(a.Nodes.Buf), nodeTrees: ptr(a.NodeTrees), nodeCount: ptr(a.Nodes.Count.Buf),
		}
	})
}

func (r *recorder) Reach(a op.Reach) {
	numbers, tiles := zeroed[int32](r, a.Union.Len()), blocks(a.Union.Len(), tileItems)
	if known, room := r.inPlace(a.Known); room > 0 {
		launch(r, r.striding(room), func() C.NumberKnown {
			return C.NumberKnown{known: known(), numbers: ptr(numbers), first: ptr(a.First.Buf)}
		})
	}
	numbering := r.newScan(tiles)
	launch(r, tiles, func() C.NumberFresh {
		return C.NumberFresh{
			nodes: ptr(a.Union.Buf), trees: ptr(a.UnionTrees), count: countArg(a.Union), first: ptr(a.First.Buf), scan: numbering.arg(),
			numbers: ptr(numbers), fresh: ptr(a.Fresh.Buf), freshTrees: ptr(a.FreshTrees), freshCount: ptr(a.Fresh.Count.Buf),
		}
	})
	if in, room := r.inPlace(a.Parts); room > 0 {
		launch(r, r.striding(room), func() C.Renumber { return C.Renumber{in: in(), numbers: ptr(numbers)} })
	}
}

// inPlace is parts for lists that take their results themselves.
func (r *recorder) inPlace(lists []op.List[int32]) (parts func() C.Parts, room int) {
	var all op.Unique
	for _, list := range lists {
		all.Parts = append(all.Parts, op.UniquePart{IDs: list, Positions: list.Buf})
	}
	return r.parts(all.Parts), all.Len()
}
