package graph_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/graph"
)

type entry struct{ src, relation, dst int32 }

type input struct {
	src, dst []int32
	opt      graph.Options
}

func randomInput(r *rand.Rand, edges int) input {
	sizes := []int{1, 2, 7, 64, 1000, 70_000}
	in := input{opt: graph.Options{Kind: graph.Kind(r.IntN(3)), Nodes: sizes[r.IntN(len(sizes))], Workers: 1 + r.IntN(4)}}
	targets := in.opt.Nodes
	if in.opt.Kind == graph.Bipartite {
		targets = append(sizes, graph.MaxNodes)[r.IntN(len(sizes)+1)]
		in.opt.Targets = targets
	}
	in.opt.Relations = []int{0, 0, 1, 5, graph.MaxRelations}[r.IntN(5)]
	weighted, timed, columns := r.IntN(3) == 0, r.IntN(3) == 0, &in.opt.Columns
	for range edges {
		in.src, in.dst = append(in.src, int32(r.IntN(in.opt.Nodes))), append(in.dst, int32(r.IntN(targets)))
		if in.opt.Relations > 0 {
			columns.Relation = append(columns.Relation, int32(r.IntN(in.opt.Relations)))
		}
		if weighted {
			columns.Weight = append(columns.Weight, float32(r.NormFloat64()*math.Pow(10, float64(r.IntN(20)))))
		}
		if timed {
			columns.Time = append(columns.Time, r.NormFloat64())
		}
	}
	return in
}

// check compares g with a map from each stored entry to the input edges behind it.
func (in input) check(t *testing.T, g *graph.Graph) {
	t.Helper()
	behind, columns := map[entry][]int{}, in.opt.Columns
	for i, u := range in.src {
		e := entry{u, 0, in.dst[i]}
		if columns.Relation != nil {
			e.relation = columns.Relation[i]
		}
		behind[e] = append(behind[e], i)
		if mirror := (entry{e.dst, e.relation, u}); in.opt.Kind == graph.Undirected && mirror != e {
			behind[mirror] = append(behind[mirror], i)
		}
	}
	want := slices.SortedFunc(maps.Keys(behind), func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.src, b.src), cmp.Compare(a.relation, b.relation), cmp.Compare(a.dst, b.dst))
	})
	offsets, targets := g.CSR()
	if len(targets) != len(want) || cap(targets) != len(want) || len(offsets) != in.opt.Nodes+1 ||
		!slices.IsSorted(offsets) || offsets[0] != 0 || offsets[in.opt.Nodes] != int64(len(want)) {
		t.Fatalf("%d entries in %d rows, want %d in %d", len(targets), len(offsets)-1, len(want), in.opt.Nodes)
	}
	var edges, loops int64
	for at, e := range want {
		if targets[at] != e.dst || int64(at) < offsets[e.src] || int64(at) >= offsets[e.src+1] ||
			columns.Relation != nil && g.Columns().Relation[at] != e.relation {
			t.Fatalf("entry %d is not %v", at, e)
		}
		if at%(len(want)/50+1) == 0 && (!g.Has(e.src, e.dst) || !slices.Contains(g.Related(e.src, e.relation), e.dst)) {
			t.Fatalf("%v is not found", e)
		}
		if columns.Weight != nil {
			sum := 0.0
			for _, weight := range sortedAt(columns.Weight, behind[e]) {
				sum += float64(weight)
			}
			if got := g.Columns().Weight[at]; got != float32(sum) {
				t.Fatalf("%v has weight %v, want %v", e, got, sum)
			}
		}
		if columns.Time != nil && g.Columns().Time[at] != sortedAt(columns.Time, behind[e])[0] {
			t.Fatalf("%v does not have its earliest time", e)
		}
		if in.opt.Kind != graph.Undirected || e.src <= e.dst {
			edges++
		}
		if in.opt.Kind != graph.Bipartite && e.src == e.dst {
			loops++
		}
	}
	if g.Edges() != edges || g.SelfLoops() != loops {
		t.Fatalf("%d edges and %d loops, want %d and %d", g.Edges(), g.SelfLoops(), edges, loops)
	}
}

func sortedAt[T cmp.Ordered](column []T, positions []int) (values []T) {
	for _, at := range positions {
		values = append(values, column[at])
	}
	slices.Sort(values)
	return values
}

func must(g *graph.Graph, err error) *graph.Graph {
	if err != nil {
		panic(err)
	}
	return g
}

func TestFromEdgesAgreesWithAMap(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		edges := []int{0, 1, 30, 2000}[seed%4]
		if seed < 6 {
			edges = 140_000
		}
		in := randomInput(r, edges)
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			g := must(graph.FromEdges(in.src, in.dst, in.opt))
			in.check(t, g)
			offsets, targets := g.CSR()
			stored := in.opt
			stored.Columns = g.Columns()
			if view := must(graph.View(offsets, targets, stored)); view.Fingerprint() != g.Fingerprint() || view.Edges() != g.Edges() {
				t.Error("a view of the graph's arrays differs from it")
			}

			slices.Reverse(in.src)
			slices.Reverse(in.dst)
			slices.Reverse(in.opt.Columns.Relation)
			slices.Reverse(in.opt.Columns.Weight)
			slices.Reverse(in.opt.Columns.Time)
			in.opt.Workers++
			if must(graph.FromEdges(in.src, in.dst, in.opt)).Fingerprint() != g.Fingerprint() {
				t.Error("the order of the edges or the worker count changes the fingerprint")
			}
			if in.opt.Targets == graph.MaxNodes {
				return
			}
			if in.src, in.dst = in.dst, in.src; in.opt.Kind == graph.Bipartite {
				in.opt.Nodes, in.opt.Targets = in.opt.Targets, in.opt.Nodes
			}
			in.check(t, g.Transpose())
		})
	}
}

func TestFromCSRSortsAndMerges(t *testing.T) {
	offsets, targets := []int32{0, 3, 3, 4, 4}, []int64{2, 1, 2, 0}
	g := must(graph.FromCSR(offsets, targets, graph.Options{}))
	input{[]int32{0, 0, 2}, []int32{1, 2, 0}, graph.Options{Nodes: 4}}.check(t, g)
	if !slices.Equal(targets, []int64{2, 1, 2, 0}) {
		t.Error("the input was changed")
	}
	if g.Has(1, 0) || g.Has(-1, 0) || g.Has(4, 0) || g.Has(0, 3) {
		t.Error("Has finds an edge that is not there")
	}
}

func TestRowWithMillionsOfNeighbors(t *testing.T) {
	const n = 3_000_000
	src, dst := make([]int, n), make([]int, n)
	for i := range dst {
		dst[i] = i * 7919 % n
	}
	row := must(graph.FromEdges(src, dst, graph.Options{})).Neighbors(0)
	if len(row) != n || !slices.IsSorted(row) {
		t.Errorf("the row has %d neighbours, sorted: %v", len(row), slices.IsSorted(row))
	}
}

func TestFingerprintSeesEveryDifference(t *testing.T) {
	seen := map[string]int{}
	for i, in := range []input{
		{[]int32{0}, []int32{1}, graph.Options{}},
		{[]int32{1}, []int32{0}, graph.Options{}},
		{[]int32{0}, []int32{1}, graph.Options{Nodes: 3}},
		{[]int32{0}, []int32{1}, graph.Options{Kind: graph.Undirected}},
		{[]int32{0}, []int32{1}, graph.Options{Kind: graph.Bipartite, Nodes: 2}},
		{[]int32{0}, []int32{1}, graph.Options{Columns: graph.Columns{Relation: []int32{0}}}},
		{[]int32{0}, []int32{1}, graph.Options{Columns: graph.Columns{Weight: []float32{0}}}},
		{[]int32{0}, []int32{1}, graph.Options{Columns: graph.Columns{Time: []float64{0}}}},
	} {
		fingerprint := must(graph.FromEdges(in.src, in.dst, in.opt)).Fingerprint()
		if earlier, ok := seen[fingerprint]; ok {
			t.Errorf("graphs %d and %d have one fingerprint", earlier, i)
		}
		seen[fingerprint] = i
	}
}

func TestBadInputIsNamed(t *testing.T) {
	edges := func(src, dst []int64, opt graph.Options) error {
		_, err := graph.FromEdges(src, dst, opt)
		return err
	}
	csr := func(offsets, targets []int, opt graph.Options) error {
		_, err := graph.FromCSR(offsets, targets, opt)
		return err
	}
	view := func(offsets []int64, targets []int32, opt graph.Options) error {
		_, err := graph.View(offsets, targets, opt)
		return err
	}
	related := func(relations ...int32) graph.Options {
		return graph.Options{Kind: graph.Undirected, Columns: graph.Columns{Relation: relations}}
	}
	one := []int64{0}
	for want, err := range map[string]error{
		"src has 1 ids and dst has 0":  edges(one, nil, graph.Options{}),
		"src[1] is -3":                 edges([]int64{0, -3}, []int64{0, 0}, graph.Options{}),
		"dst[0] is 5, outside [0, 5)":  edges(one, []int64{5}, graph.Options{Nodes: 5}),
		"dst[0] is 2, outside [0, 2)":  edges(one, []int64{2}, graph.Options{Kind: graph.Bipartite, Nodes: 9, Targets: 2}),
		"dst[0] is 4294967296":         edges(one, []int64{1 << 32}, graph.Options{}),
		"Nodes is -1":                  edges(one, one, graph.Options{Nodes: -1}),
		"Targets is for bipartite":     edges(one, one, graph.Options{Targets: 1}),
		"unknown Kind(7)":              edges(one, one, graph.Options{Kind: 7}),
		"no Columns.Relation":          edges(one, one, graph.Options{Relations: 2}),
		"Relation[0] is -1":            edges(one, one, graph.Options{Columns: graph.Columns{Relation: []int32{-1}}}),
		"Weight has 2 values for 1":    edges(one, one, graph.Options{Columns: graph.Columns{Weight: []float32{1, 2}}}),
		"Time[0] is NaN":               edges(one, one, graph.Options{Columns: graph.Columns{Time: []float64{math.NaN()}}}),
		"targets[1] is 1, not above":   view([]int64{0, 2, 2}, []int32{1, 1}, graph.Options{}),
		"targets[0] is -1":             view([]int64{0, 1}, []int32{-1}, graph.Options{}),
		"in only one of its two rows":  view([]int64{0, 1, 1, 2}, []int32{1, 0}, graph.Options{Kind: graph.Undirected}),
		"in only one of its":           view([]int64{0, 1, 2}, []int32{1, 0}, related(0, 1)),
		"Relation[1] is below":         view([]int64{0, 2}, []int32{0, 0}, related(1, 0)),
		"offsets is empty":             csr(nil, nil, graph.Options{}),
		"offsets[0] is 1":              csr([]int{1, 1}, []int{0}, graph.Options{}),
		"offsets[2] is 1, below":       csr([]int{0, 9, 1}, []int{0}, graph.Options{}),
		"offsets[1] is 2, but":         csr([]int{0, 2}, []int{0}, graph.Options{}),
		"targets[0] is 1, outside":     csr([]int{0, 1}, []int{1}, graph.Options{}),
		"Nodes is 4, but offsets desc": csr([]int{0, 1}, []int{0}, graph.Options{Nodes: 4}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func BenchmarkFromEdges(b *testing.B) {
	const nodes, edges = 1 << 20, 1 << 24
	r := rand.New(rand.NewPCG(1, 1))
	src, dst := make([]int32, edges), make([]int32, edges)
	for i := range src {
		src[i], dst[i] = r.Int32N(nodes), r.Int32N(nodes)
	}
	for b.Loop() {
		must(graph.FromEdges(src, dst, graph.Options{}))
	}
}

func ExampleFromEdges() {
	g, err := graph.FromEdges([]int{2, 0, 0, 1}, []int{0, 1, 2, 0}, graph.Options{Kind: graph.Undirected})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(g.Sources(), "nodes,", g.Edges(), "edges; next to 0:", g.Neighbors(0))
	// Output: 3 nodes, 2 edges; next to 0: [1 2]
}

func TestVisitGivesTheEdgesOfAll(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for range 30 {
		in := randomInput(r, 5000)
		g, err := graph.FromEdges(in.src, in.dst, in.opt)
		if err != nil {
			t.Fatal(err)
		}
		visited := make([]graph.Edge, g.Edges())
		g.Visit(func(number int64, edge graph.Edge) { visited[number] = edge })
		for number, edge := range g.All {
			if visited[number] != edge {
				t.Fatalf("edge %d of a %v graph is %v, not %v", number, g.Kind(), edge, visited[number])
			}
		}
	}
}
