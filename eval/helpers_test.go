package eval_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/eval"
	"github.com/edgefeed/edgefeed/graph"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func wantNear(t *testing.T, name string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) < 1e-9) {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

type triple struct{ src, rel, dst int32 }

func answering(q eval.Query, answer int32) triple {
	if q.Head {
		return triple{answer, q.Relation, q.Node}
	}
	return triple{q.Node, q.Relation, answer}
}

// world is a random split graph, both as graphs and as plain sets.
type world struct {
	kind                        graph.Kind
	sources, targets, relations int32
	isHeld, isKnown             map[triple]bool
	held, known                 *graph.Graph
}

func newWorld(kind graph.Kind, sources, relations int32, density float64) *world {
	w := &world{kind: kind, sources: sources, targets: sources, relations: relations, isHeld: map[triple]bool{}, isKnown: map[triple]bool{}}
	if kind == graph.Bipartite {
		w.targets += 7
	}
	random := rand.New(rand.NewPCG(uint64(kind), uint64(relations)))
	for range int(density * float64(w.sources*w.targets*max(1, relations))) {
		e := triple{random.Int32N(w.sources), random.Int32N(max(1, relations)), random.Int32N(w.targets)}
		edges, held := []triple{e}, random.IntN(3) == 0
		if kind == graph.Undirected {
			edges = append(edges, triple{e.dst, e.rel, e.src})
		}
		for _, e := range edges {
			w.isKnown[e] = true
			if held {
				w.isHeld[e] = true
			}
		}
	}
	w.held, w.known = w.build(w.isHeld), w.build(w.isKnown)
	return w
}

func (w *world) build(edges map[triple]bool) *graph.Graph {
	var src, dst []int32
	options := graph.Options{Kind: w.kind, Nodes: int(w.sources), Relations: int(w.relations)}
	if w.kind == graph.Bipartite {
		options.Targets = int(w.targets)
	}
	for e := range edges {
		src, dst = append(src, e.src), append(dst, e.dst)
		if w.relations > 0 {
			options.Columns.Relation = append(options.Columns.Relation, e.rel)
		}
	}
	return must(graph.FromEdges(src, dst, options))
}

// eachWorld runs a test on every kind of graph, with each of the numbers of relations.
func eachWorld(t *testing.T, relations []int32, test func(t *testing.T, w *world)) {
	for _, kind := range []graph.Kind{graph.Directed, graph.Undirected, graph.Bipartite} {
		for _, r := range relations {
			t.Run(fmt.Sprintf("%v with %d relations", kind, r), func(t *testing.T) { test(t, newWorld(kind, 30, r, 0.2)) })
		}
	}
}

// someTypes has an empty type among others, or is nil in a bipartite graph.
func (w *world) someTypes() []int32 {
	if w.kind == graph.Bipartite {
		return nil
	}
	return []int32{0, 3, 8, 8, 15}
}

// someCandidates leaves out every third source and every fourth target.
func (w *world) someCandidates() [][]int32 {
	lists := [][]int32{withoutMultiples(w.sources, 3)}
	if w.kind == graph.Bipartite {
		lists = append(lists, withoutMultiples(w.targets, 4))
	}
	return lists
}

func withoutMultiples(n, of int32) (nodes []int32) {
	for node := range n {
		if node%of != 0 {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// negatives lists an answer's negatives by the definition.
func (w *world) negatives(q eval.Query, answer int32, o eval.Options) (nodes []int32) {
	n, nodeType := w.targets, len(o.Candidates)-1
	if q.Head {
		n, nodeType = w.sources, 0
	}
	for node := range n {
		candidate := o.Candidates == nil || slices.Contains(o.Candidates[nodeType], node)
		selfBarred := node == q.Node && !o.SelfLoops && w.relations == 0 && w.kind != graph.Bipartite
		otherType := slices.ContainsFunc(o.Types, func(first int32) bool { return (node < first) != (answer < first) })
		if candidate && !otherType && !w.isKnown[answering(q, node)] && !selfBarred {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (w *world) scorer(score func(eval.Query, int32) float32) eval.Scorer {
	return func(scores []float32, queries []eval.Query) error {
		n := int(w.targets)
		if queries[0].Head {
			n = int(w.sources)
		}
		for at := range scores {
			scores[at] = score(queries[at/n], int32(at%n))
		}
		return nil
	}
}

// coarse is an arbitrary score with many ties, both zeros and both infinities.
func coarse(q eval.Query, node int32) float32 {
	seed := uint64(q.Node)<<32 | uint64(q.Relation)<<1
	if q.Head {
		seed++
	}
	values := []float64{math.Inf(-1), -2, math.Copysign(0, -1), 0, 0.5, 1, 3, math.Inf(1)}
	return float32(values[rand.New(rand.NewPCG(seed, uint64(node))).IntN(len(values))])
}

func plainRank(q eval.Query, answer int32, negatives []int32) eval.Rank {
	rank := eval.Rank{Query: q, Answer: answer, Negatives: int32(len(negatives))}
	for _, node := range negatives {
		if coarse(q, node) > coarse(q, answer) {
			rank.Above++
		} else if coarse(q, node) == coarse(q, answer) {
			rank.Tied++
		}
	}
	return rank
}
