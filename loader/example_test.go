package loader_test

import (
	"context"
	"fmt"
	"log"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

func Example() {
	users, items := []int32{0, 0, 1, 2, 2}, []int32{0, 1, 2, 3, 4}
	g, err := graph.FromEdges(users, items, graph.Options{Kind: graph.Bipartite})
	if err != nil {
		log.Fatal(err)
	}
	ld, err := loader.New(g, loader.Config{BatchSize: 2, Negatives: sampler.Uniform(3), Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	defer ld.Close()

	for b, err := range ld.Epoch(context.Background(), 0) {
		if err != nil {
			panic(err)
		}
		user, negative := b.Sources()[b.Src[0]], b.Targets()[b.Neg[0]]
		fmt.Printf("step %d: %d positives, %d negatives; the first is an edge: %v\n", b.Step, len(b.Src), len(b.Neg), g.Has(user, negative))
	}
	// Output:
	// step 0: 2 positives, 6 negatives; the first is an edge: false
	// step 1: 2 positives, 6 negatives; the first is an edge: false
	// step 2: 1 positives, 3 negatives; the first is an edge: false
}

func ExampleLoader_Resume() {
	ctx := context.Background()
	g, _ := graph.FromEdges([]int32{0, 1, 2, 3}, []int32{1, 2, 3, 4}, graph.Options{})

	before, _ := loader.New(g, loader.Config{BatchSize: 1})
	var token loader.Token
	for b := range before.Epoch(ctx, 0) {
		if token = before.Token(b.Next); b.Step == 1 {
			break // the job stops, with the token in its checkpoint
		}
	}
	before.Close()

	after, _ := loader.New(g, loader.Config{BatchSize: 1})
	defer after.Close()
	from, _ := after.Resume(token)
	for b := range after.Batches(ctx, loader.Span{From: from, To: after.Epochs(0, 1).To}) {
		fmt.Println("step", b.Step)
	}
	// Output:
	// step 2
	// step 3
}
