package cpu

import (
	"sort"

	"github.com/edgefeed/edgefeed/internal/op"
)

type integer interface{ int32 | int64 }

// ints is the values of an op.RawList of either width. Offsets are read through it, so
// that only the loops over indices are compiled for each width.
type ints struct {
	narrow []int32
	wide   []int64
}

func intsOf(list op.RawList) ints {
	if list.ElemSize == 8 {
		return ints{wide: op.Typed[int64](list).Values()}
	}
	return ints{narrow: op.Typed[int32](list).Values()}
}

func (v *ints) len() int { return len(v.narrow) + len(v.wide) }

func (v *ints) at(i int) int64 {
	if v.wide != nil {
		return v.wide[i]
	}
	return int64(v.narrow[i])
}

func (v *ints) set(i int, value int64) {
	if v.wide != nil {
		v.wide[i] = value
	} else {
		v.narrow[i] = int32(value)
	}
}

// jagged is op.Jagged as the host sees it during one run.
type jagged[I integer] struct {
	starts  []int64
	offsets ints
	indices []I
	weights []float32
}

func jaggedOf[I integer](b *op.Jagged) jagged[I] {
	return jagged[I]{b.Starts.Host(), intsOf(b.Offsets), op.Typed[I](b.Indices).Values(), b.Weights.Host()}
}

func (j *jagged[I]) features() int { return len(j.starts) - 1 }

// firstBag returns the number of a feature's first bag.
func (j *jagged[I]) firstBag(f int) int { return int(j.starts[f]) }

// firstIndex returns the position of a feature's first index.
func (j *jagged[I]) firstIndex(f int) int { return int(j.offsets.at(int(j.starts[f]))) }

// eachPart cuts [from, to) where one of n ranges ends, given where each starts.
func eachPart(n int, start func(i int) int, from, to int, visit func(i, from, to int)) {
	for i := sort.Search(n, func(i int) bool { return start(i+1) > from }); from < to; i++ {
		if end := min(to, start(i+1)); end > from {
			visit(i, from, end)
			from = end
		}
	}
}
