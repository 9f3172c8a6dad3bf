package rng

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/edgefeed/edgefeed/internal/chisquare"
)

func TestStreamIsSplitMix64(t *testing.T) {
	// The first outputs of the reference SplitMix64 seeded with 0.
	for i, want := range []uint64{0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4, 0x06c45d188009454f} {
		if got := Stream(0).Bits(uint64(i + 1)); got != want {
			t.Errorf("output %d is %#x, want %#x", i, got, want)
		}
	}
}

func TestNoTwoAddressesShareADraw(t *testing.T) {
	seen := map[uint64]bool{}
	for address := range uint64(1 << 15) {
		digit := func(i int) uint64 { return address >> (3 * i) & 7 }
		draw := At(digit(0), Stage(digit(1)), int64(digit(2))).Item(digit(3)).Bits(digit(4))
		if seen[draw] {
			t.Fatalf("address %o repeats an earlier draw", address)
		}
		seen[draw] = true
	}
}

func TestNeighbouringAddressesAreIndependent(t *testing.T) {
	for name, draw := range map[string]func(i uint64) uint64{
		"seeds":  func(i uint64) uint64 { return At(i, EpochOrder, 0).Item(0).Below(0, 13) },
		"steps":  func(i uint64) uint64 { return At(0, EpochOrder, int64(i)).Item(0).Below(0, 13) },
		"items":  func(i uint64) uint64 { return At(0, EpochOrder, 0).Item(i).Below(0, 13) },
		"trials": func(i uint64) uint64 { return At(0, EpochOrder, 0).Item(0).Below(i, 13) },
	} {
		counts := map[[3]uint64]int{}
		for i := uint64(0); i < 300_000; i += 3 {
			counts[[3]uint64{draw(i), draw(i + 1), draw(i + 2)}]++
		}
		chisquare.Uniform(t, name, counts, 13*13*13)
	}
}

func TestReduceHasNoBias(t *testing.T) {
	// Scaling without rejection would give the multiples of 3 half of all draws.
	const n = 3 << 62
	counts := map[uint64]int{}
	for trial := range uint64(30_000) {
		counts[Stream(1).Below(trial, n)%3]++
	}
	chisquare.Uniform(t, "residues", counts, 3)
}

func TestPermutationIsABijection(t *testing.T) {
	for _, n := range []uint64{1, 2, 3, 15, 16, 17, 63, 64, 65, 1000, 1 << 16, 1<<16 + 1, 300_007} {
		order, values := Stream(n).Permute(n), make([]uint64, n)
		order.Fill(values, 0)
		seen := make([]bool, n)
		for i, value := range values {
			if value >= n || seen[value] || value != order.At(uint64(i)) {
				t.Fatalf("n=%d: position %d has %d", n, i, value)
			}
			seen[value] = true
		}
	}
}

func TestHugePermutationStaysInRange(t *testing.T) {
	for _, n := range []uint64{1<<32 + 5, 1<<61 + 1, 1<<62 - 1, 1 << 62} {
		order, seen, sixteenths := Stream(n).Permute(n), map[uint64]bool{}, map[uint64]int{}
		for i := n - 5000; i < n; i++ {
			value := order.At(i)
			if value >= n || seen[value] {
				t.Fatalf("n=%d: position %d has %d", n, i, value)
			}
			seen[value] = true
			sixteenths[value/(n/16+1)]++
		}
		chisquare.Uniform(t, fmt.Sprint("n=", n), sixteenths, 16)
	}
}

func TestEveryOrderOfAFewIsEquallyLikely(t *testing.T) {
	for n := uint64(2); n <= 6; n++ {
		counts := map[[6]uint64]int{}
		for item := range uint64(40_000) {
			var values [6]uint64
			order := At(1, EpochOrder, 0).Item(item).Permute(n)
			order.Fill(values[:n], 0)
			counts[values]++
		}
		chisquare.Uniform(t, fmt.Sprint("orders of ", n), counts, int(new(big.Int).MulRange(1, int64(n)).Int64()))
	}
}

func TestPermutationHidesTheDistanceBetweenPositions(t *testing.T) {
	for _, n := range []uint64{16, 50, 256, 1500, 20_000} {
		for _, apart := range []uint64{1, 4, n / 2} {
			counts := map[uint64]int{}
			for item := range uint64(100_000) {
				order := At(n, EpochOrder, int64(apart)).Item(item).Permute(n)
				counts[(order.At(apart)+n-order.At(0))%n]++
			}
			chisquare.Uniform(t, fmt.Sprintf("n=%d, %d apart", n, apart), counts, int(n-1))
		}
	}
}
