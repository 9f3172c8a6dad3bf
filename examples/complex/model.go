package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/edgefeed/edgefeed/eval"
	"github.com/edgefeed/edgefeed/graph"
)

// model is ComplEx (Trouillon et al. 2016): a triple scores Re(Σ head × relation ×
// conj(tail)). A vector has its real parts and then its imaginary ones, so that is the plain
// dot product of head × relation with the tail.
type model struct {
	edges               *graph.Graph
	entities, relations *table
	penalty             float32
}

func newModel(edges *graph.Graph, s settings) *model {
	random := rand.New(rand.NewPCG(s.seed, 0))
	return &model{edges, newTable(edges.Sources(), 2*s.width, random), newTable(edges.Relations(), 2*s.width, random), float32(s.penalty)}
}

// embed returns a row for each query, whose dot product with an entity is that entity's score.
func (m *model) embed(queries []eval.Query) blas32.General {
	embedded := zeros(len(queries), m.entities.Cols)
	for i, q := range queries {
		addProduct(row(embedded, i), m.entities.row(q.Node), m.relations.row(q.Relation), q.Head)
	}
	return embedded
}

// scoreAll is an eval.Scorer.
func (m *model) scoreAll(scores []float32, queries []eval.Query) error {
	n := m.entities.Rows
	blas32.Gemm(blas.NoTrans, blas.Trans, 1, m.embed(queries), m.entities.General, 0, blas32.General{Rows: len(queries), Cols: n, Stride: n, Data: scores})
	return nil
}

// lesson is some queries with their answers, and the negatives that they share.
type lesson struct {
	queries            []eval.Query
	answers, negatives []int32
	// hits is nil or has a row for each query, which marks the negatives that answer it too.
	hits []uint8
}

// learn adds the gradients of a softmax in which each answer competes with the negatives and
// with its query's own entity. A symmetric relation would otherwise rank that entity first,
// and in a large graph it is hardly ever drawn.
func (m *model) learn(l lesson) {
	embedded, negatives := m.embed(l.queries), zeros(len(l.negatives), m.entities.Cols)
	for j, node := range l.negatives {
		copy(row(negatives, j), m.entities.row(node))
	}
	scores := product(blas.NoTrans, blas.Trans, embedded, negatives)
	for at, hit := range l.hits {
		if hit != 0 {
			scores.Data[at] = never
		}
	}
	ends := zeros(len(l.queries), 2) // the scores of the answer and of the query's entity
	for i, q := range l.queries {
		answer, self := dot(row(embedded, i), m.entities.row(l.answers[i])), never
		if _, loop := slices.BinarySearch(m.edges.Related(q.Node, q.Relation), q.Node); !loop {
			self = dot(row(embedded, i), m.entities.row(q.Node))
		}
		copy(row(ends, i), []float32{answer, self})
		softmax(row(ends, i), row(scores, i))
		row(ends, i)[0]--
	}

	// Each score has become the loss's gradient by that score.
	toNegatives, toEmbedded := product(blas.Trans, blas.NoTrans, scores, embedded), product(blas.NoTrans, blas.NoTrans, scores, negatives)
	for j, node := range l.negatives {
		addScaled(m.entities.gradient(node), 1, row(toNegatives, j))
	}
	for i, q := range l.queries {
		for j, node := range [2]int32{l.answers[i], q.Node} {
			addScaled(row(toEmbedded, i), row(ends, i)[j], m.entities.row(node))
			addScaled(m.entities.gradient(node), row(ends, i)[j], row(embedded, i))
			m.penalize(m.entities, node)
		}
		m.penalize(m.relations, q.Relation)
		m.backThroughEmbed(q, row(toEmbedded, i))
	}
}

// backThroughEmbed passes the gradient of a query's row on to its entity and relation.
func (m *model) backThroughEmbed(q eval.Query, gradient []float32) {
	addProduct(m.entities.gradient(q.Node), gradient, m.relations.row(q.Relation), !q.Head)
	if q.Head {
		addProduct(m.relations.gradient(q.Relation), m.entities.row(q.Node), gradient, true)
	} else {
		addProduct(m.relations.gradient(q.Relation), gradient, m.entities.row(q.Node), true)
	}
}

// penalize adds the gradient of N3 (Lacroix et al. 2018): a third of the sum of the cubed moduli.
func (m *model) penalize(t *table, id int32) {
	re, im := parts(t.row(id))
	toRe, toIm := parts(t.gradient(id))
	for f := range re {
		scale := m.penalty * sqrt(re[f]*re[f]+im[f]*im[f])
		toRe[f] += scale * re[f]
		toIm[f] += scale * im[f]
	}
}

// addProduct adds a × b to sum, or a × conj(b).
func addProduct(sum, a, b []float32, conjugate bool) {
	sign := float32(1)
	if conjugate {
		sign = -1
	}
	re, im := parts(sum)
	aRe, aIm := parts(a)
	bRe, bIm := parts(b)
	for f := range re {
		re[f] += aRe[f]*bRe[f] - sign*aIm[f]*bIm[f]
		im[f] += aIm[f]*bRe[f] + sign*aRe[f]*bIm[f]
	}
}

func parts(vector []float32) (re, im []float32) {
	return vector[:len(vector)/2], vector[len(vector)/2:]
}

// never is the score that softmax gives no probability.
var never = float32(math.Inf(-1))

// softmax turns two lists of scores into one distribution.
func softmax(a, b []float32) {
	highest, total := max(slices.Max(a), slices.Max(b)), float32(0)
	for _, scores := range [][]float32{a, b} {
		for i, score := range scores {
			scores[i] = float32(math.Exp(float64(score - highest)))
			total += scores[i]
		}
	}
	blas32.Scal(1/total, vector(a))
	blas32.Scal(1/total, vector(b))
}
