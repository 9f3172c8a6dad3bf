package eval

import (
	"fmt"
	"slices"
	"sort"
)

// Comparison sets every positive against one shared sample of negatives, so all its
// metrics are sampled ones.
type Comparison struct {
	// The scores, in ascending order.
	positive, negative []float32
}

// Compare takes the scores of some edges and of a sample of non-edges, such as those of
// Part.SamplePairs. It neither changes nor keeps them.
func Compare(positive, negative []float32) (Comparison, error) {
	if len(positive) == 0 || len(negative) == 0 {
		return Comparison{}, fmt.Errorf("eval: cannot compare %d positives with %d negatives", len(positive), len(negative))
	}
	if at := slices.IndexFunc(positive, isNaN); at >= 0 {
		return Comparison{}, fmt.Errorf("eval: the score of positive %d is NaN", at)
	}
	if at := slices.IndexFunc(negative, isNaN); at >= 0 {
		return Comparison{}, fmt.Errorf("eval: the score of negative %d is NaN", at)
	}
	return Comparison{slices.Sorted(slices.Values(positive)), slices.Sorted(slices.Values(negative))}, nil
}

// AUC returns the area under the ROC curve: the chance that a positive beats a negative,
// with a tie as half.
func (c Comparison) AUC() float64 {
	wins := 0.0
	for _, score := range c.positive {
		wins += float64(below(c.negative, score)+atMost(c.negative, score)) / 2
	}
	return wins / float64(len(c.positive)) / float64(len(c.negative))
}

// AveragePrecision returns the mean, over the positives, of the share of positives among
// all that score at least as high. That is scikit-learn's average_precision_score. It
// depends on how many negatives there are for each positive.
func (c Comparison) AveragePrecision() float64 {
	sum := 0.0
	for _, score := range c.positive {
		right, wrong := len(c.positive)-below(c.positive, score), len(c.negative)-below(c.negative, score)
		sum += float64(right) / float64(right+wrong)
	}
	return sum / float64(len(c.positive))
}

// Hits returns OGB's Hits@k for shared negatives: the share of positives that score
// strictly above the kth best negative. With fewer than k negatives it is 1.
func (c Comparison) Hits(k int) float64 {
	switch {
	case k < 1:
		return 0
	case k > len(c.negative):
		return 1
	}
	hits := len(c.positive) - atMost(c.positive, c.negative[len(c.negative)-k])
	return float64(hits) / float64(len(c.positive))
}

// String gives the usual metrics, and says what they were measured against.
func (c Comparison) String() string {
	return fmt.Sprintf("sampled AUC %.4f, AP %.4f, Hits@20 %.4f (%d edges against %d shared negatives)",
		c.AUC(), c.AveragePrecision(), c.Hits(20), len(c.positive), len(c.negative))
}

func below(sorted []float32, score float32) int {
	return sort.Search(len(sorted), func(i int) bool { return sorted[i] >= score })
}

func atMost(sorted []float32, score float32) int {
	return sort.Search(len(sorted), func(i int) bool { return sorted[i] > score })
}
