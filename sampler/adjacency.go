package sampler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/par"
)

// adjacency is a route's edges, laid out for drawing. A node's entries are in groups, one for each
// of its relations, and in a temporal neighbourhood each group is in the order of time.
type adjacency struct {
	Route
	undirected bool
	byNode     op.Adjacency
	// With relations, nodeGroups lists each node's groups and groups their entries.
	nodeGroups, groups op.Adjacency
	// The rest is absent unless it is needed. An entry is its own id if ids is absent.
	byNeighbor, relations op.Buf[int32]
	weights, ids          op.Buf[int64]
	times                 op.Buf[float64]
	// fanouts is by hop. largest has each hop's largest fan-out, of which All is the greatest.
	fanouts []op.Buf[int32]
	largest []int

	nodes, entries, groupCount int64
	// mostGroups is those of any node, and mostEntries those of any group.
	mostGroups, mostEntries int64
}

// layout is an adjacency on the host. order has each entry's place in the graph, and is nil if
// that is the entry's own.
type layout struct {
	g                                 *graph.Graph
	order                             []int64
	offsets, nodeGroups, groupOffsets []int64
	workers                           int
}

const nodesPerTask = 1 << 12

func newAdjacency(resident *op.Resident, n *Neighborhood, route Route, temporal bool, workers int) (*adjacency, error) {
	stored := n.Over.Sets[route.Set].Graph
	l := layout{g: stored, workers: workers}
	if route.Outward == 0 {
		l.g = stored.Transpose()
	}
	columns := l.g.Columns()
	weighted, timed := n.Weighted && columns.Weight != nil, temporal && columns.Time != nil
	if at := slices.IndexFunc(columns.Weight, func(weight float32) bool { return weight < 0 }); weighted && at >= 0 {
		return nil, fmt.Errorf("an edge has the weight %v, and neighbours cannot be drawn by a negative one", columns.Weight[at])
	}
	l.arrange(weighted, timed)

	_, targets := l.g.CSR()
	neighbors := arranged(targets, l.order)
	a := &adjacency{Route: route, undirected: stored.Kind() == graph.Undirected, nodes: int64(l.g.Sources()), entries: int64(len(neighbors))}
	a.byNode = holdAdjacency(resident, l.offsets, neighbors, l.g == stored && l.order == nil)
	a.groupCount, a.mostGroups, a.mostEntries = int64(len(l.groupOffsets)-1), 1, longestRow(l.groupOffsets)
	if l.nodeGroups != nil {
		a.nodeGroups = op.Adjacency{Offsets: op.Keep(resident, l.nodeGroups)}
		a.groups = op.Adjacency{Offsets: op.Keep(resident, l.groupOffsets), Neighbors: a.byNode.Neighbors}
		a.relations, a.mostGroups = op.Keep(resident, arranged(columns.Relation, l.order)), longestRow(l.nodeGroups)
	}
	if timed {
		a.times = op.Keep(resident, arranged(columns.Time, l.order))
	}
	if timed || l.nodeGroups != nil {
		a.byNeighbor = op.Derive(resident, len(neighbors), func(places []int32) { l.sortByNeighbor(places, neighbors) })
	}
	if weighted {
		a.weights = op.Derive(resident, len(neighbors), l.runningWeights)
	}
	if n.EdgeIDs && (l.g != stored || l.order != nil || a.undirected) {
		a.ids = op.Derive(resident, len(neighbors), func(ids []int64) { l.edgeNumbers(ids, stored) })
	}
	for hop := range n.Fanout {
		fanouts := n.fanouts(int(route.Set), hop)
		largest := slices.MaxFunc(fanouts, func(a, b int32) int { return cmp.Compare(uint32(a), uint32(b)) })
		if l.nodeGroups == nil {
			fanouts = nil
		}
		a.fanouts, a.largest = append(a.fanouts, op.Keep(resident, fanouts)), append(a.largest, int(largest))
	}
	return a, nil
}

// arrange drops the edges of weight 0, finds the groups, and sorts each by time.
func (l *layout) arrange(weighted, timed bool) {
	offsets, _ := l.g.CSR()
	columns := l.g.Columns()
	l.offsets = offsets
	if timed || (weighted && slices.Contains(columns.Weight, 0)) {
		l.offsets, l.order = make([]int64, len(offsets)), make([]int64, 0, offsets[len(offsets)-1])
		for node := range l.g.Sources() {
			for entry := offsets[node]; entry < offsets[node+1]; entry++ {
				if !weighted || columns.Weight[entry] > 0 {
					l.order = append(l.order, entry)
				}
			}
			l.offsets[node+1] = int64(len(l.order))
		}
	}
	l.findGroups()
	if timed {
		l.eachRow(l.groupOffsets, func(_ int, from, to int64) {
			slices.SortFunc(l.order[from:to], func(a, b int64) int {
				return cmp.Or(cmp.Compare(columns.Time[a], columns.Time[b]), cmp.Compare(a, b))
			})
		})
	}
}

func (l *layout) findGroups() {
	if l.groupOffsets = l.offsets; l.g.Relations() == 0 {
		return
	}
	l.nodeGroups, l.groupOffsets = make([]int64, len(l.offsets)), []int64{0}
	for node, end := range l.offsets[1:] {
		for entry := l.offsets[node] + 1; entry <= end; entry++ {
			if entry == end || l.g.Relation(l.place(entry)) != l.g.Relation(l.place(entry-1)) {
				l.groupOffsets = append(l.groupOffsets, entry)
			}
		}
		l.nodeGroups[node+1] = int64(len(l.groupOffsets) - 1)
	}
}

func (l *layout) place(entry int64) int64 {
	if l.order == nil {
		return entry
	}
	return l.order[entry]
}

func (l *layout) eachRow(offsets []int64, visit func(row int, from, to int64)) {
	par.For(l.workers, len(offsets)-1, nodesPerTask, func(_, first, end int) {
		for row := first; row < end; row++ {
			visit(row, offsets[row], offsets[row+1])
		}
	})
}

func (l *layout) sortByNeighbor(places, neighbors []int32) {
	l.eachRow(l.offsets, func(_ int, from, to int64) {
		row, own := neighbors[from:to], places[from:to]
		for i := range own {
			own[i] = int32(i)
		}
		slices.SortFunc(own, func(a, b int32) int { return cmp.Compare(row[a], row[b]) })
	})
}

func (l *layout) runningWeights(running []int64) {
	weights := arranged(l.g.Columns().Weight, l.order)
	l.eachRow(l.groupOffsets, func(_ int, from, to int64) {
		// All the bits there are, since a huge weight that is left out must not flatten the rest.
		integerWeights(running[from:to], weights[from:to], 1<<62)
		for entry := from + 1; entry < to; entry++ {
			running[entry] += running[entry-1]
		}
	})
}

// edgeNumbers finds each entry's number in the graph as the caller gave it.
func (l *layout) edgeNumbers(ids []int64, stored *graph.Graph) {
	_, targets := l.g.CSR()
	numbers := make([]int64, len(targets))
	for number, edge := range stored.All {
		numbers[edge.Entry] = number
	}
	l.eachRow(l.offsets, func(node int, from, to int64) {
		for entry := from; entry < to; entry++ {
			source, target := int32(node), targets[l.place(entry)]
			if l.g != stored || (stored.Kind() == graph.Undirected && target < source) {
				source, target = target, source
			}
			at, _ := stored.Find(source, l.g.Relation(l.place(entry)), target)
			ids[entry] = numbers[at]
		}
	})
}

// arranged is never nil, which would make a buffer absent.
func arranged[T any](values []T, order []int64) []T {
	if order == nil && values != nil {
		return values
	}
	out := make([]T, len(order))
	for i, place := range order {
		out[i] = values[place]
	}
	return out
}

func longestRow(offsets []int64) (longest int64) {
	for row, end := range offsets[1:] {
		longest = max(longest, end-offsets[row])
	}
	return longest
}
