package main

import "testing"

func TestItLearnsTastes(t *testing.T) {
	hits := func(args ...string) float64 {
		ranks, err := run(t.Context(), parse(args))
		if err != nil {
			t.Fatal(err)
		}
		return ranks.Hits(30)
	}
	// Nearly nine in ten ratings are in the user's own genre, and chance finds 3%.
	if before, after := hits("-epochs", "0"), hits("-test"); before > 0.06 || after < 0.8 {
		t.Errorf("Hits@30 went from %.3f to %.3f", before, after)
	}
}
