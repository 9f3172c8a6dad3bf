package cpu

import (
	"math"
	"math/bits"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

// routedRows is how many rows go through the trees together. It is a power of two.
const routedRows = 2048

// router finds leaves by splitting lists of rows, node by node. A node's kind and column
// are then looked at once for many rows, and the loop over those has no branch.
type router struct {
	// columns[slots[feature]-1] has the block's values of a feature.
	columns [][routedRows]float64
	slots   []int32
	*rowLists
	pending []pendingNode
}

type rowLists struct{ rows, right [routedRows]uint16 }

type pendingNode struct{ node, from, to int32 }

func (p *program) RouteRows(a op.RouteRows) {
	columns, lists := perWorker[[routedRows]float64](p, min(a.Columns, a.Forest.Splits.Len())), perWorker[rowLists](p, 1)
	var slots []int32
	p.then(func() { slots = assignSlots(a.Forest.Splits.Host(), a.Columns) })
	p.thenEach(func() int { return a.Rows }, routedRows, func(worker, from, to int) {
		r := router{columns: columns[worker].Host(), slots: slots, rowLists: &lists[worker].Host()[0]}
		if a.Narrow.Present() {
			transpose(&r, a.Narrow.Host()[from*a.Columns:to*a.Columns])
		} else {
			transpose(&r, a.Wide.Host()[from*a.Columns:to*a.Columns])
		}
		splits, starts := a.Forest.Splits.Host(), a.Forest.Starts.Host()
		for tree := range len(starts) - 1 {
			r.route(a.Out.From(tree, from), splits[starts[tree]:starts[tree+1]], a.Forest.Bitsets.Host(), to-from)
		}
	})
}

// assignSlots numbers from 1 the features that some split asks for.
func assignSlots(splits []op.Split, features int) []int32 {
	slots := make([]int32, features)
	var used int32
	for i := range splits {
		if slot := &slots[splits[i].Feature]; *slot == 0 {
			used++
			*slot = used
		}
	}
	return slots
}

func transpose[F float32 | float64](r *router, values []F) {
	const together = 64
	columns := len(r.slots)
	for first, rows := 0, len(values)/columns; first < rows; first += together {
		for feature, slot := range r.slots {
			if slot == 0 {
				continue
			}
			column := r.columns[slot-1][first:min(first+together, rows)]
			for i := range column {
				column[i] = float64(values[(first+i)*columns+feature])
			}
		}
	}
}

func (r *router) route(out op.Leaves, splits []op.Split, bitsets []uint32, rows int) {
	for i := range r.rows[:rows] {
		r.rows[i] = uint16(i)
	}
	root := pendingNode{to: int32(rows)}
	if len(splits) == 0 {
		root.node = ^0
	}
	leaves := out.Data.Host()
	for r.pending = append(r.pending, root); len(r.pending) > 0; {
		at := r.pending[len(r.pending)-1]
		r.pending = r.pending[:len(r.pending)-1]
		switch rows := r.rows[at.from:at.to]; {
		case len(rows) == 0:
		case at.node >= 0:
			split := &splits[at.node]
			middle := at.from + int32(r.partition(rows, split, bitsets))
			r.pending = append(r.pending, pendingNode{split.Right, middle, at.to}, pendingNode{split.Left, at.from, middle})
		case out.Width == 1:
			assign(leaves, rows, uint8(^at.node))
		case out.Width == 2:
			assign(mem.Cast[uint16](leaves), rows, uint16(^at.node))
		default:
			assign(mem.Cast[uint32](leaves), rows, uint32(^at.node))
		}
	}
}

func assign[L unsigned](leaves []L, rows []uint16, leaf L) {
	for ; len(rows) >= 4; rows = rows[4:] {
		a, b, c, d := rows[0], rows[1], rows[2], rows[3]
		leaves[a], leaves[b], leaves[c], leaves[d] = leaf, leaf, leaf, leaf
	}
	for _, row := range rows {
		leaves[row] = leaf
	}
}

// partition moves the rows that go left to the front, and returns their number. It decides
// a word of rows before it moves any, so that no load waits for the address of a store.
func (r *router) partition(rows []uint16, split *op.Split, bitsets []uint32) (left int) {
	const wordRows = 64
	column := &r.columns[r.slots[split.Feature]-1]
	for first := 0; first < len(rows); first += wordRows {
		some := rows[first:min(first+wordRows, len(rows))]
		left += separate(rows[left:], r.right[first-left:], some, decide(some, column, split, bitsets))
	}
	copy(rows[left:], r.right[:])
	return left
}

// decide returns a bit for each row that goes left, the first row's lowest.
func decide(rows []uint16, column *[routedRows]float64, split *op.Split, bitsets []uint32) (left uint64) {
	switch threshold := split.Threshold; split.Flags {
	case 0:
		for i := len(rows) - 1; i >= 0; i-- {
			left = 2*left + uint64(oneIf(column[rows[i]%routedRows] <= threshold))
		}
	case op.SplitNaNLeft:
		for i := len(rows) - 1; i >= 0; i-- {
			left = 2*left + uint64(oneIf(!(column[rows[i]%routedRows] > threshold)))
		}
	default:
		for i := len(rows) - 1; i >= 0; i-- {
			left = 2*left + uint64(oneIf(goesLeft(split, bitsets, column[rows[i]%routedRows])))
		}
	}
	return left
}

// separate writes each row to both sides and advances only one. left may overlap rows, if it
// starts no later.
func separate(left, right, rows []uint16, goLeft uint64) (n int) {
	done := 0
	if useAVX && len(rows) >= 8 {
		separateAVX(&left[0], &right[0], &rows[0], len(rows)/8, goLeft, &chosenFirst)
		done = len(rows) &^ 7
		n, goLeft = bits.OnesCount64(goLeft&(1<<done-1)), goLeft>>done
	}
	for i := done; i < len(rows); i++ {
		left[n], right[i-n] = rows[i], rows[i]
		n, goLeft = n+int(goLeft&1), goLeft>>1
	}
	return n
}

// chosenFirst has, for each subset of eight rows, the shuffle of bytes that moves it to the front.
var chosenFirst = func() (shuffles [256][16]byte) {
	for subset := range shuffles {
		shuffle := shuffles[subset][:0]
		for row := range byte(8) {
			if subset>>row&1 != 0 {
				shuffle = append(shuffle, 2*row, 2*row+1)
			}
		}
	}
	return shuffles
}()

// goesLeft decides a split that is categorical or takes zero for missing.
func goesLeft(split *op.Split, bitsets []uint32, value float64) bool {
	if split.Flags&op.SplitCategorical != 0 {
		return value > -1 && value < 32*float64(split.Words) && bitsets[int(split.Bitset)+int(value)/32]>>(int(value)%32)&1 != 0
	}
	if math.Abs(value) > op.ZeroBand {
		return value <= split.Threshold
	}
	return split.Flags&op.SplitNaNLeft != 0
}
