package graph

import "slices"

type sortKey interface{ uint32 | uint64 }

const (
	maxDigitBits = 11
	// fewKeys is the size below which clearing counters costs more than comparing.
	fewKeys = 128
)

// sorter is one goroutine's scratch space for radix sorts.
type sorter[K sortKey] struct {
	spare             []K
	order, spareOrder []int
	cursors           [1 << maxDigitBits]int
}

// sort orders keys, which have keyBits significant bits. If track is set it
// returns where each key came from, in a slice that the next call reuses.
func (s *sorter[K]) sort(keys []K, keyBits uint, track bool) []int {
	n := len(keys)
	if n < fewKeys && !track {
		slices.Sort(keys)
		return nil
	}
	s.spare = slices.Grow(s.spare[:0], n)[:n]
	if track {
		s.order, s.spareOrder = slices.Grow(s.order[:0], n)[:n], slices.Grow(s.spareOrder[:0], n)[:n]
		for i := range s.order {
			s.order[i] = i
		}
	}
	passes := max(1, (keyBits+maxDigitBits-1)/maxDigitBits)
	digitBits := (keyBits + passes - 1) / passes
	from, to := keys, s.spare
	for pass := range passes {
		s.distribute(to, from, pass*digitBits, digitBits, track)
		from, to = to, from
	}
	if passes%2 == 1 {
		copy(keys, from)
	}
	return s.order
}

// distribute is one stable counting sort, on one digit.
func (s *sorter[K]) distribute(to, from []K, shift, digitBits uint, track bool) {
	// The second mask and the one on shift let the compiler drop its checks.
	mask := (uint64(1)<<digitBits - 1) & (1<<maxDigitBits - 1)
	shift &= 63
	cursors := &s.cursors
	clear(cursors[:mask+1])
	for _, key := range from {
		cursors[uint64(key)>>shift&mask]++
	}
	total := 0
	for digit, count := range cursors[:mask+1] {
		cursors[digit], total = total, total+count
	}
	if !track {
		for _, key := range from {
			digit := uint64(key) >> shift & mask
			to[cursors[digit]] = key
			cursors[digit]++
		}
		return
	}
	for i, key := range from {
		digit := uint64(key) >> shift & mask
		to[cursors[digit]], s.spareOrder[cursors[digit]] = key, s.order[i]
		cursors[digit]++
	}
	s.order, s.spareOrder = s.spareOrder, s.order
}
