//go:build cuda

package main

import (
	"math"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestItLearnsCommunities(t *testing.T) {
	// A node has about 20 strangers in its community, and chance finds under 1%.
	if ranks := must(run(t.Context(), testdevice.GPU(t))); ranks.Hits(30) < 0.9 {
		t.Errorf("Hits@30 is %.3f: %v", ranks.Hits(30), ranks)
	}
}

// plainStep is step.cu as a loop.
func plainStep(table []float32, b *loader.Batch) {
	before, ids := slices.Clone(table), b.Nodes[0]
	for j, neg := range b.Neg {
		from, right, wrong := ids[b.Src[j/negatives]], ids[b.Dst[j/negatives]], ids[neg]
		u, v, w := row(before, from), row(before, right), row(before, wrong)
		step := float32(0.05 / (1 + math.Exp(float64(dot(u, v)-dot(u, w)))))
		for f := range width {
			row(table, from)[f] += step * (v[f] - w[f])
			row(table, right)[f] += step * u[f]
			row(table, wrong)[f] -= step * u[f]
		}
	}
}

func TestTheKernelsMatchAPlainLoopOverTheCPUsBatches(t *testing.T) {
	dev := testdevice.GPU(t)
	edges, _, err := generate()
	onCPU := must(loader.New(must(edges, err), config))
	defer onCPU.Close()
	span, want := onCPU.Epochs(0, 2), randomTable()
	for b, err := range onCPU.Borrow(t.Context(), span) {
		plainStep(want, must(b, err))
	}

	gpuConfig := config
	gpuConfig.Device = dev
	onGPU := must(loader.New(edges, gpuConfig))
	defer onGPU.Close()
	got := must(train(t.Context(), dev, onGPU, span, randomTable()))
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) < 1e-3) {
			t.Fatalf("value %d is %v, want %v", i, got[i], want[i])
		}
	}
	if !slices.Equal(got, must(train(t.Context(), dev, onGPU, span, randomTable()))) {
		t.Error("a second run gave other bits")
	}
}
