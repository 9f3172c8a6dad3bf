package cpu

import (
	"math/bits"

	"github.com/edgefeed/edgefeed/internal/op"
)

// Unique is a radix sort either way. When a bit for every possible id is cheap
// to scan, the whole id is the one digit and those bits are its counters.
func (p *program) Unique(a op.Unique) {
	const maxWordsPerID = 4
	if words := a.Limit/64 + 1; words <= maxWordsPerID*a.Len() {
		p.uniqueByBitmap(a, words)
	} else {
		p.uniqueBySort(a)
	}
}

func (p *program) uniqueByBitmap(a op.Unique, words int) {
	presentBuf, beforeBuf := op.Alloc[uint64](p, words), op.Alloc[int32](p, words)
	p.then(func() {
		present, before := presentBuf.Host(), beforeBuf.Host()
		clear(present)
		for _, part := range a.Parts {
			for _, id := range part.IDs.Values() {
				if id != op.Missing {
					present[id>>6] |= 1 << (id & 63)
				}
			}
		}
		var total int32
		for w, word := range present {
			before[w] = total
			total += int32(bits.OnesCount64(word))
		}
		a.Nodes.Count.Set(int64(total))

		// Each id also writes its entry of nodes, which is faster than walking the
		// set bits with a mispredicted branch in every word.
		nodes := a.Nodes.Host()
		for _, part := range a.Parts {
			positions := part.Positions.Host()
			for i, id := range part.IDs.Values() {
				position := int32(op.Missing)
				if id != op.Missing {
					position = before[id>>6] + int32(bits.OnesCount64(present[id>>6]&(1<<(id&63)-1)))
					nodes[position] = id
				}
				positions[i] = position
			}
		}
	})
}

func (p *program) uniqueBySort(a op.Unique) {
	sorter, inverseBuf := newSorter(p, a.Len()), op.Alloc[int32](p, a.Len())
	p.then(func() {
		keys, origins := sorter.input()
		inverse := inverseBuf.Host()
		n, origin := 0, int32(0)
		for _, part := range a.Parts {
			for _, id := range part.IDs.Values() {
				if id == op.Missing {
					inverse[origin] = op.Missing
				} else {
					keys[n], origins[n] = uint64(id), origin
					n++
				}
				origin++
			}
		}
		keys, origins = sorter.sort(n, bits.Len(uint(max(a.Limit, 1)-1)))

		nodes := a.Nodes.Host()
		position, previous := int32(-1), ^uint64(0)
		for i, key := range keys {
			if key != previous {
				position++
			}
			nodes[position], inverse[origins[i]], previous = int32(key), position, key
		}
		a.Nodes.Count.Set(int64(position) + 1)
		for _, part := range a.Parts {
			inverse = inverse[copy(part.Positions.Host()[:part.IDs.Used()], inverse):]
		}
	})
}
