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
