//go:build cuda

package gpu

// #include "distinct.h"
import "C"

import "github.com/edgefeed/edgefeed/internal/op"

func bloomArg(words op.Buf[uint64]) C.Bloom {
	return C.Bloom{words: ptr(words), len: C.uint32_t(words.Len())}
}

func (r *recorder) DistinctPairs(a op.DistinctPairs) {
	capacity := a.In.Src.Len()
	tiles := blocks(capacity, tileItems)
	keyBits, targetBits := a.KeyBits()
	in := func() C.PairKeys {
		return C.PairKeys{pairs: pairsArg(a.In), targetBits: C.int32_t(targetBits), unordered: flag(a.Unordered)}
	}

	// Room for all but a few pairs says that no more than those are expected to repeat, and a
	// filter for so few stays in the nearest cache.
	againWords := capacity / 32
	if spare := capacity - a.Out.Src.Len(); spare > 0 {
		againWords = min(againWords, capacity/1024+spare)
	}
	seen, again := zeroed[uint64](r, capacity/4+1), zeroed[uint64](r, againWords+1)
	launch(r, threads(capacity), func() C.ScreenPairs {
		return C.ScreenPairs{in: in(), seen: bloomArg(seen), again: bloomArg(again)}
	})
	suspects, collecting := r.newKeyed(capacity, op.NewCell(r)), r.newScan(tiles)
	launch(r, tiles, func() C.CollectSuspects {
		return C.CollectSuspects{
			in: in(), again: bloomArg(again), scan: collecting.arg(),
			suspects: suspects.arg(), suspectCount: ptr(suspects.keys.Count.Buf),
		}
	})

	sorted, repeats := r.sort(suspects, keyBits), zeroed[uint32](r, capacity/32+1)
	launch(r, r.looping(tiles), func() C.MarkRepeats {
		return C.MarkRepeats{sorted: sorted.arg(), count: countArg(sorted.keys), repeats: ptr(repeats)}
	})
	dropping := r.newScan(tiles)
	launch(r, tiles, func() C.DropRepeats {
		return C.DropRepeats{in: pairsArg(a.In), repeats: ptr(repeats), scan: dropping.arg(), out: pairsArg(a.Out)}
	})
}
