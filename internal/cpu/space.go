package cpu

import (
	"slices"

	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// barred reports whether a source may not take a slot.
func barred(space *op.HostSpace, source, slot int32) bool {
	offset := space.Offsets[source]
	word, pattern := op.FilterProbe(source, slot, offset, space.Offsets[source+1]-offset)
	return (slot == source && space.BarSelf) || (space.Filter[word]&pattern == pattern && listed(space, source, slot))
}

// listed searches the source's row, which costs several cache misses.
func listed(space *op.HostSpace, source, slot int32) bool {
	_, found := slices.BinarySearch(space.Barred[space.Offsets[source]:space.Offsets[source+1]], slot)
	return found
}

// probeChunk is filter probes that wait to be made together.
type probeChunk struct {
	words    [chunk]int64
	patterns [chunk]uint64
}

// match makes the first len(suspect) probes.
func (c *probeChunk) match(suspect []bool, filter []uint64) {
	patterns := c.patterns[:len(suspect)]
	for i, word := range c.words[:len(suspect)] {
		suspect[i] = patterns[i]&^filter[word] == 0
	}
}

// ranks picks among total allowed values by their rank.
type ranks struct {
	total   int64
	replace bool
	order   rng.Permutation
}

func newRanks(stream rng.Stream, total int64, replace bool) ranks {
	r := ranks{total: total, replace: replace}
	if total > 0 && !replace {
		r.order = stream.Permute(uint64(total))
	}
	return r
}

// at returns the rank of draw i, if there is one left for it. Draws with
// replacement take it from random bits.
func (r *ranks) at(i int, random uint64) (rank int64, ok bool) {
	switch {
	case r.replace && r.total > 0:
		return int64(rng.Reduce(random, uint64(r.total))), true
	case int64(i) < r.total:
		return int64(r.order.At(uint64(i))), true
	}
	return 0, false
}
