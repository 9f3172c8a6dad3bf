package eval

import (
	"fmt"
	"slices"
)

// Rank is how one right answer fared among its query's negatives.
type Rank struct {
	Query  Query
	Answer int32
	// Of the Negatives, Above scored higher than the answer and Tied the same.
	Above, Tied, Negatives int32
}

// Position returns the rank from 1. As in OGB, it is the mean of the best and the worst
// place that the ties allow.
func (r Rank) Position() float64 { return 1 + float64(r.Above) + float64(r.Tied)/2 }

// Ranks are the ranks of a part's answers. Each metric is a mean over them, which is NaN
// if there are none.
type Ranks struct {
	Each []Rank
	// Sampled is the number of negatives drawn for each answer, or 0 if it was ranked
	// against all. Sampled metrics are higher, and may put models in another order.
	Sampled int
}

// MRR returns the mean reciprocal rank.
func (r Ranks) MRR() float64 {
	return r.mean(func(rank Rank) float64 { return 1 / rank.Position() })
}

// MeanRank returns the mean of the positions.
func (r Ranks) MeanRank() float64 { return r.mean(Rank.Position) }

// Hits returns Hits@k, the share of answers whose position is at most k.
func (r Ranks) Hits(k int) float64 {
	return r.mean(func(rank Rank) float64 { return float64(oneIf(rank.Position() <= float64(k))) })
}

// AUC returns the chance that an answer beats a negative of its own query, with a tie as
// half. It leaves out answers without negatives. Comparison.AUC pools all queries instead.
func (r Ranks) AUC() float64 {
	opposed := r.Where(func(rank Rank) bool { return rank.Negatives > 0 })
	return opposed.mean(func(rank Rank) float64 { return 1 - (rank.Position()-1)/float64(rank.Negatives) })
}

// Where returns the ranks that keep accepts, such as those of one relation or side.
func (r Ranks) Where(keep func(Rank) bool) Ranks {
	r.Each = slices.DeleteFunc(slices.Clone(r.Each), func(rank Rank) bool { return !keep(rank) })
	return r
}

// String gives the usual metrics, and says what they were measured against.
func (r Ranks) String() string {
	kind, against := "filtered", "all candidates"
	if r.Sampled > 0 {
		kind, against = "sampled", fmt.Sprintf("%d negatives each", r.Sampled)
		if short := len(r.Where(func(rank Rank) bool { return int(rank.Negatives) < r.Sampled }).Each); short > 0 {
			against += fmt.Sprintf(", %d with fewer", short)
		}
	}
	return fmt.Sprintf("%s MRR %.4f, Hits@1 %.4f, Hits@3 %.4f, Hits@10 %.4f (%d ranks against %s)",
		kind, r.MRR(), r.Hits(1), r.Hits(3), r.Hits(10), len(r.Each), against)
}

func (r Ranks) mean(value func(Rank) float64) float64 {
	sum := 0.0
	for _, rank := range r.Each {
		sum += value(rank)
	}
	return sum / float64(len(r.Each))
}
