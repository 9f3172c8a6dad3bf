package eval_test

import (
	"errors"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/eval"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/sampler"
)

func (w *world) parts(o eval.Options) []*eval.Part {
	valid := must(eval.Validation(w.held, w.known, o))
	o.Seed++
	return []*eval.Part{valid, must(eval.Test(w.held, w.known, o))}
}

func TestSampledPairsAreFixedFilteredAndApart(t *testing.T) {
	eachWorld(t, []int32{0}, func(t *testing.T, w *world) {
		const n = 100
		seen := map[triple]bool{}
		for i, part := range w.parts(eval.Options{Workers: 1}) {
			pairs := must(part.SamplePairs(t.Context(), n))
			if again := must(w.parts(eval.Options{Workers: 3})[i].SamplePairs(t.Context(), n)); !reflect.DeepEqual(pairs, again) {
				t.Error("the pairs changed with the workers")
			}
			if len(pairs.NegSrc) != n || int64(len(pairs.Src)) != w.held.Edges() {
				t.Fatalf("got %d edges and %d negatives", len(pairs.Src), len(pairs.NegSrc))
			}
			edges := map[triple]bool{}
			for j, src := range pairs.Src {
				w.mark(edges, src, pairs.Dst[j])
			}
			if !maps.Equal(edges, w.isHeld) {
				t.Error("the positives are not the held-out edges")
			}
			for j, src := range pairs.NegSrc {
				if e := (triple{src, 0, pairs.NegDst[j]}); w.isKnown[e] || seen[e] {
					t.Fatalf("%v is an edge, a repeat or in both parts", e)
				}
				w.mark(seen, src, pairs.NegDst[j])
			}
			var tooFew *sampler.TooFewError
			if _, err := part.SamplePairs(t.Context(), 1000); !errors.As(err, &tooFew) {
				t.Errorf("got %v for more pairs than exist", err)
			}
		}
	})
}

func (w *world) mark(set map[triple]bool, src, dst int32) {
	set[triple{src, 0, dst}] = true
	if w.kind == graph.Undirected {
		set[triple{dst, 0, src}] = true
	}
}

func present(negatives []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(negatives), func(node int32) bool { return node == sampler.Missing })
}

// Asked for more than exist, the two parts share out each answer's negatives exactly.
func TestSampledListsDivideTheNegativesBetweenTheParts(t *testing.T) {
	eachWorld(t, []int32{0, 3}, func(t *testing.T, w *world) {
		const k = 40
		for _, o := range []eval.Options{{}, {Sides: eval.Both, SelfLoops: true}, {Sides: eval.Both, Candidates: w.someCandidates()}, {Types: w.someTypes()}} {
			drawn, half := map[eval.Rank][]int32{}, map[triple]int{}
			for which, part := range w.parts(o) {
				lists := must(part.SampleLists(t.Context(), k))
				for i, q := range lists.Queries {
					key, negatives := eval.Rank{Query: q, Answer: lists.Answers[i]}, present(lists.Negatives[i*k:][:k])
					drawn[key] = append(drawn[key], negatives...)
					for _, node := range negatives {
						if other, found := half[answering(q, node)]; found && other != which {
							t.Fatalf("%v is a negative in both parts", answering(q, node))
						}
						half[answering(q, node)] = which
					}
				}
			}
			want := w.plainRanks(o)
			if len(drawn) != len(want) {
				t.Fatalf("with %+v, got %d lists, want %d", o, len(drawn), len(want))
			}
			for _, r := range want {
				got := drawn[eval.Rank{Query: r.Query, Answer: r.Answer}]
				if slices.Sort(got); !slices.Equal(got, w.negatives(r.Query, r.Answer, o)) {
					t.Fatalf("with %+v, %v got %v, want %v", o, r.Query, got, w.negatives(r.Query, r.Answer, o))
				}
			}
		}
	})
}

func TestSampledRanksAreFixedAndLabelled(t *testing.T) {
	const k = 12
	w := newWorld(graph.Directed, 30, 0, 0.2)
	sample := func(o eval.Options) eval.Lists { return must(w.parts(o)[0].SampleLists(t.Context(), k)) }
	lists := sample(eval.Options{Workers: 1})
	if !reflect.DeepEqual(lists, sample(eval.Options{Workers: 3})) || reflect.DeepEqual(lists, sample(eval.Options{Seed: 5})) {
		t.Error("the lists must follow the seed and not the workers")
	}
	var positive, negative []float32
	var want []eval.Rank
	for i, q := range lists.Queries {
		positive = append(positive, coarse(q, lists.Answers[i]))
		for _, node := range lists.Negatives[i*k:][:k] {
			negative = append(negative, coarse(q, node))
		}
		want = append(want, plainRank(q, lists.Answers[i], present(lists.Negatives[i*k:][:k])))
	}
	ranks := must(lists.Rank(positive, negative))
	if !slices.Equal(ranks.Each, want) {
		t.Error("the ranks are not the plain loop's")
	}
	if text := ranks.String(); !strings.HasPrefix(text, "sampled MRR") || !strings.Contains(text, "12 negatives each, ") {
		t.Errorf("got %q", text)
	}
}

func TestBadSamplesAreRefused(t *testing.T) {
	part := newWorld(graph.Directed, 30, 0, 0.2).parts(eval.Options{})[0]
	_, err := part.SamplePairs(t.Context(), 0)
	wantError(t, err, "at least 1")
	_, err = part.SampleLists(t.Context(), 0)
	wantError(t, err, "at least 1")
	_, err = newWorld(graph.Directed, 30, 2, 0.2).parts(eval.Options{})[0].SamplePairs(t.Context(), 1)
	wantError(t, err, "use SampleLists")

	_, err = newWorld(graph.Directed, 30, 0, 0.2).parts(eval.Options{Types: []int32{0, 9}})[0].SamplePairs(t.Context(), 1)
	wantError(t, err, "use SampleLists")

	nan := float32(math.NaN())
	lists := eval.Lists{Queries: make([]eval.Query, 1), Answers: []int32{4}, Negatives: []int32{5, sampler.Missing}}
	wantNear(t, "MRR beside a missing negative", must(lists.Rank([]float32{1}, []float32{2, nan})).MRR(), 0.5)
	_, err = lists.Rank([]float32{nan}, []float32{1, 1})
	wantError(t, err, "node 4")
	_, err = lists.Rank([]float32{1}, []float32{nan, 1})
	wantError(t, err, "node 5")
	_, err = lists.Rank([]float32{1}, []float32{1})
	wantError(t, err, "1 and 1 scores")
	_, err = eval.Lists{}.Rank(nil, nil)
	wantError(t, err, "0 answers")
}
