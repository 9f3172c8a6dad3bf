package main

import (
	"slices"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// The batches for which info estimates a loader's memory.
const (
	typicalBatch     = 8192
	typicalNegatives = 5
)

// memoryReport is what streaming a graph on the CPU takes, in bytes.
type memoryReport struct {
	// Data is the graph and the node tables, which a store maps from its files.
	Data int64 `json:"data"`
	// Loader is what a loader adds to that.
	Loader int64 `json:"loader"`
}

func estimateMemory(summary *datasets.Summary, set *datasets.EdgeSummary, counts datasets.Counts) (m memoryReport, err error) {
	kind, entries, entrySize := graph.Directed, counts.Edges, int64(4)
	if set.Kind == graph.Undirected.String() {
		kind, entries = graph.Undirected, 2*counts.Edges-counts.SelfLoops
	}
	if set.Relations.Count > 0 {
		entrySize += 4
	}
	if set.Weighted {
		entrySize += 4
	}
	if set.Timed {
		entrySize += 8
	}
	m.Data = entries*entrySize + 8*int64(set.Sources+1)
	for _, t := range summary.NodeTypes {
		for _, table := range slices.Concat(t.Features, t.Classes) {
			m.Data += 4 * table.Values
		}
		for _, table := range t.Bags {
			m.Data += 8 * (table.Values + int64(t.Labels.Count) + 1)
		}
	}
	m.Loader, err = loaderNeed(kind, counts.Edges)
	return m, err
}

// loaderNeed asks the loader about a small path and scales its answer, since a
// store's graph is not read. What a loader keeps is proportional to the edges,
// and its batches do not depend on them.
func loaderNeed(kind graph.Kind, edges int64) (int64, error) {
	const mostEdges = 1 << 16
	scale := int64(1)
	for edges/scale > mostEdges {
		scale *= 2
	}
	path := make([]int32, max(1, edges/scale)+1)
	for i := range path {
		path[i] = int32(i)
	}
	g, err := graph.FromEdges(path[:len(path)-1], path[1:], graph.Options{Kind: kind, Nodes: mostEdges + 1})
	if err != nil {
		return 0, err
	}
	need, err := loader.Need(g, loader.Config{BatchSize: typicalBatch, Negatives: sampler.Uniform(typicalNegatives)})
	need.Resident *= scale
	return need.Total(), err
}
