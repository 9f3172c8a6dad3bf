package sampler_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/gpu"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/chisquare"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/sampler"
)

func drawPairs(t *testing.T, g plainGraph, negatives sampler.Negatives, options sampler.Options) sampler.Pairs {
	t.Helper()
	s := must(sampler.NewPairSampler(g.Graph, negatives, options))
	defer s.Close()
	return must(s.Draw(t.Context(), 0))
}

// checkPairs returns the pairs as a set, after checking that they are n negatives.
func checkPairs(t *testing.T, g plainGraph, got sampler.Pairs, n int, options ...sampler.Option) map[pair]bool {
	t.Helper()
	if len(got.Src) != n || len(got.Dst) != n {
		t.Fatalf("got %d sources and %d targets, want %d", len(got.Src), len(got.Dst), n)
	}
	set := map[pair]bool{}
	for i, u := range got.Src {
		p := g.canonical(u, got.Dst[i])
		if !g.allows(p.u, p.v, options) {
			t.Fatalf("negative %d, %v, is not allowed", i, p)
		}
		if set[p] && !slices.Contains(options, sampler.Replace) {
			t.Fatalf("negative %d, %v, is a repeat", i, p)
		}
		set[p] = true
	}
	return set
}

func TestGlobalNegativesAreExactAndUniformAtEveryPosition(t *testing.T) {
	graphs := map[string]plainGraph{
		"directed": randomGraph(graph.Directed, 12, 12, 0.1), "undirected": randomGraph(graph.Undirected, 15, 15, 0.1),
		"bipartite": randomGraph(graph.Bipartite, 5, 27, 0.1), "dense directed": randomGraph(graph.Directed, 12, 12, 0.7),
		"dense undirected": randomGraph(graph.Undirected, 17, 17, 0.7), "dense bipartite": randomGraph(graph.Bipartite, 27, 5, 0.7),
	}
	const n, steps = 20, 2000
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for name, g := range graphs {
			for _, options := range [][]sampler.Option{nil, {sampler.Replace}, {sampler.SelfLoops}, {sampler.Replace, sampler.SelfLoops}} {
				negatives := sampler.Global(n, options...)
				t.Run(name+" "+negatives.String(), func(t *testing.T) {
					s := must(sampler.NewPairSampler(g.Graph, negatives, sampler.Options{Seed: 5, Device: dev}))
					defer s.Close()
					allowed := len(g.allowedPairs(options))
					if s.Allowed() != int64(allowed) {
						t.Fatalf("Allowed() = %d, want %d", s.Allowed(), allowed)
					}
					prefixes, last, directions := map[int]map[pair]int{1: {}, 3: {}, n / 2: {}, n: {}}, map[pair]int{}, map[bool]int{}
					for got, err := range s.Borrow(t.Context(), 0, steps) {
						checkPairs(t, g, *must(got, err), n, options...)
						for i, u := range got.Src {
							for length, counts := range prefixes {
								if i < length {
									counts[g.canonical(u, got.Dst[i])]++
								}
							}
							if u != got.Dst[i] {
								directions[u < got.Dst[i]]++
							}
						}
						last[g.canonical(got.Src[n-1], got.Dst[n-1])]++
					}
					for length, counts := range prefixes {
						chisquare.Uniform(t, fmt.Sprint("the first ", length), counts, allowed)
					}
					chisquare.Uniform(t, "the last", last, allowed)
					if g.Kind() == graph.Undirected {
						chisquare.Uniform(t, "directions", directions, 2)
					}
				})
			}
		}
	})
}

func TestARingOf100Gives1000(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for _, kind := range []graph.Kind{graph.Directed, graph.Undirected} {
			ring := graphWhere(kind, 100, 100, func(u, v int32) bool { return v == (u+1)%100 || (kind == graph.Undirected && v-u == 99) })
			checkPairs(t, ring, drawPairs(t, ring, sampler.Global(1000), sampler.Options{Device: dev}), 1000)
		}
	})
}

func TestANearlyCompleteGraphGivesExactlyItsMissingPairs(t *testing.T) {
	missing := map[pair]bool{{0, 1}: true, {0, 399}: true, {7, 300}: true, {200, 201}: true, {398, 399}: true}
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for _, kind := range []graph.Kind{graph.Directed, graph.Undirected, graph.Bipartite} {
			g := graphWhere(kind, 400, 400, func(u, v int32) bool { return !missing[pair{u, v}] && (u != v || kind == graph.Bipartite) })
			options := sampler.Options{Device: dev}
			if got := checkPairs(t, g, drawPairs(t, g, sampler.Global(5), options), 5); !maps.Equal(got, missing) {
				t.Errorf("%v: got %v, want %v", kind, got, missing)
			}

			_, err := sampler.NewPairSampler(g.Graph, sampler.Global(6), options)
			if tooFew, ok := errors.AsType[*sampler.TooFewError](err); !ok || tooFew.Have != 5 || tooFew.Want != 6 {
				t.Errorf("%v: got %v, want a TooFewError with 5 of 6", kind, err)
			}
			wantError(t, err, "only 5 exist")

			masked := drawPairs(t, g, sampler.Global(7, sampler.Mask), options)
			checkPairs(t, g, sampler.Pairs{Src: masked.Src[:5], Dst: masked.Dst[:5]}, 5)
			gap := []int32{sampler.Missing, sampler.Missing}
			if masked.Missing != 2 || !slices.Equal(masked.Src[5:], gap) || !slices.Equal(masked.Dst[5:], gap) {
				t.Errorf("%v: masked draw is %+v", kind, masked)
			}
			checkPairs(t, g, drawPairs(t, g, sampler.Global(50, sampler.Replace), options), 50, sampler.Replace)
		}
	})
}

func TestEveryCountFromNoneToAll(t *testing.T) {
	g := randomGraph(graph.Undirected, 12, 12, 0.1)
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for n := range len(g.allowedPairs(nil)) + 1 {
			checkPairs(t, g, drawPairs(t, g, sampler.Global(n), sampler.Options{Device: dev}), n)
		}
	})
}

func TestACompleteGraphHasNoneEvenWithReplacement(t *testing.T) {
	g := graphWhere(graph.Directed, 4, 4, func(u, v int32) bool { return u != v })
	checkPairs(t, g, drawPairs(t, g, sampler.Global(0), sampler.Options{}), 0)
	_, err := sampler.NewPairSampler(g.Graph, sampler.Global(1, sampler.Replace), sampler.Options{})
	wantError(t, err, "only 0 exist")
	checkPairs(t, g, drawPairs(t, g, sampler.Global(4, sampler.SelfLoops), sampler.Options{}), 4, sampler.SelfLoops)
}

func TestScopeNarrowsGlobalNegatives(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for _, kind := range []graph.Kind{graph.Directed, graph.Undirected, graph.Bipartite} {
			g := randomGraph(kind, 20, 20, 0.2)
			everything := func(scope sampler.Scope) map[pair]bool {
				got := drawPairs(t, g, sampler.Global(400, sampler.Mask), sampler.Options{Device: dev, Scope: scope})
				n := 400 - got.Missing
				return checkPairs(t, g, sampler.Pairs{Src: got.Src[:n], Dst: got.Dst[:n]}, n)
			}

			first, second := everything(sampler.Scope{Half: 1}), everything(sampler.Scope{Half: 2})
			for p := range first {
				if second[p] || second[pair{p.v, p.u}] {
					t.Fatalf("%v: %v or its mirror is in both halves", kind, p)
				}
			}
			if all := len(g.allowedPairs(nil)); len(first)+len(second) != all || min(len(first), len(second)) < all/3 {
				t.Errorf("%v: halves of %d and %d, of %d in all", kind, len(first), len(second), all)
			}

			candidates := [][]int32{{1, 2, 5, 8, 13, 19}}
			if kind == graph.Bipartite {
				candidates = append(candidates, []int32{0, 2, 3})
			}
			want := g.allowedPairs(nil)
			maps.DeleteFunc(want, func(p pair, _ bool) bool {
				return !slices.Contains(candidates[0], p.u) || !slices.Contains(candidates[len(candidates)-1], p.v)
			})
			if got := everything(sampler.Scope{Candidates: candidates}); !maps.Equal(got, want) {
				t.Errorf("%v: among candidates got %v, want %v", kind, got, want)
			}
		}
	})
}

func TestPairsOnTheDeviceMatchTheCPU(t *testing.T) {
	dev := testdevice.GPU(t)
	g := randomGraph(graph.Undirected, 900, 900, 0.05)
	onCPU := must(sampler.NewPairSampler(g.Graph, sampler.Global(100_000), sampler.Options{Seed: 3}))
	defer onCPU.Close()
	onGPU := must(sampler.NewPairSampler(g.Graph, sampler.Global(100_000), sampler.Options{Seed: 3, Device: dev}))
	defer onGPU.Close()
	step := int64(4)
	for got, err := range onGPU.OnDevice(t.Context(), 4, 24, 0) {
		want := must(onCPU.Draw(t.Context(), step))
		if !slices.Equal(must(gpu.CopyToHost(dev, must(got, err).Src)), want.Src) || !slices.Equal(must(gpu.CopyToHost(dev, got.Dst)), want.Dst) {
			t.Fatalf("step %d differs", step)
		}
		step++
	}
	if step != 24 {
		t.Errorf("stopped at step %d", step)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	g := randomGraph(graph.Directed, 10, 10, 0.1).Graph
	newPairs := func(g *graph.Graph, negatives sampler.Negatives, options sampler.Options) error {
		_, err := sampler.NewPairSampler(g, negatives, options)
		return err
	}
	one := sampler.Global(1)
	wantError(t, newPairs(nil, one, sampler.Options{}), "nil")
	wantError(t, newPairs(g, sampler.Global(-1), sampler.Options{}), "-1")
	wantError(t, newPairs(g, sampler.Uniform(1), sampler.Options{}), "TargetSampler")
	wantError(t, newPairs(g, one, sampler.Options{Workers: -1}), "Workers")
	wantError(t, newPairs(g, one, sampler.Options{Scope: sampler.Scope{Half: 3}}), "Half")
	wantError(t, newPairs(g, one, sampler.Options{Scope: sampler.Scope{Candidates: [][]int32{{3, 3}}}}), "Candidates[0]", "position 1")
	wantError(t, newPairs(g, one, sampler.Options{Scope: sampler.Scope{Candidates: [][]int32{{1}, {2}}}}), "each node type")
}
