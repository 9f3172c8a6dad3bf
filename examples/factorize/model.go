package main

import (
	"math"
	"math/rand/v2"

	"github.com/edgefeed/edgefeed/eval"
	"github.com/edgefeed/edgefeed/graph"
)

// model scores a user and an item by the dot product of their factors, plus their biases.
// In an undirected graph a node is both, so that nodes which are unlike can still attract.
type model struct{ users, items []embedding }

type embedding struct {
	factors []float32
	bias    float32
}

func newModel(g *graph.Graph, width int, random *rand.Rand) *model {
	table := func(rows int) []embedding {
		values, table := make([]float32, rows*width), make([]embedding, rows)
		for i := range values {
			values[i] = float32(0.1 * random.NormFloat64())
		}
		for row := range table {
			table[row].factors = values[row*width:][:width]
		}
		return table
	}
	return &model{table(g.Sources()), table(g.Targets())}
}

func (m *model) score(user, item int32) float32 {
	u, v := &m.users[user], &m.items[item]
	sum := u.bias + v.bias
	for i, factor := range u.factors {
		sum += factor * v.factors[i]
	}
	return sum
}

// learn takes a step down the logistic loss of a pair whose label is 1 or 0.
func (m *model) learn(user, item int32, label, rate, decay float32) {
	step := rate * (label - float32(1/(1+math.Exp(-float64(m.score(user, item))))))
	u, v, keep := &m.users[user], &m.items[item], 1-rate*decay
	u.bias += step
	v.bias += step
	for i, a := range u.factors {
		b := v.factors[i]
		u.factors[i], v.factors[i] = keep*a+step*b, keep*b+step*a
	}
}

// scoreAll is an eval.Scorer.
func (m *model) scoreAll(scores []float32, queries []eval.Query) error {
	for i, query := range queries {
		for item := range m.items {
			scores[i*len(m.items)+item] = m.score(query.Node, int32(item))
		}
	}
	return nil
}

func (m *model) scorePairs(users, items []int32) []float32 {
	scores := make([]float32, len(users))
	for i, user := range users {
		scores[i] = m.score(user, items[i])
	}
	return scores
}
