package sampler

import (
	"slices"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/mem"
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

// keyedSpace has a row for each key that the edges of known have, on the sides that are replaced.
// It also returns the rows of each edge of positives.
func keyedSpace(known, positives *graph.Graph, negatives Negatives, scope Scope, barSelf bool) (*space, []op.Triple) {
	s := &space{HostSpace: op.HostSpace{Targets: known.Targets(), Offsets: []int64{0}, Barred: []int32{}}, keys: []rowKey{}}
	if negatives.side() == Head {
		s.Targets = known.Sources()
	}
	triples := make([]op.Triple, positives.Edges())
	var rowOfEntry []int32
	for side, oriented := Tail, known; side <= Head; side++ {
		// An undirected edge may be reversed, so it needs both rows, and known has them all.
		if known.Kind() != graph.Undirected && !negatives.replaces(side) {
			continue
		}
		if side == Head {
			oriented = known.Transpose()
		}
		if side == Tail || known.Kind() != graph.Undirected {
			rowOfEntry = s.addRows(oriented, uint8(side), scope, barSelf)
		}
		for number, edge := range positives.All {
			relation, entry := positives.Relation(edge.Entry), edge.Entry
			if side == Head {
				entry, _ = oriented.Find(edge.Target, relation, edge.Source)
			} else if positives != known {
				entry, _ = known.Find(edge.Source, relation, edge.Target)
			}
			triples[number].Relation, triples[number].Rows[side] = relation, rowOfEntry[entry]
		}
	}
	s.Sources, s.pools = len(s.keys), []int32{0, int32(s.Targets)}
	s.Offsets, s.Barred = mem.Move(s.Offsets), mem.Move(s.Barred)
	return s, mem.Move(triples)
}

// addRows makes a row of each run of g's entries that have one key, and returns each entry's row.
func (s *space) addRows(g *graph.Graph, side uint8, scope Scope, barSelf bool) (rowOfEntry []int32) {
	offsets, targets := g.CSR()
	rowOfEntry = make([]int32, len(targets))
	for node := range int32(g.Sources()) {
		keyAt := func(entry int64) rowKey { return rowKey{node, g.Relation(entry), scope.typeOf(targets[entry]), side} }
		for from, to := offsets[node], offsets[node]; from < offsets[node+1]; from = to {
			key, first := keyAt(from), len(s.Barred)
			for ; to < offsets[node+1] && keyAt(to) == key; to++ {
				rowOfEntry[to] = int32(len(s.keys))
			}
			s.Barred = append(s.Barred, targets[from:to]...)
			if at, listed := slices.BinarySearch(targets[from:to], node); barSelf && !listed {
				s.Barred = slices.Insert(s.Barred, first+at, node)
			}
			s.keys, s.Offsets = append(s.keys, key), append(s.Offsets, int64(len(s.Barred)))
		}
	}
	return rowOfEntry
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
