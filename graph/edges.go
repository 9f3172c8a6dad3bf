package graph

import (
	"slices"

	"github.com/edgefeed/edgefeed/internal/par"
)

// Edge is one edge of a graph.
type Edge struct {
	Source, Target int32
	// Entry is its place in the arrays of CSR and Columns.
	Entry int64
}

// All yields each edge after its number, in that order. An undirected edge comes once, with its
// smaller end as the source.
func (g *Graph) All(yield func(int64, Edge) bool) { g.edgesOf(0, g.sources, 0, yield) }

// Visit passes what All yields to a function, on several goroutines and in no order.
func (g *Graph) Visit(visit func(int64, Edge)) {
	const rows = grain / 16
	firsts := make([]int64, g.sources/rows+2)
	par.For(g.workers, g.sources, rows, func(_, from, to int) {
		count := g.offsets[to] - g.offsets[from]
		if g.kind == Undirected {
			count = g.edgesOf(from, to, 0, func(int64, Edge) bool { return true })
		}
		firsts[from/rows+1] = count
	})
	for task := range len(firsts) - 1 {
		firsts[task+1] += firsts[task]
	}
	par.For(g.workers, g.sources, rows, func(_, from, to int) {
		g.edgesOf(from, to, firsts[from/rows], func(number int64, edge Edge) bool {
			visit(number, edge)
			return true
		})
	})
}

// edgesOf yields the edges of some sources, numbered from the given one, and returns the next number.
func (g *Graph) edgesOf(from, to int, number int64, yield func(int64, Edge) bool) int64 {
	for source := int32(from); source < int32(to); source++ {
		for entry := g.offsets[source]; entry < g.offsets[source+1]; entry++ {
			target := g.neighbors[entry]
			if g.kind == Undirected && target < source {
				continue
			}
			if !yield(number, Edge{source, target, entry}) {
				return number
			}
			number++
		}
	}
	return number
}

// Relation returns the relation of an entry of CSR, which is 0 in a plain graph.
func (g *Graph) Relation(entry int64) int32 {
	if g.relations == 0 {
		return 0
	}
	return g.columns.Relation[entry]
}

// Find returns the place in CSR of the edge from u to v under a relation, if there is one.
func (g *Graph) Find(u, relation, v int32) (entry int64, found bool) {
	from, to := g.related(u, relation)
	at, found := slices.BinarySearch(g.neighbors[from:to], v)
	return from + int64(at), found
}

// Related returns the targets that source u has under one relation, ascending.
// A plain graph has all of its edges under relation 0.
func (g *Graph) Related(u, relation int32) []int32 {
	from, to := g.related(u, relation)
	if from == to {
		return nil
	}
	return g.neighbors[from:to:to]
}

func (g *Graph) related(u, relation int32) (from, to int64) {
	if u < 0 || int(u) >= g.sources || relation < 0 || int(relation) >= max(1, g.relations) {
		return 0, 0
	}
	from, to = g.offsets[u], g.offsets[u+1]
	if g.relations == 0 {
		return from, to
	}
	first, _ := slices.BinarySearch(g.columns.Relation[from:to], relation)
	end, _ := slices.BinarySearch(g.columns.Relation[from:to], relation+1)
	return from + int64(first), from + int64(end)
}

// Has reports whether there is an edge from u to v, under any relation.
func (g *Graph) Has(u, v int32) bool {
	for row := g.Neighbors(u); len(row) > 0; {
		run := g.Related(u, g.Relation(g.offsets[u+1]-int64(len(row))))
		if _, found := slices.BinarySearch(run, v); found {
			return true
		}
		row = row[len(run):]
	}
	return false
}
