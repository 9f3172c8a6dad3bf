package eval_test

import (
	"context"
	"fmt"
	"log"

	"github.com/edgefeed/edgefeed/eval"
	"github.com/edgefeed/edgefeed/graph"
)

func ExamplePart_Rank() {
	// Two users and five items. Each user's last item is held out.
	shape := graph.Options{Kind: graph.Bipartite, Nodes: 2, Targets: 5}
	known, _ := graph.FromEdges([]int{0, 0, 1, 1}, []int{0, 1, 1, 3}, shape)
	held, _ := graph.FromEdges([]int{0, 1}, []int{1, 3}, shape)
	part, err := eval.Test(held, known, eval.Options{})
	if err != nil {
		log.Fatal(err)
	}

	// A model that recommends the same items to everyone.
	popularity := []float32{9, 7, 4, 4, 1}
	ranks, err := part.Rank(context.Background(), func(scores []float32, queries []eval.Query) error {
		for i := range queries {
			copy(scores[i*len(popularity):], popularity)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, rank := range ranks.Each {
		fmt.Println("user", rank.Query.Node, "finds item", rank.Answer, "at", rank.Position())
	}
	fmt.Println(ranks)
	// Output:
	// user 0 finds item 1 at 1
	// user 1 finds item 3 at 2.5
	// filtered MRR 0.7000, Hits@1 0.5000, Hits@3 1.0000, Hits@10 1.0000 (2 ranks against all candidates)
}
