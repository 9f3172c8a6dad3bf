package sampler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/par"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// Scope narrows the pairs that negatives come from. What it leaves zero comes from the graph's
// graph.Split, and without one is every pair.
type Scope struct {
	// Candidates lists, in ascending order, the only nodes that may be drawn: one list, or for
	// a bipartite graph the sources and then the targets. It is nil for all nodes.
	Candidates [][]int32
	// Half is BothHalves for all pairs, or 1 or 2 for one of two fixed halves of them. A pair
	// and its mirror are in the same half whatever the seed, so validation negatives
	// from one half are never test negatives from the other.
	Half int
	// Types divides the nodes of a graph that is not bipartite into ranges, by the first node of
	// each. A negative then has the type of the node that it replaces.
	Types []int32
}

// BothHalves is the Scope.Half that lets validation and test negatives overlap.
const BothHalves = -1

// Within returns the scope with the defaults of a graph's split.
func (s Scope) Within(split graph.Split) Scope {
	if s.Half = cmp.Or(s.Half, split.Half); s.Candidates == nil {
		s.Candidates = split.Candidates
	}
	return s
}

func (s Scope) whole() bool { return s.Candidates == nil && s.Half <= 0 && s.Types == nil }

func (s Scope) validate(g *graph.Graph) error {
	if s.Half < BothHalves || s.Half > 2 {
		return fmt.Errorf("the setting Half is %d, and must be 1, 2 or BothHalves", s.Half)
	}
	if s.Types != nil && (g.Kind() == graph.Bipartite || len(s.Types) == 0 || s.Types[0] != 0 ||
		!slices.IsSorted(s.Types) || int(slices.Max(s.Types)) > g.Sources()) {
		return fmt.Errorf("the setting Types must ascend from 0 to at most %d, in a graph that is not bipartite", g.Sources())
	}
	if s.Candidates == nil {
		return nil
	}
	counts := g.Network().Nodes
	if len(s.Candidates) != len(counts) {
		return errors.New("the setting Candidates needs one list for each node type")
	}
	for nodeType, nodes := range s.Candidates {
		for i, node := range nodes {
			if node < 0 || int(node) >= counts[nodeType] || (i > 0 && node <= nodes[i-1]) {
				return fmt.Errorf("the setting Candidates[%d] has %d at position %d, but must ascend and stay below %d",
					nodeType, node, i, counts[nodeType])
			}
		}
	}
	return nil
}

func (s Scope) typeOf(node int32) int32 {
	after, _ := slices.BinarySearch(s.Types, node+1)
	return int32(max(0, after-1))
}

// typeEnd returns a node number that is above those of a type, and not above any of the next.
func (s Scope) typeEnd(nodeType int32) int32 {
	if int(nodeType)+1 < len(s.Types) {
		return s.Types[nodeType+1]
	}
	return graph.MaxNodes
}

// candidates returns those at the Head, or else at the tail, or nil for all nodes.
func (s Scope) candidates(side int) []int32 {
	switch {
	case s.Candidates == nil:
		return nil
	case side == Head:
		return append([]int32{}, s.Candidates[0]...)
	}
	return append([]int32{}, s.Candidates[len(s.Candidates)-1]...)
}

// members returns which of count nodes are candidates at a side.
func (s Scope) members(side, count int) []bool {
	if s.Candidates == nil {
		return slices.Repeat([]bool{true}, count)
	}
	members := make([]bool, count)
	for _, node := range s.candidates(side) {
		members[node] = true
	}
	return members
}

// colour sorts nodes into two classes of equal size. Half 1 is the pairs within a
// class and half 2 the pairs across.
func (s Scope) colour(node int32) int32 {
	if s.Half <= 0 {
		return 0
	}
	return int32((rng.Mix(uint64(node>>1)+1) ^ uint64(node)) & 1)
}

func (s Scope) poolOf(node int32) int32 { return 2*s.typeOf(node) + s.colour(node) }

// narrow gives each row the pool of the nodes in scope, and restates its barred nodes as slots of
// that pool. Drawing then needs no further test, and counts stay exact. With onlyCandidateSources,
// other sources have no negatives.
func (s Scope) narrow(whole *space, side int, onlyCandidateSources bool, workers int) *space {
	if s.whole() {
		return whole
	}
	narrow := &space{keys: whole.keys, HostSpace: op.HostSpace{
		Sources: whole.Sources, Targets: whole.Targets, Offsets: mem.Make[int64](whole.Sources + 1),
		PoolStart: mem.Make[int32](whole.Sources), PoolSize: mem.Make[int32](whole.Sources),
	}}
	placeOf := s.fillPools(narrow, side)
	var isSource []bool
	if onlyCandidateSources {
		isSource = s.members(Head, whole.Sources)
	}
	eachBarredSlot := func(row int, visit func(slot int32)) {
		for target := range whole.Row(int32(row)).AllBarred {
			if slot := placeOf[target] - narrow.PoolStart[row]; slot >= 0 && slot < narrow.PoolSize[row] {
				visit(slot)
			}
		}
	}
	par.Each(workers, whole.Sources, rowGrain, func(row int) {
		if isSource == nil || isSource[row] {
			key := whole.key(int32(row))
			pool := 2*key.nodeType + (s.colour(key.node) ^ int32(s.Half/2))
			narrow.PoolStart[row], narrow.PoolSize[row] = narrow.pools[pool], narrow.pools[pool+1]-narrow.pools[pool]
			eachBarredSlot(row, func(int32) { narrow.Offsets[row+1]++ })
		}
	})
	narrow.Barred = mem.Make[int32](int(accumulate(narrow.Offsets)))
	par.Each(workers, whole.Sources, rowGrain, func(row int) {
		barred := narrow.Barred[:narrow.Offsets[row]]
		eachBarredSlot(row, func(slot int32) { barred = append(barred, slot) })
	})
	return narrow
}

// fillPools deals the targets in scope into a space's pools. It returns each target's place in
// PoolNodes, or Missing.
func (s Scope) fillPools(narrow *space, side int) (placeOf []int32) {
	pools := make([][]int32, 2*max(1, len(s.Types)))
	for target, isCandidate := range s.members(side, narrow.Targets) {
		if isCandidate {
			pool := &pools[s.poolOf(int32(target))]
			*pool = append(*pool, int32(target))
		}
	}
	narrow.pools, narrow.PoolNodes = []int32{0}, mem.Make[int32](narrow.Targets)[:0]
	for _, pool := range pools {
		narrow.PoolNodes = append(narrow.PoolNodes, pool...)
		narrow.pools = append(narrow.pools, int32(len(narrow.PoolNodes)))
	}
	placeOf = slices.Repeat([]int32{Missing}, narrow.Targets)
	for place, target := range narrow.PoolNodes {
		placeOf[target] = int32(place)
	}
	return placeOf
}
