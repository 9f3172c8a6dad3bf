// Package chisquare lets tests check that draws are uniform.
package chisquare

import (
	"math"
	"testing"
)

// limit is in standard deviations: a fair sampler exceeds it in under one test in
// 100,000.
const limit = 4.5

// Deviation returns how far Pearson's statistic is from its expected value, in standard
// deviations, if each of the categories is equally likely. Those that are not in counts
// were never drawn. It uses the approximation of Wilson and Hilferty.
func Deviation[K comparable](counts map[K]int, categories int) float64 {
	var total, squares float64
	for _, count := range counts {
		total += float64(count)
		squares += float64(count) * float64(count)
	}
	statistic, freedom := squares*float64(categories)/total-total, float64(categories-1)
	variance := 2 / (9 * freedom)
	return (math.Cbrt(statistic/freedom) - (1 - variance)) / math.Sqrt(variance)
}

// Uniform fails the test unless the counts could come from equally likely categories.
// Counts that are too even pass, since draws without replacement give those.
func Uniform[K comparable](tb testing.TB, what string, counts map[K]int, categories int) {
	tb.Helper()
	if len(counts) > categories {
		tb.Fatalf("%s: %d different values, but only %d are allowed", what, len(counts), categories)
	}
	if deviation := Deviation(counts, categories); !(deviation < limit) {
		tb.Errorf("%s: not uniform over %d values: chi-square is %.1f standard deviations too high", what, categories, deviation)
	}
}
