package eval_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/eval"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/shareddata"
)

func (w *world) plainRanks(o eval.Options) (ranks []eval.Rank) {
	heads := []bool{false}
	switch {
	case w.kind == graph.Undirected:
	case o.Sides == eval.Heads:
		heads = []bool{true}
	case o.Sides == eval.Both, o.Sides == 0 && w.relations > 0:
		heads = []bool{false, true}
	}
	for _, head := range heads {
		for node := range w.targets {
			for relation := range max(1, w.relations) {
				q := eval.Query{Node: node, Relation: relation, Head: head}
				for answer := range w.targets {
					if w.isHeld[answering(q, answer)] {
						ranks = append(ranks, plainRank(q, answer, w.negatives(q, answer, o)))
					}
				}
			}
		}
	}
	return ranks
}

func (w *world) checkRanks(t *testing.T, o eval.Options) {
	t.Helper()
	got := must(must(eval.Test(w.held, w.known, o)).Rank(t.Context(), w.scorer(coarse)))
	if want := w.plainRanks(o); len(want) == 0 || !slices.Equal(got.Each, want) {
		t.Errorf("with %+v, the %d ranks are not the plain loop's %d", o, len(got.Each), len(want))
	}
}

func TestRanksMatchAPlainLoop(t *testing.T) {
	eachWorld(t, []int32{0, 3}, func(t *testing.T, w *world) {
		for _, o := range []eval.Options{
			{}, {Sides: eval.Tails}, {Sides: eval.Heads}, {Sides: eval.Both, SelfLoops: true}, {Sides: eval.Both, Candidates: w.someCandidates()},
			{Sides: eval.Both, Types: w.someTypes()}, {Types: w.someTypes(), Candidates: w.someCandidates()},
		} {
			w.checkRanks(t, o)
		}
	})
}

func TestRanksOfSeveralBlocksAndWorkers(t *testing.T) {
	w := newWorld(graph.Bipartite, 600, 0, 0.004)
	w.checkRanks(t, eval.Options{Sides: eval.Both, Workers: 4})
}

func TestMetricsOfKnownRanks(t *testing.T) {
	ranks := eval.Ranks{Each: []eval.Rank{
		{Negatives: 10}, {Tied: 1, Negatives: 10}, {Above: 2, Tied: 4, Negatives: 8, Query: eval.Query{Head: true}}, {},
	}}
	wantNear(t, "MRR", ranks.MRR(), (1+1/1.5+1/5.0+1)/4)
	wantNear(t, "mean rank", ranks.MeanRank(), (1+1.5+5+1)/4)
	wantNear(t, "Hits@1", ranks.Hits(1), 0.5)
	wantNear(t, "Hits@4", ranks.Hits(4), 0.75)
	wantNear(t, "Hits@5", ranks.Hits(5), 1)
	wantNear(t, "AUC", ranks.AUC(), (1+0.95+0.5)/3)
	wantNear(t, "the heads' MRR", ranks.Where(func(r eval.Rank) bool { return r.Query.Head }).MRR(), 0.2)
	wantNear(t, "MRR after Where", ranks.MRR(), (1+1/1.5+1/5.0+1)/4)
}

func TestAConstantScorerIsAtChanceOnUMLS(t *testing.T) {
	ds := must(datasets.Open(shareddata.Path(t, "umls"), datasets.Options{Triples: true, Part: datasets.Test}))
	part := must(eval.Test(ds.Graph, ds.Known, eval.Options{}))
	ranks := must(part.Rank(t.Context(), func(scores []float32, _ []eval.Query) error { clear(scores); return nil }))
	if len(ranks.Each) != 2*661 || ranks.MRR() > 0.04 || ranks.Hits(1) > 0 {
		t.Errorf("got %v", ranks)
	}
	wantNear(t, "AUC", ranks.AUC(), 0.5)
}

func TestRankRefusesBadScores(t *testing.T) {
	w := newWorld(graph.Directed, 30, 2, 0.2)
	part := must(eval.Validation(w.held, w.known, eval.Options{}))
	_, err := part.Rank(t.Context(), w.scorer(func(q eval.Query, node int32) float32 {
		if q.Head && node == 7 {
			return float32(math.NaN())
		}
		return 1
	}))
	wantError(t, err, "node 7 for (?, ")
	_, err = part.Rank(t.Context(), func(scores []float32, _ []eval.Query) error { clear(scores[:len(scores)-1]); return nil })
	wantError(t, err, "was not set")
	_, err = part.Rank(t.Context(), nil)
	wantError(t, err, "scorer is nil")

	broken := errors.New("broken")
	if _, err = part.Rank(t.Context(), func([]float32, []eval.Query) error { return broken }); !errors.Is(err, broken) {
		t.Errorf("got %v from a scorer that fails", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err = part.Rank(ctx, w.scorer(coarse)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}

func TestBadPartsAreRefused(t *testing.T) {
	w := newWorld(graph.Directed, 30, 0, 0.2)
	for _, c := range []struct {
		edges, known *graph.Graph
		options      eval.Options
		want         string
	}{
		{nil, w.known, eval.Options{}, "no held-out edges"},
		{w.build(nil), w.known, eval.Options{}, "no held-out edges"},
		{w.held, nil, eval.Options{}, "known edges are nil"},
		{w.known, w.held, eval.Options{}, "must include the held-out ones"},
		{w.held, newWorld(graph.Directed, 31, 0, 0.2).known, eval.Options{}, "31 × 31"},
		{w.held, w.known, eval.Options{Sides: 4}, "Sides"},
		{w.held, w.known, eval.Options{Workers: -1}, "Workers"},
		{w.held, w.known, eval.Options{Types: []int32{0, 31}}, "Types"},
		{w.held, w.known, eval.Options{Types: []int32{4}}, "Types"},
		{w.held, w.known, eval.Options{Candidates: [][]int32{{1}, {1}}}, "2 lists"},
		{w.held, w.known, eval.Options{Candidates: [][]int32{{}}}, "empty"},
		{w.held, w.known, eval.Options{Candidates: [][]int32{{2, 1}}}, "must ascend"},
		{w.held, w.known, eval.Options{Candidates: [][]int32{{30}}}, "below 30"},
	} {
		_, err := eval.Validation(c.edges, c.known, c.options)
		wantError(t, err, c.want)
	}
}

// BenchmarkRank times the ranking alone, with a scorer that copies.
func BenchmarkRank(b *testing.B) {
	w := newWorld(graph.Directed, 20_000, 0, 2e-5)
	row := make([]float32, w.targets)
	for i := range row {
		row[i] = float32(math.Sin(float64(i) * float64(i)))
	}
	part, scored := must(eval.Validation(w.held, w.known, eval.Options{Workers: 1})), 0
	for b.Loop() {
		must(part.Rank(b.Context(), func(scores []float32, _ []eval.Query) error {
			for rest := range slices.Chunk(scores, len(row)) {
				scored += copy(rest, row)
			}
			return nil
		}))
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(scored), "ns/score")
}
