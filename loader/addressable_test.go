package loader_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/chisquare"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// job runs every rank over a span and returns the digests by step. Ranks must agree on
// the number of batches and on every position.
func job(t *testing.T, g *graph.Graph, config loader.Config, span loader.Span) map[int64]uint64 {
	t.Helper()
	digests := map[int64]uint64{}
	var firstPositions []int64
	for config.Rank = range max(config.World, 1) {
		ld := must(loader.New(g, config))
		var positions []int64
		for b, err := range ld.Borrow(t.Context(), span) {
			positions = append(positions, must(b, err).Next)
			if _, again := digests[b.Step]; again {
				t.Fatalf("step %d came twice", b.Step)
			}
			if !b.Padding() {
				digests[b.Step] = b.Digest()
			}
		}
		ld.Close()
		if config.Rank == 0 {
			firstPositions = positions
		} else if !slices.Equal(positions, firstPositions) {
			t.Fatalf("rank %d passed through %v, and rank 0 through %v", config.Rank, positions, firstPositions)
		}
	}
	return digests
}

func TestABatchDependsOnlyOnDataSettingsAndStep(t *testing.T) {
	for kind, negatives := range map[graph.Kind]sampler.Negatives{
		graph.Directed: sampler.Uniform(3), graph.Undirected: sampler.Global(900), graph.Bipartite: sampler.Uniform(40, sampler.Mask),
	} {
		g, base := small(kind)
		base.Negatives, base.Workers, base.Prefetch = negatives, 1, 1
		span := open(t, g, base).Epochs(0, 2)
		want := job(t, g, base, span)
		if distinct := slices.Compact(slices.Sorted(maps.Values(want))); int64(len(distinct)) != span.To {
			t.Fatalf("%d steps gave %d different digests", span.To, len(distinct))
		}
		t.Run(kind.String(), func(t *testing.T) {
			testdevice.Each(t, func(t *testing.T, dev device.Device) {
				base.Device = dev
				for name, vary := range map[string]func(*loader.Config){
					"one worker":            func(*loader.Config) {},
					"many workers":          func(c *loader.Config) { c.Workers, c.Prefetch = 7, 0 },
					"workers share a batch": func(c *loader.Config) { c.Workers = 5 },
					"4 ranks":               func(c *loader.Config) { c.World, c.Prefetch = 4, 3 },
					"tiny capacities":       func(c *loader.Config) { *c = loader.WithTinyCapacities(*c); c.Prefetch = 3 },
				} {
					config := base
					vary(&config)
					if got := job(t, g, config, span); !maps.Equal(got, want) {
						t.Errorf("%s: got %v, want %v", name, got, want)
					}
				}

				ld := open(t, g, base)
				for _, step := range []int64{span.To - 1, 0, 5} {
					if got := must(ld.Step(t.Context(), step)).Digest(); got != want[step] {
						t.Errorf("step %d on demand differs", step)
					}
				}

				// Three ranks on the CPU stop after two rounds; two take over on this device.
				before, after := base, base
				before.World, before.Device, after.World = 3, nil, 2
				stopped := open(t, g, before)
				token := stopped.Token(collect(t, stopped.Batches(t.Context(), span))[1].Next)
				position := must(open(t, g, after).Resume(token))
				got := job(t, g, before, loader.Span{To: position})
				maps.Copy(got, job(t, g, after, loader.Span{From: position, To: span.To}))
				if position != 6 || !maps.Equal(got, want) {
					t.Errorf("resumed at %d and got %v, want %v", position, got, want)
				}
			})
		})
	}
}

func TestTheOrderOfTheInputDoesNotMatter(t *testing.T) {
	g, config := small(graph.Undirected)
	var edges []pair
	for u := range int32(g.Sources()) {
		for _, v := range g.Neighbors(u) {
			edges = append(edges, pair{u, v})
		}
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(edges), func(i, j int) { edges[i], edges[j] = edges[j], edges[i] })
	var ends []int32
	for _, e := range edges {
		ends = append(ends, e.u, e.v)
	}
	span := loader.Span{To: 15}
	if !maps.Equal(job(t, edgesOf(graph.Undirected, g.Sources(), ends...), config, span), job(t, g, config, span)) {
		t.Error("the batches differ")
	}
}

func TestEpochsAreShuffledAfreshAndUniformly(t *testing.T) {
	g := edgesOf(graph.Undirected, 0, 0, 1, 1, 2, 2, 3, 0, 4)
	ld := open(t, g, loader.Config{BatchSize: 4})
	counts := map[[4]pair]int{}
	for b, err := range ld.Borrow(t.Context(), ld.Epochs(0, 10_000)) {
		counts[[4]pair(positivesOf(must(b, err)))]++
	}
	chisquare.Uniform(t, "orders and directions", counts, 24*16)
}

func TestRanksArePaddedToEqualRounds(t *testing.T) {
	g, config := small(graph.Bipartite)
	config.BatchSize, config.Negatives, config.World = int(g.Edges()+4)/5, sampler.Global(10), 4
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		config.Device = dev
		// Each is epoch:step>next, with five steps an epoch and a start at step 2.
		for rank, want := range []string{"0:2>5 1:5>9 1:9>10", "0:3>5 1:6>9 1:-1>10", "0:4>5 1:7>9 1:-1>10", "0:-1>5 1:8>9 1:-1>10"} {
			config.Rank = rank
			var got []string
			for _, b := range collect(t, open(t, g, config).Batches(t.Context(), loader.Span{From: 2, To: 10})) {
				got = append(got, fmt.Sprintf("%d:%d>%d", b.Epoch, b.Step, b.Next))
				ids := len(b.Src) + len(b.Dst) + len(b.NegSrc) + len(b.Neg) + len(b.Sources()) + len(b.Targets()) + len(b.Bags.Indices)
				if b.Padding() && (ids > 0 || !slices.Equal(b.Bags.Offsets, []int64{0}) || !slices.Equal(b.Bags.Starts, []int64{0, 0, 0})) {
					t.Errorf("padding is not empty and sound: %+v", b)
				}
			}
			if strings.Join(got, " ") != want {
				t.Errorf("rank %d got %v, want %s", rank, got, want)
			}
		}
	})
}

func TestATokenNamesWhatDiffers(t *testing.T) {
	g, base := small(graph.Directed)
	token := open(t, g, base).Token(7)
	for want, vary := range map[string]func(*loader.Config){
		`seed was "9" and is "10"`:         func(c *loader.Config) { c.Seed++ },
		`batch size was "250" and is "25"`: func(c *loader.Config) { c.BatchSize = 25 },
		`and is "Uniform(3, SelfLoops)"`:   func(c *loader.Config) { c.Negatives = sampler.Uniform(3, sampler.SelfLoops) },
		`and is "Global(3)"`:               func(c *loader.Config) { c.Negatives = sampler.Global(3) },
		"table 1 was \"tags":               func(c *loader.Config) { c.Tables = c.Tables[:1] },
		"policy zero":                      func(c *loader.Config) { c.Tables[0].OnBad = embedding.Zero },
		"table 0 was \"words":              func(c *loader.Config) { c.Tables[0].Indices[3] ^= 1 },
		"half was not set":                 func(c *loader.Config) { c.Half, c.Negatives = 1, sampler.Uniform(3, sampler.Mask) },
		"keep pruned was not set":          func(c *loader.Config) { c.KeepPruned = true },
		"candidates of node type 0": func(c *loader.Config) {
			c.Candidates, c.Negatives = [][]int32{{1}}, sampler.Uniform(3, sampler.Mask)
		},
	} {
		_, config := small(graph.Directed)
		vary(&config)
		_, err := open(t, g, config).Resume(token)
		wantError(t, err, want)
	}
	other, _ := small(graph.Undirected)
	_, err := open(t, other, base).Resume(token)
	wantError(t, err, `graph was "directed`, `and is "undirected`)

	ld := open(t, g, base)
	for text, want := range map[string]string{
		strings.Replace(string(token), `version":"1"`, `version":"0"`, 1): `sampling version was "0"`,
		`{"edgefeed_token":2,"position":"x"}`:                             "format 2",
		strings.Replace(string(token), `"position":7,`, "", 1):            "not a resume token",
		string(token[:len(token)/2]):                                      "not a resume token",
		"":                                                                "not a resume token",
		"{}":                                                              "not a resume token",
	} {
		_, err := ld.Resume(loader.Token(text))
		wantError(t, err, want)
	}
}

// These are the batches and the token of sampling version 1. If they change, jobs that
// resume from a stored token silently get other batches.
func TestSamplingVersion1IsKept(t *testing.T) {
	var ends []int32
	table := embedding.Table{Name: "t", Rows: 7, Offsets: []int64{0}}
	for u := range int32(200) {
		for v := range u * u / 250 {
			ends = append(ends, u, v*7%200)
		}
		table.Indices = append(table.Indices, []int64{int64(u % 7), 3}[:u%3]...)
		table.Offsets = append(table.Offsets, int64(len(table.Indices)))
	}
	const token = `{"edgefeed_token":1,"position":100,"settings":{"batch size":"500",` +
		`"graph":"directed, 10485 edges, hash 62ce9d87517855762255263e97cb15e7","negatives":"Uniform(5)","sampling version":"1",` +
		`"seed":"42","table 0":"t: 7 rows, node type 0, policy error, hash 00d24c0783a2eea0"}}`
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for i, c := range []struct {
			kind      graph.Kind
			negatives sampler.Negatives
			half      int
			want      uint64
		}{
			{graph.Directed, sampler.Uniform(5), 0, 0x832149ef5aa72f46},
			{graph.Undirected, sampler.Uniform(5, sampler.Mask), 2, 0xcb1a697188df7cd1},
			{graph.Bipartite, sampler.Global(3000), 0, 0xf1a8f98aee612174},
			{graph.Undirected, sampler.Global(9000, sampler.SelfLoops), 0, 0xf32edb4307e9828c},
			{graph.Directed, sampler.Global(100, sampler.Replace), 0, 0xed637b470fe9a7b3},
		} {
			ld := open(t, edgesOf(c.kind, 200, ends...), loader.Config{
				BatchSize: 500, Negatives: c.negatives, Half: c.half, Tables: []embedding.Table{table}, Seed: 42, Device: dev,
			})
			if got := must(ld.Step(t.Context(), 100)).Digest(); got != c.want {
				t.Errorf("%v %v: the digest is %#x, want %#x", c.kind, c.negatives, got, c.want)
			}
			if position, err := ld.Resume(token); i == 0 && (err != nil || position != 100) {
				t.Errorf("the stored token gives %d, %v; a new one is %s", position, err, ld.Token(100))
			}
		}
	})
}
