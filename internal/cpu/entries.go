package cpu

import (
	"math/bits"
	"slices"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

func (p *program) FindEntries(a op.FindEntries) {
	sorter := newSorter(p, a.Out.Len())
	p.then(func() {
		keys, _ := sorter.input()
		finder := entryFinder{a.Offsets.Host(), a.Neighbors.Host(), a.ByNeighbor.Host(), a.Relations.Host(), keys, 0}
		for _, query := range a.Queries {
			rows, wanted, relations := query.Src.Values(), query.Dst.Host(), query.Relations.Host()
			for from := 0; from < len(rows); from += searchWidth {
				to := min(from+searchWidth, len(rows))
				finder.find(rows[from:to], wanted[from:to], relations[min(from, len(relations)):])
			}
		}
		a.Needed.Set(int64(finder.matches))
		if finder.matches <= len(keys) {
			keys, _ = sorter.sort(finder.matches, bits.Len(uint(a.Neighbors.Len())))
			a.Out.Count.Set(int64(copy(mem.Bytes(a.Out.Host()), mem.Bytes(slices.Compact(keys))) / 8))
		}
	})
}

// searchWidth is how many binary searches advance together, so that their misses overlap.
const searchWidth = 32

type entryFinder struct {
	offsets                          []int64
	neighbors, byNeighbor, relations []int32
	found                            []uint64
	matches                          int
}

// entry returns the entry at a place in the order of neighbours, in the row that starts at first.
func (f *entryFinder) entry(first, place int64) int64 {
	if f.byNeighbor == nil {
		return place
	}
	return first + int64(f.byNeighbor[place])
}

// find has no relations to match if that slice is empty.
func (f *entryFinder) find(rows, wanted, relations []int32) {
	var firsts, places, left [searchWidth]int64
	for i, row := range rows {
		firsts[i], places[i], left[i] = f.offsets[row], f.offsets[row], f.offsets[row+1]-f.offsets[row]
	}
	for searching := true; searching; {
		searching = false
		for i, n := range left[:len(rows)] {
			if n > 0 {
				below := int64(f.neighbors[f.entry(firsts[i], places[i]+(n-1)/2)]-wanted[i]) >> 63
				places[i], left[i], searching = places[i]+(n+1)/2&below, n/2, true
			}
		}
	}
	for i, row := range rows {
		for place := places[i]; place < f.offsets[row+1]; place++ {
			entry := f.entry(firsts[i], place)
			if f.neighbors[entry] != wanted[i] {
				break
			}
			if len(relations) == 0 || f.relations[entry] == relations[i] {
				if f.matches++; f.matches <= len(f.found) {
					f.found[f.matches-1] = uint64(entry)
				}
			}
		}
	}
}
