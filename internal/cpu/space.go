package cpu

import (
	"slices"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// barred reports whether a source may not take a slot.
func barred(space *op.HostSpace, source, slot int32) bool {
	offset := space.Offsets[source]
	word, pattern := op.FilterProbe(source, slot, offset, space.Offsets[source+1]-offset)
	return (slot == source && space.BarSelf) || (space.Filter[word]&pattern == pattern && listed(space, source, slot))
}

// listed searches the source's row. It starts where the slot would be if the row were
// evenly spread, which often saves most of a binary search's cache misses.
func listed(space *op.HostSpace, source, slot int32) bool {
	row := space.Barred[space.Offsets[source]:space.Offsets[source+1]]
	guess := int(int64(slot) * int64(len(row)) / space.Width(source))
	from, to := 0, len(row)
	for reach := 8; reach < len(row); reach *= 4 {
		low, high := max(0, guess-reach), min(len(row)-1, guess+reach)
		if below, above := row[low] <= slot, slot <= row[high]; (below || low == 0) && (above || high == len(row)-1) {
			from, to = low, high+1
			break
		}
	}
	_, found := slices.BinarySearch(row[from:to], slot)
	return found
}

// prefetchRows starts loading the offsets of some sources, at most a chunk of them.
func prefetchRows(offsets []int64, sources []int32) {
	var rows [chunk]int64
	for i, source := range sources {
		rows[i] = int64(source)
	}
	mem.Prefetch(offsets, rows[:len(sources)])
	mem.Prefetch(offsets[1:], rows[:len(sources)]) // one row in eight ends on the next cache line
}

// probeChunk is filter probes that wait to be made together.
type probeChunk struct {
	words    [chunk]int64
	patterns [chunk]uint64
	// prefetched counts the words that are on their way.
	prefetched int
}

// prefetch starts loading the first n words, once there is a burst of new ones.
func (c *probeChunk) prefetch(n int, filter []uint64) {
	if n-c.prefetched >= burst {
		mem.Prefetch(filter, c.words[c.prefetched:n])
		c.prefetched = n
	}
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
