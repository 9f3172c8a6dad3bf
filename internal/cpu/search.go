package cpu

// searchWidth is how many binary searches advance together, so that their misses overlap.
const searchWidth = 32

// searchGroup is some searches, each for a value in one row of an adjacency.
type searchGroup struct {
	firsts, ends [searchWidth]int64
	wanted       [searchWidth]int32
	// places ends up at the first value of each row that is not below the wanted one.
	places [searchWidth]int64
	// lessPlace is all ones to search by each value less its place in the row, and otherwise 0.
	lessPlace int64
}

func (g *searchGroup) set(i int, offsets []int64, row, wanted int32) {
	g.firsts[i], g.places[i], g.ends[i], g.wanted[i] = offsets[row], offsets[row], offsets[row+1], wanted
}

// run makes the first n searches. order is nil if the rows ascend; see inOrder.
func (g *searchGroup) run(values, order []int32, n int) {
	var lengths [searchWidth]int64
	for i := range n {
		lengths[i] = g.ends[i] - g.firsts[i]
	}
	for searching := true; searching; {
		searching = false
		for i, left := range lengths[:n] {
			if left > 0 {
				middle := g.places[i] + (left-1)/2
				below := (int64(values[inOrder(order, g.firsts[i], middle)]-g.wanted[i]) - (middle-g.firsts[i])&g.lessPlace) >> 63
				g.places[i], lengths[i], searching = g.places[i]+(left+1)/2&below, left/2, true
			}
		}
	}
}

// inOrder returns the entry at a place in the order of values, in the row that starts at first.
// order lists each row's entries in that way, counted from its first.
func inOrder(order []int32, first, place int64) int64 {
	if order == nil {
		return place
	}
	return first + int64(order[place])
}
