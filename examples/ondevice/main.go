//go:build cuda

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/edgefeed/edgefeed/eval"
	"github.com/edgefeed/edgefeed/gpu"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

const (
	nodes, communitySize = 4000, 40
	width                = 16 // as in step.cu
	negatives, epochs    = 4, 10
)

var config = loader.Config{BatchSize: 1024, Negatives: sampler.Uniform(negatives), Seed: 1}

func main() {
	log.SetFlags(0)
	dev, err := gpu.Open(0)
	if err != nil {
		log.Fatal(err)
	}
	ranks, err := run(context.Background(), dev)
	dev.Close()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("valid:", ranks)
}

func run(ctx context.Context, dev *gpu.Device) (ranks eval.Ranks, err error) {
	edges, valid, err := generate()
	if err != nil {
		return ranks, err
	}
	onGPU := config
	onGPU.Device = dev
	ld, err := loader.New(edges, onGPU)
	if err != nil {
		return ranks, err
	}
	defer ld.Close()
	table, err := train(ctx, dev, ld, ld.Epochs(0, epochs), randomTable())
	if err != nil {
		return ranks, err
	}
	return valid.Rank(ctx, func(scores []float32, queries []eval.Query) error {
		for i, query := range queries {
			for node := range int32(nodes) {
				scores[i*nodes+int(node)] = dot(row(table, query.Node), row(table, node))
			}
		}
		return nil
	})
}

// generate joins half of the pairs in each community, and holds out a tenth of those.
func generate() (edges *graph.Graph, valid *eval.Part, err error) {
	random := rand.New(rand.NewPCG(1, 2))
	var src, dst []int
	for u := range nodes {
		for v := u - u%communitySize; v < u; v++ {
			if random.IntN(2) == 0 {
				src, dst = append(src, u), append(dst, v)
			}
		}
	}
	random.Shuffle(len(src), func(i, j int) { src[i], src[j], dst[i], dst[j] = src[j], src[i], dst[j], dst[i] })
	cut, shape := len(src)/10, graph.Options{Kind: graph.Undirected, Nodes: nodes}
	edges, edgesErr := graph.FromEdges(src[cut:], dst[cut:], shape)
	held, heldErr := graph.FromEdges(src[:cut], dst[:cut], shape)
	known, knownErr := graph.FromEdges(src, dst, shape)
	valid, err = eval.Validation(held, known, eval.Options{})
	return edges, valid, errors.Join(edgesErr, heldErr, knownErr, err)
}

func randomTable() []float32 {
	random, table := rand.New(rand.NewPCG(3, 4)), make([]float32, nodes*width)
	for i := range table {
		table[i] = float32(0.1 * random.NormFloat64())
	}
	return table
}

func row(table []float32, node int32) []float32 { return table[int(node)*width:][:width] }

func dot(a, b []float32) (sum float32) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}
