package datasets

import (
	"math"
	"math/bits"
	"reflect"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/rng"
)

func TestGenerateDependsOnTheSeedAlone(t *testing.T) {
	for _, kind := range []graph.Kind{graph.Directed, graph.Undirected, graph.Bipartite} {
		s := Synthetic{Nodes: 5001, Edges: 150_000, Kind: kind, Seed: 3, Workers: 1, Tables: []SyntheticTable{{Name: "t", Rows: 17, MeanBag: 3}}}
		if kind == graph.Bipartite {
			s.Targets, s.Tables[0].NodeType = 333, 1
		}
		one := must(Generate(s))
		s.Workers = 3
		many := must(Generate(s))
		s.Seed++
		if one.Graph.Fingerprint() != many.Graph.Fingerprint() || !reflect.DeepEqual(one.Tables, many.Tables) ||
			must(Generate(s)).Graph.Fingerprint() == one.Graph.Fingerprint() {
			t.Errorf("%s: the workers matter, or the seed does not", kind)
		}
		table, nodes := one.Tables[0], one.TargetLabels().Len()
		mean := float64(len(table.Indices)) / float64(nodes)
		if one.Graph.SelfLoops() != 0 || len(table.Offsets) != nodes+1 || slices.Max(table.Indices) != 16 || math.Abs(mean-3) > 0.4 {
			t.Errorf("%s: %d loops, %d offsets, mean bag %v", kind, one.Graph.SelfLoops(), len(table.Offsets), mean)
		}
	}
	wantEqual(t, "one node", must(Generate(Synthetic{Nodes: 1, Edges: 9})).Graph.Edges(), 0)
	for _, bad := range []Synthetic{{}, {Nodes: 1, Edges: -1}, {Nodes: 1, Edges: 1 << 50}, {Nodes: 1, Tables: []SyntheticTable{{Rows: 1, NodeType: 1}}}} {
		_, err := Generate(bad)
		wantError(t, err, "datasets: ")
	}
}

func TestEveryLevelOfRMATHasItsProbabilities(t *testing.T) {
	const draws, levels = 200_000, 26
	var counts [levels][4]float64
	table, key := newRMAT(), rng.At(1, rng.GeneratedGraph, 0)
	ones := 0.0
	for i := range uint64(draws) {
		row, column := table.draw(key.Item(i), 1<<levels, 1<<levels)
		for level := range counts {
			counts[level][row>>level&1<<1|column>>level&1]++
		}
		ones += math.Pow(float64(bits.OnesCount32(uint32(row)))-0.24*levels, 2)
	}
	for level := range counts {
		for quadrant, p := range []float64{0.57, 0.19, 0.19, 0.05} {
			if got := counts[level][quadrant]; math.Abs(got-p*draws) > 4.5*math.Sqrt(draws*p*(1-p)) {
				t.Errorf("level %d, quadrant %d: share %v, want %v", level, quadrant, got/draws, p)
			}
		}
	}
	// Levels that depended on one another would change the variance.
	if variance := ones / draws; math.Abs(variance/(levels*0.24*0.76)-1) > 0.02 {
		t.Errorf("the set bits of a row have variance %v", variance)
	}
}
