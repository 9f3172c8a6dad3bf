package cpu

import (
	"sync/atomic"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// thenFill sets the count of out to all of it, or to none in a padding step.
func (p *program) thenFill(out op.Pairs) {
	p.then(func() {
		if !p.step.Padding() {
			out.Src.Count.Set(int64(out.Src.Len()))
		}
	})
}

func (p *program) DrawPairs(a op.DrawPairs) {
	p.thenFill(a.Out)
	p.thenEach(a.Out.Src.Used, chunk, func(_, from, to int) {
		space := a.Space.Host()
		key := rng.At(a.Seed, rng.PairNegatives, p.step.Number)
		shape := pairShape{uint64(space.Sources), uint64(space.Targets), uint64(space.Targets)}
		if a.Unordered && !space.BarSelf {
			shape.targetDraws++
		}
		src, dst := a.Out.Src.Host()[from:to], a.Out.Dst.Host()[from:to]
		var rows [chunk]int64
		for i := range src {
			src[i], dst[i] = shape.propose(key.Item(uint64(from+i)), 0)
			if rows[i] = int64(src[i]); i%burst == burst-1 {
				mem.Prefetch(space.Offsets, rows[i+1-burst:i+1])
				mem.Prefetch(space.Offsets[1:], rows[i+1-burst:i+1])
			}
		}

		var probes probeChunk
		for i, source := range src {
			probes.words[i], probes.patterns[i] = space.RowFilter(source).Probe(dst[i])
			probes.prefetch(i+1, space.Filter)
		}
		var suspect [chunk]bool
		probes.match(suspect[:len(src)], space.Filter)

		for i := range src {
			if suspect[i] || src[i] == dst[i] {
				for attempt := uint64(1); barred(&space, src[i], dst[i]); attempt++ {
					src[i], dst[i] = shape.propose(key.Item(uint64(from+i)), attempt)
				}
			}
		}
	})
}

type pairShape struct{ sources, targets, targetDraws uint64 }

func (s pairShape) propose(stream rng.Stream, attempt uint64) (source, target int32) {
	u, v := rng.Reduce(stream.Bits(2*attempt), s.sources), rng.Reduce(stream.Bits(2*attempt+1), s.targetDraws)
	if v == s.targets {
		v = u
	}
	return int32(u), int32(v)
}

func (p *program) RankPairs(a op.RankPairs) {
	p.thenFill(a.Out)
	p.thenEach(a.Out.Src.Used, chunk, func(_, from, to int) {
		space, before := a.Space.Host(), a.Before.Host()
		key := rng.At(a.Seed, rng.PairNegatives, p.step.Number)
		order := rng.At(a.Seed, rng.PairOrder, p.step.Number).Item(0)
		var buffer [chunk]uint64
		ranks := drawRanks(buffer[:to-from], from, a.Total, a.Replace, order, func(i uint64) uint64 { return key.Item(i).Bits(0) })
		src, dst := a.Out.Src.Host()[from:to], a.Out.Dst.Host()[from:to]
		for i, rank := range ranks {
			src[i] = rangeOf(before, int64(rank))
		}
		var queue rankQueue
		for i, rank := range ranks {
			row := space.Row(src[i])
			queue.add(&space, dst, i, src[i], row.Self, row.Allowed()-(before[src[i]+1]-int64(rank)))
		}
		queue.flush(&space, dst)
		for i, source := range src[:len(ranks)] {
			if dst[i] = space.Target(source, dst[i]); a.Unordered {
				src[i], dst[i] = flip(source, dst[i], key.Item(uint64(from+i)).Bits(1))
			}
		}
		fillMissing(dst[len(ranks):])
		atomic.AddInt64(&a.Short.Host()[0], fillMissing(src[len(ranks):]))
	})
}

// rangeOf returns the last i with bounds[i] <= at, without a branch that depends on at.
func rangeOf(bounds []int64, at int64) int32 {
	var i int64
	for n := int64(len(bounds)); n > 1; n -= n / 2 {
		i += n / 2 & ((bounds[i+n/2] - at - 1) >> 63)
	}
	return int32(i)
}
