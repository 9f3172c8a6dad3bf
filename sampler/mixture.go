package sampler

import (
	"errors"
	"fmt"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

// mixture is some parts made ready to draw from a space.
type mixture struct {
	negatives Negatives
	space     *space
	count     int
	proposals []op.Proposal
	weighted  []weightedLimit
	// byPath says that some proposal needs each item's start.
	byPath bool
}

// weightedLimit is what limits a weighted part: the nodes whose weight is above 0.
type weightedLimit struct {
	drawable []int64
	until    int
}

func newMixture(resident *op.Resident, g *graph.Graph, negatives Negatives, parts []part, s *space) (m *mixture, err error) {
	m = &mixture{negatives: negatives, space: s}
	for i, p := range parts {
		if p.count == 0 {
			continue
		}
		m.count += p.count
		proposal := op.Proposal{Kind: op.Evenly, Until: m.count, Origin: int8(i)}
		switch p.method {
		case byDegree, weighted:
			err = m.holdWeights(resident, &proposal, &p, g)
		case twoHop:
			m.byPath = true
			err = holdPaths(resident, &proposal, g, negatives.side())
		case fromLists:
			err = m.holdLists(resident, &proposal, p.lists, g)
		case uniform:
		}
		if err != nil {
			return nil, err
		}
		if m.proposals = append(m.proposals, proposal); p.hard() {
			m.proposals = append(m.proposals, op.Proposal{Kind: op.Evenly, Until: m.count, Origin: TopUp})
		}
	}
	return m, nil
}

func (m *mixture) holdWeights(resident *op.Resident, proposal *op.Proposal, p *part, g *graph.Graph) error {
	nodeWeights, err := p.nodeWeights(g, m.negatives.side(), m.space.Targets)
	if err != nil {
		return err
	}
	weights := m.space.weigh(nodeWeights)
	m.weighted = append(m.weighted, weightedLimit{weights.drawable, m.count})
	proposal.Kind, proposal.Buckets, proposal.Before = op.ByWeight, op.Keep(resident, mem.Move(weights.buckets)), op.Keep(resident, weights.before)
	if m.negatives.Has(LogProbs) {
		proposal.Totals = op.Derive(resident, m.space.Sources, func(totals []int64) {
			for row := range totals {
				totals[row] = m.space.allowedSum(weights.before, int32(row))
			}
		})
	}
	return nil
}

// holdLists restates the caller's candidates as the allowed slots of each row.
func (m *mixture) holdLists(resident *op.Resident, proposal *op.Proposal, lists, g *graph.Graph) error {
	switch {
	case lists == nil:
		return errors.New("the lists of candidate negatives are nil")
	case lists.Sources() != g.Sources() || lists.Targets() != g.Targets() || (lists.Relations() != 0 && lists.Relations() != g.Relations()):
		return fmt.Errorf("the lists of candidate negatives are over %d × %d nodes and %d relations, but the graph has %d × %d and %d",
			lists.Sources(), lists.Targets(), lists.Relations(), g.Sources(), g.Targets(), g.Relations())
	}
	bySide := [2]*graph.Graph{Tail: lists}
	if m.negatives.replaces(Head) {
		bySide[Head] = lists.Transpose()
	}
	s := m.space
	offsets, slots := make([]int64, s.Sources+1), []int32{}
	for row := range int32(s.Sources) {
		key := s.key(row)
		if lists.Relations() == 0 {
			key.relation = 0
		}
		for _, node := range bySide[key.side].Related(key.node, key.relation) {
			if slot := s.AllowedSlot(row, node); slot != Missing {
				slots = append(slots, slot)
			}
		}
		offsets[row+1] = int64(len(slots))
	}
	proposal.Kind, proposal.First = op.FromList, op.Adjacency{Offsets: op.Keep(resident, offsets), Neighbors: op.Keep(resident, slots)}
	return nil
}

func holdPaths(resident *op.Resident, proposal *op.Proposal, g *graph.Graph, side int) error {
	first, second, err := twoHops(g, side)
	if err != nil {
		return err
	}
	hold := func(hop *graph.Graph) op.Adjacency {
		offsets, targets := hop.CSR()
		return holdAdjacency(resident, offsets, targets, hop == g)
	}
	_, middles := first.CSR()
	proposal.Kind, proposal.First, proposal.Second = op.ByPath, hold(first), hold(second)
	proposal.Before = op.Derive(resident, len(middles)+1, func(before []int64) {
		for entry, middle := range middles {
			before[entry+1] = before[entry] + int64(len(second.Neighbors(middle)))
		}
	})
	return nil
}

// holdAdjacency declares arrays that are the caller's own, or else were made for the purpose.
func holdAdjacency(resident *op.Resident, offsets []int64, neighbors []int32, callers bool) op.Adjacency {
	if neighbors == nil {
		neighbors = []int32{}
	}
	if callers {
		return op.Adjacency{Offsets: op.Hold(resident, offsets), Neighbors: op.Hold(resident, neighbors)}
	}
	return op.Adjacency{Offsets: op.Keep(resident, offsets), Neighbors: op.Keep(resident, neighbors)}
}

// twoHops returns the graphs that paths follow. They take no notice of relations, nor of
// direction in a knowledge graph or where heads are replaced.
func twoHops(g *graph.Graph, side int) (first, second *graph.Graph, err error) {
	if g.Kind() == graph.Directed && (g.Relations() > 0 || side != Tail) {
		offsets, targets := g.CSR()
		if g, err = graph.FromCSR(offsets, targets, graph.Options{Kind: graph.Undirected}); err != nil {
			return nil, nil, err
		}
	}
	g = g.WithoutRelations()
	switch {
	case g.Kind() != graph.Bipartite:
		return g, g, nil
	case side == Head:
		return g, g.Transpose(), nil
	}
	return g.Transpose(), g, nil
}
