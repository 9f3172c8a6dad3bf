package gpu_test

import (
	"context"
	"fmt"

	"github.com/edgefeed/edgefeed/gpu"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// A program may fall back on the CPU, whose batches are the same.
func Example() {
	config := loader.Config{BatchSize: 2, Negatives: sampler.Uniform(1)}
	if dev, err := gpu.Open(0); err == nil {
		defer dev.Close()
		config.Device = dev
	}
	g, _ := graph.FromEdges([]int32{0, 1}, []int32{1, 2}, graph.Options{})
	ld, _ := loader.New(g, config)
	defer ld.Close()

	b, _ := ld.Step(context.Background(), 0)
	fmt.Println(b.Nodes[0])
	// Output: [0 1 2]
}
