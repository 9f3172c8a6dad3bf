package sampler

import (
	"math"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
)

// globalPairs is the part of a Recipe that only Global negatives have.
type globalPairs struct {
	unordered    bool
	allowedPairs int64
	// before is present when pairs are drawn by rank.
	before op.Buf[int64]
}

func (r *Recipe) preparePairs(resident *op.Resident, g *graph.Graph, scope Scope) error {
	r.unordered = g.Kind() == graph.Undirected
	byRank := true
	if scope.whole() {
		pairs := int64(g.Sources()) * int64(g.Targets())
		barred := g.Edges()
		if r.unordered {
			pairs = (pairs + int64(g.Sources())) / 2
		}
		if r.host.BarSelf {
			barred += int64(g.Sources()) - g.SelfLoops()
		}
		r.allowedPairs = pairs - barred
		byRank = op.Crowded(pairs, barred, int64(r.negatives.Count()))
	} else {
		for source := range int32(g.Sources()) {
			r.allowedPairs += r.pairsOf(source)
		}
	}
	if r.negatives.short(r.allowedPairs, r.negatives.Count()) {
		return &TooFewError{Node: Missing, Have: r.allowedPairs, Want: int64(r.negatives.Count())}
	}
	if byRank && r.negatives.Count() > 0 {
		r.before = op.Derive(resident, g.Sources()+1, func(before []int64) {
			for source := range int32(g.Sources()) {
				before[source+1] = before[source] + r.pairsOf(source)
			}
		})
	}
	return nil
}

// pairsOf counts a source's allowed pairs. An unordered pair counts for its
// smaller end.
func (r *Recipe) pairsOf(source int32) int64 {
	row := r.host.Row(source)
	if r.unordered {
		return row.Allowed() - row.AllowedBelow(r.host.SlotsBelow(source, int64(source)))
	}
	return row.Allowed()
}

func (r *Recipe) recordPairs(plan *pipeline.Plan, drawn *Drawn) {
	drawn.Pairs = op.AllocPairs(plan, r.negatives.Count())
	switch replace := r.negatives.Has(Replace); {
	case r.negatives.Count() == 0:
	case r.before.Present():
		plan.RankPairs(op.RankPairs{
			Seed: r.seed, Space: r.space, Before: r.before, Total: r.allowedPairs,
			Replace: replace, Unordered: r.unordered, Out: drawn.Pairs, Short: drawn.Missing,
		})
	case replace:
		plan.DrawPairs(op.DrawPairs{Seed: r.seed, Space: r.space, Unordered: r.unordered, Out: drawn.Pairs})
	default:
		r.recordDistinctPairs(plan, drawn.Pairs)
	}
}

// recordDistinctPairs keeps the first distinct draws. More draws only add to the
// end of the sequence, so their number cannot change the result.
func (r *Recipe) recordDistinctPairs(plan *pipeline.Plan, out op.Pairs) {
	capacity := plan.Capacity("draws", drawsFor(out.Src.Len(), r.allowedPairs))
	draws := op.AllocPairs(plan, capacity.Len)
	plan.DrawPairs(op.DrawPairs{Seed: r.seed, Space: r.space, Unordered: r.unordered, Out: draws})
	plan.DistinctPairs(op.DistinctPairs{
		In: draws, Sources: r.space.Sources, Targets: r.space.Targets, Unordered: r.unordered, Out: out,
	})
	plan.Then(func() error {
		if plan.Step().Padding() {
			return nil
		}
		return capacity.Require(int64(capacity.Len + out.Src.Len() - out.Src.Used()))
	})
}

// drawsFor returns enough draws, all but always, to meet n distinct values among
// allowed, which is at least 2n.
func drawsFor(n int, allowed int64) int {
	repeats := max(0, -float64(allowed)*math.Log1p(-float64(n)/float64(allowed))-float64(n))
	return n + int(repeats+8*math.Sqrt(repeats)) + 16
}
