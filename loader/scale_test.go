package loader_test

import (
	"maps"
	"runtime/debug"
	"testing"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/par"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

func TestAGraphTooLargeForTheGPUGivesTheSameBatches(t *testing.T) {
	dev := testdevice.GPU(t)
	g := randomGraph(1, 300_000, graph.Options{Nodes: 20_000}).Graph
	config := loader.Config{BatchSize: 16, Negatives: sampler.ByDegree(2, 1), Neighbors: sampler.Neighborhood{Fanout: []int{3}}, Prefetch: 1}
	want := job(t, g, config, loader.Span{To: 20})

	config.Device = dev
	roomy := must(loader.Need(g, config))
	config.MemoryLimit = roomy.Resident / 3
	if tight := open(t, g, config).Memory(); tight.Total() > config.MemoryLimit {
		t.Errorf("it takes %+v under a limit of %d", tight, config.MemoryLimit)
	}
	if got := job(t, g, config, loader.Span{To: 20}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMoreEdgesThan32BitsCanCount(t *testing.T) {
	dev := testdevice.GPU(t)
	if testing.Short() || mem.Limit() < 100<<30 {
		t.Skip("needs a GPU host with 100 GiB of memory, and most of a minute")
	}
	// Node u has an edge to each v that equals it modulo the stride.
	const degree, stride = 1100, 4000
	const nodes = degree * stride
	offsets, targets := make([]int64, nodes+1), mem.Make[int32](nodes*degree)
	par.For(par.Workers(0), nodes, 1<<12, func(_, from, to int) {
		for u := from; u < to; u++ {
			offsets[u+1] = int64(u+1) * degree
			for j := range degree {
				targets[u*degree+j] = int32(j*stride + u%stride)
			}
		}
	})
	g := must(graph.View(offsets, targets, graph.Options{}))
	config := loader.Config{
		BatchSize: 4096, Negatives: sampler.Uniform(8), Neighbors: sampler.Neighborhood{Fanout: []int{2}, Direction: sampler.Out, EdgeIDs: true},
	}
	ld := must(loader.New(g, config))
	step := ld.StepsPerEpoch() - 2
	want := must(ld.Step(t.Context(), step))
	ld.Close()
	positives := positivesOf(want)
	for j, negative := range negativesOf(want) {
		if positive := positives[j/8]; positive.u%stride != positive.v%stride || negative.u%stride == negative.v%stride {
			t.Fatalf("the positive %v has the negative %v", positive, negative)
		}
	}
	var highest int64
	for j, id := range want.Edges[0].ID {
		if highest = max(highest, id); int32(id/degree) != want.Nodes[0][want.Edges[0].Node[j]] || targets[id] != want.Nodes[0][want.Edges[0].Neighbor[j]] {
			t.Fatalf("sampled edge %d is not the graph's edge %d", j, id)
		}
	}
	debug.FreeOSMemory()
	config.Device = dev
	if got := must(open(t, g, config).Step(t.Context(), step)); highest < 1<<32 || got.Digest() != want.Digest() {
		t.Errorf("the GPU's batch differs, or the highest edge is only %d", highest)
	}
}
