package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// audit checks an epoch of link batches the slow way, sharing no logic with the loader.
type audit struct {
	graph, known *graph.Graph
	config       loader.Config
	mayRepeat    bool
	mayLoop      bool
	mayMask      bool
	// visited is parallel to the graph's stored edges.
	visited []bool

	positives, negatives, masked, indices int64
}

func newAudit(g *graph.Graph, config loader.Config) *audit {
	_, stored := g.CSR()
	return &audit{
		graph: g, known: cmp.Or(g.Split().Known, g), config: config, visited: make([]bool, len(stored)),
		mayRepeat: config.Negatives.Has(sampler.Replace),
		mayLoop:   config.Negatives.Has(sampler.SelfLoops) || g.Kind() == graph.Bipartite || g.Relations() > 0,
		mayMask:   config.Negatives.Has(sampler.Mask) || g.Relations() > 0 || g.Split().Half != 0,
	}
}

func (a *audit) check(b *loader.Batch) error {
	k := a.config.Negatives.Count()
	if len(b.Neg) != k*len(b.Src) {
		return fmt.Errorf("%d positives have %d negatives", len(b.Src), len(b.Neg))
	}
	// The last positive that drew each of the batch's targets, counting from 1.
	drawnBy := make([]int, len(b.Targets()))
	for i, src := range b.Src {
		ends, relation, side := [2]int32{b.Targets()[b.Dst[i]], b.Sources()[src]}, int32(0), uint8(sampler.Tail)
		if b.Rel != nil {
			relation, side = b.Rel[i], b.Side[i]
		}
		if err := a.visit(ends[sampler.Head], relation, ends[sampler.Tail]); err != nil {
			return err
		}
		for _, position := range b.Neg[i*k:][:k] {
			if position == sampler.Missing && a.mayMask {
				a.masked++
				continue
			}
			ends[side] = b.Targets()[position]
			u, v := ends[sampler.Head], ends[sampler.Tail]
			if _, isEdge := a.known.Find(u, relation, v); isEdge || (u == v && !a.mayLoop) || (drawnBy[position] == i+1 && !a.mayRepeat) {
				return fmt.Errorf("the negative (%d, %d) is an edge, a loop or a repeat", u, v)
			}
			drawnBy[position] = i + 1
			a.negatives++
		}
	}
	for f := range a.config.Tables {
		if err := a.checkBags(b, f); err != nil {
			return err
		}
	}
	return nil
}

func (a *audit) visit(u, relation, v int32) error {
	if a.graph.Kind() == graph.Undirected {
		u, v = min(u, v), max(u, v)
	}
	entry, found := a.graph.Find(u, relation, v)
	if !found || a.visited[entry] {
		return fmt.Errorf("the positive (%d, %d) is not an edge, or came before", u, v)
	}
	a.visited[entry] = true
	a.positives++
	return nil
}

func (a *audit) checkBags(b *loader.Batch, f int) error {
	table := &a.config.Tables[f]
	var want []int64
	for i, node := range b.Nodes[table.NodeType] {
		want = append(want[:0], table.Indices[table.Offsets[node]:table.Offsets[node+1]]...)
		want = slices.DeleteFunc(want, func(index int64) bool { return index == embedding.Pruned })
		got := b.Bags.Bag(f, i)
		outside := slices.ContainsFunc(got, func(index int64) bool { return index < 0 || index >= table.Rows })
		if outside || (b.Faults[f].Bad == 0 && !slices.Equal(got, want)) {
			return fmt.Errorf("node %d has the bag %v in table %q, but was given %v", node, want, table.Name, got)
		}
		a.indices += int64(len(got))
	}
	return nil
}

func (a *audit) finish() error {
	if a.positives != a.graph.Edges() {
		return fmt.Errorf("the epoch had %d of the %d edges", a.positives, a.graph.Edges())
	}
	return nil
}
