package sampler

import (
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/par"
	"github.com/edgefeed/edgefeed/internal/pipeline"
)

// Recipe is negatives made ready for one graph. It is how package loader and the
// samplers here share their logic, and is of no use outside edgefeed.
type Recipe struct {
	negatives Negatives
	seed      uint64
	unordered bool
	host      op.HostSpace
	space     op.Space

	// Global negatives only.
	allowedPairs int64
	// before is present when pairs are drawn by rank.
	before op.Buf[int64]
}

// NewRecipe declares what the negatives keep in memory. Global negatives that
// cannot be drawn fail here; those of Uniform depend on the sources, and fail in
// CheckSources.
func NewRecipe(resident *op.Resident, g *graph.Graph, negatives Negatives, options Options) (*Recipe, error) {
	switch {
	case g == nil:
		return nil, errors.New("the graph is nil")
	case g.Relations() > 0:
		return nil, errors.New("negatives cannot be drawn from a graph with relation types")
	case negatives.count < 0 || negatives.count > op.MaxLen/2:
		return nil, fmt.Errorf("asked for %d negatives; the number must be from 0 to %d", negatives.count, op.MaxLen/2)
	}
	if err := options.Scope.validate(g); err != nil {
		return nil, err
	}
	r := &Recipe{negatives: negatives, seed: options.Seed, unordered: g.Kind() == graph.Undirected}
	r.host = options.Scope.space(g, negatives.Has(SelfLoops), negatives.global)
	if negatives.count > 0 {
		r.space = r.host.Hold(resident, par.Workers(options.Workers))
	}
	if negatives.global {
		return r, r.preparePairs(resident, g, options.Scope)
	}
	return r, nil
}

func (r *Recipe) preparePairs(resident *op.Resident, g *graph.Graph, scope Scope) error {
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
		byRank = op.Crowded(pairs, barred, int64(r.negatives.count))
	} else {
		for source := range int32(g.Sources()) {
			r.allowedPairs += r.pairsOf(source)
		}
	}
	if r.negatives.short(r.allowedPairs) {
		return &TooFewError{Node: Missing, Have: r.allowedPairs, Want: int64(r.negatives.count)}
	}
	if byRank && r.negatives.count > 0 {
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

// CheckSources returns a TooFewError for the first of the sources that has too
// few negatives.
func (r *Recipe) CheckSources(sources iter.Seq[int32]) error {
	if r.negatives.global {
		return nil
	}
	var tooFew *TooFewError
	for source := range sources {
		// Most rows pass without a search for their self-loop.
		atLeast := r.host.Width(source) - (r.host.Offsets[source+1] - r.host.Offsets[source]) - 1
		if atLeast >= int64(r.negatives.count) {
			continue
		}
		switch allowed := r.host.Row(source).Allowed(); {
		case !r.negatives.short(allowed):
		case tooFew == nil:
			tooFew = &TooFewError{Node: source, Have: allowed, Want: int64(r.negatives.count)}
		default:
			tooFew.Others++
		}
	}
	if tooFew == nil {
		return nil
	}
	return tooFew
}

// Drawn is one step's negatives.
type Drawn struct {
	// Pairs has no Src for the negatives of Uniform, which keep their positive's.
	op.Pairs
	// Missing counts the places that are Missing.
	Missing op.Cell
}

// Record issues the primitives that draw one step's negatives. Global negatives
// ignore the sources.
func (r *Recipe) Record(plan *pipeline.Plan, sources op.List[int32]) Drawn {
	n, replace := r.negatives.count, r.negatives.Has(Replace)
	drawn := Drawn{Missing: op.NewCell(plan)}
	if !r.negatives.global {
		drawn.Dst = op.AllocList[int32](plan, sources.Len()*n)
		if n > 0 {
			plan.DrawTargets(op.DrawTargets{
				Seed: r.seed, Space: r.space, Sources: sources, K: n, Replace: replace, Out: drawn.Dst, Short: drawn.Missing,
			})
		}
		return drawn
	}

	drawn.Pairs = op.AllocPairs(plan, n)
	switch {
	case n == 0:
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
	return drawn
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
