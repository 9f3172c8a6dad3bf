package cpu

import (
	"math/bits"

	"github.com/edgefeed/edgefeed/internal/op"
)

func (p *program) ShareNegatives(a op.ShareNegatives) {
	sets := func() int { return (a.Rows.Used() + a.Chunk - 1) / a.Chunk }
	// Each set's columns by the hash of their node: the first plus one, and then the next.
	tableLen := 4 << bits.Len(uint(a.Width))
	heads, nexts := op.Alloc[int32](p, a.Out.Len()/a.Width*tableLen), op.Alloc[int32](p, a.Out.Len())
	setAt := func(set int) sharedSet {
		return sharedSet{a.Out.Host()[set*a.Width:][:a.Width], heads.Host()[set*tableLen:][:tableLen], nexts.Host()[set*a.Width:][:a.Width]}
	}
	p.then(func() {
		a.Out.Count.Set(int64(sets() * a.Width))
		a.Hits.Count.Set(int64(a.Rows.Used() * a.Width))
	})
	p.thenEach(sets, max(1, chunk/a.Width), func(_, from, to int) {
		for set := from; set < to; set++ {
			fillSet(&a, set)
			setAt(set).index()
		}
	})
	p.thenEach(a.Rows.Used, max(1, 64*chunk/a.Width), func(_, from, to int) {
		space, rows := a.Space.Host(), a.Rows.Values()
		for i := from; i < to; i++ {
			hits := a.Hits.Host()[i*a.Width:][:a.Width]
			setAt(i/a.Chunk).markHits(hits, &space, rows[i])
			fill(hits[min(len(rows)-i/a.Chunk*a.Chunk, a.InBatch()):a.InBatch()], 1)
		}
	})
}

func fillSet(a *op.ShareNegatives, set int) {
	inBatch, first := a.InBatch(), set*a.Width
	out, logProbs, sides := a.Out.Host(), a.LogProbs.Host(), a.Sides.Host()
	for column := range inBatch {
		positive := set*a.Chunk + column
		if positive >= a.Rows.Used() {
			positive -= column
		}
		out[first+column] = a.Ends.Host()[positive]
		if logProbs != nil {
			at := int(out[first+column])
			if sides != nil {
				at += int(sides[positive]) * (a.EndLogProbs.Len() / 2)
			}
			logProbs[first+column] = a.EndLogProbs.Host()[at]
		}
	}
	drawn := a.Width - inBatch
	copy(out[first+inBatch:][:drawn], a.Drawn.Host()[set*drawn:])
	if logProbs != nil {
		copy(logProbs[first+inBatch:][:drawn], a.DrawnLogProbs.Host()[set*drawn:])
	}
}

type sharedSet struct{ nodes, heads, nexts []int32 }

func (s sharedSet) head(node int32) *int32 {
	return &s.heads[uint64(uint32(node))*0x9e3779b97f4a7c15>>32&uint64(len(s.heads)-1)]
}

func (s sharedSet) index() {
	clear(s.heads)
	for column, node := range s.nodes {
		head := s.head(node)
		s.nexts[column], *head = *head, int32(column+1)
	}
}

func (s sharedSet) mark(hits []uint8, node int32) {
	for column := *s.head(node); column != 0; column = s.nexts[column-1] {
		if s.nodes[column-1] == node {
			hits[column-1] = 1
		}
	}
}

// markHits looks up the shorter of the row and the set in the other.
func (s sharedSet) markHits(hits []uint8, space *op.HostSpace, row int32) {
	clear(hits)
	if listed := space.Barred[space.Offsets[row]:space.Offsets[row+1]]; space.PoolNodes == nil && len(listed) <= len(s.nodes) {
		for _, node := range listed {
			s.mark(hits, node)
		}
		if s.mark(hits, op.Missing); space.BarSelf {
			s.mark(hits, row)
		}
		return
	}
	for column, node := range s.nodes {
		if space.AllowedSlot(row, node) == op.Missing {
			hits[column] = 1
		}
	}
}
