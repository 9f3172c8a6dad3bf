package main

import (
	"slices"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/tensors"

	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/loader"
)

func TestItLearnsTopics(t *testing.T) {
	auc := func(args ...string) float64 {
		result, err := run(t.Context(), parse(args))
		if err != nil {
			t.Fatal(err)
		}
		return result.AUC()
	}
	// Random weights already pass on shared words and neighbours. One negative in 20 is within a
	// topic, where nothing tells it from an edge, so the best possible is about 0.975.
	if before, after := auc("-test", "-epochs", "0"), auc("-test"); before > 0.85 || after < 0.93 {
		t.Errorf("the AUC went from %.3f to %.3f", before, after)
	}
}

func TestFillerWordsGoToTheLastNode(t *testing.T) {
	b := &loader.Batch{
		Nodes: [][]int32{{7, 8, 9, 0}}, Seeds: []int32{0}, Edges: []loader.Edges{{Node: []int32{3}, Neighbor: []int32{3}}},
		Bags: embedding.Bags{Offsets: []int64{0, 2, 2, 3, 4}, Indices: make([]int64, 6)},
	}
	owners := tensors.MustCopyFlatData[int32](inputs(b)[wordOwners].(*tensors.Tensor))
	if want := []int32{0, 0, 2, 3, 3, 3}; !slices.Equal(owners, want) {
		t.Errorf("got the owners %v, want %v", owners, want)
	}
}
