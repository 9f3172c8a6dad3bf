package chisquare

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestDeviationTellsFairFromBiased(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	fair, biased, truncated := map[int]int{}, map[int]int{}, map[int]int{}
	for range 100_000 {
		fair[random.IntN(100)]++
		biased[random.IntN(102)%100]++
		truncated[random.IntN(99)]++
	}
	if d := Deviation(fair, 100); math.Abs(d) > 3 {
		t.Errorf("fair draws deviate by %.1f", d)
	}
	if Deviation(biased, 100) < limit || Deviation(truncated, 100) < limit {
		t.Errorf("biased draws deviate by only %.1f and %.1f", Deviation(biased, 100), Deviation(truncated, 100))
	}
}
