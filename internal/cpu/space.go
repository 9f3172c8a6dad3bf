package cpu

import (
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// barred reports whether a source may not take a slot.
func barred(space *op.HostSpace, source, slot int32) bool {
	return (slot == source && space.BarSelf) || space.Listed(source, slot)
}

// prefetchRows starts loading the offsets and pools of some sources, at most a chunk of them.
func prefetchRows(space *op.HostSpace, sources []int32) {
	var rows [chunk]int64
	for i, source := range sources {
		rows[i] = int64(source)
	}
	mem.Prefetch(space.Offsets, rows[:len(sources)])
	mem.Prefetch(space.Offsets[1:], rows[:len(sources)]) // one row in eight ends on the next cache line
	if space.PoolNodes != nil {
		mem.Prefetch(space.PoolStart, rows[:len(sources)])
		mem.Prefetch(space.PoolSize, rows[:len(sources)])
	}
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

// drawRanks fills ranks for the draws from first on, among total allowed values, and
// returns those for which a value is left. Draws with replacement take their rank from
// random bits, and the others from the permutation of order.
func drawRanks(ranks []uint64, first int, total int64, replace bool, order rng.Stream, random func(draw uint64) uint64) []uint64 {
	if total == 0 {
		return nil
	}
	if replace {
		for i := range ranks {
			ranks[i] = rng.Reduce(random(uint64(first+i)), uint64(total))
		}
		return ranks
	}
	ranks = ranks[:max(0, min(int64(len(ranks)), total-int64(first)))]
	permutation := order.Permute(uint64(total))
	permutation.Fill(ranks, uint64(first))
	return ranks
}

// fillMissing returns the length of values, which it sets to op.Missing.
func fillMissing(values []int32) int64 {
	fill(values, op.Missing)
	return int64(len(values))
}
