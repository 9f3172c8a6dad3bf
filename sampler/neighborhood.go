package sampler

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/enum"
	"github.com/edgefeed/edgefeed/internal/op"
)

// All is the fan-out that takes every neighbour.
const All = op.AllNeighbors

// Neighborhood says which neighbours to add to a batch. The zero value adds none.
//
// The first hop expands every node of the batch, and each later hop the nodes that the one before
// it reached for the first time. A batch's positives and their mirrors are left out before drawing.
type Neighborhood struct {
	// Fanout has, for each hop, the most neighbours that a node takes from each relation, or All.
	Fanout []int
	// ByRelation replaces Fanout for some relations, with as many hops. A fan-out may be 0.
	ByRelation map[Relation][]int
	Direction  Direction
	// Weighted draws in proportion to the edges' weights, and never takes an edge of weight 0.
	// Sets without weights stay uniform.
	Weighted bool
	// Replace draws the whole fan-out with replacement, from any node that has a neighbour.
	Replace bool
	// EdgeIDs adds each edge's number in its graph.
	EdgeIDs bool
	Time    Time

	// Over has the edges to follow, which must be training edges. It is nil for the loader's own
	// graph, or the training part of its split. Set is the position in Over.Sets of the set that the positives are from, or are held
	// out of.
	Over *graph.Network
	Set  int
}

// Relation names one relation of one of a network's sets. A plain set has only Number 0.
type Relation struct{ Set, Number int }

// Direction says which of a node's edges lead to its neighbours. Undirected graphs ignore it.
type Direction uint8

// The directions.
const (
	// Usual is In for a directed graph and Both for a bipartite one.
	Usual Direction = iota
	In
	Out
	// Both takes the whole fan-out from each direction.
	Both
)

// Time says whether neighbourhoods are temporal. Each positive or seed then has a tree of its own,
// which it shares only with its negatives, of edges that are strictly earlier than it is. Sets
// without times are there from the start.
type Time uint8

// The choices of Time.
const (
	// AsSplit is Temporal after a split by time (see graph.Split) and for seeds
	// with times, and otherwise Static.
	AsSplit Time = iota
	Temporal
	Static
)

var (
	directionNames = []string{"usual", "in", "out", "both"}
	timeNames      = []string{"as-split", "temporal", "static"}
)

// MarshalText returns "usual", "in", "out" or "both".
func (d Direction) MarshalText() ([]byte, error) { return enum.Name(d, directionNames) }

// UnmarshalText is the inverse of MarshalText.
func (d *Direction) UnmarshalText(name []byte) error { return enum.Parse(d, name, directionNames) }

// MarshalText returns "as-split", "temporal" or "static".
func (t Time) MarshalText() ([]byte, error) { return enum.Name(t, timeNames) }

// UnmarshalText is the inverse of MarshalText.
func (t *Time) UnmarshalText(name []byte) error { return enum.Parse(t, name, timeNames) }

// IsTemporal settles AsSplit, given what that means for the positives or seeds.
func (n *Neighborhood) IsTemporal(asSplit bool) bool {
	return len(n.Fanout) > 0 && (n.Time == Temporal || (n.Time == AsSplit && asSplit))
}

func (n *Neighborhood) validate() error {
	const mostHops = 64
	switch {
	case n.Direction > Both || n.Time > Static:
		return fmt.Errorf("the neighbourhood's Direction (%d) or Time (%d) is none of the constants", n.Direction, n.Time)
	case len(n.Fanout) > mostHops:
		return fmt.Errorf("the neighbourhood has %d hops, and the most is %d", len(n.Fanout), mostHops)
	case len(n.Fanout) == 0 && (n.ByRelation != nil || n.Weighted || n.Replace || n.EdgeIDs || n.Direction != Usual || n.Time == Temporal):
		return errors.New("the neighbourhood has settings but no hops: give its Fanout (--fanout)")
	case n.Weighted && !slices.ContainsFunc(n.Over.Sets, func(set graph.EdgeSet) bool { return set.Graph.Columns().Weight != nil }):
		return errors.New("the neighbourhood is weighted, but the edges have no weights (--weight)")
	}
	for relation, fanout := range n.ByRelation {
		if relation.Set < 0 || relation.Set >= len(n.Over.Sets) ||
			relation.Number < 0 || relation.Number >= max(1, n.Over.Sets[relation.Set].Graph.Relations()) {
			return fmt.Errorf("there is a fan-out for relation %d of edge set %d, which does not exist", relation.Number, relation.Set)
		}
		if len(fanout) != len(n.Fanout) {
			return fmt.Errorf("a relation's fan-out %v must have as many hops as the general one, %v", fanout, n.Fanout)
		}
	}
	for _, fanout := range append(slices.Collect(maps.Values(n.ByRelation)), n.Fanout) {
		if slices.ContainsFunc(fanout, func(k int) bool { return k < All || k > op.MaxLen }) {
			return fmt.Errorf("the fan-out is %v, and each hop's must be from 0 to %d, or %d for all neighbours", fanout, op.MaxLen, All)
		}
	}
	return nil
}

// fanouts returns a hop's fan-out for each relation of a set.
func (n *Neighborhood) fanouts(set, hop int) []int32 {
	fanouts := make([]int32, max(1, n.Over.Sets[set].Graph.Relations()))
	for number := range fanouts {
		fanouts[number] = int32(n.Fanout[hop])
		if own, ok := n.ByRelation[Relation{set, number}]; ok {
			fanouts[number] = int32(own[hop])
		}
	}
	return fanouts
}

// routes lists the ways in which the sets are followed.
func (n *Neighborhood) routes() (routes []Route) {
	for i, set := range n.Over.Sets {
		direction := n.Direction
		switch kind := set.Graph.Kind(); {
		case kind == graph.Undirected, kind == graph.Directed && direction == Usual:
			direction = In
		case direction == Usual:
			direction = Both
		}
		if direction != Out {
			routes = append(routes, Route{Set: int64(i), NodeType: int64(set.Target), NeighborType: int64(set.Source)})
		}
		if direction != In {
			routes = append(routes, Route{Set: int64(i), NodeType: int64(set.Source), NeighborType: int64(set.Target), Outward: 1})
		}
	}
	return routes
}

// Route is one set of edges, followed in one direction.
type Route struct {
	// Set is a position in Neighborhood.Over.Sets, or 0 without those.
	Set int64
	// NodeType is the type of the nodes that are expanded, and NeighborType of those reached.
	NodeType, NeighborType int64
	// Outward is 1 if the edges go from node to neighbour, and 0 if they go from neighbour to
	// node or have no direction.
	Outward int64
}
