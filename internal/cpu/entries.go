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

type entryFinder struct {
	offsets                          []int64
	neighbors, byNeighbor, relations []int32
	found                            []uint64
	matches                          int
}

// find has no relations to match if that slice is empty.
func (f *entryFinder) find(rows, wanted, relations []int32) {
	var searches searchGroup
	for i, row := range rows {
		searches.set(i, f.offsets, row, wanted[i])
	}
	searches.run(f.neighbors, f.byNeighbor, len(rows))
	for i := range rows {
		for place := searches.places[i]; place < searches.ends[i]; place++ {
			entry := inOrder(f.byNeighbor, searches.firsts[i], place)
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
