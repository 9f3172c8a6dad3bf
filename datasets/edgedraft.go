package datasets

import (
	"fmt"
	"math"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/graph"
)

// edgeFields says which values edges have, besides their ends.
type edgeFields struct{ relation, weight, time bool }

// edgeDraft is an edge set being read.
type edgeDraft struct {
	EdgeSummary
	draft                *draft
	from                 *edgeSource
	has                  edgeFields
	sourceIDs, targetIDs *dictionary
	relations            dictionary
	list                 *edgeList
	partSizes            [All]int64
}

// add takes some edges from one shard. columns has the sources, the targets and
// then those of the relations, weights and times that the set has.
func (s *edgeDraft) add(shard int, columns []rows.Column, where func(int) string) error {
	n := columns[0].Len()
	e, err := s.list.extend(n, s.draft.share)
	if err != nil {
		return err
	}
	if s.from.partOf != nil {
		s.partSizes[s.from.partOf[shard]] += int64(n)
	}
	if err := s.sourceIDs.encode(e.src, &columns[0], where); err != nil {
		return err
	}
	if err := s.targetIDs.encode(e.dst, &columns[1], where); err != nil {
		return err
	}
	if columns = columns[2:]; s.has.relation {
		if err := s.relations.encode(e.Relation, &columns[0], where); err != nil {
			return err
		}
		columns = columns[1:]
	}
	if s.has.weight {
		if err := copyFinite(e.Weight, columns[0].Floats, "weight", where); err != nil {
			return err
		}
		columns = columns[1:]
	}
	if s.has.time {
		return copyFinite(e.Time, columns[0].Floats, "time", where)
	}
	return nil
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func copyFinite[F float32 | float64](dst []F, src []float64, what string, where func(int) string) error {
	for i, value := range src {
		if dst[i] = F(value); !isFinite(float64(dst[i])) {
			return fmt.Errorf("%s: the %s is %v; it must be finite, or left out with --%s none", where(i), what, value, what)
		}
	}
	return nil
}

// finish returns the set, whose graphs are built when they are needed.
func (s *edgeDraft) finish(nodeTypes []NodeType) (*edgeSet, error) {
	set := &edgeSet{EdgeSummary: s.EdgeSummary, relations: s.relations.finish()}
	if set.relations.Len() > graph.MaxRelations {
		return nil, fmt.Errorf("%s: there are %d relations, and the limit is %d; is --relation the right column?", s.from.path, set.relations.Len(), graph.MaxRelations)
	}
	set.Sources, set.Targets = nodeTypes[s.Source].Labels.Len(), nodeTypes[s.Target].Labels.Len()
	set.Relations = set.relations.LabelSummary
	workers := s.draft.opt.Workers
	if err := s.list.seal(func(e edges) {
		s.sourceIDs.renumber(e.src, workers)
		s.targetIDs.renumber(e.dst, workers)
		s.relations.renumber(e.Relation, workers)
	}); err != nil {
		return nil, err
	}
	shape := set.graphOptions(workers)
	set.parts[All] = s.list.graphOf(0, s.list.count, shape)
	if s.from.partOf != nil {
		var start int64
		for part, size := range s.partSizes {
			set.parts[part] = s.list.graphOf(start, start+size, shape)
			start += size
		}
	}
	return set, nil
}
