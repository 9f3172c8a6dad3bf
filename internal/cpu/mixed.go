package cpu

import (
	"math/bits"
	"sync/atomic"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

func (p *program) DrawMixed(a op.DrawMixed) {
	k := a.K()
	items := func() int { return a.Items(a.Rows.Used()) }
	seenLen := 0
	if k > handful && !a.Replace {
		seenLen = 4 << bits.Len(uint(k))
	}
	seen, proposals := perWorker[int32](p, seenLen), make([]proposal, len(a.Proposals))
	p.then(func() {
		a.Out.Count.Set(int64(items() * k))
		for i := range proposals {
			proposals[i] = hostProposal(&a.Proposals[i])
		}
	})
	p.thenEach(items, max(1, chunk/k), func(worker, from, to int) {
		d := mixedDrawer{
			targetDrawer: targetDrawer{
				space: a.Space.Host(), key: rng.At(a.Seed, a.Stage, p.step.Number), k: k, replace: a.Replace, seen: seen[worker].Host(),
			},
			proposals: proposals, starts: a.Starts.Host(), out: a.Out.Host(), origins: a.Origins.Host(), logProbs: a.LogProbs.Host(),
		}
		var rowZero [chunk]int32
		rows := rowZero[:to-from]
		if a.Chunk == 0 {
			all := a.Rows.Values()
			rows = all[from:to]
			prefetchRows(&d.space, all[to:min(len(all), 2*to-from)])
		}
		if short := d.drawItems(rows, from); short > 0 {
			atomic.AddInt64(&a.Short.Host()[0], short)
		}
	})
}

type mixedDrawer struct {
	targetDrawer
	proposals   []proposal
	starts, out []int32
	origins     []int8
	logProbs    []float32
}

// drawItems is for one item, or several with at most a chunk of negatives together. It returns
// the number of missing negatives.
func (d *mixedDrawer) drawItems(rows []int32, firstItem int) (short int64) {
	var early earlyTrials
	each := 0
	if first := &d.proposals[0]; first.kind == op.ByWeight || first.kind == op.Evenly {
		each = min(first.until, chunk)
		d.makeEarly(&early, rows, firstItem, each)
	}
	for i, row := range rows {
		item, slots, suspect := firstItem+i, early.slots[i*each:][:each], early.suspect[i*each:][:each]
		out := d.out[item*d.k:][:d.k]
		if each == d.k && d.origins == nil && d.logProbs == nil && d.allStand(slots, row, suspect) {
			copy(out, slots)
			continue
		}
		short += int64(d.k - d.drawItem(item, row, slots, suspect))
	}
	d.slotsToTargets(d.out[firstItem*d.k:], rows)
	return short
}

// earlyTrials are the first trials of several items, made together so that their misses overlap.
type earlyTrials struct {
	slots [chunk]int32
	// suspect marks those that failed or that are listed.
	suspect [chunk]bool
}

func (d *mixedDrawer) makeEarly(early *earlyTrials, rows []int32, firstItem, each int) {
	var probes probeChunk
	var coins [chunk]uint32
	first, n := &d.proposals[0], len(rows)*each
	stride := uint64(1)
	if first.kind == op.ByWeight {
		stride = 2
	}
	for i, row := range rows {
		stream, width, base := d.key.Item(uint64(firstItem+i)), uint64(d.space.Width(row)), d.space.FirstSlot(row)
		if width == 0 {
			fillMissing(early.slots[i*each:][:each])
			continue
		}
		for t := range each {
			at, trial := i*each+t, uint64(t)*stride
			early.slots[at] = int32(rng.Reduce(stream.Bits(trial), width))
			probes.words[at], coins[at] = base+int64(early.slots[at]), aliasCoin(stream.Bits(trial+1))
		}
		mem.Prefetch(first.buckets, probes.words[i*each:][:each])
	}
	for i, row := range rows {
		filter := d.space.RowFilter(row)
		for at := i * each; at < (i+1)*each; at++ {
			if first.kind == op.ByWeight && early.slots[at] != op.Missing {
				early.slots[at] = chooseAlias(first.buckets[probes.words[at]], early.slots[at], coins[at])
			}
			switch slot := early.slots[at]; {
			case slot == op.Missing:
				probes.words[at], probes.patterns[at] = 0, 0 // matches anything
			case filter.Exact:
				probes.words[at], probes.patterns[at] = filter.ExactProbe(slot)
			default:
				probes.words[at], probes.patterns[at] = filter.BloomProbe(slot)
			}
		}
		probes.prefetch((i+1)*each, d.space.Filter)
	}
	probes.match(early.suspect[:n], d.space.Filter)
	d.confirm(early.suspect[:n], early.slots[:n], rows)
}

// drawItem returns the number of results, which it leaves as slots. early has the first proposal's first trials.
func (d *mixedDrawer) drawItem(item int, row int32, early []int32, suspect []bool) (kept int) {
	clear(d.seen)
	out := d.out[item*d.k:][:d.k]
	for p := range d.proposals {
		before := kept
		c := candidates{proposal: &d.proposals[p], space: &d.space, row: row}
		if c.kind == op.ByPath {
			c.start = d.starts[item]
		}
		if kept == c.until || c.measure() == 0 {
			continue
		}
		stream := d.key.Item(uint64(p)<<32 | uint64(item))
		for trial, trials := uint64(0), op.Trials(c.until-kept); trial < trials && kept < c.until; trial++ {
			var slot int32
			var failed bool
			if p == 0 && trial < uint64(len(early)) {
				slot, failed = early[trial], suspect[trial]
			} else {
				slot = c.propose(stream, trial)
				failed = slot == op.Missing || (c.kind != op.FromList && d.space.Listed(row, slot))
			}
			if !failed && !d.isSelf(row, slot) && d.isNew(out[:kept], slot) {
				out[kept] = slot
				kept++
			}
		}
		for ; kept < c.until; kept++ {
			taken := out[:kept]
			if d.replace {
				taken = nil
			}
			if out[kept] = c.drawExactly(stream.Bits(op.ExactTrial+uint64(kept)), taken); out[kept] == op.Missing {
				break
			}
			d.isNew(nil, out[kept])
		}
		d.describe(&c, item*d.k+before, item*d.k+kept)
	}
	fillMissing(out[kept:])
	if d.origins != nil {
		fill(d.origins[item*d.k:][kept:d.k], op.Missing)
	}
	if d.logProbs != nil {
		clear(d.logProbs[item*d.k:][kept:d.k])
	}
	return kept
}

// describe sets the origins and log-probabilities of some results, which are still slots.
func (d *mixedDrawer) describe(c *candidates, from, to int) {
	if d.origins != nil {
		fill(d.origins[from:to], c.origin)
	}
	if d.logProbs != nil && from < to {
		total := c.totalWeight()
		for at := from; at < to; at++ {
			d.logProbs[at] = op.LogRatio(c.weightOfResult(d.out[at]), total)
		}
	}
}
