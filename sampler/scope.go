package sampler

import (
	"errors"
	"fmt"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// Scope narrows the pairs that negatives come from, for the parts of a split. The
// zero value is every pair.
type Scope struct {
	// Candidates lists, for each node type and in ascending order, the only nodes
	// that may be drawn. It is nil for all nodes.
	Candidates [][]int32
	// Half is 0 for all pairs, or 1 or 2 for one of two fixed halves of them. A pair
	// and its mirror are in the same half whatever the seed, so validation negatives
	// from one half are never test negatives from the other.
	Half int
}

func (s Scope) whole() bool { return s.Candidates == nil && s.Half == 0 }

// nodeCounts returns the number of nodes of each type: one number, or for a
// bipartite graph the sources and then the targets.
func nodeCounts(g *graph.Graph) []int {
	if g.Kind() == graph.Bipartite {
		return []int{g.Sources(), g.Targets()}
	}
	return []int{g.Sources()}
}

func (s Scope) validate(g *graph.Graph) error {
	if s.Half < 0 || s.Half > 2 {
		return fmt.Errorf("the setting Half is %d, and must be 0, 1 or 2", s.Half)
	}
	if s.Candidates == nil {
		return nil
	}
	counts := nodeCounts(g)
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

// members returns which of a type's count nodes are candidates.
func (s Scope) members(nodeType, count int) []bool {
	members := make([]bool, count)
	if s.Candidates == nil {
		for i := range members {
			members[i] = true
		}
		return members
	}
	for _, node := range s.Candidates[min(nodeType, len(s.Candidates)-1)] {
		members[node] = true
	}
	return members
}

// colour sorts nodes into two classes of equal size. Half 1 is the pairs within a
// class and half 2 the pairs across.
func (s Scope) colour(node int32) int {
	if s.Half == 0 {
		return 0
	}
	return int((rng.Mix(uint64(node>>1)+1) ^ uint64(node)) & 1)
}

// space returns the negatives of a graph. With onlyCandidateSources, other sources
// have none.
func (s Scope) space(g *graph.Graph, selfLoops, onlyCandidateSources bool) op.HostSpace {
	offsets, targets := g.CSR()
	space := op.HostSpace{
		Sources: g.Sources(), Targets: g.Targets(), Offsets: offsets, Barred: targets,
		BarSelf: !selfLoops && g.Kind() != graph.Bipartite,
	}
	if s.whole() {
		return space
	}
	return s.narrow(&space, onlyCandidateSources)
}

// narrow gives each source the pool of the targets in scope, and restates its
// barred targets as slots of that pool. Drawing then needs no further test, and
// counts stay exact.
func (s Scope) narrow(whole *op.HostSpace, onlyCandidateSources bool) op.HostSpace {
	isSource, isTarget := s.members(0, whole.Sources), s.members(1, whole.Targets)
	var pools [2][]int32
	slotOf := make([]int32, whole.Targets)
	for target := range int32(whole.Targets) {
		if isTarget[target] {
			pool := &pools[s.colour(target)]
			slotOf[target] = int32(len(*pool))
			*pool = append(*pool, target)
		}
	}
	narrow := op.HostSpace{
		Sources: whole.Sources, Targets: whole.Targets,
		Offsets:   make([]int64, whole.Sources+1),
		Barred:    []int32{},
		PoolNodes: append(append([]int32{}, pools[0]...), pools[1]...),
		PoolStart: make([]int32, whole.Sources),
		PoolSize:  make([]int32, whole.Sources),
	}
	for source := range int32(whole.Sources) {
		if isSource[source] || !onlyCandidateSources {
			colour := s.colour(source) ^ s.Half/2
			narrow.PoolStart[source], narrow.PoolSize[source] = int32(colour*len(pools[0])), int32(len(pools[colour]))
			for target := range whole.Row(source).AllBarred {
				if isTarget[target] && s.colour(target) == colour {
					narrow.Barred = append(narrow.Barred, slotOf[target])
				}
			}
		}
		narrow.Offsets[source+1] = int64(len(narrow.Barred))
	}
	return narrow
}
