package sketch

import (
	"cmp"
	"math"
	"slices"

	"github.com/edgefeed/edgefeed/internal/op"
)

// A summary is some of a column's values in rising order, the least and the greatest among
// them, with bounds on their ranks. The gap between two neighbours is the most weight that
// can lie between them: the second's Below less the first's UpTo. Any rank is within half
// a gap of some value's, so gaps of at most 1/(10×bins) of the weight keep the promise.
//
// Merging adds gaps as it adds weights, and pruning never opens a gap past the share that
// is allowed. So the bound holds after any sequence of the two.
type summary struct {
	ranks  []op.Rank
	values int64
	weight float64
}

// stepsPerBin makes a window's gaps about a third of the largest allowed.
const stepsPerBin = 32

// allowedGap returns the share of the weight that a gap may have, once so many windows
// have been merged. It keeps rising, so that even a merge of two summaries that have both
// used all of theirs leaves room to prune, and it stays clear of the limit.
func allowedGap(bins int, windows int64) float64 {
	doublings := math.Log2(float64(max(windows, 1)))
	return (0.6 + 0.39*doublings/(doublings+6)) / (10 * float64(bins))
}

// ofWindow returns the summary in a window's output, whose memory it reorders and shares.
func ofWindow(total op.ColumnTotal, ranks []op.Rank) summary {
	ranks = ranks[:total.Ranks]
	for i := 1; i < len(ranks); i++ {
		if ranks[i].Key <= ranks[i-1].Key {
			slices.SortFunc(ranks, func(a, b op.Rank) int { return cmp.Compare(a.Key, b.Key) })
			ranks = slices.CompactFunc(ranks, func(a, b op.Rank) bool { return a.Key == b.Key })
			break
		}
	}
	return summary{ranks, total.Values, total.Weight}
}

// absorb merges other into s. If that leaves more than keep values, it prunes them as far
// as gaps of the given share allow. It returns scratch, perhaps grown.
func (s *summary) absorb(other summary, keep int, gap float64, scratch []op.Rank) []op.Rank {
	merged := other.ranks
	if len(s.ranks) > 0 {
		scratch = mergeRanks(scratch, s, &other)
		merged = scratch
	}
	s.values, s.weight = s.values+other.values, s.weight+other.weight
	if s.ranks = s.ranks[:0]; len(merged) <= keep {
		s.ranks = append(s.ranks, merged...)
		return scratch
	}
	s.ranks = append(s.ranks, merged[0])
	reached, widest := merged[0].UpTo, gap*s.weight
	for i := 1; i < len(merged); i++ {
		if i+1 == len(merged) || merged[i+1].Below-reached > widest {
			s.ranks, reached = append(s.ranks, merged[i]), merged[i].UpTo
		}
	}
	return scratch
}

// mergeRanks bounds each value's rank in the summary that lacks it by its neighbours there.
func mergeRanks(dst []op.Rank, first, second *summary) []op.Rank {
	a, b := first.ranks, second.ranks
	dst = slices.Grow(dst[:0], len(a)+len(b))
	var upToA, upToB float64
	for len(a) > 0 && len(b) > 0 {
		key, below := min(a[0].Key, b[0].Key), a[0].Below+b[0].Below
		if a[0].Key == key {
			upToA, a = a[0].UpTo, a[1:]
		}
		if b[0].Key == key {
			upToB, b = b[0].UpTo, b[1:]
		}
		dst = append(dst, op.Rank{Below: below, UpTo: upToA + upToB, Key: key})
	}
	rest, passed := a, second.weight
	if len(b) > 0 {
		rest, passed = b, first.weight
	}
	for _, rank := range rest {
		dst = append(dst, op.Rank{Below: rank.Below + passed, UpTo: rank.UpTo + passed, Key: rank.Key})
	}
	return dst
}

func (s *summary) greatest() float32 {
	if len(s.ranks) == 0 {
		return 0
	}
	return op.ValueOf(s.ranks[len(s.ranks)-1].Key)
}

func (s *summary) categoryCuts() []float32 {
	cuts := make([]float32, int(s.greatest())+1)
	for i := range cuts {
		cuts[i] = float32(i)
	}
	return cuts
}

func (s *summary) numericCuts(bins int) []float32 {
	cuts := make([]float32, 0, min(bins, len(s.ranks)+1))
	for i, starts := range s.binStarts(bins) {
		if starts && i > 0 {
			cuts = append(cuts, op.ValueOf(s.ranks[i].Key))
		}
	}
	greatest := s.greatest()
	return append(cuts, greatest+(max(greatest, -greatest)+1e-5))
}

// binStarts marks the values that start a bin.
func (s *summary) binStarts(bins int) []bool {
	ranks := s.ranks
	if len(ranks) <= bins {
		return slices.Repeat([]bool{true}, len(ranks))
	}
	starts, spare, at := make([]bool, len(ranks)), bins-1, 0
	starts[0] = true
	for bin := 1; bin < bins; bin++ {
		target := s.weight * float64(bin) / float64(bins)
		for at+1 < len(ranks) && ranks[at+1].Below-target < target-ranks[at].UpTo {
			at++
		}
		if !starts[at] {
			starts[at], spare = true, spare-1
		}
	}
	// A heavy value covers several targets. The bins that this frees are spread over the
	// other values, or a column of mostly zeros would have next to none.
	others := len(ranks) - (bins - spare)
	for i, owed := 0, others/2; i < len(starts) && spare > 0; i++ {
		if starts[i] {
			continue
		}
		if owed += spare; owed >= others {
			starts[i], owed = true, owed-others
		}
	}
	return starts
}

// sound reports whether a saved summary could have been made here.
func (s *summary) sound(categorical bool) bool {
	for i, rank := range s.ranks {
		key, _ := op.CheckedKey(op.ValueOf(rank.Key), float32(math.NaN()), categorical)
		if key != rank.Key || key == op.MissingKey || i > 0 && key <= s.ranks[i-1].Key || !(rank.Below >= 0 && rank.UpTo >= 0) {
			return false
		}
	}
	return s.values >= int64(len(s.ranks)) && s.weight >= 0 && s.weight <= math.MaxFloat64 && (s.values == 0) == (len(s.ranks) == 0)
}
