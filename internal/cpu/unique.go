package cpu

import (
	"math/bits"

	"github.com/edgefeed/edgefeed/internal/op"
)

// Unique is a radix sort either way. When a bit for every possible id is cheap
// to scan, the whole id is the one digit and those bits are its counters.
func (p *program) Unique(a op.Unique) {
	const maxWordsPerID = 4
	if words := a.Limit/64 + 1; a.Trees == 0 && words <= maxWordsPerID*a.Len() {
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
	idBits := bits.Len(uint(max(a.Limit, 1) - 1))
	p.then(func() {
		keys, origins := sorter.input()
		inverse := inverseBuf.Host()
		n, origin := 0, int32(0)
		for _, part := range a.Parts {
			trees := part.Trees.Host()
			for i, id := range part.IDs.Values() {
				var tree uint64
				if trees != nil {
					tree = uint64(trees[i])
				} else if a.Trees > 0 {
					tree = uint64(i / part.PerTree)
				}
				if id == op.Missing {
					inverse[origin] = op.Missing
				} else {
					keys[n], origins[n] = tree<<idBits|uint64(id), origin
					n++
				}
				origin++
			}
		}
		keys, origins = sorter.sort(n, idBits+bits.Len(uint(max(a.Trees, 1)-1)))

		nodes, trees := a.Nodes.Host(), a.NodeTrees.Host()
		position, previous := int32(-1), ^uint64(0)
		for i, key := range keys {
			if key != previous {
				position++
			}
			nodes[position], inverse[origins[i]], previous = int32(key&(1<<idBits-1)), position, key
			if trees != nil {
				trees[position] = int32(key >> idBits)
			}
		}
		a.Nodes.Count.Set(int64(position) + 1)
		for _, part := range a.Parts {
			inverse = inverse[copy(part.Positions.Host()[:part.IDs.Used()], inverse):]
		}
	})
}

func (p *program) Reach(a op.Reach) {
	// A node's number plus one, by its position in the union.
	numbersBuf := op.Alloc[int32](p, a.Union.Len())
	p.then(func() {
		union := a.Union.Values()
		numbers := numbersBuf.Host()[:len(union)]
		clear(numbers)
		var next int32
		for _, known := range a.Known {
			for _, position := range known.Values() {
				next++
				numbers[position] = next
			}
		}
		first := next
		fresh, freshTrees, trees := a.Fresh.Host(), a.FreshTrees.Host(), a.UnionTrees.Host()
		for position, number := range numbers {
			// Each node is written, and overwritten unless it is new: a branch would be a toss-up.
			if at := int(next - first); at < len(fresh) {
				fresh[at] = union[position]
				if trees != nil {
					freshTrees[at] = trees[position]
				}
			}
			isNew := (number - 1) >> 31
			next -= isNew
			numbers[position] = number | next&isNew
		}
		a.First.Set(int64(first))
		a.Fresh.Count.Set(int64(next - first))
		for _, part := range a.Parts {
			positions := part.Values()
			for i, position := range positions {
				positions[i] = numbers[position] - 1
			}
		}
	})
}
