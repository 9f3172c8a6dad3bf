// Package eval measures a link predictor on held-out edges.
//
// Ranks are filtered, so that no known edge counts against a model, and are against
// every candidate unless a sample is asked for. Whatever was sampled says so when it is
// printed. Ties are handled as in the Open Graph Benchmark (OGB), so a model that gives
// everything one score does not look good, and a score that is NaN is an error.
package eval

import (
	"errors"
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/graph"
)

// Sides says which ends of the held-out edges a model must find.
type Sides uint8

// The sides. The zero value is Both in a graph with relations, and otherwise Tails. An
// undirected edge is always asked for from each of its ends, as a tail.
const (
	// Tails asks for each edge's target, given its source.
	Tails Sides = 1 << iota
	// Heads asks for each edge's source, given its target.
	Heads
	Both = Tails | Heads
)

// Options change how a part is evaluated. The zero value is the usual protocol.
type Options struct {
	Sides Sides
	// Candidates lists, for each node type and in ascending order, the only nodes that
	// may be negatives. It is nil for all nodes.
	Candidates [][]int32
	// Types divides the nodes of a graph that is not bipartite into ranges, by the first node
	// of each, as in sampler.Scope. An answer's negatives then have its type.
	Types []int32
	// SelfLoops makes a node a negative for itself, as it always is in a graph with
	// relations.
	SelfLoops bool
	// Seed decides the sampled negatives. Keep it apart from the seed of training, so
	// that all runs are measured against the same ones.
	Seed uint64
	// Workers limits the goroutines used; 0 means one for each CPU. It never changes a
	// result.
	Workers int
}

// Query asks for the missing end of an edge.
type Query struct {
	// Node is the end that is given.
	Node int32
	// Relation is 0 in a graph without relations.
	Relation int32
	// Head is set if Node is the target and the source is wanted.
	Head bool
}

// String writes the query as a triple with a gap, such as (3, 0, ?).
func (q Query) String() string {
	if q.Head {
		return fmt.Sprintf("(?, %d, %d)", q.Relation, q.Node)
	}
	return fmt.Sprintf("(%d, %d, ?)", q.Node, q.Relation)
}

// Part is the validation or the test edges, ready to measure any number of models. It is
// safe for concurrent use.
type Part struct {
	edges, known *graph.Graph
	options      Options
	// half is the sampler.Scope.Half from which this part's negatives are sampled.
	half  int
	sides []side
}

// side is a part as one end sees it: a row for each given node, which lists its answers.
type side struct {
	head         bool
	edges, known *graph.Graph
	// candidates is Options.Candidates, with the given nodes' type first.
	candidates [][]int32
}

// Validation returns the part whose positives are edges. Known has the edges of every
// part, which are never negatives; a datasets.Dataset has them as Graph and Known.
func Validation(edges, known *graph.Graph, options Options) (*Part, error) {
	return newPart(edges, known, options, 1)
}

// Test is Validation for the test edges. The two never share a sampled negative,
// whatever their seeds.
func Test(edges, known *graph.Graph, options Options) (*Part, error) {
	return newPart(edges, known, options, 2)
}

func newPart(edges, known *graph.Graph, options Options, half int) (*Part, error) {
	if err := checkGraphs(edges, known); err != nil {
		return nil, err
	}
	if err := options.check(edges); err != nil {
		return nil, err
	}
	wanted := options.Sides
	switch {
	case edges.Kind() == graph.Undirected, wanted == 0 && edges.Relations() == 0:
		wanted = Tails
	case wanted == 0:
		wanted = Both
	}
	p := &Part{edges: edges, known: known, options: options, half: half}
	if wanted&Tails != 0 {
		p.sides = append(p.sides, side{false, edges, known, options.Candidates})
	}
	if wanted&Heads != 0 {
		flipped := slices.Clone(options.Candidates)
		slices.Reverse(flipped)
		p.sides = append(p.sides, side{true, edges.Transpose(), known.Transpose(), flipped})
	}
	return p, nil
}

// barsSelf reports whether a query's own node is left out of its negatives.
func (p *Part) barsSelf() bool {
	return !p.options.SelfLoops && p.edges.Kind() != graph.Bipartite && p.edges.Relations() == 0
}

// typeRange returns the nodes, of n, that have the same type as one.
func (o *Options) typeRange(node, n int32) (from, to int32) {
	next, _ := slices.BinarySearch(o.Types, node+1)
	if next > 0 {
		from = o.Types[next-1]
	}
	if next < len(o.Types) {
		return from, o.Types[next]
	}
	return from, n
}

// queries yields each query that has answers, with them, by node and then by relation.
func (s *side) queries(yield func(Query, []int32) bool) {
	offsets, _ := s.edges.CSR()
	relations := s.edges.Columns().Relation
	for node := range int32(s.edges.Sources()) {
		for at := offsets[node]; at < offsets[node+1]; {
			query := Query{Node: node, Head: s.head}
			if s.edges.Relations() > 0 {
				query.Relation = relations[at]
			}
			answers := s.edges.Related(node, query.Relation)
			if !yield(query, answers) {
				return
			}
			at += int64(len(answers))
		}
	}
}

func checkGraphs(edges, known *graph.Graph) error {
	switch {
	case edges == nil || edges.Edges() == 0:
		return errors.New("eval: there are no held-out edges")
	case known == nil:
		return errors.New("eval: the known edges are nil; a data set has them when it is split and opened at its valid or test part")
	case describe(edges) != describe(known):
		return fmt.Errorf("eval: the held-out edges are %s, but the known ones are %s", describe(edges), describe(known))
	}
	for query, answers := range (&side{edges: edges}).queries {
		row := known.Related(query.Node, query.Relation)
		for _, answer := range answers {
			if _, found := slices.BinarySearch(row, answer); !found {
				return fmt.Errorf("eval: the known edges must include the held-out ones, but lack the answer %d to %v", answer, query)
			}
		}
	}
	return nil
}

func describe(g *graph.Graph) string {
	return fmt.Sprintf("%v on %d × %d nodes with %d relations", g.Kind(), g.Sources(), g.Targets(), g.Relations())
}

func (o *Options) check(g *graph.Graph) error {
	counts := []int{g.Sources()}
	if g.Kind() == graph.Bipartite {
		counts = append(counts, g.Targets())
	}
	switch {
	case o.Sides > Both:
		return fmt.Errorf("eval: the option Sides is %d, and must be Tails, Heads or Both", o.Sides)
	case o.Workers < 0:
		return fmt.Errorf("eval: the option Workers is %d, and cannot be negative", o.Workers)
	case o.Candidates != nil && len(o.Candidates) != len(counts):
		return fmt.Errorf("eval: the option Candidates has %d lists for %d node types", len(o.Candidates), len(counts))
	case o.Types != nil && (len(counts) > 1 || len(o.Types) == 0 || o.Types[0] != 0 || !slices.IsSorted(o.Types) || int(slices.Max(o.Types)) > counts[0]):
		return fmt.Errorf("eval: the option Types must ascend from 0 to at most %d, in a graph that is not bipartite", counts[0])
	}
	for nodeType, nodes := range o.Candidates {
		if len(nodes) == 0 {
			return fmt.Errorf("eval: the option Candidates[%d] is empty, so every answer would rank first", nodeType)
		}
		for i, node := range nodes {
			if node < 0 || int(node) >= counts[nodeType] || (i > 0 && node <= nodes[i-1]) {
				return fmt.Errorf("eval: the option Candidates[%d] has %d at position %d, but must ascend and stay below %d",
					nodeType, node, i, counts[nodeType])
			}
		}
	}
	return nil
}
