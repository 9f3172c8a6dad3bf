package cpu

import (
	"bytes"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// handful is the most negatives that are compared with each other directly.
const handful = 32

func (p *program) DrawTargets(a op.DrawTargets) {
	p.then(func() { a.Out.Count.Set(int64(a.Sources.Used() * a.K)) })
	if a.K == 0 {
		return
	}
	seenLen := 0
	if a.K > handful && !a.Replace {
		seenLen = 4 << bits.Len(uint(a.K))
	}
	seen := perWorker[int32](p, seenLen)
	p.thenEach(a.Sources.Used, max(1, chunk/a.K), func(worker, from, to int) {
		d := targetDrawer{
			space:   a.Space.Host(),
			key:     rng.At(a.Seed, rng.TargetNegatives, p.step.Number),
			k:       a.K,
			replace: a.Replace,
			seen:    seen[worker].Host(),
		}
		sources := a.Sources.Values()
		prefetchRows(&d.space, sources[to:min(len(sources), 2*to-from)])
		if short := d.draw(a.Out.Host()[from*a.K:to*a.K], sources[from:to], from); short > 0 {
			atomic.AddInt64(&a.Short.Host()[0], short)
		}
	})
}

type targetDrawer struct {
	space   op.HostSpace
	key     rng.Key
	k       int
	replace bool
	// seen is an open-addressed set of slot+1, for more than a handful.
	seen []int32
}

// draw fills out for some sources, of which the first is the given item. They
// must be a single source, or have at most a chunk of negatives together. It
// returns the number of missing negatives.
func (d *targetDrawer) draw(out, sources []int32, firstItem int) (short int64) {
	var suspect [chunk]bool
	screened := len(out) <= chunk
	if screened {
		d.propose(out, suspect[:len(out)], sources, firstItem)
	}
	var ranked rankQueue
	for i, source := range sources {
		row := out[i*d.k:][:d.k]
		stream := d.key.Item(uint64(firstItem + i))
		degree := d.space.Offsets[source+1] - d.space.Offsets[source]
		switch {
		case op.Crowded(d.space.Width(source), degree, int64(d.k)):
			short += d.drawByRank(&ranked, out, i*d.k, source, stream)
		case screened && d.allStand(row, source, suspect[i*d.k:][:d.k]):
		case screened:
			d.drawByRejection(row, source, stream, suspect[i*d.k:][:d.k])
		default:
			d.drawByRejection(row, source, stream, nil)
		}
	}
	ranked.flush(&d.space, out)
	d.slotsToTargets(out, sources)
	return short
}

// slotsToTargets is a loop of its own, so that its misses overlap.
func (d *targetDrawer) slotsToTargets(out, sources []int32) {
	if d.space.PoolNodes == nil {
		return
	}
	for i, source := range sources {
		pool, row := d.space.PoolNodes[d.space.PoolStart[source]:], out[i*d.k:][:d.k]
		for j, slot := range row {
			if slot != op.Missing {
				row[j] = pool[slot]
			}
		}
	}
}

// confirm leaves suspect set only for the slots that are listed, or Missing. Each source has
// the same number of slots. The searches advance together, so that their misses overlap.
func (d *targetDrawer) confirm(suspect []bool, slots, sources []int32) {
	var searches searchGroup
	var owners [searchWidth]int
	n, each := 0, len(slots)/len(sources)
	flush := func() {
		searches.run(d.space.Barred, nil, n)
		for i, at := range owners[:n] {
			suspect[at] = searches.places[i] < searches.ends[i] && d.space.Barred[searches.places[i]] == slots[at]
		}
		n = 0
	}
	flags := mem.Bytes(suspect)
	for at := 0; ; at++ {
		next := bytes.IndexByte(flags[at:], 1)
		if at += next; next < 0 {
			break
		}
		if source := sources[uint32(at)/uint32(each)]; slots[at] != op.Missing && !d.space.RowFilter(source).Exact {
			searches.set(n, d.space.Offsets, source, slots[at])
			if owners[n], n = at, n+1; n == searchWidth {
				flush()
			}
		}
	}
	flush()
}

// propose puts each source's first k trials in out, and marks those that are listed.
func (d *targetDrawer) propose(out []int32, suspect []bool, sources []int32, firstItem int) {
	var probes probeChunk
	at := 0
	for i, source := range sources {
		stream := d.key.Item(uint64(firstItem + i))
		filter, width := d.space.RowFilter(source), uint64(d.space.Width(source))
		for trial := range uint64(d.k) {
			slot := int32(rng.Reduce(stream.Bits(trial), width)) // Below, but inlined
			out[at] = slot
			if filter.Exact {
				probes.words[at], probes.patterns[at] = filter.ExactProbe(slot)
			} else {
				probes.words[at], probes.patterns[at] = filter.BloomProbe(slot)
			}
			at++
		}
		probes.prefetch(at, d.space.Filter)
	}
	probes.match(suspect, d.space.Filter)
	d.confirm(suspect, out, sources)
}

// allStand reports whether a handful of proposals can be kept as they are, which is the
// usual case in a sparse graph.
func (d *targetDrawer) allStand(row []int32, source int32, suspect []bool) bool {
	if len(row) > handful {
		return false
	}
	// Slots with different low bits cannot be repeats.
	var lowBits uint64
	for j, slot := range row {
		bit := uint64(1) << (slot & 63)
		if suspect[j] || slot == source || (lowBits&bit != 0 && slices.Contains(row[:j], slot)) {
			return false
		}
		lowBits |= bit
	}
	return true
}

// drawByRejection fills row with the first allowed, new proposals. The first
// len(suspect) of them are in row already, and the suspects among those are listed.
func (d *targetDrawer) drawByRejection(row []int32, source int32, stream rng.Stream, suspect []bool) {
	if len(d.seen) > 0 {
		clear(d.seen)
	}
	kept := 0
	for trial, listed := range suspect {
		slot := row[trial]
		if !d.isSelf(source, slot) && !listed && d.isNew(row[:kept], slot) {
			row[kept] = slot
			kept++
		}
	}
	for trial := uint64(len(suspect)); kept < len(row); trial++ {
		slot := int32(stream.Below(trial, uint64(d.space.Width(source))))
		if !barred(&d.space, source, slot) && d.isNew(row[:kept], slot) {
			row[kept] = slot
			kept++
		}
	}
}

func (d *targetDrawer) isSelf(source, slot int32) bool { return slot == source && d.space.BarSelf }

// isNew reports whether slot may join those kept so far.
func (d *targetDrawer) isNew(kept []int32, slot int32) bool {
	if len(d.seen) > 0 {
		return d.insert(slot)
	}
	return d.replace || !slices.Contains(kept, slot)
}

func (d *targetDrawer) insert(slot int32) bool {
	// Slots are uniform draws, so their low bits serve as the hash.
	mask := len(d.seen) - 1
	for at := int(slot) & mask; d.seen[at] != slot+1; at = (at + 1) & mask {
		if d.seen[at] == 0 {
			d.seen[at] = slot + 1
			return true
		}
	}
	return false
}

// drawByRank queues a source's negatives, which start at out[at].
func (d *targetDrawer) drawByRank(queue *rankQueue, out []int32, at int, source int32, stream rng.Stream) (short int64) {
	row := d.space.Row(source)
	var buffer [burst]uint64
	for first := 0; first < d.k; first += burst {
		n := min(burst, d.k-first)
		ranks := drawRanks(buffer[:n], first, row.Allowed(), d.replace, stream, stream.Bits)
		for j, rank := range ranks {
			queue.add(&d.space, out, at+first+j, source, row.Self, int64(rank))
		}
		short += fillMissing(out[at+first:][len(ranks):n])
	}
	return short
}
