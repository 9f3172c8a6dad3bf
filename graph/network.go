package graph

import (
	"errors"
	"fmt"
	"slices"
)

// Network is several sets of edges among several types of node. Each type numbers its nodes
// from 0.
type Network struct {
	// Nodes has the number of nodes of each type.
	Nodes []int
	Sets  []EdgeSet
}

// EdgeSet is the edges from one type of node to the same or another.
type EdgeSet struct {
	Name string
	// Source and Target are node types. They differ if and only if the graph is Bipartite.
	Source, Target int
	Graph          *Graph
}

// Network returns the network whose one set is g: with one node type, or for a bipartite graph
// the sources and then the targets.
func (g *Graph) Network() *Network {
	if g.kind == Bipartite {
		return &Network{[]int{g.sources, g.targets}, []EdgeSet{{Target: 1, Graph: g}}}
	}
	return &Network{[]int{g.sources}, []EdgeSet{{Graph: g}}}
}

// Validate returns an error unless each set's graph fits its node types.
func (n *Network) Validate() error {
	if len(n.Sets) == 0 {
		return errors.New("graph: the network has no edge sets")
	}
	if at := slices.IndexFunc(n.Nodes, func(count int) bool { return count < 0 || count > MaxNodes }); at >= 0 {
		return fmt.Errorf("graph: node type %d has %d nodes, and must have from 0 to %d", at, n.Nodes[at], MaxNodes)
	}
	for i, set := range n.Sets {
		var problem string
		switch g := set.Graph; {
		case g == nil:
			problem = "has no graph"
		case min(set.Source, set.Target) < 0 || max(set.Source, set.Target) >= len(n.Nodes):
			problem = fmt.Sprintf("goes from node type %d to %d, but there are %d types", set.Source, set.Target, len(n.Nodes))
		case (g.kind == Bipartite) != (set.Source != set.Target):
			problem = fmt.Sprintf("is %v, but goes from node type %d to %d", g.kind, set.Source, set.Target)
		case g.sources != n.Nodes[set.Source] || g.targets != n.Nodes[set.Target]:
			problem = fmt.Sprintf("has %d × %d nodes, but its node types have %d × %d", g.sources, g.targets, n.Nodes[set.Source], n.Nodes[set.Target])
		default:
			continue
		}
		return fmt.Errorf("graph: edge set %d (%q) %s", i, set.Name, problem)
	}
	return nil
}

// Merge returns the network as one directed knowledge graph, so that all of its sets can be
// trained on together. Node v of type t becomes firstNodes[t]+v, which is the form that
// sampler.Scope.Types takes. The sets' relations are numbered one set after another, and a plain
// set counts as one. An undirected edge becomes two. Weights and times are left out.
func (n *Network) Merge() (merged *Graph, firstNodes []int32, err error) {
	if err := n.Validate(); err != nil {
		return nil, nil, err
	}
	var opt Options
	for _, count := range n.Nodes {
		firstNodes = append(firstNodes, int32(opt.Nodes))
		if opt.Nodes += count; opt.Nodes > MaxNodes {
			return nil, nil, fmt.Errorf("graph: the network has more than %d nodes in all", MaxNodes)
		}
	}
	var src, dst []int32
	for _, set := range n.Sets {
		g := set.Graph
		for entry, source := range expandRows[int32](g.offsets, g.workers) {
			src, dst = append(src, firstNodes[set.Source]+source), append(dst, firstNodes[set.Target]+g.neighbors[entry])
			opt.Columns.Relation = append(opt.Columns.Relation, int32(opt.Relations)+g.Relation(int64(entry)))
		}
		opt.Relations += max(1, g.relations)
	}
	merged, err = FromEdges(src, dst, opt)
	return merged, firstNodes, err
}
