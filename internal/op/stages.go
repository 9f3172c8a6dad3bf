package op

import (
	"math"

	"github.com/edgefeed/edgefeed/internal/mem"
)

// StagePrimitives are the primitives of sketch, refit and reduce. Those that round
// give the same bits on every run of one back end, but may differ between the two.
type StagePrimitives interface {
	CopyBytes(CopyBytes)
	PickColumns(PickColumns)

	Reduce(Reduce)
	ColumnMoments(ColumnMoments)

	FillWindow(FillWindow)
	SummarizeWindow(SummarizeWindow)
	BinValues(BinValues)

	RouteRows(RouteRows)
	KeepTargets(KeepTargets)
	Boost(Boost)
	SumLeaves(SumLeaves)
}

// CopyBytes copies From to To, which has the same length.
type CopyBytes struct{ From, To Buf[byte] }

// PickColumns copies some columns of a matrix whose rows have RowValues values. Out
// may lack a count.
type PickColumns struct {
	In, Out   List[float32]
	RowValues int
	Columns   Buf[int32]
}

// Recast returns b's memory as values of another type.
func Recast[To, From any](b Buf[From]) Buf[To] {
	return Buf[To]{b.region, b.offset, b.len * mem.SizeOf[From]() / mem.SizeOf[To]()}
}

// UnsignedWidth returns the bytes, 1, 2 or 4, of an integer that holds all below a limit.
func UnsignedWidth(limit int) int {
	switch {
	case limit <= 1<<8:
		return 1
	case limit <= 1<<16:
		return 2
	}
	return 4
}

// Flaw is the first bad value of an input, or 0 if there is none. An earlier place gives
// a larger Flaw, so a maximum finds the first in any order of work. kernels/flaw.cuh
// mirrors it.
type Flaw int64

// FlawKind says what is wrong with a value.
type FlawKind int64

// The kinds of flaw.
const (
	BadWeight FlawKind = iota
	BadValue
	BadCategory
	BadLabel
	BadScore
	BadLeaf
	NoRoomForMissing

	flawKinds = 8
)

// NewFlaw returns the flaw of the value at a position.
func NewFlaw(position int, kind FlawKind) Flaw {
	return Flaw(math.MaxInt64 - int64(position)*flawKinds - int64(kind))
}

// Position returns where the flaw is.
func (f Flaw) Position() int { return int((math.MaxInt64 - int64(f)) / flawKinds) }

// Kind returns what the flaw is.
func (f Flaw) Kind() FlawKind { return FlawKind((math.MaxInt64 - int64(f)) % flawKinds) }

// SoundWeight reports whether a row's weight is finite and not negative.
func SoundWeight(weight float32) bool { return weight >= 0 && weight <= math.MaxFloat32 }
