package loader_test

import (
	"cmp"
	"math/rand/v2"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// fact is an edge with its relation, which is 0 in a plain graph.
type fact struct{ head, relation, tail int32 }

func (f fact) reversed() fact { return fact{f.tail, f.relation, f.head} }

func (f fact) end(side uint8) int32 { return []int32{sampler.Tail: f.tail, sampler.Head: f.head}[side] }

func (f fact) with(side uint8, node int32) fact {
	if side == sampler.Head {
		return fact{node, f.relation, f.tail}
	}
	return fact{f.head, f.relation, node}
}

// plainGraph is a graph spelt out. An undirected edge is in facts both ways.
type plainGraph struct {
	*graph.Graph
	facts map[fact]bool
}

// randomGraph gives its edges weights from 0 to 3 and times from 0 to 19.
func randomGraph(seed uint64, edges int, opt graph.Options) plainGraph {
	random, g := rand.New(rand.NewPCG(seed, 5)), plainGraph{facts: map[fact]bool{}}
	var src, dst []int32
	for len(src) < edges {
		// The smaller of two draws makes some nodes popular.
		targets := int32(cmp.Or(opt.Targets, opt.Nodes))
		f := fact{random.Int32N(int32(opt.Nodes)), random.Int32N(int32(max(1, opt.Relations))), min(random.Int32N(targets), random.Int32N(targets))}
		if g.facts[f] {
			continue
		}
		if g.facts[f] = true; opt.Kind == graph.Undirected {
			g.facts[f.reversed()] = true
		}
		src, dst = append(src, f.head), append(dst, f.tail)
		opt.Columns.Weight, opt.Columns.Time = append(opt.Columns.Weight, float32(random.IntN(4))), append(opt.Columns.Time, float64(random.IntN(20)))
		if opt.Relations > 0 {
			opt.Columns.Relation = append(opt.Columns.Relation, f.relation)
		}
	}
	g.Graph = must(graph.FromEdges(src, dst, opt))
	return g
}

// question is a positive and the end of it that is replaced.
type question struct {
	fact
	side uint8
}

func questionAt(b *loader.Batch, i int) (q question) {
	q.head, q.tail = b.Sources()[b.Src[i]], b.Targets()[b.Dst[i]]
	if b.Rel != nil {
		q.relation = b.Rel[i]
	}
	if b.Side != nil {
		q.side = b.Side[i]
	}
	return q
}

func (g plainGraph) allows(q question, node int32) bool {
	f := q.with(q.side, node)
	return !g.facts[f] && (f.head != f.tail || g.Relations() > 0 || g.Kind() == graph.Bipartite)
}

func (g plainGraph) count(matches func(fact) bool) (n float64) {
	for f := range g.facts {
		if matches(f) {
			n++
		}
	}
	return n
}

// paths counts the paths of two hops that end at a node.
func (g plainGraph) paths(q question, node int32) (n float64) {
	linked := func(u, v int32) bool {
		return g.count(func(f fact) bool {
			return (f.head == u && f.tail == v) || (g.Relations() > 0 && f.head == v && f.tail == u)
		}) > 0
	}
	for middle := range int32(g.Sources()) {
		if g.Kind() == graph.Bipartite && linked(middle, q.tail) && linked(middle, node) {
			n++
		} else if g.Kind() != graph.Bipartite && linked(q.end(1-q.side), middle) && linked(middle, node) {
			n++
		}
	}
	return n
}

// threeTypes has node types of 3, 5 and 7 nodes, and a set of edges from each to the next.
func threeTypes() (*graph.Network, []plainGraph) {
	network := &graph.Network{Nodes: []int{3, 5, 7}}
	var sets []plainGraph
	for source, nodes := range network.Nodes {
		target := (source + 1) % 3
		sets = append(sets, randomGraph(uint64(source), 8, graph.Options{Kind: graph.Bipartite, Nodes: nodes, Targets: network.Nodes[target]}))
		network.Sets = append(network.Sets, graph.EdgeSet{Source: source, Target: target, Graph: sets[source].Graph})
	}
	return network, sets
}
