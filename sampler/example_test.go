package sampler_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/sampler"
)

func ExamplePairSampler() {
	// A square: only its two diagonals are not edges.
	square, _ := graph.FromEdges([]int32{0, 1, 2, 3}, []int32{1, 2, 3, 0}, graph.Options{Kind: graph.Undirected})

	s, _ := sampler.NewPairSampler(square, sampler.Global(2), sampler.Options{Seed: 1})
	defer s.Close()
	pairs, _ := s.Draw(context.Background(), 0)
	for i, u := range pairs.Src {
		fmt.Println(min(u, pairs.Dst[i]), max(u, pairs.Dst[i]))
	}

	_, err := sampler.NewPairSampler(square, sampler.Global(3), sampler.Options{})
	fmt.Println(err)
	// Unordered output:
	// 0 2
	// 1 3
	// asked for 3 negatives, but only 2 exist: ask for fewer, or mask the missing ones (sampler.Mask, --mask)
}

func ExampleTargetSampler() {
	// User 0 has items 0, 1 and 3 of five.
	ratings, _ := graph.FromEdges([]int32{0, 0, 0}, []int32{0, 1, 3}, graph.Options{Kind: graph.Bipartite, Targets: 5})

	s, _ := sampler.NewTargetSampler(ratings, sampler.Uniform(2), sampler.Options{})
	defer s.Close()
	items, _ := s.Draw(context.Background(), 0, []int32{0})
	slices.Sort(items)
	fmt.Println(items)
	// Output: [2 4]
}

func ExampleUniqueNodes() {
	nodes, inverse, _ := sampler.UniqueNodes(context.Background(), []int64{70, 3, 70, 12}, sampler.Options{})
	fmt.Println(nodes, inverse)
	// Output: [3 12 70] [2 0 2 1]
}
