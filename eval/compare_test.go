package eval_test

import (
	"math"
	"testing"

	"github.com/edgefeed/edgefeed/eval"
)

func TestComparisonMatchesPlainLoops(t *testing.T) {
	var positive, negative []float32
	for i := range int32(90) {
		positive = append(positive, max(coarse(eval.Query{Node: 1}, i), coarse(eval.Query{Node: 2}, i)))
		negative = append(negative, coarse(eval.Query{Node: 3}, i), min(2, coarse(eval.Query{Node: 4}, i)))
	}
	c := must(eval.Compare(positive, negative))
	wins, hits := 0.0, make([]float64, len(negative)+3)
	for _, p := range positive {
		notBeaten := 0
		for _, n := range negative {
			if n >= p {
				notBeaten++
			} else {
				wins++
			}
			if n == p {
				wins += 0.5
			}
		}
		for k := notBeaten + 1; k < len(hits); k++ {
			hits[k]++
		}
	}
	wantNear(t, "AUC", c.AUC(), wins/90/180)
	for k := range hits {
		wantNear(t, "Hits", c.Hits(k), hits[k]/90)
	}
}

// The figures are those of scikit-learn's roc_auc_score and average_precision_score.
func TestComparisonMatchesScikitLearn(t *testing.T) {
	c := must(eval.Compare([]float32{0.9, 0.5, 0.5, 0.2, 0.7}, []float32{0.5, 0.1, 0.7, 0.2, 0.2, 0.8, 0}))
	wantNear(t, "AUC", c.AUC(), 0.7)
	wantNear(t, "AP", c.AveragePrecision(), 0.6285714285714286)
}

func TestAConstantScorerGainsNothingFromTies(t *testing.T) {
	c := must(eval.Compare(make([]float32, 25), make([]float32, 75)))
	if got, want := c.String(), "sampled AUC 0.5000, AP 0.2500, Hits@20 0.0000 (25 edges against 75 shared negatives)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCompareRefusesBadScores(t *testing.T) {
	good, bad := []float32{1}, []float32{1, float32(math.NaN())}
	_, err := eval.Compare(good, nil)
	wantError(t, err, "0 negatives")
	_, err = eval.Compare(bad, good)
	wantError(t, err, "positive 1 is NaN")
	_, err = eval.Compare(good, bad)
	wantError(t, err, "negative 1 is NaN")
}
