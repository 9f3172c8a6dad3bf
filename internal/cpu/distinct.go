package cpu

import (
	"math/bits"

	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// DistinctPairs sorts only the suspects: the pairs that a Bloom filter of their
// predecessors may have held, and the pairs that they may be repeats of.
func (p *program) DistinctPairs(a op.DistinctPairs) {
	capacity := a.In.Src.Len()
	seenBuf := op.Alloc[uint64](p, capacity/4+1)
	againBuf := op.Alloc[uint64](p, capacity/32+1)
	repeatsBuf := op.Alloc[uint64](p, capacity/64+1)
	sorter := newSorter(p, capacity)
	keyBits, targetBits := a.KeyBits()
	packing := pairPacking{uint(targetBits), a.Unordered}

	p.then(func() {
		src, dst := a.In.Src.Values(), a.In.Dst.Values()
		seen, again, repeats := bloom(seenBuf.Host()), bloom(againBuf.Host()), repeatsBuf.Host()
		clear(seen)
		clear(again)
		clear(repeats)

		var hashes [chunk]uint64
		for from := 0; from < len(src); from += chunk {
			n := min(chunk, len(src)-from)
			for i := range n {
				hashes[i] = rng.Mix(packing.key(src[from+i], dst[from+i]))
			}
			for _, hash := range hashes[:n] {
				if seen.add(hash) {
					again.add(hash)
				}
			}
		}

		keys, positions := sorter.input()
		suspects := 0
		for i := range src {
			if key := packing.key(src[i], dst[i]); again.has(rng.Mix(key)) {
				keys[suspects], positions[suspects] = key, int32(i)
				suspects++
			}
		}
		// The sort is stable, so each run of equal keys starts with the earliest.
		keys, positions = sorter.sort(suspects, keyBits)
		for i := 1; i < suspects; i++ {
			if keys[i] == keys[i-1] {
				repeats[positions[i]/64] |= 1 << (positions[i] % 64)
			}
		}

		copyUnmarked(a.Out.Dst.Host(), dst, repeats)
		a.Out.Src.Count.Set(int64(copyUnmarked(a.Out.Src.Host(), src, repeats)))
	})
}

type pairPacking struct {
	targetBits uint
	unordered  bool
}

func (p pairPacking) key(u, v int32) uint64 {
	if p.unordered {
		u, v = min(u, v), max(u, v)
	}
	return uint64(u)<<(p.targetBits&63) | uint64(v)
}

// bloom is a Bloom filter that keeps each hash within one word.
type bloom []uint64

func (b bloom) probe(hash uint64) (word *uint64, pattern uint64) {
	pattern = 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
	return &b[hash>>32*uint64(len(b))>>32], pattern
}

func (b bloom) has(hash uint64) bool {
	word, pattern := b.probe(hash)
	return pattern&^*word == 0
}

// add reports whether the hash may have been added before.
func (b bloom) add(hash uint64) bool {
	word, pattern := b.probe(hash)
	before := *word
	*word = before | pattern
	return pattern&^before == 0
}

// copyUnmarked copies the values whose bit in marks is clear until dst is full,
// and returns how many it copied.
func copyUnmarked(dst, values []int32, marks []uint64) int {
	copied, from := 0, 0
	for w, word := range marks {
		for ; word != 0; word &= word - 1 {
			marked := w*64 + bits.TrailingZeros64(word)
			copied += copy(dst[copied:], values[from:marked])
			from = marked + 1
		}
	}
	return copied + copy(dst[copied:], values[from:])
}
