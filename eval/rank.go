package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/edgefeed/edgefeed/internal/par"
)

// Scorer scores a block of queries against all the n nodes that could be their missing
// end: it sets scores[i×n+v] to the score of node v for queries[i], the higher the
// likelier. The queries of a block have the same Head. Calls do not overlap, and neither
// slice may be kept.
type Scorer func(scores []float32, queries []Query) error

// A block is large enough for a matrix product to pay, and at most 16 MiB unless one
// query's scores are more.
const (
	blockQueries = 256
	blockScores  = 1 << 22
)

var nan = float32(math.NaN())

// Rank ranks each held-out edge's answer among all the candidates that do not make a
// known edge. A query with several answers is scored once. The ranks are in order of
// side (tails first), node, relation and answer.
func (p *Part) Rank(ctx context.Context, score Scorer) (Ranks, error) {
	if score == nil {
		return Ranks{}, errors.New("eval: the scorer is nil")
	}
	var ranks Ranks
	for _, s := range p.sides {
		each, err := p.rankSide(ctx, &s, score)
		if err != nil {
			return Ranks{}, err
		}
		ranks.Each = append(ranks.Each, each...)
	}
	return ranks, nil
}

func (p *Part) rankSide(ctx context.Context, s *side, score Scorer) ([]Rank, error) {
	var queries []Query
	var ranks []Rank
	starts := []int{0} // of each query's answers in ranks
	for query, answers := range s.queries {
		for _, answer := range answers {
			ranks = append(ranks, Rank{Query: query, Answer: answer})
		}
		queries, starts = append(queries, query), append(starts, len(ranks))
	}

	n, workers := s.edges.Targets(), par.Workers(p.options.Workers)
	size := max(1, min(len(queries), blockQueries, blockScores/n))
	buffer, faults := make([]float32, size*n), make([]error, size)
	counters, outsiders := make([]counter, workers), s.outsiders()
	for first := 0; first < len(queries); first += size {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		block := queries[first:min(first+size, len(queries))]
		scores := buffer[:len(block)*n]
		fill(scores, nan) // so that a score left unset is noticed
		if err := score(scores, block); err != nil {
			return nil, err
		}
		par.For(workers, len(block), max(1, (1<<16)/n), func(worker, from, to int) {
			for i := from; i < to; i++ {
				answers := ranks[starts[first+i]:starts[first+i+1]]
				query := answers[0].Query
				barred := [3][]int32{s.known.Related(query.Node, query.Relation), outsiders}
				if p.barsSelf() {
					barred[2] = []int32{query.Node}
				}
				faults[i] = p.rankByType(&counters[worker], answers, scores[i*n:(i+1)*n], barred[:])
			}
		})
		if err := cmp.Or(faults...); err != nil {
			return nil, err
		}
	}
	return ranks, nil
}

// rankByType ranks one query's answers, each among the nodes of its type.
func (p *Part) rankByType(c *counter, answers []Rank, scores []float32, barred [][]int32) error {
	for len(answers) > 0 {
		from, to := p.options.typeRange(answers[0].Answer, int32(len(scores)))
		same := sort.Search(len(answers), func(i int) bool { return answers[i].Answer >= to })
		if err := c.rank(answers[:same], scores[from:to], from, barred); err != nil {
			return err
		}
		answers = answers[same:]
	}
	return nil
}

// outsiders returns the nodes of the answers' type that are not candidates.
func (s *side) outsiders() (nodes []int32) {
	if s.candidates == nil {
		return nil
	}
	candidates := s.candidates[len(s.candidates)-1]
	for node := range int32(s.edges.Targets()) {
		if len(candidates) > 0 && candidates[0] == node {
			candidates = candidates[1:]
		} else {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func fill(values []float32, value float32) {
	values[0] = value
	for done := 1; done < len(values); done *= 2 {
		copy(values[done:], values[:done])
	}
}

// counter ranks all the answers of a query in one pass over its scores.
type counter struct {
	// own has the answers' scores, and levels their distinct values in ascending order.
	own, levels []float32
	// tied[l] counts the negatives at levels[l], and above[l] those over it.
	tied, above []int32
}

// rank fills in the counts of one query's answers, given the scores of the nodes from first
// on. It overwrites those of the barred nodes.
func (c *counter) rank(answers []Rank, scores []float32, first int32, barred [][]int32) error {
	if at := slices.IndexFunc(scores, isNaN); at >= 0 {
		return fmt.Errorf("eval: the score of node %d for %v is NaN or was not set", int(first)+at, answers[0].Query)
	}
	c.own = c.own[:0]
	for _, a := range answers {
		c.own = append(c.own, scores[a.Answer-first])
	}
	c.levels = append(c.levels[:0], c.own...)
	slices.Sort(c.levels)
	c.levels = slices.Compact(c.levels)

	negatives := int32(len(scores))
	for _, nodes := range barred {
		for _, node := range nodes {
			if at := int(node - first); at >= 0 && at < len(scores) && !isNaN(scores[at]) {
				scores[at] = nan // which is neither above nor tied with anything
				negatives--
			}
		}
	}
	c.count(scores)
	for i := range answers {
		level, _ := slices.BinarySearch(c.levels, c.own[i])
		answers[i].Above, answers[i].Tied, answers[i].Negatives = c.above[level], c.tied[level], negatives
	}
	return nil
}

func (c *counter) count(scores []float32) {
	c.tied = append(c.tied[:0], make([]int32, len(c.levels))...)
	c.above = append(c.above[:0], c.tied...)
	lowest := c.levels[0]
	if len(c.levels) == 1 {
		c.above[0], c.tied[0] = countAgainst(lowest, scores)
		return
	}
	for _, score := range scores {
		if score >= lowest {
			level, tied := slices.BinarySearch(c.levels, score)
			if tied {
				c.tied[level]++
			}
			if level > 0 {
				c.above[level-1]++
			}
		}
	}
	for level := len(c.above) - 1; level > 0; level-- {
		c.above[level-1] += c.above[level]
	}
}

// countAgainst is count for the usual single answer, and compiles without branches.
func countAgainst(own float32, scores []float32) (above, tied int32) {
	atLeast := int32(0)
	for _, score := range scores {
		above += oneIf(score > own)
		atLeast += oneIf(score >= own)
	}
	return above, atLeast - above
}

func oneIf(condition bool) int32 {
	if condition {
		return 1
	}
	return 0
}

func isNaN(score float32) bool { return score != score }
