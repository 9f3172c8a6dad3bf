package op

import (
	"sort"

	"github.com/edgefeed/edgefeed/internal/par"
)

// FilterLen returns the words of a filter over so many barred slots: 16 bits
// for each, and one word for empty rows at the end to read.
func FilterLen(barred int) int { return barred/4 + 1 }

// FilterProbe returns a word of the filter in which all of pattern's bits are
// set if slot is barred for source, whose row starts at offset and has degree
// entries. About 1 in 200 other slots matches too, so a match must be confirmed
// in the row. kernels/space.cuh mirrors it.
//
// This is a one-word Bloom filter in which each row hashes only to its own
// stretch of words. So one source's probes share pages and often cache lines,
// and the filter is written front to back.
func FilterProbe(source, slot int32, offset, degree int64) (word int64, pattern uint64) {
	hash := (uint64(source)<<32 | uint64(uint32(slot))) * 0x9e3779b97f4a7c15
	hash = (hash ^ hash>>32) * 0xbf58476d1ce4e5b9
	pattern = 1<<(hash>>8&63) | 1<<(hash>>14&63) | 1<<(hash>>20&63) | 1<<(hash>>26&63)
	return (offset + int64(hash>>32*uint64(degree)>>32)) >> 2, pattern
}

// FillFilter sets the bits of all barred slots in a zeroed filter.
func FillFilter(filter []uint64, offsets []int64, barred []int32, workers int) {
	// Each task owns some words and visits the rows that reach into them, so
	// that no write needs to be atomic. A row is visited by every task that it
	// spans, hence the few, large tasks.
	rows := len(offsets) - 1
	par.For(workers, len(filter), max(1<<16, len(filter)/(4*workers)+1), func(_, from, to int) {
		source := sort.Search(rows, func(u int) bool { return offsets[u+1] > 4*int64(from) })
		for ; source < rows && offsets[source] < 4*int64(to); source++ {
			offset, end := offsets[source], offsets[source+1]
			for _, slot := range barred[offset:end] {
				word, pattern := FilterProbe(int32(source), slot, offset, end-offset)
				if int64(from) <= word && word < int64(to) {
					filter[word] |= pattern
				}
			}
		}
	})
}
