// Package graph holds one set of edges in compressed sparse row (CSR) form.
//
// A Graph is canonical: its rows are sorted and have no repeats, so the same
// edges give the same bytes in whatever order they arrive. An edge's number is
// its place in that order; in an undirected graph, its place among the entries
// whose source is not above their target.
package graph

import (
	"fmt"
	"math"
	"sync"
)

// Kind says how the two ends of an edge relate.
type Kind uint8

// The kinds.
const (
	// Directed edges go from one node to another of the same set.
	Directed Kind = iota
	// Undirected edges join two nodes of one set, in no order.
	Undirected
	// Bipartite edges go from a set of sources to a separate set of targets,
	// each numbered from 0.
	Bipartite
)

// String returns "directed", "undirected" or "bipartite".
func (k Kind) String() string {
	switch k {
	case Directed:
		return "directed"
	case Undirected:
		return "undirected"
	case Bipartite:
		return "bipartite"
	}
	return fmt.Sprintf("Kind(%d)", uint8(k))
}

// The limits on a graph's size. Edges are limited by memory alone.
const (
	MaxNodes     = math.MaxInt32
	MaxRelations = 1 << 20
)

// Index is an integer type in which callers may hold ids and offsets.
type Index interface{ ~int32 | ~int64 | ~int }

// Columns are optional values of edges. Each is nil or has one value an edge.
type Columns struct {
	// Relation is the edge's type. Edges that differ in it are not repeats.
	Relation []int32
	// Weight must be finite. Repeats get the sum, added in ascending order.
	Weight []float32
	// Time must be finite and may be in any unit. Repeats get the earliest.
	Time []float64
}

// Options describe the graph that a constructor is given.
type Options struct {
	// Kind defaults to Directed.
	Kind Kind
	// Nodes is the number of nodes, or of sources in a bipartite graph. 0 means
	// the largest id plus one.
	Nodes int
	// Targets is the number of targets in a bipartite graph, with the same
	// default. Other kinds leave it 0.
	Targets int
	// Relations is the number of relations, with the same default.
	Relations int
	// Columns are in the order of the edges given.
	Columns Columns
	// Workers limits the goroutines used; 0 means one for each CPU. It never
	// changes the result.
	Workers int
}

// Graph is an immutable set of edges, safe for concurrent use. The slices that
// its methods return are its own memory and must not be written to.
type Graph struct {
	shape
	offsets   []int64
	neighbors []int32
	columns   Columns
	selfLoops int64
	workers   int

	split Split

	fingerprintOnce sync.Once
	fingerprint     string
}

type shape struct {
	kind                        Kind
	sources, targets, relations int
}

// Kind returns how the ends of an edge relate.
func (g *Graph) Kind() Kind { return g.kind }

// Sources returns the number of nodes at which an edge may start.
func (g *Graph) Sources() int { return g.sources }

// Targets returns the number of nodes at which an edge may end. It equals
// Sources unless the graph is bipartite.
func (g *Graph) Targets() int { return g.targets }

// Relations returns the number of relations, or 0 for a plain graph.
func (g *Graph) Relations() int { return g.relations }

// Edges returns the number of distinct edges, self-loops included. An
// undirected edge counts once.
func (g *Graph) Edges() int64 {
	stored := int64(len(g.neighbors))
	if g.kind == Undirected {
		return (stored + g.selfLoops) / 2
	}
	return stored
}

// SelfLoops returns the number of edges from a node to itself, which is 0 in a
// bipartite graph.
func (g *Graph) SelfLoops() int64 { return g.selfLoops }

// CSR returns the rows: source u's targets are targets[offsets[u]:offsets[u+1]],
// ascending and without repeats. An undirected edge is stored in both
// directions, a self-loop once. With relations a row is ordered by relation and
// then by target, so a target may recur under another relation.
func (g *Graph) CSR() (offsets []int64, targets []int32) { return g.offsets, g.neighbors }

// Columns returns the edges' values, parallel to the targets of CSR.
func (g *Graph) Columns() Columns { return g.columns }

// Neighbors returns source u's row, or nil if there is no such source.
func (g *Graph) Neighbors(u int32) []int32 {
	if u < 0 || int(u) >= g.sources {
		return nil
	}
	return g.neighbors[g.offsets[u]:g.offsets[u+1]:g.offsets[u+1]]
}

// WithoutRelations returns a graph that has an edge wherever g has one of any relation. If g has
// relations, its weights and times are left out too.
func (g *Graph) WithoutRelations() *Graph {
	if g.relations == 0 {
		return g
	}
	plain := g.shape
	plain.relations = 0
	merged := build(expandRows[int32](g.offsets, g.workers), g.neighbors, Columns{}, plain, g.workers)
	merged.split = g.split
	for _, other := range []**Graph{&merged.split.Train, &merged.split.Known} {
		if *other != nil {
			*other = (*other).WithoutRelations()
		}
	}
	return merged
}

// Transpose builds the graph whose rows list each target's sources, with the
// same columns. An undirected graph is its own transpose.
func (g *Graph) Transpose() *Graph {
	if g.kind == Undirected {
		return g
	}
	flipped := g.shape
	flipped.sources, flipped.targets = g.targets, g.sources
	return build(g.neighbors, expandRows[int32](g.offsets, g.workers), g.columns, flipped, g.workers)
}
