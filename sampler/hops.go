package sampler

import (
	"errors"
	"slices"

	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/par"
	"github.com/edgefeed/edgefeed/internal/pipeline"
)

// HopRecipe numbers a batch's distinct nodes and adds their neighbourhoods. Like Recipe, it is of
// no use outside edgefeed.
type HopRecipe struct {
	Neighborhood
	HopOptions
	adjacencies []*adjacency
}

// HopOptions are what a HopRecipe takes from its loader.
type HopOptions struct {
	Seed    uint64
	Workers int
	// Temporal is the result of Neighborhood.IsTemporal.
	Temporal bool
	// WorstCase makes every list as long as any batch could need, whatever earlier ones did.
	WorstCase bool
}

// NewHopRecipe declares what the neighbourhood keeps in memory. Its Over must be valid.
func NewHopRecipe(resident *op.Resident, n Neighborhood, options HopOptions) (*HopRecipe, error) {
	if err := n.validate(); err != nil {
		return nil, err
	}
	r := &HopRecipe{Neighborhood: n, HopOptions: options}
	if len(n.Fanout) == 0 {
		return r, nil
	}
	for _, route := range n.routes() {
		a, err := newAdjacency(resident, &n, route, options.Temporal, par.Workers(options.Workers))
		if err != nil {
			return nil, err
		}
		r.adjacencies = append(r.adjacencies, a)
	}
	if options.Temporal && !slices.ContainsFunc(r.adjacencies, func(a *adjacency) bool { return a.times.Present() }) {
		return nil, errors.New("the neighbourhood is temporal, but its edges have no times (--time)")
	}
	return r, nil
}

// Routes returns the length of Reached.Edges.
func (r *HopRecipe) Routes() int { return len(r.adjacencies) }

// Roots is what a batch starts from.
type Roots struct {
	// Lists has, for each node type, lists of nodes, which become positions in Reached.Nodes.
	// PerTree says how many of a list's nodes each positive or seed has.
	Lists [][]op.UniquePart
	// Times has the time of each positive or seed, if the neighbourhood is temporal.
	Times op.List[float64]
	// Targets are the edges to leave out, if any. They are among Lists too.
	Targets op.EntryQuery
}

// Reached is a batch's nodes and sampled edges; loader.Batch describes each list.
type Reached struct {
	Nodes, Trees []op.List[int32]
	// NodesPerHop is by node type, and has an absent cell where there can be no nodes.
	NodesPerHop [][]op.Cell
	Edges       []SampledEdges
}

// SampledEdges is those of one route.
type SampledEdges struct {
	Route
	Node, Neighbor, Relation op.List[int32]
	ID                       op.List[int64]
	Time                     op.List[float64]
	PerHop                   []op.Cell
}

// walk is one recording in progress.
type walk struct {
	*HopRecipe
	plan  *pipeline.Plan
	times op.List[float64]
	// levels is by node type and then by hop, and drawn by route and then by hop.
	levels   [][]level
	drawn    [][]op.DrawNeighbors
	excluded []op.List[int64]
	trees    int
}

// level is the nodes of one type that one hop reached first. They take the positions from first on.
type level struct {
	nodes op.List[int32]
	trees op.Buf[int32]
	first op.Cell
}

// Record issues the primitives of one step.
func (r *HopRecipe) Record(plan *pipeline.Plan, roots Roots) Reached {
	w := &walk{HopRecipe: r, plan: plan, times: roots.Times, trees: roots.Times.Len(), drawn: make([][]op.DrawNeighbors, len(r.adjacencies))}
	for _, a := range r.adjacencies {
		w.excluded = append(w.excluded, w.findTargets(a, roots.Targets))
	}
	for nodeType, lists := range roots.Lists {
		nodes, trees := w.unique(nodeType, slices.Clone(lists))
		w.levels = append(w.levels, []level{{nodes: nodes, trees: trees}})
	}
	for hop := range r.Fanout {
		found := make([][]op.UniquePart, len(w.levels))
		for route, a := range r.adjacencies {
			draw := w.draw(route, hop)
			w.drawn[route] = append(w.drawn[route], draw)
			found[a.NeighborType] = append(found[a.NeighborType], op.UniquePart{IDs: draw.Out.Dst, Trees: draw.OutTrees})
		}
		for nodeType, parts := range found {
			w.levels[nodeType] = append(w.levels[nodeType], w.reach(nodeType, parts))
		}
	}
	return w.gather()
}

// unique numbers the nodes of some parts, in place unless a part has Positions.
func (w *walk) unique(nodeType int, parts []op.UniquePart) (op.List[int32], op.Buf[int32]) {
	unique := op.Unique{Parts: slices.DeleteFunc(parts, isEmpty), Limit: w.Over.Nodes[nodeType], Trees: w.trees}
	for i := range unique.Parts {
		part := &unique.Parts[i]
		if !part.Positions.Present() {
			part.Positions = part.IDs.Buf
		}
		if !w.Temporal {
			part.PerTree = 0
		}
	}
	room := w.mostNodes(nodeType, unique.Len())
	unique.Nodes, unique.NodeTrees = op.AllocList[int32](w.plan, room), op.AllocIf[int32](w.plan, w.Temporal, room)
	if unique.Len() > op.MaxLen {
		w.plan.Then(func() error {
			return errors.New("a batch's neighbourhoods are too large to number: lower the fan-out or the batch size")
		})
		unique.Parts = nil
	}
	w.plan.Unique(unique)
	return unique.Nodes, unique.NodeTrees
}

func isEmpty(part op.UniquePart) bool { return part.IDs.Len() == 0 }

// mostNodes returns how many of so many ids can be distinct.
func (w *walk) mostNodes(nodeType, ids int) int {
	return min(ids, max(1, w.trees)*w.Over.Nodes[nodeType])
}

// reach numbers what one hop has found of a node type, and returns the nodes that are new.
func (w *walk) reach(nodeType int, found []op.UniquePart) level {
	if found = slices.DeleteFunc(found, isEmpty); len(found) == 0 {
		return level{}
	}
	reach := op.Reach{First: op.NewCell(w.plan)}
	room := w.mostNodes(nodeType, op.Unique{Parts: found}.Len())
	for _, part := range found {
		reach.Parts = append(reach.Parts, part.IDs)
	}
	for _, known := range w.levels[nodeType] {
		if known.nodes.Len() > 0 {
			positions := op.Alloc[int32](w.plan, known.nodes.Len())
			found = append(found, op.UniquePart{IDs: known.nodes, Positions: positions, Trees: known.trees})
			reach.Known = append(reach.Known, op.Beside(positions, known.nodes))
		}
	}
	reach.Union, reach.UnionTrees = w.unique(nodeType, found)
	reach.Fresh, reach.FreshTrees = op.AllocList[int32](w.plan, room), op.AllocIf[int32](w.plan, w.Temporal, room)
	w.plan.Reach(reach)
	return level{reach.Fresh, reach.FreshTrees, reach.First}
}

// gather lays the hops end to end.
func (w *walk) gather() (reached Reached) {
	for nodeType, levels := range w.levels {
		var nodes, trees []op.List[int32]
		var counts []op.Cell
		for _, l := range levels {
			if counts = append(counts, l.nodes.Count); l.nodes.Present() {
				nodes, trees = append(nodes, l.nodes), append(trees, op.Beside(l.trees, l.nodes))
			}
		}
		most := w.mostNodes(nodeType, op.MaxLen)
		reached.Nodes, reached.Trees = append(reached.Nodes, op.Joined(w.plan, most, nodes)), append(reached.Trees, op.Joined(w.plan, most, trees))
		reached.NodesPerHop = append(reached.NodesPerHop, counts)
	}
	for route, a := range w.adjacencies {
		reached.Edges = append(reached.Edges, w.gatherEdges(a, w.drawn[route]))
	}
	return reached
}

func (w *walk) gatherEdges(a *adjacency, hops []op.DrawNeighbors) SampledEdges {
	edges := SampledEdges{Route: a.Route}
	var nodes, neighbors []op.List[int32]
	var entries []op.List[int64]
	for _, hop := range hops {
		if edges.PerHop = append(edges.PerHop, hop.Out.Src.Count); hop.Out.Src.Present() {
			nodes, neighbors = append(nodes, hop.Out.Src), append(neighbors, hop.Out.Dst)
			entries = append(entries, op.Beside(hop.OutEntries, hop.Out.Src))
		}
	}
	edges.Node, edges.Neighbor = op.Joined(w.plan, op.MaxLen, nodes), op.Joined(w.plan, op.MaxLen, neighbors)
	if !w.EdgeIDs && !a.relations.Present() && !a.times.Present() {
		return edges
	}
	all := op.Joined(w.plan, op.MaxLen, entries)
	edges.Relation, edges.Time, edges.ID = op.Taken(w.plan, a.relations, all), op.Taken(w.plan, a.times, all), op.Taken(w.plan, a.ids, all)
	if w.EdgeIDs && !a.ids.Present() {
		edges.ID = all
	}
	return edges
}
