package datasets

import (
	"slices"

	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/graph"
)

// Network is the training edges of all of a data set's edge sets, for neighbourhoods to follow.
type Network struct {
	// Network has the set that was opened first, and that set's node types first, so it suits
	// sampler.Neighborhood.Over with a Set of 0.
	*graph.Network
	// NodeTypes and Relations are in the network's order of types and of sets.
	NodeTypes []NodeType
	Relations []Labels
	// Tables are the bags of every node type, and start with Dataset.Tables.
	Tables []embedding.Table
}

// Network returns the data set as a whole.
func (ds *Dataset) Network() Network {
	types := slices.Compact([]int{ds.Source, ds.Target})
	for t := range ds.NodeTypes {
		if !slices.Contains(types, t) {
			types = append(types, t)
		}
	}
	n := Network{Network: new(graph.Network)}
	for at, t := range types {
		nodeType := ds.NodeTypes[t]
		n.Nodes, n.NodeTypes = append(n.Nodes, nodeType.Labels.Count), append(n.NodeTypes, nodeType)
		for _, bags := range nodeType.Bags {
			bags.NodeType = at
			n.Tables = append(n.Tables, bags.Table)
		}
	}
	others := slices.DeleteFunc(slices.Clone(ds.EdgeSets), func(set EdgeSet) bool { return set.Name == ds.Name })
	for _, set := range append([]EdgeSet{ds.EdgeSet}, others...) {
		n.Sets = append(n.Sets, graph.EdgeSet{
			Name: set.Name, Source: slices.Index(types, set.Source), Target: slices.Index(types, set.Target), Graph: set.Train,
		})
		n.Relations = append(n.Relations, set.Relations)
	}
	return n
}

// withoutHeldOutMirrors drops the edges of an unsplit set that reverse held-out edges of another, as
// when only one of buys and bought-by comes in parts. Hops would otherwise follow them.
func (c *contents) withoutHeldOutMirrors(set *edgeSet, g *graph.Graph) (*graph.Graph, error) {
	var heldOut []*graph.Graph
	for _, other := range c.sets {
		for part := Valid; part <= Test && other.parts[Train] != nil && other.Source == set.Target && other.Target == set.Source; part++ {
			held, err := other.parts[part].load()
			if err != nil {
				return nil, err
			}
			heldOut = append(heldOut, held)
		}
	}
	if heldOut == nil {
		return g, nil
	}
	_, targets := g.CSR()
	whole, kept, count := edges{targets, targets, g.Columns()}, makeEdges(set.fields(), int(g.Edges())), 0
	for _, edge := range g.All {
		if !slices.ContainsFunc(heldOut, func(held *graph.Graph) bool {
			return held.Has(edge.Target, edge.Source) || (g.Kind() == graph.Undirected && held.Has(edge.Source, edge.Target))
		}) {
			kept.copyEntry(count, &whole, int(edge.Entry))
			kept.src[count] = edge.Source
			count++
		}
	}
	opt := graph.Options{Kind: g.Kind(), Nodes: g.Sources(), Relations: g.Relations(), Columns: sliceColumns(kept.Columns, 0, count)}
	if g.Kind() == graph.Bipartite {
		opt.Targets = g.Targets()
	}
	return graph.FromEdges(kept.src[:count], kept.dst[:count], opt)
}
