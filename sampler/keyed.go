package sampler

import (
	"cmp"
	"slices"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/par"
)

// rowGrain is the number of rows in one task of a parallel loop.
const rowGrain = 1 << 10

// keyedBuilder makes a space with a row for each key that a graph's edges have.
type keyedBuilder struct {
	*space
	scope   Scope
	barSelf bool
	workers int
	// sides is by the end that is replaced.
	sides [2]keyedSide
}

// keyedSide is the rows for replacing one end.
type keyedSide struct {
	// edges has the end that stays as its source, and is nil if this side is never replaced.
	edges *graph.Graph
	// Node u has the rows from firstRow[u] and the barred nodes from firstBarred[u].
	firstRow, firstBarred []int64
}

// keyedSpace has a row for each key that the edges of known have, on the sides that are replaced.
// It also returns the rows of each edge of positives.
func keyedSpace(known, positives *graph.Graph, negatives Negatives, scope Scope, barSelf bool, workers int) (*space, []op.Triple) {
	b := &keyedBuilder{space: &space{}, scope: scope, barSelf: barSelf, workers: workers}
	if b.Targets = known.Targets(); negatives.side() == Head {
		b.Targets = known.Sources()
	}
	// An undirected edge may be reversed, so it needs both rows, and one side has them all.
	undirected := known.Kind() == graph.Undirected
	var rows, barred int64
	if undirected || negatives.replaces(Tail) {
		rows, barred = b.count(Tail, known, rows, barred)
	}
	if !undirected && negatives.replaces(Head) {
		rows, barred = b.count(Head, known.Transpose(), rows, barred)
	}
	b.Sources, b.pools = int(rows), []int32{0, int32(b.Targets)}
	b.keys, b.Offsets, b.Barred = make([]rowKey, rows), mem.Make[int64](int(rows)+1), mem.Make[int32](int(barred))
	b.fill(Tail)
	b.fill(Head)
	if undirected {
		b.sides[Head] = b.sides[Tail]
	}
	return b.space, b.triples(positives)
}

// runs yields each run of a node's edges that have one key, as its key and its targets.
func (b *keyedBuilder) runs(side int, node int32) func(func(rowKey, []int32) bool) {
	return func(yield func(rowKey, []int32) bool) {
		g := b.sides[side].edges
		offsets, targets := g.CSR()
		for from, to := offsets[node], offsets[node]; from < offsets[node+1]; from = to {
			key := rowKey{node, g.Relation(from), b.scope.typeOf(targets[from]), uint8(side)}
			for end := b.scope.typeEnd(key.nodeType); to < offsets[node+1] && g.Relation(to) == key.relation && targets[to] < end; {
				to++
			}
			if !yield(key, targets[from:to]) {
				return
			}
		}
	}
}

// selfAt returns where a node goes among its targets, if it has to be barred and is not there.
func (b *keyedBuilder) selfAt(node int32, targets []int32) (at int, needed bool) {
	at, listed := slices.BinarySearch(targets, node)
	return at, b.barSelf && !listed
}

// count places a side after so many rows and barred nodes, and returns the new totals.
func (b *keyedBuilder) count(side int, edges *graph.Graph, rows, barred int64) (int64, int64) {
	nodes := edges.Sources()
	own := keyedSide{edges, mem.Make[int64](nodes + 1), make([]int64, nodes+1)}
	b.sides[side], own.firstRow[0], own.firstBarred[0] = own, rows, barred
	par.Each(b.workers, nodes, rowGrain, func(node int) {
		for key, targets := range b.runs(side, int32(node)) {
			own.firstRow[node+1]++
			own.firstBarred[node+1] += int64(len(targets))
			if _, needed := b.selfAt(key.node, targets); needed {
				own.firstBarred[node+1]++
			}
		}
	})
	return accumulate(own.firstRow), accumulate(own.firstBarred)
}

// accumulate turns counts into their running sum, and returns the total.
func accumulate(counts []int64) (total int64) {
	for i, count := range counts {
		total += count
		counts[i] = total
	}
	return total
}

func (b *keyedBuilder) fill(side int) {
	own := b.sides[side]
	par.Each(b.workers, len(own.firstRow)-1, rowGrain, func(node int) {
		row, barred := own.firstRow[node], b.Barred[:own.firstBarred[node]]
		for key, targets := range b.runs(side, int32(node)) {
			if at, needed := b.selfAt(key.node, targets); needed {
				barred, targets = append(append(barred, targets[:at]...), key.node), targets[at:]
			}
			barred = append(barred, targets...)
			b.keys[row], b.Offsets[row+1] = key, int64(len(barred))
			row++
		}
	})
}

func (b *keyedBuilder) triples(positives *graph.Graph) []op.Triple {
	triples := mem.Cast[op.Triple](mem.Make[byte](int(positives.Edges()) * mem.SizeOf[op.Triple]()))
	positives.Visit(func(number int64, edge graph.Edge) {
		relation := positives.Relation(edge.Entry)
		triples[number] = op.Triple{Relation: relation, Rows: [2]int32{
			Tail: b.rowOf(Tail, edge.Source, relation, edge.Target), Head: b.rowOf(Head, edge.Target, relation, edge.Source),
		}}
	})
	return triples
}

// rowOf returns the row for replacing one end of a known edge, or 0 if that side has no rows.
func (b *keyedBuilder) rowOf(side int, stays, relation, replaced int32) int32 {
	firstRow := b.sides[side].firstRow
	if firstRow == nil {
		return 0
	}
	want := rowKey{relation: relation, nodeType: b.scope.typeOf(replaced)}
	at, _ := slices.BinarySearchFunc(b.keys[firstRow[stays]:firstRow[stays+1]], want, func(a, b rowKey) int {
		return cmp.Compare(int64(a.relation)<<32|int64(a.nodeType), int64(b.relation)<<32|int64(b.nodeType))
	})
	return int32(firstRow[stays]) + int32(at)
}
