package sampler_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/sampler"
)

type pair struct{ u, v int32 }

// plainGraph is a graph beside the set of its edges, which is what tests trust.
type plainGraph struct {
	*graph.Graph
	edges map[pair]bool
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// graphWhere has the edges for which isEdge holds; it is asked once about an undirected one.
func graphWhere(kind graph.Kind, sources, targets int32, isEdge func(u, v int32) bool) plainGraph {
	g := plainGraph{edges: map[pair]bool{}}
	var src, dst []int32
	for u := range sources {
		for v := range targets {
			if (kind != graph.Undirected || u <= v) && isEdge(u, v) {
				src, dst = append(src, u), append(dst, v)
				g.edges[pair{u, v}] = true
			}
		}
	}
	options := graph.Options{Kind: kind, Nodes: int(sources)}
	if kind == graph.Bipartite {
		options.Targets = int(targets)
	}
	g.Graph = must(graph.FromEdges(src, dst, options))
	return g
}

func randomGraph(kind graph.Kind, sources, targets int32, density float64) plainGraph {
	random := rand.New(rand.NewPCG(uint64(sources), uint64(kind)))
	return graphWhere(kind, sources, targets, func(_, _ int32) bool { return random.Float64() < density })
}

// canonical gives an undirected pair one direction.
func (g plainGraph) canonical(u, v int32) pair {
	if g.Kind() == graph.Undirected {
		return pair{min(u, v), max(u, v)}
	}
	return pair{u, v}
}

func (g plainGraph) allows(u, v int32, options []sampler.Option) bool {
	inRange := u >= 0 && int(u) < g.Sources() && v >= 0 && int(v) < g.Targets()
	loopsAllowed := g.Kind() == graph.Bipartite || slices.Contains(options, sampler.SelfLoops)
	return inRange && !g.edges[g.canonical(u, v)] && (u != v || loopsAllowed)
}

func (g plainGraph) allowedPairs(options []sampler.Option) map[pair]bool {
	allowed := map[pair]bool{}
	for u := range int32(g.Sources()) {
		for v := range int32(g.Targets()) {
			if g.allows(u, v, options) {
				allowed[g.canonical(u, v)] = true
			}
		}
	}
	return allowed
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want an error with %q", err, phrase)
		}
	}
}
