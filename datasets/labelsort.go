package datasets

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

// numberIntegers sorts ids, which may repeat, and fills in the number of each.
func numberIntegers(numbers []int32, ids []int64) Labels {
	items := make([]keyed, len(ids))
	for i, id := range ids {
		items[i] = keyed{uint64(id) ^ 1<<63, int32(i)}
	}
	sortKeyed(items)
	sorted := ids[:0]
	for i, item := range items {
		if i == 0 || item.key != items[i-1].key {
			sorted = append(sorted, int64(item.key^1<<63))
		}
		numbers[item.at] = int32(len(sorted) - 1)
	}
	return integerLabels(sorted)
}

// numberTexts sorts labels, which are distinct, and fills in the number of each.
func numberTexts(numbers []int32, labels [][]byte, form string) Labels {
	items, size := make([]keyed, len(labels)), 0
	for i, label := range labels {
		items[i].at, size = int32(i), size+len(label)
	}
	if form == longForm {
		slices.SortFunc(items, func(a, b keyed) int { return compareIntegers(labels[a.at], labels[b.at]) })
	} else {
		sortTexts(items, labels, 0)
	}
	l := Labels{LabelSummary: LabelSummary{Count: len(items), Form: form}, offsets: make([]int64, len(items)+1), text: make([]byte, 0, size)}
	for number, item := range items {
		l.text = append(l.text, labels[item.at]...)
		numbers[item.at], l.offsets[number+1] = int32(number), int64(len(l.text))
	}
	return l
}

// keyed is a label's position in a list, with a key that orders it.
type keyed struct {
	key uint64
	at  int32
}

func sortKeyed(items []keyed) {
	const fewItems, digitBits = 256, 8
	if len(items) < fewItems {
		slices.SortFunc(items, func(a, b keyed) int { return cmp.Compare(a.key, b.key) })
		return
	}
	var differing uint64
	for _, item := range items {
		differing |= item.key ^ items[0].key
	}
	from, to := items, make([]keyed, len(items))
	for ; differing != 0; from, to = to, from {
		shift := bits.TrailingZeros64(differing)
		differing &^= (1<<digitBits - 1) << shift
		var cursors [1 << digitBits]int
		for _, item := range from {
			cursors[uint8(item.key>>shift)]++
		}
		total := 0
		for digit, count := range cursors {
			cursors[digit], total = total, total+count
		}
		for _, item := range from {
			digit := uint8(item.key >> shift)
			to[cursors[digit]] = item
			cursors[digit]++
		}
	}
	copy(items, from)
}

// sortTexts orders items by their labels, which agree in the first depth bytes.
// Taking seven bytes at a time as a key reads each label far less often than
// comparing them would.
func sortTexts(items []keyed, labels [][]byte, depth int) {
	const keyBytes, deepest = 7, 256
	if depth > deepest {
		slices.SortFunc(items, func(a, b keyed) int { return bytes.Compare(labels[a.at], labels[b.at]) })
		return
	}
	for i, item := range items {
		// The last byte counts the others, so that a label precedes its extensions.
		var key [keyBytes + 1]byte
		key[keyBytes] = byte(copy(key[:keyBytes], labels[item.at][depth:]))
		items[i].key = binary.BigEndian.Uint64(key[:])
	}
	sortKeyed(items)
	for len(items) > 0 {
		key, run := items[0].key, 1
		for run < len(items) && items[run].key == key {
			run++
		}
		if run > 1 && uint8(key) == keyBytes {
			sortTexts(items[:run], labels, depth+keyBytes)
		}
		items = items[run:]
	}
}
