package cpu

import "github.com/edgefeed/edgefeed/internal/op"

// maxDigitBits keeps a pass's counters and open cache lines close to the core.
const maxDigitBits = 11

// sorter is a stable least-significant-digit radix sort of keys that each carry
// a position.
type sorter struct {
	keys      [2]op.Buf[uint64]
	positions [2]op.Buf[int32]
}

func newSorter(p *program, capacity int) sorter {
	return sorter{
		keys:      [2]op.Buf[uint64]{op.Alloc[uint64](p, capacity), op.Alloc[uint64](p, capacity)},
		positions: [2]op.Buf[int32]{op.Alloc[int32](p, capacity), op.Alloc[int32](p, capacity)},
	}
}

// input returns where the caller puts what is to be sorted.
func (s *sorter) input() (keys []uint64, positions []int32) {
	return s.keys[0].Host(), s.positions[0].Host()
}

// sort returns the first n inputs ordered by key. Keys must be below 2^keyBits.
func (s *sorter) sort(n, keyBits int) (keys []uint64, positions []int32) {
	keys, positions = s.keys[0].Host()[:n], s.positions[0].Host()[:n]
	nextKeys, nextPositions := s.keys[1].Host()[:n], s.positions[1].Host()[:n]
	if keyBits == 0 || n < 2 {
		return keys, positions
	}
	passes := (keyBits + maxDigitBits - 1) / maxDigitBits
	digitBits := (keyBits + passes - 1) / passes
	mask := uint64(1)<<digitBits - 1
	for shift := uint(0); shift < uint(keyBits); shift += uint(digitBits) {
		var places [1 << maxDigitBits]int32
		for _, key := range keys {
			places[key>>(shift&63)&mask%uint64(len(places))]++
		}
		var total int32
		for digit, count := range places[:mask+1] {
			places[digit] = total
			total += count
		}
		for i, key := range keys {
			place := &places[key>>(shift&63)&mask%uint64(len(places))]
			nextKeys[*place], nextPositions[*place] = key, positions[i]
			*place++
		}
		keys, nextKeys = nextKeys, keys
		positions, nextPositions = nextPositions, positions
	}
	return keys, positions
}

// from returns a sorter for the room that starts at first.
func (s *sorter) from(first int) (part sorter) {
	for i := range s.keys {
		n := s.keys[i].Len() - first
		part.keys[i], part.positions[i] = s.keys[i].Slice(first, n), s.positions[i].Slice(first, n)
	}
	return part
}
