package cpu

import (
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// chunk is how many random reads a primitive prepares before it makes them.
// Made in a loop of their own, their cache misses overlap.
const chunk = 512

// burst is how many of those reads are prefetched at a time, while the next are still being
// worked out. Many more would fill the queue of misses and stall.
const burst = 16

func (p *program) PickEdges(a op.PickEdges) {
	p.then(func() { a.Out.Src.Count.Set(p.step.Count) })
	p.thenEach(a.Out.Src.Used, chunk, func(_, from, to int) {
		allSrc, allDst := a.Src.Host(), a.Dst.Host()
		order := rng.At(a.Seed, rng.EpochOrder, p.step.Epoch).Item(0).Permute(uint64(len(allSrc)))
		var buffer [chunk]uint64
		edges := buffer[:to-from]
		for at := 0; at < len(edges); at += burst {
			some := edges[at:min(at+burst, len(edges))]
			order.Fill(some, uint64(p.step.First)+uint64(from+at))
			mem.Prefetch(allSrc, mem.Cast[int64](mem.Bytes(some)))
			mem.Prefetch(allDst, mem.Cast[int64](mem.Bytes(some)))
		}

		src, dst := a.Out.Src.Host()[from:to], a.Out.Dst.Host()[from:to]
		for i, edge := range edges {
			src[i], dst[i] = allSrc[edge], allDst[edge]
		}
		if a.Numbers.Present() {
			copy(mem.Bytes(a.Numbers.Host()[from:]), mem.Bytes(edges))
		}
		if a.Flip {
			directions := rng.At(a.Seed, rng.EdgeDirection, p.step.Epoch)
			for i, edge := range edges {
				src[i], dst[i] = flip(src[i], dst[i], directions.Item(edge).Bits(0))
			}
		}
	})
}

func (p *program) PickRows(a op.PickRows) {
	p.thenEach(a.Numbers.Used, chunk, func(_, from, to int) {
		all, numbers := a.Triples.Host(), a.Numbers.Host()[from:to]
		rows, relations, sides, replaced := a.Rows.Host()[from:to], a.Relations.Host()[from:to], a.Sides.Host()[from:to], a.Replaced.Host()[from:to]
		for i, edge := range numbers {
			relations[i] = all[edge].Relation // in a loop of its own, so that the misses overlap
		}
		coins, directions := rng.At(a.Seed, rng.CorruptedSide, p.step.Number), rng.At(a.Seed, rng.EdgeDirection, p.step.Epoch)
		src, dst := a.Edges.Src.Host()[from:to], a.Edges.Dst.Host()[from:to]
		for i, edge := range numbers {
			side := uint64(a.Side)
			if a.Side == op.EitherSide {
				side = coins.Item(uint64(uint32(from+i)/uint32(a.Chunk))).Bits(0) & 1
			}
			stored := side
			if a.Flip {
				stored ^= directions.Item(uint64(edge)).Bits(0) & 1
			}
			rows[i], sides[i] = all[edge].Rows[stored&1], uint8(side)
			replaced[i], _ = flip(dst[i], src[i], side)
		}
	})
}

// flip swaps u and v if the low bit of coin is set. A branch on a coin toss
// would be mispredicted every other time.
func flip(u, v int32, coin uint64) (int32, int32) {
	change := (u ^ v) & -int32(coin&1)
	return u ^ change, v ^ change
}
