package loader_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/loader"
)

func TestLimitKeepsTheFirstBatches(t *testing.T) {
	g, err := graph.FromEdges([]int{0, 1, 2, 3, 4, 5, 6}, []int{1, 2, 3, 4, 5, 6, 7}, graph.Options{})
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		world := rapid.IntRange(1, 5).Draw(t, "world")
		ld, err := loader.New(g, loader.Config{
			BatchSize: rapid.IntRange(1, 7).Draw(t, "batch"), World: world, Rank: rapid.IntRange(0, world-1).Draw(t, "rank"),
		})
		if err != nil {
			t.Fatal(err)
		}
		defer ld.Close()
		places := func(span loader.Span) (all [][2]int64) {
			for b, err := range ld.Borrow(t.Context(), span) {
				if err != nil {
					t.Fatal(err)
				}
				all = append(all, [2]int64{b.Step, b.Next})
			}
			return all
		}
		span := loader.Span{From: rapid.Int64Range(0, 20).Draw(t, "from"), To: rapid.Int64Range(0, 40).Draw(t, "to")}
		limit := rapid.OneOf(rapid.Int64Range(0, 30), rapid.Just[int64](loader.Forever)).Draw(t, "limit")
		want := places(span)
		if got := places(ld.Limit(span, limit)); !slices.Equal(got, want[:min(limit, int64(len(want)))]) {
			t.Fatalf("got %v from %v", got, want)
		}
	})
}
