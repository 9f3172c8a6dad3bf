package op

import "sort"

// FindFaults adds to faults the bad indices of the bags that offsets delimit, and
// calls found with the place of each in indices.
func FindFaults(faults *Faults, offsets, indices []int64, rows int64, found func(at int64)) {
	first := offsets[0]
	for i, index := range indices[first:offsets[len(offsets)-1]] {
		// Adding 1 makes -1 the smallest unsigned value, so one comparison is enough.
		if uint64(index)+1 <= uint64(rows) {
			continue
		}
		at := first + int64(i)
		if faults.Bad == 0 {
			bag := sort.Search(len(offsets), func(b int) bool { return offsets[b] > at }) - 1
			*faults = Faults{Bag: int64(bag), Position: at - offsets[bag], Value: index}
		}
		faults.Bad++
		found(at)
	}
}
