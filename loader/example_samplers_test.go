package loader_test

import (
	"context"
	"fmt"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

func Example_sharedNegatives() {
	g, _ := graph.FromEdges([]int32{0, 1, 2}, []int32{0, 1, 2}, graph.Options{Kind: graph.Bipartite})
	negatives := sampler.Mix(sampler.InBatch(sampler.LogProbs), sampler.Shared(sampler.ByDegree(2, 0.75)))
	ld, _ := loader.New(g, loader.Config{BatchSize: 3, Negatives: negatives})
	defer ld.Close()

	b, _ := ld.Step(context.Background(), 0)
	set, hits := b.SharedFor(0)
	fmt.Printf("%d shared; the first positive hits %v of the batch's own; log(1/3) is %.2f\n", len(set), hits[:3], b.SharedLogProb[0])
	// Output: 5 shared; the first positive hits [1 0 0] of the batch's own; log(1/3) is -1.10
}

func Example_typedGraph() {
	buys, _ := graph.FromEdges([]int32{0}, []int32{1}, graph.Options{Kind: graph.Bipartite, Nodes: 3, Targets: 3})
	network := &graph.Network{Nodes: []int{3, 3}, Sets: []graph.EdgeSet{{Name: "buys", Source: 0, Target: 1, Graph: buys}}}
	merged, firstNodes, _ := network.Merge()
	ld, _ := loader.New(merged, loader.Config{BatchSize: 1, Negatives: sampler.Uniform(2), Types: firstNodes})
	defer ld.Close()

	// The users are now nodes 0 to 2, and the items 3 to 5.
	b, _ := ld.Step(context.Background(), 0)
	fmt.Println(b.Side[0] == sampler.Head, b.Nodes[0])
	// Output: false [0 3 4 5]
}

func Example_neighborhoods() {
	g, _ := graph.FromEdges([]int32{0, 1, 2, 3}, []int32{1, 2, 3, 0}, graph.Options{Kind: graph.Undirected})
	ld, _ := loader.New(g, loader.Config{BatchSize: 1, Neighbors: sampler.Neighborhood{Fanout: []int{15, 10}}})
	defer ld.Close()

	// Each end of the positive has one other neighbour in this square.
	b, _ := ld.Step(context.Background(), 0)
	view := b.PyG()
	fmt.Println("nodes", view.NumSampledNodes[0], "edges", view.NumSampledEdges[0])
	// Output: nodes [2 2 0] edges [2 4]
}

func Example_heldOutPart() {
	all, _ := graph.FromEdges([]int32{0, 1, 2}, []int32{2, 2, 0}, graph.Options{})
	train, _ := graph.FromEdges([]int32{1}, []int32{2}, graph.Options{})
	valid, _ := graph.FromEdges([]int32{0}, []int32{2}, graph.Options{})
	ld, _ := loader.New(valid, loader.Config{
		BatchSize: 1, Known: all, Neighbors: sampler.Neighborhood{Fanout: []int{sampler.All}, Over: train.Network()},
	})
	defer ld.Close()

	b, _ := ld.Step(context.Background(), 0)
	for j, node := range b.Edges[0].Node {
		fmt.Println(b.Nodes[0][b.Edges[0].Neighbor[j]], "->", b.Nodes[0][node])
	}
	// Output: 1 -> 2
}

func ExampleNewSeeds() {
	g, _ := graph.FromEdges([]int32{1, 2, 2}, []int32{0, 0, 3}, graph.Options{})
	seeds := loader.Seeds{Nodes: []int32{0, 3}, Classes: []int32{7, 9}}
	ld, _ := loader.NewSeeds(g, seeds, loader.Config{BatchSize: 2, Neighbors: sampler.Neighborhood{Fanout: []int{5}}})
	defer ld.Close()

	b, _ := ld.Step(context.Background(), 0)
	for i, seed := range b.Seeds {
		fmt.Println("node", b.Sources()[seed], "has class", b.Classes[i])
	}
	// Unordered output:
	// node 0 has class 7
	// node 3 has class 9
}
