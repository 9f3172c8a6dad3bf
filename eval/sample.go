package eval

import (
	"context"
	"errors"
	"fmt"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// Pairs are a part's edges and a sample of non-edges, as node numbers. Score both and
// pass the scores to Compare.
type Pairs struct {
	// Src and Dst have each held-out edge once.
	Src, Dst []int32
	// NegSrc and NegDst are the negatives.
	NegSrc, NegDst []int32
}

// SamplePairs draws n distinct pairs that are no known edge, uniformly from the half of
// all pairs that is set aside for this part. They depend only on the graphs, the options
// and n. If fewer exist, the error is a *sampler.TooFewError that says how many do.
func (p *Part) SamplePairs(ctx context.Context, n int) (Pairs, error) {
	if p.edges.Relations() > 0 {
		return Pairs{}, errors.New("eval: a pair is no negative without a relation; use SampleLists on a graph with relations")
	}
	if p.options.Types != nil {
		return Pairs{}, errors.New("eval: shared negatives cannot have the type of every answer; use SampleLists with the option Types")
	}
	if n < 1 {
		return Pairs{}, fmt.Errorf("eval: asked for %d negatives, and needs at least 1", n)
	}
	s, err := sampler.NewPairSampler(p.known, sampler.Global(n, append(p.samplerOptions(), sampler.Strict)...), sampler.Options{
		Seed: p.options.Seed, Scope: sampler.Scope{Candidates: p.options.Candidates, Half: p.half}, Workers: p.options.Workers,
	})
	if err != nil {
		return Pairs{}, fmt.Errorf("eval: %w", err)
	}
	defer s.Close()
	negatives, err := s.Draw(ctx, 0)
	if err != nil {
		return Pairs{}, fmt.Errorf("eval: %w", err)
	}
	pairs := Pairs{NegSrc: negatives.Src, NegDst: negatives.Dst}
	for src := range int32(p.edges.Sources()) {
		for _, dst := range p.edges.Neighbors(src) {
			if src <= dst || p.edges.Kind() != graph.Undirected {
				pairs.Src, pairs.Dst = append(pairs.Src, src), append(pairs.Dst, dst)
			}
		}
	}
	return pairs, nil
}

// Lists give each right answer k negatives of its own, as node numbers. They may also be
// filled with negatives that a benchmark supplies.
type Lists struct {
	Queries []Query
	Answers []int32
	// Negatives has those of Answers[i] at [i×k:(i+1)×k]. Where too few exist, the last
	// are sampler.Missing.
	Negatives []int32
}

// listsPerBatch is part of what decides the draws, so changing it changes every sample.
const listsPerBatch = 1024

// SampleLists draws k distinct negatives for each answer that Rank would rank, uniformly
// from the half of its negatives that is set aside for this part. They and their order
// depend only on the graphs, the options and k. It is for graphs too large to rank in full.
func (p *Part) SampleLists(ctx context.Context, k int) (Lists, error) {
	if k < 1 {
		return Lists{}, fmt.Errorf("eval: asked for %d negatives, and needs at least 1", k)
	}
	var lists Lists
	for _, s := range p.sides {
		if err := p.sampleSide(ctx, &lists, &s, k); err != nil {
			return Lists{}, fmt.Errorf("eval: %w", err)
		}
	}
	return lists, nil
}

func (p *Part) sampleSide(ctx context.Context, lists *Lists, s *side, k int) error {
	edges, err := bothWays(s.edges)
	if err != nil {
		return err
	}
	known, err := bothWays(s.known)
	if err != nil {
		return err
	}
	options := append(p.samplerOptions(), sampler.Mask, sampler.Tails) // the side of heads is transposed
	ld, err := loader.New(edges, loader.Config{
		BatchSize: listsPerBatch, Negatives: sampler.Uniform(k, options...), Seed: p.options.Seed,
		Known: known, Candidates: s.candidates, Half: p.half, Types: p.options.Types, Workers: p.options.Workers,
	})
	if err != nil {
		return err
	}
	defer ld.Close()
	epoch := int64(0)
	if s.head {
		epoch = 1 // so that the two sides' draws are independent
	}
	for b, err := range ld.Borrow(ctx, ld.Epochs(epoch, epoch+1)) {
		if err != nil {
			return err
		}
		lists.add(b, s.head)
	}
	return nil
}

func (l *Lists) add(b *loader.Batch, head bool) {
	for i, src := range b.Src {
		query := Query{Node: b.Sources()[src], Head: head}
		if b.Rel != nil {
			query.Relation = b.Rel[i]
		}
		l.Queries, l.Answers = append(l.Queries, query), append(l.Answers, b.Targets()[b.Dst[i]])
	}
	for _, negative := range b.Neg {
		if negative != sampler.Missing {
			negative = b.Targets()[negative]
		}
		l.Negatives = append(l.Negatives, negative)
	}
}

// bothWays views an undirected graph as a directed one, so that a loader visits each edge
// from both ends.
func bothWays(g *graph.Graph) (*graph.Graph, error) {
	if g.Kind() != graph.Undirected {
		return g, nil
	}
	offsets, targets := g.CSR()
	return graph.View(offsets, targets, graph.Options{Relations: g.Relations(), Columns: graph.Columns{Relation: g.Columns().Relation}})
}

func (p *Part) samplerOptions() []sampler.Option {
	if p.options.SelfLoops {
		return []sampler.Option{sampler.SelfLoops}
	}
	return nil
}

// Rank ranks each answer among its own negatives, given a score for each of Answers and
// each of Negatives. The scores of missing negatives are not read.
func (l Lists) Rank(positive, negative []float32) (Ranks, error) {
	n := len(l.Answers)
	if n == 0 || len(l.Queries) != n || len(l.Negatives) == 0 || len(l.Negatives)%n != 0 {
		return Ranks{}, fmt.Errorf("eval: the lists have %d queries, %d answers and %d negatives, but each answer needs a query and as many negatives as the others",
			len(l.Queries), n, len(l.Negatives))
	}
	if len(positive) != n || len(negative) != len(l.Negatives) {
		return Ranks{}, fmt.Errorf("eval: got %d and %d scores for %d answers and %d negatives", len(positive), len(negative), n, len(l.Negatives))
	}
	k := len(l.Negatives) / n
	ranks := Ranks{Each: make([]Rank, n), Sampled: k}
	for i, own := range positive {
		rank := Rank{Query: l.Queries[i], Answer: l.Answers[i]}
		if isNaN(own) {
			return Ranks{}, fmt.Errorf("eval: the score of node %d for %v is NaN", rank.Answer, rank.Query)
		}
		for j := i * k; j < (i+1)*k; j++ {
			switch score := negative[j]; {
			case l.Negatives[j] == sampler.Missing:
				continue
			case isNaN(score):
				return Ranks{}, fmt.Errorf("eval: the score of node %d for %v is NaN", l.Negatives[j], rank.Query)
			case score > own:
				rank.Above++
			case score == own:
				rank.Tied++
			}
			rank.Negatives++
		}
		ranks.Each[i] = rank
	}
	return ranks, nil
}
