package bench

import (
	"testing"
	"time"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/graph"
)

func TestIngestRunsOnTheUsersData(t *testing.T) {
	ds, err := datasets.Generate(datasets.Synthetic{Nodes: 50, Targets: 90, Edges: 300, Kind: graph.Bipartite})
	if err != nil {
		t.Fatal(err)
	}
	all, err := Select([]string{"ingest", "ingest/csv/text"}, false)
	if err != nil || len(all) != 3 {
		t.Fatal(all, err)
	}
	for _, benchmark := range all {
		if result, err := benchmark.Measure(t.Context(), &Env{Data: ds}, time.Millisecond); err != nil || result.PerSecond <= 0 {
			t.Errorf("%s: %+v, %v", benchmark.Name, result, err)
		}
	}
}
