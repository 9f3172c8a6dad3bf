package sampler_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/chisquare"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/sampler"
)

func drawTargets(t *testing.T, g *graph.Graph, negatives sampler.Negatives, options sampler.Options, sources ...int32) ([]int32, error) {
	t.Helper()
	s := must(sampler.NewTargetSampler(g, negatives, options))
	defer s.Close()
	return s.Draw(t.Context(), 0, sources)
}

func TestTargetsAreExactAndUniformAtEveryPosition(t *testing.T) {
	// Source u has an edge to about u in every 100 targets, so both ways to draw are used.
	g := graphWhere(graph.Directed, 100, 100, func(u, v int32) bool { return v*37%100 < u })
	const draws = 12_000
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for _, c := range []struct {
			source  int32
			k       int
			options []sampler.Option
		}{
			{0, 1, nil}, {10, 5, nil}, {10, 36, nil}, {40, 5, nil}, {70, 5, nil}, {95, 4, nil}, {10, 80, nil},
			{10, 5, []sampler.Option{sampler.SelfLoops}}, {65, 5, []sampler.Option{sampler.SelfLoops}},
			{10, 5, []sampler.Option{sampler.Replace}}, {95, 9, []sampler.Option{sampler.Replace}},
		} {
			negatives := sampler.Uniform(c.k, c.options...)
			t.Run(fmt.Sprint(c.source, negatives), func(t *testing.T) {
				allowed := 0
				for v := range int32(100) {
					if g.allows(c.source, v, c.options) {
						allowed++
					}
				}
				got := must(drawTargets(t, g.Graph, negatives, sampler.Options{Device: dev}, slices.Repeat([]int32{c.source}, draws)...))
				if len(got) != draws*c.k {
					t.Fatalf("got %d negatives, want %d", len(got), draws*c.k)
				}
				replace := slices.Contains(c.options, sampler.Replace)
				all, first, last, ends := map[int32]int{}, map[int32]int{}, map[int32]int{}, map[pair]int{}
				for row := range slices.Chunk(got, c.k) {
					for j, v := range row {
						if !g.allows(c.source, v, c.options) || (!replace && slices.Contains(row[:j], v)) {
							t.Fatalf("%d in %v is not allowed, or is a repeat", v, row)
						}
						all[v]++
					}
					first[row[0]]++
					last[row[c.k-1]]++
					ends[pair{row[0], row[c.k-1]}]++
				}
				chisquare.Uniform(t, "all", all, allowed)
				chisquare.Uniform(t, "the first", first, allowed)
				chisquare.Uniform(t, "the last", last, allowed)
				if c.k > 1 && replace {
					chisquare.Uniform(t, "first and last", ends, allowed*allowed)
				} else if c.k > 1 {
					chisquare.Uniform(t, "first and last", ends, allowed*(allowed-1))
				}
			})
		}
	})
}

func TestASourceWithTooFewIsNamedOrMasked(t *testing.T) {
	g := graphWhere(graph.Bipartite, 4, 6, func(u, v int32) bool { return u == 2 || (u == 3 && v != 4) })
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		_, err := drawTargets(t, g.Graph, sampler.Uniform(2), sampler.Options{Device: dev}, 0, 3, 2)
		if tooFew, ok := errors.AsType[*sampler.TooFewError](err); !ok || *tooFew != (sampler.TooFewError{Node: 3, Have: 1, Want: 2, Others: 1}) {
			t.Errorf("got %v", err)
		}
		got := must(drawTargets(t, g.Graph, sampler.Uniform(2, sampler.Mask), sampler.Options{Device: dev}, 3, 2))
		if want := []int32{4, sampler.Missing, sampler.Missing, sampler.Missing}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestNoSourcesOrNoNegatives(t *testing.T) {
	g := randomGraph(graph.Directed, 10, 10, 0.1).Graph
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		options := sampler.Options{Device: dev}
		if got := append(must(drawTargets(t, g, sampler.Uniform(3), options)), must(drawTargets(t, g, sampler.Uniform(0), options, 1, 2))...); len(got) > 0 {
			t.Errorf("got %v", got)
		}
	})
	_, err := drawTargets(t, g, sampler.Uniform(1), sampler.Options{}, 3, 10)
	wantError(t, err, "sources[1] is 10")
}

func TestANodeWithMillionsOfNeighbours(t *testing.T) {
	// Node 0 has every target but the multiples of 1000; node 1 has every third.
	const targets = 3_000_000
	isEdge := func(u, v int32) bool { return (u == 0 && v%1000 != 0) || (u == 1 && v%3 == 0) }
	var src, dst []int32
	for u := range int32(2) {
		for v := range int32(targets) {
			if isEdge(u, v) {
				src, dst = append(src, u), append(dst, v)
			}
		}
	}
	g := must(graph.FromEdges(src, dst, graph.Options{Kind: graph.Bipartite, Targets: targets}))
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		const k = targets / 1000
		got := must(drawTargets(t, g, sampler.Uniform(k), sampler.Options{Device: dev}, 0, 1))
		for u := range int32(2) {
			row := got[u*k:][:k]
			if i := slices.IndexFunc(row, func(v int32) bool { return v < 0 || v >= targets || isEdge(u, v) }); i >= 0 {
				t.Fatalf("(%d, %d) is not a negative", u, row[i])
			}
			if distinct := len(slices.Compact(slices.Sorted(slices.Values(row)))); distinct != k {
				t.Errorf("source %d got %d distinct negatives, want %d", u, distinct, k)
			}
		}
	})
}

func TestScopeNarrowsTargets(t *testing.T) {
	g := randomGraph(graph.Undirected, 60, 60, 0.1)
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		reached := func(scope sampler.Scope, source int32) map[int32]int {
			counts := map[int32]int{}
			options := sampler.Options{Device: dev, Scope: scope}
			for _, v := range must(drawTargets(t, g.Graph, sampler.Uniform(2), options, slices.Repeat([]int32{source}, 2000)...)) {
				counts[v]++
			}
			chisquare.Uniform(t, fmt.Sprint(scope), counts, len(counts))
			return counts
		}
		var candidates []int32
		for v := int32(0); v < 60; v += 2 {
			candidates = append(candidates, v)
		}
		for _, source := range []int32{0, 31} {
			first, second := reached(sampler.Scope{Half: 1}, source), reached(sampler.Scope{Half: 2}, source)
			even := reached(sampler.Scope{Candidates: [][]int32{candidates}}, source)
			for v := range int32(60) {
				allowed := g.allows(source, v, nil)
				if (first[v] > 0 && second[v] > 0) || (first[v]+second[v] > 0) != allowed || (even[v] > 0) != (allowed && v%2 == 0) {
					t.Errorf("(%d, %d): allowed is %v, but it was drawn %d, %d and %d times", source, v, allowed, first[v], second[v], even[v])
				}
			}
		}
	})
}
