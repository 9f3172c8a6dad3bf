package loader

import (
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
	"github.com/edgefeed/edgefeed/sampler"
)

// fixedShapes is what Config.FixedShapes needs to know of the tables.
type fixedShapes struct {
	tables []longestBag
}

type longestBag struct{ nodeType, indices int }

func newFixedShapes(tables []embedding.Table) *fixedShapes {
	shapes := new(fixedShapes)
	for _, table := range tables {
		longest := longestBag{nodeType: table.NodeType}
		for node, end := range table.Offsets[1:] {
			longest.indices = max(longest.indices, int(end-table.Offsets[node]))
		}
		shapes.tables = append(shapes.tables, longest)
	}
	return shapes
}

// pad fills a list up to its capacity.
func pad[T any](plan *pipeline.Plan, list *op.List[T], filler int64) {
	*list = op.Padded(plan, *list, list.Len(), filler, op.Buf[uint8]{})
}

// padMasked is pad to a given length, and returns the mask.
func padMasked[T any](plan *pipeline.Plan, list *op.List[T], n int, filler int64) op.List[uint8] {
	mask := op.Alloc[uint8](plan, n)
	*list = op.Padded(plan, *list, n, filler, mask)
	return op.Full(mask)
}

// padGraph pads the nodes, with at least one copy of node 0, and points all other filler at the
// last of them.
func (r *nodeRecipe) padGraph(plan *pipeline.Plan, s *slot) {
	made := &s.made
	spare := make([]int64, len(made.nodes))
	for t := range made.nodes {
		spare[t] = int64(made.nodes[t].Len())
		length := int(spare[t]) + min(1, r.hops.Over.Nodes[t])
		made.nodeMasks[t] = padMasked(plan, &made.nodes[t], length, 0)
		if made.trees != nil {
			made.trees[t] = op.Padded(plan, made.trees[t], length, 0, op.Buf[uint8]{})
		}
	}
	for _, root := range s.roots() {
		if filler := spare[r.endTypes[root.end]]; root.ids.Present() && !made.mask.Present() {
			made.mask = padMasked(plan, root.ids, root.ids.Len(), filler)
		} else {
			pad(plan, root.ids, filler)
		}
	}
	for route := range made.edges {
		edges := &made.edges[route]
		edges.mask = padMasked(plan, &edges.Node, edges.Node.Len(), spare[edges.NodeType])
		pad(plan, &edges.Neighbor, spare[edges.NeighborType])
		pad(plan, &edges.Relation, 0)
		pad(plan, &edges.ID, 0)
		pad(plan, &edges.Time, 0)
	}
	negatives := &made.negatives
	pad(plan, &negatives.Relations, 0)
	pad(plan, &negatives.Sides, sampler.Tail)
	pad(plan, &negatives.Origins, sampler.Missing)
	pad(plan, &negatives.LogProbs, 0)
	pad(plan, &negatives.SharedLogProbs, 0)
	pad(plan, &negatives.Hits, 1)
	pad(plan, &made.time, 0)
	pad(plan, &made.classes, -1)
	pad(plan, &made.rows, 0)
}

// padBags adds indices after the last bag, which the offsets leave out.
func (f *fixedShapes) padBags(plan *pipeline.Plan, made *madeBatch) {
	most := 0
	for _, table := range f.tables {
		most += made.nodes[table.nodeType].Len() * table.indices
	}
	bags := &made.bags
	bags.Indices = op.Padded(plan, bags.Indices, most, 0, op.Buf[uint8]{})
	bags.Weights = op.Padded(plan, bags.Weights, most, 0, op.Buf[uint8]{})
}
