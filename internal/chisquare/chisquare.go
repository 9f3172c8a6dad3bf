// Package chisquare lets tests check that draws follow their distribution.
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
	return deviation(squares*float64(categories)/total-total, float64(categories-1))
}

func deviation(statistic, freedom float64) float64 {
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
	if high := Deviation(counts, categories); !(high < limit) {
		tb.Errorf("%s: not uniform over %d values: chi-square is %.1f standard deviations too high", what, categories, high)
	}
}

// Follows fails the test unless the counts could come from categories whose chances are in
// proportion to the weights.
func Follows[K comparable](tb testing.TB, what string, counts map[K]int, weights map[K]float64) {
	tb.Helper()
	var draws, total, statistic, categories float64
	for key, count := range counts {
		if draws += float64(count); weights[key] == 0 {
			tb.Fatalf("%s: %v was drawn, but has no chance", what, key)
		}
	}
	for _, weight := range weights {
		total += weight
	}
	for key, weight := range weights {
		if expected := draws * weight / total; weight > 0 {
			statistic += (float64(counts[key]) - expected) * (float64(counts[key]) - expected) / expected
			categories++
		}
	}
	if high := deviation(statistic, categories-1); draws == 0 || (categories > 1 && !(high < limit)) {
		tb.Errorf("%s: %v does not follow %v: chi-square is %.1f standard deviations too high", what, counts, weights, high)
	}
}
