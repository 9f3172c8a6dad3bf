package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/internal/par"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// View returns a graph over the caller's arrays, such as those of a mapped
// file, without copying them. They must already be as CSR and Columns would
// return them, which View checks, and must not change while the graph is in use.
func View(offsets []int64, targets []int32, opt Options) (*Graph, error) {
	size, err := measureCSR(offsets, targets, opt)
	if err != nil {
		return nil, err
	}
	g := &Graph{shape: size, offsets: offsets, neighbors: targets, columns: opt.Columns, workers: par.Workers(opt.Workers)}
	if g.relations == 0 {
		g.columns.Relation = nil
	}
	const rowsPerTask = grain / 16
	audits := make([]audit, (g.sources+rowsPerTask-1)/rowsPerTask)
	par.For(g.workers, g.sources, rowsPerTask, func(_, from, to int) {
		audits[from/rowsPerTask] = g.audit(from, to)
	})
	var balance uint64
	for _, a := range audits {
		if a.err != nil {
			return nil, a.err
		}
		g.selfLoops, balance = g.selfLoops+a.loops, balance+a.balance
	}
	if balance != 0 {
		return nil, errors.New("graph: an undirected edge is in only one of its two rows")
	}
	return g, nil
}

// audit is what a range of rows shows.
type audit struct {
	loops int64
	// balance adds a hash of each undirected edge in its lower row and subtracts
	// it in its upper one, which checks symmetry without a search.
	balance uint64
	err     error
}

func (g *Graph) audit(from, to int) (a audit) {
	for u := int32(from); int(u) < to; u++ {
		for at, end := g.offsets[u], g.offsets[u+1]; at < end; {
			run, relation := g.neighbors[at:end], int32(0)
			if g.relations > 0 {
				relations := g.columns.Relation[at:end]
				relation = relations[0]
				if next := slices.IndexFunc(relations, func(r int32) bool { return r != relation }); next >= 0 {
					if run = run[:next]; relations[next] < relation {
						return audit{err: fmt.Errorf("graph: Columns.Relation[%d] is below the one before it in its row", at+int64(next))}
					}
				}
			}
			below, previous := 0, int32(-1)
			for i, v := range run {
				if v <= previous {
					return audit{err: fmt.Errorf("graph: targets[%d] is %d, not above the %d before it in its row", at+int64(i), v, previous)}
				}
				below, previous = below+int(uint32(v-u)>>31), v
			}
			above := run[below:]
			if g.kind != Bipartite && len(above) > 0 && above[0] == u {
				a.loops, above = a.loops+1, above[1:]
			}
			if g.kind == Undirected {
				a.balance += hashEdges(u, relation, above) - hashEdges(u, relation, run[:below])
			}
			at += int64(len(run))
		}
	}
	return a
}

func hashEdges(u, relation int32, targets []int32) (sum uint64) {
	salt := rng.Mix(uint64(relation))
	for _, v := range targets {
		sum += rng.Mix(uint64(min(u, v))<<32 | uint64(max(u, v)) ^ salt)
	}
	return sum
}
