package sampler

import (
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/op"
)

// findTargets lists a route's entries that would give the targets away: a target itself, and any
// edge back from its destination to its source.
func (w *walk) findTargets(a *adjacency, targets op.EntryQuery) op.List[int64] {
	if !targets.Src.Present() {
		return op.List[int64]{}
	}
	own, set := w.Over.Sets[w.Set], w.Over.Sets[a.Set]
	find := op.FindEntries{Adjacency: a.byNode, ByNeighbor: a.byNeighbor, Relations: a.relations, Needed: op.NewCell(w.plan)}
	exclude := func(src, dst op.List[int32], relations op.Buf[int32]) {
		if a.Outward == 0 {
			src, dst = dst, src
		}
		find.Queries = append(find.Queries, op.EntryQuery{Pairs: op.Pairs{Src: src, Dst: dst}, Relations: relations})
	}
	opposed := set.Source == own.Target && set.Target == own.Source
	if opposed {
		exclude(targets.Dst, targets.Src, op.Buf[int32]{})
	}
	if opposed && (a.undirected || own.Graph.Kind() == graph.Undirected) {
		exclude(targets.Src, targets.Dst, op.Buf[int32]{})
	} else if int(a.Set) == w.Set {
		exclude(targets.Src, targets.Dst, targets.Relations)
	}
	if find.Queries == nil {
		return op.List[int64]{}
	}
	// Only relations can make a query match more than once.
	capacity := w.plan.Capacity(fmt.Sprint("excluded edges of set ", a.Set), len(find.Queries)*targets.Src.Len())
	find.Out = op.AllocList[int64](w.plan, capacity.Len)
	w.plan.FindEntries(find)
	w.plan.Then(func() error { return capacity.Require(find.Needed.Get()) })
	return find.Out
}

// draw samples one hop of one route. Its Out is absent if that can have no edges.
func (w *walk) draw(route, hop int) op.DrawNeighbors {
	a := w.adjacencies[route]
	from := w.levels[a.NodeType][hop]
	if from.nodes.Len() == 0 || a.largest[hop] == 0 || a.entries == 0 {
		return op.DrawNeighbors{}
	}
	draw := op.DrawNeighbors{Seed: w.Seed, Lane: hop*len(w.adjacencies) + route, Adjacency: a.byNode, Rows: from.nodes, First: from.first, Trees: from.trees}
	name := fmt.Sprintf("in hop %d of route %d", hop+1, route)
	if a.nodeGroups.Offsets.Present() {
		// Each of a node's relations becomes a row of its own.
		groups := draw
		groups.Adjacency, groups.Fanout = a.nodeGroups, All
		w.issue(&groups, "relations "+name, rowSizes{a.mostGroups, a.groupCount, a.nodes})
		draw.Adjacency, draw.Rows, draw.Owners, draw.Trees = a.groups, groups.Out.Dst, groups.Out.Src.Buf, groups.OutTrees
	}
	draw.Fanout, draw.Fanouts, draw.Relations, draw.Replace = a.largest[hop], a.fanouts[hop], a.relations, w.Replace
	draw.Weights, draw.Times, draw.Limits = a.weights, a.times, w.times.Buf
	// A target's ends are both roots, so only another tree can meet it after the first hop.
	if hop == 0 || w.Temporal {
		draw.Excluded = w.excluded[route]
	}
	w.issue(&draw, "edges "+name, rowSizes{a.mostEntries, a.entries, a.groupCount})
	return draw
}

// rowSizes describes an op.Adjacency: its longest row, and its entries and rows in all.
type rowSizes struct{ longest, entries, rows int64 }

// issue gives a draw room for its results, and records it.
func (w *walk) issue(draw *op.DrawNeighbors, name string, sizes rowSizes) {
	// Floats, because absurd fan-outs would overflow.
	rows, perRow := float64(draw.Rows.Len()), float64(sizes.longest)
	switch {
	case draw.Replace && draw.Fanout == All:
		perRow = max(perRow, float64(w.largestFanout()))
	case draw.Replace:
		perRow = float64(draw.Fanout)
	case draw.Fanout != All:
		perRow = min(perRow, float64(draw.Fanout))
	}
	most := min(rows*perRow, op.MaxLen)
	if !draw.Replace {
		most = min(most, float64(sizes.entries)*float64(max(1, w.trees)))
	}
	usual := rows * (2*float64(sizes.entries)/float64(sizes.rows) + 1)
	capacity, needed := w.plan.Capacity(name, int(min(most, usual))), op.NewCell(w.plan)
	if w.WorstCase {
		capacity.Len = int(most)
	}
	w.plan.Then(func() error { return capacity.Require(needed.Get()) })
	room := capacity.Len
	draw.Needed = needed
	draw.Out, draw.OutEntries = op.AllocPairs(w.plan, room), op.Alloc[int64](w.plan, room)
	draw.OutTrees = op.AllocIf[int32](w.plan, w.Temporal, room)
	w.plan.DrawNeighbors(*draw)
}

func (n *Neighborhood) largestFanout() int {
	largest := slices.Max(n.Fanout)
	for _, fanout := range n.ByRelation {
		largest = max(largest, slices.Max(fanout))
	}
	return largest
}
