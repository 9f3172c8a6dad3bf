package graph

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/par"
)

// grain is the number of elements in one task of a simple parallel loop.
const grain = 1 << 16

// FromEdges builds the graph of the edges src[i] → dst[i], which may be in any
// order and may repeat. It neither changes nor keeps its arguments.
func FromEdges[I Index](src, dst []I, opt Options) (*Graph, error) {
	if len(src) != len(dst) {
		return nil, fmt.Errorf("graph: src has %d ids and dst has %d", len(src), len(dst))
	}
	if err := opt.check(len(dst)); err != nil {
		return nil, err
	}
	sources, err := countIDs("src", src, opt.Nodes, MaxNodes, opt.Workers)
	if err != nil {
		return nil, err
	}
	size, err := measure(sources, "dst", dst, opt)
	if err != nil {
		return nil, err
	}
	return build(src, dst, opt.Columns, size, par.Workers(opt.Workers)), nil
}

// FromCSR builds the graph in which source u has the targets
// targets[offsets[u]:offsets[u+1]]. Rows may be unsorted and may repeat a
// target, and an undirected edge may be in either row or both. Options.Nodes
// defaults to the number of rows. It neither changes nor keeps its arguments.
func FromCSR[O, I Index](offsets []O, targets []I, opt Options) (*Graph, error) {
	size, err := measureCSR(offsets, targets, opt)
	if err != nil {
		return nil, err
	}
	workers := par.Workers(opt.Workers)
	return build(expandRows[I](offsets, workers), targets, opt.Columns, size, workers), nil
}

func (opt *Options) check(edges int) error {
	switch {
	case opt.Kind > Bipartite:
		return fmt.Errorf("graph: unknown %s", opt.Kind)
	case opt.Nodes < 0 || opt.Nodes > MaxNodes:
		return fmt.Errorf("graph: Nodes is %d, outside [0, %d]", opt.Nodes, MaxNodes)
	case opt.Targets < 0 || opt.Targets > MaxNodes:
		return fmt.Errorf("graph: Targets is %d, outside [0, %d]", opt.Targets, MaxNodes)
	case opt.Targets != 0 && opt.Kind != Bipartite:
		return fmt.Errorf("graph: Targets is for bipartite graphs, and this one is %s", opt.Kind)
	case opt.Relations < 0 || opt.Relations > MaxRelations:
		return fmt.Errorf("graph: Relations is %d, outside [0, %d]", opt.Relations, MaxRelations)
	case opt.Relations > 0 && opt.Columns.Relation == nil && edges > 0:
		return fmt.Errorf("graph: Relations is %d, but there is no Columns.Relation", opt.Relations)
	}
	return cmp.Or(
		checkLength("Relation", opt.Columns.Relation, edges),
		checkLength("Weight", opt.Columns.Weight, edges),
		checkLength("Time", opt.Columns.Time, edges),
		checkFinite("Weight", opt.Columns.Weight),
		checkFinite("Time", opt.Columns.Time),
	)
}

func checkLength[T any](name string, column []T, edges int) error {
	if column != nil && len(column) != edges {
		return fmt.Errorf("graph: Columns.%s has %d values for %d edges", name, len(column), edges)
	}
	return nil
}

func checkFinite[F float32 | float64](name string, column []F) error {
	for i, value := range column {
		if !(math.Abs(float64(value)) <= math.MaxFloat64) {
			return fmt.Errorf("graph: Columns.%s[%d] is %v", name, i, value)
		}
	}
	return nil
}

// measure checks the targets and relations, and settles the graph's sizes.
func measure[I Index](sources int, name string, dst []I, opt Options) (shape, error) {
	size := shape{kind: opt.Kind, sources: sources}
	stated := opt.Nodes
	if opt.Kind == Bipartite {
		stated = opt.Targets
	}
	var err error
	if size.targets, err = countIDs(name, dst, stated, MaxNodes, opt.Workers); err != nil {
		return size, err
	}
	if opt.Kind != Bipartite {
		size.sources = max(size.sources, size.targets)
		size.targets = size.sources
	}
	size.relations, err = countIDs("Columns.Relation", opt.Columns.Relation, opt.Relations, MaxRelations, opt.Workers)
	return size, err
}

func measureCSR[O, I Index](offsets []O, targets []I, opt Options) (shape, error) {
	if len(offsets) == 0 {
		return shape{}, errors.New("graph: offsets is empty; it needs an entry for each source and one more")
	}
	rows := len(offsets) - 1
	opt.Nodes = cmp.Or(opt.Nodes, rows)
	if err := opt.check(len(targets)); err != nil {
		return shape{}, err
	}
	switch {
	case opt.Nodes != rows:
		return shape{}, fmt.Errorf("graph: Nodes is %d, but offsets describes %d rows", opt.Nodes, rows)
	case offsets[0] != 0:
		return shape{}, fmt.Errorf("graph: offsets[0] is %d, not 0", offsets[0])
	case int64(offsets[rows]) != int64(len(targets)):
		return shape{}, fmt.Errorf("graph: offsets[%d] is %d, but there are %d targets", rows, offsets[rows], len(targets))
	}
	for u := range rows {
		if offsets[u+1] < offsets[u] {
			return shape{}, fmt.Errorf("graph: offsets[%d] is %d, below the %d before it", u+1, offsets[u+1], offsets[u])
		}
	}
	return measure(rows, "targets", targets, opt)
}

// countIDs returns stated, or if that is 0 the largest id plus one. It reports
// the first id that is out of range.
func countIDs[I Index](name string, ids []I, stated, most, workers int) (int, error) {
	if len(ids) == 0 {
		return stated, nil
	}
	// As unsigned numbers, negative ids are the largest of all.
	largest := make([]uint64, (len(ids)+grain-1)/grain)
	par.For(par.Workers(workers), len(ids), grain, func(_, from, to int) {
		var top uint64
		for _, id := range ids[from:to] {
			top = max(top, uint64(id))
		}
		largest[from/grain] = top
	})
	limit := uint64(cmp.Or(stated, most))
	if top := slices.Max(largest); top < limit {
		return cmp.Or(stated, int(top)+1), nil
	}
	at := slices.IndexFunc(ids, func(id I) bool { return uint64(id) >= limit })
	return 0, fmt.Errorf("graph: %s[%d] is %d, outside [0, %d)", name, at, ids[at], limit)
}

// expandRows returns the source of every entry of a CSR.
func expandRows[I, O Index](offsets []O, workers int) []I {
	sources := make([]I, offsets[len(offsets)-1])
	par.For(workers, len(offsets)-1, grain/16, func(_, from, to int) {
		for u := from; u < to; u++ {
			row := sources[offsets[u]:offsets[u+1]]
			for i := range row {
				row[i] = I(u)
			}
		}
	})
	return sources
}

// makeLike returns n values if column exists, and nil if it does not.
func makeLike[T mem.Scalar](column []T, n int) []T {
	if column == nil {
		return nil
	}
	return mem.Make[T](n)
}
