package sampler

import (
	"cmp"
	"errors"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/par"
	"github.com/edgefeed/edgefeed/internal/pipeline"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// Recipe is negatives made ready for one graph. It is how package loader and the
// samplers here share their logic, and is of no use outside edgefeed.
type Recipe struct {
	negatives            Negatives
	seed                 uint64
	bipartite, relations bool
	host                 *space
	space                op.Space
	own                  *mixture
	// pick has Triples unless the rows are simply the sources. rowNodes has each row's node.
	pick     op.PickRows
	rowNodes op.Buf[int32]
	globalPairs
	sharedSets
}

// NewRecipe declares what the negatives keep in memory, and fails if too few exist. They avoid
// the edges of known. Without positives the sources are not known yet, and are left unchecked.
func NewRecipe(resident *op.Resident, known, positives *graph.Graph, negatives Negatives, options Options) (r *Recipe, err error) {
	if known == nil {
		return nil, errors.New("the graph is nil")
	}
	defer func() {
		if tooFew, ok := errors.AsType[*TooFewError](err); ok {
			tooFew.Halved = options.Scope.Half > 0
		}
	}()
	if split := known.Split(); positives == nil {
		known, options.Scope = cmp.Or(split.Known, known), options.Scope.Within(split)
	}
	r = &Recipe{seed: options.Seed, bipartite: known.Kind() == graph.Bipartite, relations: known.Relations() > 0}
	if r.negatives, err = negatives.settled(known, options.Scope.Half != 0); err != nil {
		return nil, err
	}
	workers := par.Workers(options.Workers)
	triples, err := r.makeSpace(known, positives, options.Scope, workers)
	if err != nil {
		return nil, err
	}
	if negatives.Count() > 0 || negatives.IsShared() {
		r.space = r.host.Hold(resident, workers)
	}
	if negatives.global {
		return r, r.preparePairs(resident, known, options.Scope)
	}
	if r.own, err = newMixture(resident, known, r.negatives, negatives.own, r.host); err != nil {
		return nil, err
	}
	if positives == nil {
		if negatives.IsShared() || (r.own.byPath && r.bipartite) {
			return nil, errNeedsPositives
		}
		return r, nil
	}
	r.holdTriples(resident, triples, positives.Kind())
	if err := r.prepareSets(resident, known, positives, options.Scope); err != nil {
		return nil, err
	}
	return r, r.own.check(r.usedRows(positives, triples))
}

var errNeedsPositives = errors.New("these negatives depend on whole edges (their relation, type or other end), so only a loader can draw them")

// makeSpace returns each positive's rows, unless those are simply the sources.
func (r *Recipe) makeSpace(known, positives *graph.Graph, scope Scope, workers int) (triples []op.Triple, err error) {
	if err := scope.validate(known); err != nil {
		return nil, err
	}
	barSelf := !r.negatives.Has(SelfLoops) && !r.bipartite
	switch {
	case !r.relations && !r.negatives.Has(Heads) && scope.Types == nil:
		r.host = plainSpace(known, barSelf)
	case r.negatives.global:
		return nil, errors.New("global negatives replace no node, so the setting Types does not apply to them")
	case positives == nil:
		return nil, errNeedsPositives
	case known.Edges() > op.MaxLen/2:
		return nil, errors.New("a graph can have at most 2^30 edges if it has relations or node types, or if heads are replaced")
	default:
		r.host, triples = keyedSpace(known, positives, r.negatives, scope, barSelf, workers)
	}
	r.host = scope.narrow(r.host, r.negatives.side(), r.negatives.global, workers)
	return triples, nil
}

func (r *Recipe) holdTriples(resident *op.Resident, triples []op.Triple, kind graph.Kind) {
	r.pick = op.PickRows{Seed: r.seed, Flip: kind == graph.Undirected, Triples: op.Keep(resident, triples), Side: r.negatives.side()}
	if triples != nil && r.own.byPath {
		r.rowNodes = op.Derive(resident, len(r.host.keys), func(nodes []int32) {
			for row, key := range r.host.keys {
				nodes[row] = key.node
			}
		})
	}
}

// usedRows yields the rows that some positive draws from.
func (r *Recipe) usedRows(positives *graph.Graph, triples []op.Triple) func(func(int32) bool) {
	return func(yield func(int32) bool) {
		used := make([]bool, r.host.Sources)
		for row := range used {
			used[row] = triples == nil && len(positives.Neighbors(int32(row))) > 0
		}
		for _, triple := range triples {
			for side, row := range triple.Rows {
				used[row] = used[row] || r.pick.Flip || r.negatives.replaces(side)
			}
		}
		for row, isUsed := range used {
			if isUsed && !yield(int32(row)) {
				return
			}
		}
	}
}

// NeedsNumbers reports whether Record needs the positives' Numbers.
func (r *Recipe) NeedsNumbers() bool { return r.pick.Triples.Present() }

// ReplacesSources reports whether every negative stands for a positive's source.
func (r *Recipe) ReplacesSources() bool { return r.negatives.side() == Head }

// Positives are one step's edges, with their numbers in the graph.
type Positives struct {
	op.Pairs
	Numbers op.List[int64]
}

// Drawn is one step's negatives. What they lack is absent; loader.Batch describes each list.
type Drawn struct {
	// Pairs has a Src only for Global negatives.
	op.Pairs
	// Missing counts the places that are Missing.
	Missing                  op.Cell
	Relations, Shared        op.List[int32]
	Sides, Hits              op.List[uint8]
	Origins                  op.List[int8]
	LogProbs, SharedLogProbs op.List[float32]
}

// Record issues the primitives that draw one step's negatives. Global negatives
// ignore the positives.
func (r *Recipe) Record(plan *pipeline.Plan, positives Positives) Drawn {
	drawn := Drawn{Missing: op.NewCell(plan)}
	if r.negatives.global {
		r.recordPairs(plan, &drawn)
		return drawn
	}
	rows, replaced := positives.Src, positives.Dst
	if r.NeedsNumbers() {
		rows, replaced = r.recordRows(plan, positives, &drawn)
	}
	r.recordOwn(plan, rows, replaced, &drawn)
	if r.negatives.IsShared() {
		r.recordSets(plan, rows, replaced, &drawn)
	}
	return drawn
}

func (r *Recipe) recordRows(plan *pipeline.Plan, positives Positives, drawn *Drawn) (rows, replaced op.List[int32]) {
	pick, n := r.pick, positives.Src.Len()
	pick.Edges, pick.Numbers, pick.Chunk = positives.Pairs, positives.Numbers, cmp.Or(r.Chunk(n), 1)
	pick.Rows, pick.Relations, pick.Replaced = op.Alloc[int32](plan, n), op.Alloc[int32](plan, n), op.Alloc[int32](plan, n)
	pick.Sides = op.Alloc[uint8](plan, n)
	plan.PickRows(pick)
	if r.relations {
		drawn.Relations = op.Beside(pick.Relations, positives.Src)
	}
	if r.relations || pick.Side != Tail {
		drawn.Sides = op.Beside(pick.Sides, positives.Src)
	}
	return op.Beside(pick.Rows, positives.Src), op.Beside(pick.Replaced, positives.Src)
}

func (r *Recipe) recordOwn(plan *pipeline.Plan, rows, replaced op.List[int32], drawn *Drawn) {
	k, replace, logProbs := r.own.count, r.negatives.Has(Replace), r.negatives.Has(LogProbs)
	drawn.Dst = op.AllocList[int32](plan, rows.Len()*k)
	if k == 0 {
		return
	}
	mixed := len(r.own.proposals) > 1
	if !mixed && !logProbs && r.own.proposals[0].Kind == op.Evenly {
		plan.DrawTargets(op.DrawTargets{Seed: r.seed, Space: r.space, Sources: rows, K: k, Replace: replace, Out: drawn.Dst, Short: drawn.Missing})
		return
	}
	starts := rows
	if r.bipartite {
		starts = replaced
	} else if r.rowNodes.Present() {
		starts = op.Taken(plan, r.rowNodes, rows)
	}
	draw := op.DrawMixed{
		Seed: r.seed, Stage: rng.MixedNegatives, Space: r.space, Rows: rows, Starts: starts.Buf,
		Proposals: r.own.proposals, Replace: replace, Out: drawn.Dst, Short: drawn.Missing,
		Origins: op.AllocIf[int8](plan, mixed, drawn.Dst.Len()), LogProbs: op.AllocIf[float32](plan, logProbs, drawn.Dst.Len()),
	}
	plan.DrawMixed(draw)
	drawn.Origins, drawn.LogProbs = op.Beside(draw.Origins, drawn.Dst), op.Beside(draw.LogProbs, drawn.Dst)
}
