package datasets

import (
	"iter"
	"slices"

	"github.com/edgefeed/edgefeed/graph"
)

// entry is one stored direction of an edge, at a position in its graph's arrays.
type entry struct {
	src, relation, dst int32
	at                 int64
}

// eachEntry visits a graph's entries in order.
func eachEntry(g *graph.Graph) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		offsets, targets := g.CSR()
		relations := g.Columns().Relation
		for u := range g.Sources() {
			for at := offsets[u]; at < offsets[u+1]; at++ {
				e := entry{src: int32(u), dst: targets[at], at: at}
				if relations != nil {
					e.relation = relations[at]
				}
				if !yield(e) {
					return
				}
			}
		}
	}
}

// eachEdge is eachEntry, with an undirected edge only once.
func eachEdge(g *graph.Graph) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for e := range eachEntry(g) {
			if (g.Kind() != graph.Undirected || e.src <= e.dst) && !yield(e) {
				return
			}
		}
	}
}

// findEntry returns the position of an entry, or -1.
func findEntry(g *graph.Graph, src, relation, dst int32) int64 {
	at, found := slices.BinarySearch(g.Related(src, relation), dst)
	if !found {
		return -1
	}
	offsets, _ := g.CSR()
	if g.Relations() > 0 {
		before, _ := slices.BinarySearch(g.Columns().Relation[offsets[src]:offsets[src+1]], relation)
		at += before
	}
	return offsets[src] + int64(at)
}
