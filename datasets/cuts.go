package datasets

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/edgefeed/edgefeed/graph"
)

// splitKey is an edge's place in the order of a split: by a draw or a time, then
// by its nodes. An edge that must stay with its mirror has the same key.
type splitKey struct {
	major, pair uint64
	relation    int32
}

var lastKey = splitKey{math.MaxUint64, math.MaxUint64, math.MaxInt32}

func (k splitKey) compare(other splitKey) int {
	return cmp.Or(cmp.Compare(k.major, other.major), cmp.Compare(k.pair, other.pair), cmp.Compare(k.relation, other.relation))
}

func (k splitKey) before(other splitKey) bool {
	if k.major != other.major {
		return k.major < other.major
	}
	return k.compare(other) < 0
}

// partOfKey takes the first keys of the validation and test parts.
func partOfKey(key splitKey, cuts *[2]splitKey) Part {
	switch {
	case key.before(cuts[0]):
		return Train
	case key.before(cuts[1]):
		return Valid
	}
	return Test
}

// findCuts returns the keys at which the validation and test parts begin. It
// reads the edges about three times rather than sort them, so that it needs next
// to no memory.
func (t *task) findCuts(g *graph.Graph, key func(entry) splitKey) (cuts [2]splitKey, err error) {
	edges := g.Edges()
	test := int64(math.Round(t.opt.Split.Test * float64(edges)))
	valid := int64(math.Round(t.opt.Split.Valid * float64(edges)))
	if edges-test-valid < 1 {
		return cuts, fmt.Errorf("%s: --split leaves none of the %d edges for training", t.path, edges)
	}
	var searches []*rankSearch
	for i, rank := range []int64{edges - test - valid, edges - test} {
		if cuts[i] = lastKey; rank < edges {
			searches = append(searches, &rankSearch{rank: rank, result: &cuts[i], ceiling: lastKey, high: lastKey, stride: 1})
		}
	}
	for len(searches) > 0 {
		if err := t.advance("splitting", 0, 0); err != nil {
			return cuts, err
		}
		for e := range eachEdge(g) {
			k := key(e)
			for _, s := range searches {
				s.see(k)
			}
		}
		searches = slices.DeleteFunc(searches, (*rankSearch).narrow)
	}
	return cuts, nil
}

// sampleKeys is how many keys a search holds. Tests lower it.
var sampleKeys = 1 << 18

// rankSearch finds the key of a rank, as Floyd and Rivest do: each pass samples
// a window of keys, and the sample suggests a far smaller window for the next.
type rankSearch struct {
	rank           int64
	result         *splitKey
	floor, ceiling splitKey // are known to enclose the result
	low, high      splitKey // are the window, which probably does
	below, inside  int64
	stride         int64 // a power of two
	sample         []splitKey
}

func (s *rankSearch) see(key splitKey) {
	if key.before(s.low) {
		s.below++
		return
	}
	if s.high.before(key) {
		return
	}
	if s.inside&(s.stride-1) == 0 {
		if len(s.sample) == sampleKeys {
			for i := range sampleKeys / 2 {
				s.sample[i] = s.sample[2*i]
			}
			s.sample, s.stride = s.sample[:sampleKeys/2], 2*s.stride
		}
		s.sample = append(s.sample, key)
	}
	s.inside++
}

// narrow ends a pass, and reports whether it found the result.
func (s *rankSearch) narrow() bool {
	switch rank := s.rank - s.below; {
	case rank < 0:
		s.low, s.high, s.ceiling = s.floor, s.low, s.low
	case rank >= s.inside:
		s.low, s.high, s.floor = s.high, s.ceiling, s.high
	default:
		slices.SortFunc(s.sample, splitKey.compare)
		at := int(rank / s.stride)
		if s.stride == 1 {
			*s.result = s.sample[at]
			return true
		}
		s.floor, s.ceiling = s.low, s.high
		margin := int(2 * math.Sqrt(float64(len(s.sample))))
		if at >= margin {
			s.low = s.sample[at-margin]
		}
		if at+margin < len(s.sample) {
			s.high = s.sample[at+margin]
		}
	}
	s.below, s.inside, s.stride, s.sample = 0, 0, 1, s.sample[:0]
	return false
}
