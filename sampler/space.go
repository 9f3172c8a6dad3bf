package sampler

import (
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/op"
)

// space is an op.HostSpace and the meaning of its rows.
type space struct {
	op.HostSpace
	// keys is nil if row u is simply source u.
	keys []rowKey
	// pools has the bounds of the distinct pools in PoolNodes, or of all targets.
	pools []int32
}

// rowKey is what a row's positives have in common.
type rowKey struct {
	// node is the end that stays.
	node, relation int32
	// nodeType is that of the end that is replaced.
	nodeType int32
	side     uint8
}

func (s *space) key(row int32) rowKey {
	if s.keys == nil {
		return rowKey{node: row}
	}
	return s.keys[row]
}

// plainSpace has a row for each source.
func plainSpace(g *graph.Graph, barSelf bool) *space {
	offsets, targets := g.CSR()
	return &space{
		HostSpace: op.HostSpace{Sources: g.Sources(), Targets: g.Targets(), Offsets: offsets, Barred: targets, BarSelf: barSelf},
		pools:     []int32{0, int32(g.Targets())},
	}
}

// openSpace has one row that bars nothing, for negatives that are shared.
func openSpace(nodes int, candidates []int32) *space {
	s := &space{
		HostSpace: op.HostSpace{Sources: 1, Targets: nodes, Offsets: []int64{0, 0}, Barred: []int32{}},
		keys:      []rowKey{{node: Missing}}, pools: []int32{0, int32(nodes)},
	}
	if candidates != nil {
		s.pools[1] = int32(len(candidates))
		s.PoolNodes, s.PoolStart, s.PoolSize = candidates, s.pools[:1], s.pools[1:]
	}
	return s
}

// slotNodes returns the nodes of all pools, end to end.
func (s *space) slotNodes(yield func(at int, node int32) bool) {
	for at := range s.pools[len(s.pools)-1] {
		node := at
		if s.PoolNodes != nil {
			node = s.PoolNodes[at]
		}
		if !yield(int(at), node) {
			return
		}
	}
}

// poolSum adds up a value of each slot of a row, given its running sum over all pools.
func (s *space) poolSum(before []int64, row int32) int64 {
	return before[s.FirstSlot(row)+s.Width(row)] - before[s.FirstSlot(row)]
}

// allowedSum is poolSum without the barred slots.
func (s *space) allowedSum(before []int64, row int32) int64 {
	sum, own := s.poolSum(before, row), before[s.FirstSlot(row):]
	for slot := range s.Row(row).AllBarred {
		sum -= own[slot+1] - own[slot]
	}
	return sum
}
