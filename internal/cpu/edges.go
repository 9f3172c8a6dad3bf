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
		if a.Flip {
			directions := rng.At(a.Seed, rng.EdgeDirection, p.step.Epoch)
			for i, edge := range edges {
				src[i], dst[i] = flip(src[i], dst[i], directions.Item(edge).Bits(0))
			}
		}
	})
}

// flip swaps u and v if the low bit of coin is set. A branch on a coin toss
// would be mispredicted every other time.
func flip(u, v int32, coin uint64) (int32, int32) {
	change := (u ^ v) & -int32(coin&1)
	return u ^ change, v ^ change
}
