package loader_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

type setting struct {
	*graph.Graph
	loader.Config
}

// everySampler has each kind of negative and of neighbourhood at least once.
func everySampler() map[string]setting {
	directed, triples := randomGraph(1, 3000, graph.Options{Nodes: 300}).Graph, randomGraph(2, 3000, graph.Options{Nodes: 200, Relations: 5}).Graph
	bipartite, tables := small(graph.Bipartite)
	hard := sampler.Mix(sampler.ByDegree(3, 0.75, sampler.LogProbs, sampler.Mask), sampler.TwoHop(3), sampler.Uniform(30))
	shared := sampler.Mix(sampler.InBatch(sampler.LogProbs), sampler.Shared(sampler.ByDegree(50, 1)), sampler.Uniform(1)).PerChunk(32)
	all := map[string]setting{
		"hard":           {directed, loader.Config{Negatives: sampler.Mix(hard, sampler.FromLists(5, directed.Transpose()))}},
		"hard triples":   {triples, loader.Config{Negatives: hard, Types: []int32{0, 20, 90}, Half: 1}},
		"triples":        {triples, loader.Config{Negatives: sampler.Uniform(6)}},
		"shared triples": {triples, loader.Config{Negatives: shared}},
		"tables": {bipartite, loader.Config{
			Negatives: sampler.Mix(hard, shared, sampler.Uniform(0, sampler.Heads)), Tables: tables.Tables, Neighbors: sampler.Neighborhood{Fanout: []int{70, 3}},
		}},
	}
	for name, neighbors := range hopSettings() {
		all["hops, "+name] = setting{directed, loader.Config{Negatives: sampler.Uniform(1), Neighbors: neighbors}}
		all["hops of triples, "+name] = setting{triples, loader.Config{Negatives: sampler.Uniform(1), Neighbors: neighbors}}
	}
	for name, s := range all {
		s.BatchSize, s.Seed = 70, 4
		all[name] = s
	}
	return all
}

// aroundTheEnd is a few steps that include an epoch's short batch.
func aroundTheEnd(ld *loader.Loader) loader.Span {
	return loader.Span{From: ld.StepsPerEpoch() - 2, To: ld.StepsPerEpoch() + 2}
}

func TestEverySamplerGivesTheSameBatchesEverywhere(t *testing.T) {
	tokens := map[loader.Token]string{}
	for name, s := range everySampler() {
		t.Run(name, func(t *testing.T) {
			s.Workers, s.Prefetch, s.FixedShapes = 1, 1, name == "tables" || name == "hops of triples, temporal, weights"
			ld := open(t, s.Graph, s.Config)
			span := aroundTheEnd(ld)
			want := job(t, s.Graph, s.Config, span)
			if other, taken := tokens[ld.Token(0)]; taken {
				t.Errorf("a token of %q would resume this", other)
			}
			tokens[ld.Token(0)] = name
			b := must(ld.Step(t.Context(), span.From))
			if must(loader.FromRecord(b.Record())).Digest() != want[span.From] {
				t.Error("a clone, or its record, differs")
			}
			testdevice.Each(t, func(t *testing.T, dev device.Device) {
				s.Device, s.Workers = dev, 3
				ranks := loader.WithTinyCapacities(s.Config)
				ranks.World, ranks.Prefetch = 3, 2
				for _, config := range []loader.Config{s.Config, ranks} {
					if got := job(t, s.Graph, config, span); !maps.Equal(got, want) {
						t.Errorf("%d ranks: got %v, want %v", config.World, got, want)
					}
				}
			})
		})
	}
}

// Tuning must not change a batch. If one has to change, so must samplingVersion.
func TestSamplersKeepTheirDigests(t *testing.T) {
	var got strings.Builder
	all := everySampler()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		b := must(open(t, all[name].Graph, all[name].Config).Step(t.Context(), 1000))
		fmt.Fprintf(&got, "%016x %s\n", b.Digest(), name)
	}
	if want := string(must(os.ReadFile("testdata/digests-v1.txt"))); got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

// lists returns the length of each of a batch's columns.
func lists(b *loader.Batch) (lengths map[string]int) {
	record := b.Record()
	lengths = map[string]int{}
	for i, column := range record.Columns() {
		if list, ok := column.(*array.List); ok {
			lengths[record.ColumnName(i)] = list.ListValues().Len()
		}
	}
	return lengths
}

func TestFixedShapesOnlyAddMaskedFiller(t *testing.T) {
	for name, s := range everySampler() {
		s.World, s.Rank = 3, 1
		plain := open(t, s.Graph, s.Config)
		span := loader.Span{From: plain.StepsPerEpoch() - 5, To: plain.StepsPerEpoch() + 1}
		want := collect(t, plain.Batches(t.Context(), span))
		s.FixedShapes, s.Prefetch = true, 1
		got := collect(t, open(t, s.Graph, loader.WithTinyCapacities(s.Config)).Batches(t.Context(), span))
		if len(want[1].Src) == s.BatchSize || !want[2].Padding() {
			t.Fatalf("%s: the span lacks a short batch or padding", name)
		}
		for i, b := range got {
			if !maps.Equal(lists(b), lists(got[0])) {
				t.Fatalf("%s: one batch has the shapes %v, and another %v", name, lists(b), lists(got[0]))
			}
			check := func(what string, padded, own []int32, mask []uint8, nodeType int) {
				filler := int32(0)
				if nodeType >= 0 {
					filler = int32(len(b.Nodes[nodeType]) - 1)
				}
				extra := len(padded) - len(own)
				if !slices.Equal(padded, append(own, slices.Repeat([]int32{filler}, extra)...)) || (nodeType >= 0 && b.NodeMask[nodeType][filler] != 0) ||
					(mask != nil && !slices.Equal(mask, append(slices.Repeat([]uint8{1}, len(own)), make([]uint8, extra)...))) {
					t.Fatalf("%s, step %d: %s is not the batch's own followed by masked filler", name, b.Step, what)
				}
			}
			check("Src", b.Src, want[i].Src, b.Mask, b.SourceType())
			check("Dst", b.Dst, want[i].Dst, b.Mask, b.TargetType())
			check("Rel", b.Rel, want[i].Rel, nil, -1)
			check("Neg", b.Neg, want[i].Neg, nil, b.NegativeType())
			check("Shared", b.Shared, want[i].Shared, nil, b.NegativeType())
			for nodeType, nodes := range b.Nodes {
				check("Nodes", nodes, want[i].Nodes[nodeType], b.NodeMask[nodeType], -1)
			}
			for route, edges := range b.Edges {
				check("Node", edges.Node, want[i].Edges[route].Node, edges.Mask, int(edges.NodeType))
				check("Neighbor", edges.Neighbor, want[i].Edges[route].Neighbor, edges.Mask, int(edges.NeighborType))
			}
			for f, table := range s.Tables {
				for position := range want[i].Nodes[table.NodeType] {
					if !slices.Equal(b.Bags.Bag(f, position), want[i].Bags.Bag(f, position)) {
						t.Fatalf("%s: a bag differs", name)
					}
				}
			}
		}
	}
}
