package loader_test

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/chisquare"
	"github.com/edgefeed/edgefeed/internal/shareddata"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// realGraph is a public data set beside the plain set of its edges, which is read without
// package datasets and holds the file's own ids.
type realGraph struct {
	*datasets.Dataset
	options datasets.Options
	edges   map[pair]bool
	ids     [2][]int32
}

func readReal(t *testing.T, name string, options datasets.Options) *realGraph {
	path := shareddata.Path(t, name)
	g := &realGraph{Dataset: must(datasets.Open(path, options)), options: options, edges: map[pair]bool{}}
	file := must(os.Open(path))
	t.Cleanup(func() { _, _ = file.Close(), g.Close() })
	var text io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		text = must(gzip.NewReader(file))
	}
	for lines := bufio.NewScanner(text); lines.Scan(); {
		cells := strings.FieldsFunc(lines.Text(), func(r rune) bool { return r == ',' || r == '\t' })
		if cells[0] != "userId" {
			g.edges[g.canonical(int32(must(strconv.Atoi(cells[0]))), int32(must(strconv.Atoi(cells[1]))))] = true
		}
	}
	for side, labels := range []datasets.Labels{g.SourceLabels(), g.TargetLabels()} {
		for node := range int32(labels.Len()) {
			g.ids[side] = append(g.ids[side], int32(must(strconv.Atoi(labels.Label(node)))))
		}
	}
	return g
}

func (g *realGraph) canonical(u, v int32) pair {
	if g.options.Undirected {
		return pair{min(u, v), max(u, v)}
	}
	return pair{u, v}
}

// inFile turns node numbers into the file's ids.
func (g *realGraph) inFile(p pair) pair { return g.canonical(g.ids[0][p.u], g.ids[1][p.v]) }

func (g *realGraph) allows(p pair) bool {
	return !g.edges[g.inFile(p)] && (p.u != p.v || g.options.Bipartite)
}

func eachRealGraph(t *testing.T, test func(t *testing.T, g *realGraph, dev device.Device)) {
	for _, c := range []struct {
		name, path string
		options    datasets.Options
		edges      int
	}{
		{"ogbl-ddi", "ogbl-ddi/raw/edge.csv.gz", datasets.Options{Undirected: true}, 1_067_911},
		{"Cora", "cora/cora.cites", datasets.Options{}, 5429},
		{"Cora undirected", "cora/cora.cites", datasets.Options{Undirected: true}, 5278},
		{"MovieLens", "ml-latest-small/ratings.csv", datasets.Options{Bipartite: true}, 100_836},
	} {
		if testing.Short() && c.edges > 10_000 {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			g := readReal(t, c.path, c.options)
			if len(g.edges) != c.edges {
				t.Fatalf("the file has %d edges, want %d", len(g.edges), c.edges)
			}
			testdevice.Each(t, func(t *testing.T, dev device.Device) { test(t, g, dev) })
		})
	}
}

func TestAnEpochOfARealGraphIsExact(t *testing.T) {
	eachRealGraph(t, func(t *testing.T, g *realGraph, dev device.Device) {
		for _, negatives := range []sampler.Negatives{sampler.Uniform(5), sampler.Global(3000)} {
			config := loader.Config{BatchSize: 4096, Negatives: negatives, Seed: 1}
			onCPU := open(t, g.Graph, config)
			config.Device = dev
			visited := make(map[pair]bool, len(g.edges))
			for b, err := range open(t, g.Graph, config).Epoch(t.Context(), 0) {
				for _, p := range positivesOf(must(b, err)) {
					if !g.edges[g.inFile(p)] || visited[g.inFile(p)] {
						t.Fatalf("positive %v is not an edge, or is a repeat", g.inFile(p))
					}
					visited[g.inFile(p)] = true
				}
				g.checkNegatives(t, b, negatives)
				if dev != nil && b.Digest() != must(onCPU.Step(t.Context(), b.Step)).Digest() {
					t.Fatalf("step %d differs from the CPU's", b.Step)
				}
			}
			if len(visited) != len(g.edges) {
				t.Errorf("%v: the epoch had %d of %d edges", negatives, len(visited), len(g.edges))
			}
		}
	})
}

func (g *realGraph) checkNegatives(t *testing.T, b *loader.Batch, negatives sampler.Negatives) {
	t.Helper()
	drawn, groups := negativesOf(b), len(b.Src)
	if negatives.IsGlobal() {
		groups = 1
	}
	if len(drawn) != groups*negatives.Count() || b.Missing != 0 {
		t.Fatalf("step %d has %d negatives, of which %d are missing", b.Step, len(drawn), b.Missing)
	}
	seen := map[pair]bool{}
	for group := range slices.Chunk(drawn, negatives.Count()) {
		clear(seen)
		for _, p := range group {
			if !g.allows(p) || seen[g.inFile(p)] {
				t.Fatalf("step %d: %v is a false negative or a repeat", b.Step, g.inFile(p))
			}
			seen[g.inFile(p)] = true
		}
	}
}

// Sorting the draws and keeping a prefix would starve the high sources. Here the allowed
// pairs, in order, are cut into classes of equal size, which every prefix must hit evenly.
func TestEveryPrefixOfRealGlobalNegativesIsUniform(t *testing.T) {
	eachRealGraph(t, func(t *testing.T, g *realGraph, dev device.Device) {
		const classes, n = 64, 200_000
		sources, targets := int32(g.Graph.Sources()), int32(g.Graph.Targets())
		isEdge := make([]bool, int(sources)*int(targets))
		for p := range g.edges {
			u, _ := slices.BinarySearch(g.ids[0], p.u)
			v, _ := slices.BinarySearch(g.ids[1], p.v)
			isEdge[u*int(targets)+v] = true
		}
		rank, allowed := make([]int32, len(isEdge)), 0
		for u := range sources {
			for v := range targets {
				rank[u*targets+v] = int32(allowed)
				if !isEdge[u*targets+v] && (u < v || g.options.Bipartite || (u > v && !g.options.Undirected)) {
					allowed++
				}
			}
		}

		b := must(open(t, g.Graph, loader.Config{BatchSize: 1, Negatives: sampler.Global(n), Device: dev}).Step(t.Context(), 0))
		counts := map[int]int{}
		for i, p := range negativesOf(b) {
			p = g.canonical(p.u, p.v)
			counts[int(rank[p.u*targets+p.v])*classes/allowed]++
			if length := i + 1; length == 500 || length == 5000 || length == n/2 || length == n {
				chisquare.Uniform(t, fmt.Sprint("the first ", length), counts, classes)
			}
		}
	})
}

func TestTheBusiestRealSourceGetsUniformNegatives(t *testing.T) {
	eachRealGraph(t, func(t *testing.T, g *realGraph, dev device.Device) {
		var busiest int32
		for u := range int32(g.Graph.Sources()) {
			if len(g.Graph.Neighbors(u)) > len(g.Graph.Neighbors(busiest)) {
				busiest = u
			}
		}
		allowed := 0
		for v := range int32(g.Graph.Targets()) {
			if g.allows(pair{busiest, v}) {
				allowed++
			}
		}
		s := must(sampler.NewTargetSampler(g.Graph, sampler.Uniform(5), sampler.Options{Device: dev}))
		defer s.Close()
		drawn := must(s.Draw(t.Context(), 0, slices.Repeat([]int32{busiest}, 60_000)))
		for _, prefix := range []int{1, 2, 5} {
			counts := map[int32]int{}
			for row := range slices.Chunk(drawn, 5) {
				for _, v := range row[:prefix] {
					counts[v]++
				}
			}
			chisquare.Uniform(t, fmt.Sprint("the first ", prefix), counts, allowed)
		}
	})
}
