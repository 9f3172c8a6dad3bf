package op

import (
	"sort"

	"github.com/edgefeed/edgefeed/internal/par"
)

// filterLen returns the words of a filter over so many barred slots: 16 bits
// for each, and one word for empty rows at the end to read.
func filterLen(barred int) int { return barred/4 + 1 }

// RowFilter is one row's stretch of the filter, which saves searching the row for most
// slots. Keeping a row's words together lets one source's probes share pages and cache
// lines. kernels/space.cuh mirrors it.
//
// A probe is a word and a pattern, all of whose bits are set there if the slot is barred.
type RowFilter struct {
	source         int32
	offset, degree int64
	// Exact says that the stretch has a bit for every slot. Otherwise it is a one-word
	// Bloom filter, which about 1 in 200 other slots matches too.
	Exact bool
}

// RowFilter returns a source's stretch of the filter.
func (s *HostSpace) RowFilter(source int32) RowFilter {
	offset := s.Offsets[source]
	degree := s.Offsets[source+1] - offset
	// The spare entries cover the words at either end, which other rows may share.
	return RowFilter{source, offset, degree, degree >= s.Width(source)/16+12}
}

// Probe returns the probe of a slot.
func (f RowFilter) Probe(slot int32) (word int64, pattern uint64) {
	if f.Exact {
		return f.ExactProbe(slot)
	}
	return f.BloomProbe(slot)
}

// ExactProbe and BloomProbe are the cases of Probe, each small enough to be inlined.
func (f RowFilter) ExactProbe(slot int32) (word int64, pattern uint64) {
	return (f.offset+3)>>2 + int64(slot>>6), 1 << (slot & 63)
}

// BloomProbe is described with ExactProbe.
func (f RowFilter) BloomProbe(slot int32) (word int64, pattern uint64) {
	hash := (uint64(f.source)<<32 | uint64(slot)) * 0x9e3779b97f4a7c15
	hash = (hash ^ hash>>32) * 0xbf58476d1ce4e5b9
	return (f.offset + int64(hash>>32*uint64(f.degree)>>32)) >> 2, 1<<(hash>>8&63) | 1<<(hash>>14&63) | 1<<(hash>>20&63) | 1<<(hash>>26&63)
}

// fillFilter sets the bits of all barred slots in a zeroed filter.
func (s *HostSpace) fillFilter(filter []uint64, workers int) {
	// Each task owns some words and visits the rows that reach into them, so
	// that no write needs to be atomic. A row is visited by every task that it
	// spans, hence the few, large tasks.
	rows, offsets := s.Sources, s.Offsets
	par.For(workers, len(filter), max(1<<16, len(filter)/(4*workers)+1), func(_, from, to int) {
		source := sort.Search(rows, func(u int) bool { return offsets[u+1] > 4*int64(from) })
		for ; source < rows && offsets[source] < 4*int64(to); source++ {
			row := s.RowFilter(int32(source))
			for _, slot := range s.Barred[offsets[source]:offsets[source+1]] {
				word, pattern := row.Probe(slot)
				if int64(from) <= word && word < int64(to) {
					filter[word] |= pattern
				}
			}
		}
	})
}
