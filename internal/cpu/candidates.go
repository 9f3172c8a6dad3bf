package cpu

import (
	"slices"

	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// proposal is an op.Proposal in host memory.
type proposal struct {
	kind                        op.ProposalKind
	until                       int
	origin                      int8
	buckets                     []op.Bucket
	before, totals              []int64
	firstOffsets, secondOffsets []int64
	first, second               []int32
}

func hostProposal(p *op.Proposal) proposal {
	return proposal{
		p.Kind, p.Until, p.Origin, p.Buckets.Host(), p.Before.Host(), p.Totals.Host(),
		p.First.Offsets.Host(), p.Second.Offsets.Host(), p.First.Neighbors.Host(), p.Second.Neighbors.Host(),
	}
}

func aliasCoin(bits uint64) uint32 { return uint32(bits >> (64 - op.AliasBits)) }

func chooseAlias(bucket op.Bucket, own int32, coin uint32) int32 {
	keepOwn := int32((int64(coin) - int64(bucket.Threshold)) >> 63)
	return own&keepOwn | bucket.Alias&^keepOwn
}

// candidates is one proposal for one item. kernels/candidates.cuh mirrors it.
type candidates struct {
	*proposal
	space      *op.HostSpace
	row, start int32
	// from is the first slot of the row's pool, or the first entry of its list or first hop,
	// which ends at to. count is the slots, entries or paths.
	from, to, count int64
}

// measure returns the count.
func (c *candidates) measure() int64 {
	switch c.kind {
	case op.FromList:
		c.from, c.to = c.firstOffsets[c.row], c.firstOffsets[c.row+1]
		c.count = c.to - c.from
	case op.ByPath:
		c.from, c.to = c.firstOffsets[c.start], c.firstOffsets[c.start+1]
		c.count = c.before[c.to] - c.before[c.from]
	default:
		c.from, c.count = c.space.FirstSlot(c.row), c.space.Width(c.row)
	}
	return c.count
}

// propose returns a trial's slot, or Missing if it has none.
func (c *candidates) propose(stream rng.Stream, trial uint64) int32 {
	if c.kind == op.ByWeight {
		slot := int64(stream.Below(2*trial, uint64(c.count)))
		return chooseAlias(c.buckets[c.from+slot], int32(slot), aliasCoin(stream.Bits(2*trial+1)))
	}
	at := int64(stream.Below(trial, uint64(c.count)))
	switch c.kind {
	case op.FromList:
		return c.first[c.from+at]
	case op.ByPath:
		path := c.before[c.from] + at
		passed, _ := slices.BinarySearch(c.before[c.from+1:c.to], path+1)
		entry := c.from + int64(passed)
		return c.space.Slot(c.row, c.second[c.secondOffsets[c.first[entry]]+path-c.before[entry]])
	}
	return int32(at)
}

// drawExactly returns a slot that is allowed and not taken, or Missing if there is none.
func (c *candidates) drawExactly(random uint64, taken []int32) int32 {
	if c.kind == op.Evenly || c.kind == op.ByWeight {
		return c.drawByWeight(random, taken)
	}
	if c.kind == op.ByPath && c.count > op.MaxPaths {
		return op.Missing
	}
	_, free := c.nthFree(-1, taken)
	if free == 0 {
		return op.Missing
	}
	slot, _ := c.nthFree(int64(rng.Reduce(random, uint64(free))), taken)
	return slot
}

// nthFree walks a list, or the paths, to the candidate of the given rank among those allowed
// and not taken. If there is none it returns how many it passed.
func (c *candidates) nthFree(rank int64, taken []int32) (slot int32, passed int64) {
	for entry := c.from; entry < c.to; entry++ {
		ends := c.first[entry : entry+1]
		if c.kind == op.ByPath {
			ends = c.second[c.secondOffsets[ends[0]]:c.secondOffsets[ends[0]+1]]
		}
		for _, slot := range ends {
			if c.kind == op.ByPath {
				if slot = c.space.AllowedSlot(c.row, slot); slot == op.Missing {
					continue
				}
			}
			if !slices.Contains(taken, slot) {
				if passed++; passed == rank+1 {
					return slot, passed
				}
			}
		}
	}
	return op.Missing, passed
}

// weightBefore returns the weight of the row's slots below the given one.
func (c *candidates) weightBefore(slot int64) int64 {
	if c.kind == op.Evenly {
		return slot
	}
	return c.before[c.from+slot] - c.before[c.from]
}

func (c *candidates) weight(slot int32) int64 {
	return c.weightBefore(int64(slot)+1) - c.weightBefore(int64(slot))
}

// weightUpTo sums the weights of those slots that are at most last.
func (c *candidates) weightUpTo(slots []int32, last int32) (sum int64) {
	for _, slot := range slots {
		if slot != op.Missing && slot <= last {
			sum += c.weight(slot)
		}
	}
	return sum
}

// drawByWeight takes time in proportion to the barred slots, however wide the row is.
func (c *candidates) drawByWeight(random uint64, taken []int32) int32 {
	row, last := c.space.Row(c.row), int32(c.count-1)
	self := []int32{row.Self}
	free := c.weightBefore(c.count) - c.weightUpTo(row.Barred, last) - c.weightUpTo(self, last) - c.weightUpTo(taken, last)
	if free == 0 {
		return op.Missing
	}
	// The point moves up by the weight that is gone at or below its slot, until that stays the same.
	point := int64(rng.Reduce(random, uint64(free)))
	for gone, barredGone, rest := int64(0), int64(0), row.Barred; ; {
		slot := int32(point + gone)
		if c.kind == op.ByWeight {
			at, _ := slices.BinarySearch(c.before[c.from+1:][:c.count], c.before[c.from]+point+gone+1)
			slot = int32(at)
		}
		for ; len(rest) > 0 && rest[0] <= slot; rest = rest[1:] {
			barredGone += c.weight(rest[0])
		}
		nowGone := barredGone + c.weightUpTo(self, slot) + c.weightUpTo(taken, slot)
		if nowGone == gone {
			return slot
		}
		gone = nowGone
	}
}

// totalWeight and weightOfResult are the two sides of a log-probability.
func (c *candidates) totalWeight() int64 {
	switch c.kind {
	case op.Evenly:
		return c.space.Row(c.row).Allowed()
	case op.ByWeight:
		return c.totals[c.row]
	}
	return c.count
}

func (c *candidates) weightOfResult(slot int32) (weight int64) {
	switch c.kind {
	case op.ByWeight:
		return c.weight(slot)
	case op.ByPath:
		node := c.space.Target(c.row, slot)
		for _, middle := range c.first[c.from:c.to] {
			if _, found := slices.BinarySearch(c.second[c.secondOffsets[middle]:c.secondOffsets[middle+1]], node); found {
				weight++
			}
		}
		return weight
	}
	return 1
}
