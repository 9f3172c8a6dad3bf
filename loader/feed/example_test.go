package feed_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/loader/feed"
)

func Example() {
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "feed")
	must(err)
	defer func() { must(os.RemoveAll(dir)) }()

	// In one process:
	daemon, err := feed.Claim(dir, 0)
	must(err)
	g, err := graph.FromEdges([]int{0, 1, 2, 3, 4}, []int{1, 2, 3, 4, 0}, graph.Options{})
	must(err)
	ld, err := loader.New(g, loader.Config{BatchSize: 2})
	must(err)
	defer ld.Close()
	must(daemon.Serve(ctx, ld, feed.Config{Span: ld.Epochs(0, 1)}))
	must(daemon.Close())

	// In another, usually at the same time, from a checkpoint that was saved after step 0:
	reader, err := feed.Open(ctx, dir, feed.ReadOptions{})
	must(err)
	position, err := reader.Manifest().Fingerprint.Resume(ld.Token(1))
	must(err)
	for b, err := range reader.Batches(ctx, position) {
		must(err)
		fmt.Println("step", b.Step, "edges", len(b.Src))
	}
	// Output:
	// step 1 edges 2
	// step 2 edges 1
}
