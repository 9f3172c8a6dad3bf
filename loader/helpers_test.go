package loader_test

import (
	"iter"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, g *graph.Graph, config loader.Config) *loader.Loader {
	t.Helper()
	ld, err := loader.New(g, config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(ld.Close)
	return ld
}

func collect(t *testing.T, batches iter.Seq2[*loader.Batch, error]) (all []*loader.Batch) {
	t.Helper()
	for b, err := range batches {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, b)
	}
	return all
}

// firstError runs a loop to its end.
func firstError[T any](items iter.Seq2[T, error]) error {
	for _, err := range items {
		if err != nil {
			return err
		}
	}
	return nil
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want an error with %q", err, phrase)
		}
	}
}

// small returns a graph of a few thousand edges, and a configuration with two tables.
func small(kind graph.Kind) (*graph.Graph, loader.Config) {
	synthetic := datasets.Synthetic{Nodes: 700, Edges: 3000, Kind: kind, Seed: 2, Tables: []datasets.SyntheticTable{
		{Name: "words", Rows: 50, MeanBag: 6}, {Name: "tags", Rows: 1000, MeanBag: 1},
	}}
	if kind == graph.Bipartite {
		synthetic.Targets, synthetic.Tables[1].NodeType = 1100, 1
	}
	ds := must(datasets.Generate(synthetic))
	return ds.Graph, loader.Config{BatchSize: 250, Negatives: sampler.Uniform(3), Tables: ds.Tables, Seed: 9}
}

func edgesOf(kind graph.Kind, nodes int, ends ...int32) *graph.Graph {
	var src, dst []int32
	for i := 0; i < len(ends); i += 2 {
		src, dst = append(src, ends[i]), append(dst, ends[i+1])
	}
	return must(graph.FromEdges(src, dst, graph.Options{Kind: kind, Nodes: nodes}))
}

type pair struct{ u, v int32 }

// positivesOf and negativesOf give a batch's edges as node numbers.
func positivesOf(b *loader.Batch) (edges []pair) {
	for i, src := range b.Src {
		edges = append(edges, pair{b.Sources()[src], b.Targets()[b.Dst[i]]})
	}
	return edges
}

func negativesOf(b *loader.Batch) (edges []pair) {
	for j, dst := range b.Neg {
		switch {
		case dst == sampler.Missing:
			edges = append(edges, pair{sampler.Missing, sampler.Missing})
		case b.NegSrc != nil:
			edges = append(edges, pair{b.Sources()[b.NegSrc[j]], b.Targets()[dst]})
		default:
			edges = append(edges, pair{b.Sources()[b.Src[j/(len(b.Neg)/len(b.Src))]], b.Targets()[dst]})
		}
	}
	return edges
}
