package main

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/edgefeed/edgefeed/eval"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/shareddata"
)

func hitsAt10(t *testing.T, args ...string) float64 {
	ranks, err := run(t.Context(), parse(args))
	if err != nil {
		t.Fatal(err)
	}
	return ranks.Hits(10)
}

func TestItLearnsTheRing(t *testing.T) {
	// An answer has about 12 rivals in its group that nothing tells from it, and chance finds 2%.
	before, after := hitsAt10(t, "-epochs", "0"), hitsAt10(t, "-epochs", "3", "-width", "8", "-negatives", "16", "-test")
	if before > 0.05 || after < 0.6 {
		t.Errorf("Hits@10 went from %.3f to %.3f", before, after)
	}
}

func TestItLearnsUMLS(t *testing.T) {
	if testing.Short() {
		t.Skip("trains for a second")
	}
	if hits := hitsAt10(t, "-unfiltered", "-penalty", "0.02", "-epochs", "20", shareddata.Path(t, "umls")); hits < 0.95 {
		t.Errorf("Hits@10 on validation is %.3f", hits)
	}
}

// plainLoss is what learn descends, in complex arithmetic.
func plainLoss(m *model, l lesson) (loss float64) {
	at := func(t *table, id int32, f int) complex128 {
		re, im := parts(t.row(id))
		return complex(float64(re[f]), float64(im[f]))
	}
	width := m.entities.Cols / 2
	for i, q := range l.queries {
		weight := func(node int32) float64 {
			head, tail, score := q.Node, node, 0.0
			if q.Head {
				head, tail = tail, head
			}
			for f := range width {
				score += real(at(m.entities, head, f) * at(m.relations, q.Relation, f) * cmplx.Conj(at(m.entities, tail, f)))
			}
			return math.Exp(score)
		}
		total := weight(l.answers[i]) + weight(q.Node)
		for j, node := range l.negatives {
			total += weight(node) * float64(1-l.hits[i*len(l.negatives)+j])
		}
		loss -= math.Log(weight(l.answers[i]) / total)
		for f := range width {
			for _, value := range []complex128{at(m.entities, q.Node, f), at(m.relations, q.Relation, f), at(m.entities, l.answers[i], f)} {
				loss += float64(m.penalty) * math.Pow(cmplx.Abs(value), 3) / 3
			}
		}
	}
	return loss
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	edges, err := graph.FromEdges([]int{0, 4}, []int{1, 2}, graph.Options{Columns: graph.Columns{Relation: []int32{0, 1}}})
	if err != nil {
		t.Fatal(err)
	}
	m, random := newModel(edges, settings{width: 3, penalty: 0.1}), rand.New(rand.NewPCG(1, 2))
	tables := []*table{m.entities, m.relations}
	for _, table := range tables {
		for i := range table.Data {
			table.Data[i] = 2*random.Float32() - 1
		}
	}
	l := lesson{
		queries: []eval.Query{{Node: 0}, {Node: 2, Relation: 1, Head: true}},
		answers: []int32{1, 4}, negatives: []int32{1, 3, 4}, hits: []uint8{1, 0, 0, 0, 0, 1},
	}
	m.learn(l)
	const step = 1e-3
	for which, table := range tables {
		for i, value := range table.Data {
			table.Data[i] = value + step
			above := plainLoss(m, l)
			table.Data[i] = value - step
			want := (above - plainLoss(m, l)) / (2 * step)
			table.Data[i] = value
			if got := float64(table.gradients.Data[i]); !(math.Abs(got-want) < 1e-3) {
				t.Errorf("gradient %d of table %d is %v, want %v", i, which, got, want)
			}
		}
	}
}
