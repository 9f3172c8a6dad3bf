package cpu

import (
	"sort"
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
			offset := space.Offsets[source]
			probes.words[i], probes.patterns[i] = op.FilterProbe(source, dst[i], offset, space.Offsets[source+1]-offset)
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
		ranks := newRanks(rng.At(a.Seed, rng.PairOrder, p.step.Number).Item(0), a.Total, a.Replace)
		src, dst := a.Out.Src.Host(), a.Out.Dst.Host()
		var short int64
		for i := from; i < to; i++ {
			stream := key.Item(uint64(i))
			rank, ok := ranks.at(i, stream.Bits(0))
			if !ok {
				src[i], dst[i] = op.Missing, op.Missing
				short++
				continue
			}
			source := int32(sort.Search(space.Sources, func(u int) bool { return before[u+1] > rank }))
			row := space.Row(source)
			src[i], dst[i] = source, space.Target(source, row.Nth(row.Allowed()-(before[source+1]-rank)))
			if a.Unordered {
				src[i], dst[i] = flip(src[i], dst[i], stream.Bits(1))
			}
		}
		atomic.AddInt64(&a.Short.Host()[0], short)
	})
}
