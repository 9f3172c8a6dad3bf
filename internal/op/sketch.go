package op

import "math"

const (
	// MissingKey stands for a value that is left out, and sorts after all others.
	MissingKey = math.MaxUint32
	// MaxCategory is the largest category; float32 has every whole number up to it.
	MaxCategory = 1<<24 - 1
)

// KeyOf returns an integer that sorts as value does, with the two zeros equal.
// kernels/sketch.cu mirrors it.
func KeyOf(value float32) uint32 {
	bits := math.Float32bits(value)
	if bits == 1<<31 {
		bits = 0
	}
	return bits ^ (uint32(int32(bits)>>31) | 1<<31)
}

// ValueOf undoes KeyOf.
func ValueOf(key uint32) float32 {
	return math.Float32frombits(key ^ (uint32(int32(^key)>>31) | 1<<31))
}

// Features is a row-major matrix with a column for each entry of Categorical. NaN and
// Missing are absent values. Others must be finite (BadValue), and in a categorical column
// whole numbers up to MaxCategory (BadCategory). A flaw's position is its place in Values.
type Features struct {
	Values      Buf[float32]
	Categorical Buf[bool]
	Missing     float32
}

// CheckedKey returns the key of a feature's value, and whether the value is allowed. One
// that is absent or not allowed has MissingKey.
func CheckedKey(value, missing float32, categorical bool) (key uint32, ok bool) {
	switch {
	case math.IsNaN(float64(value)) || value == missing:
		return MissingKey, true
	case math.IsInf(float64(value), 0), categorical && (value < 0 || value > MaxCategory || value != float32(int32(value))):
		return MissingKey, false
	}
	return KeyOf(value), true
}

// FeatureFlaw returns the kind of flaw of a value that CheckedKey refuses.
func FeatureFlaw(categorical bool) FlawKind {
	if categorical {
		return BadCategory
	}
	return BadValue
}

// RowWeight returns the product of a row's entries, of those that exist, and whether all
// is sound.
func RowWeight(weights, hessians []float32, row int) (weight float32, ok bool) {
	weight, ok = 1, true
	for _, factors := range [...][]float32{weights, hessians} {
		if len(factors) > 0 {
			weight, ok = weight*factors[row], ok && SoundWeight(factors[row])
		}
	}
	return weight, ok && SoundWeight(weight)
}

// Rows returns the number of rows.
func (f *Features) Rows() int { return f.Values.Len() / f.Categorical.Len() }

// Window holds rows column by column: column c starts at c×Stride in both buffers.
type Window struct {
	Keys Buf[uint32]
	// Weights is absent if all are 1.
	Weights Buf[float32]
	Stride  int
}

// FillWindow writes the keys of the features to the window, from its row At on. A row's
// weight is the product of its entries in Weights and Hessians, of those that are
// present. Both factors and the product must be sound, or else the flaw is a BadWeight at
// the row's first value. Absent values and those of weight 0 get MissingKey.
type FillWindow struct {
	Features          Features
	Weights, Hessians Buf[float32]
	Window            Window
	At                int
	Flaw              Cell
}

// Rank places a value among a column's. kernels/sketch.h mirrors it.
type Rank struct {
	// Below is no less than the weight of the smaller values, and UpTo no more than that of
	// the values that are not larger.
	Below, UpTo float64
	Key         uint32
	_           uint32
}

// ColumnTotal counts a column's values. kernels/sketch.h mirrors it.
type ColumnTotal struct {
	Values int64
	Weight float64
	// Ranks is the number of ranks written.
	Ranks int64
}

// SummarizeWindow gives the exact ranks of some values in each column of the window's
// first Rows rows, which it overwrites. They are all the distinct values if there are at
// most Exact of them or at most Steps values. Otherwise they are, for each j from 0 to
// Steps, the first value whose UpTo is at least Weight×j/Steps.
//
// Column c's ranks start at c×Room(), in any order, and may repeat. Exact is below Steps.
type SummarizeWindow struct {
	Window       Window
	Rows         int
	Steps, Exact int
	Ranks        Buf[Rank]
	Totals       Buf[ColumnTotal]
}

// Room returns the most ranks of one column.
func (s *SummarizeWindow) Room() int { return min(s.Rows, s.Steps+1) }

// BinColumn says how to bin one column. kernels/sketch.h mirrors it.
type BinColumn struct {
	// A numeric column has Bins-1 rising keys, from Cuts[First] on, after those of the
	// columns before it.
	First, Bins int64
	// Source is the input's column, and Offset is added to each bin.
	Source, Offset int64
	Categorical    bool
	_              [7]byte
}

// BinValues bins some columns of a matrix whose rows have RowValues values, and writes rows
// of unsigned integers of Width bytes. If ColumnOf is present the matrix is sparse instead:
// that has each value's entry in Columns, and each value gets a bin.
//
// A number's bin is how many cuts are at most its key, and a category's is itself. An absent
// value, or a category of Bins or more, gets Bins, or NoRoomForMissing if that is too large.
// Values are checked as Features says, but a flaw's position is its place in Out.
type BinValues struct {
	Values    List[float32]
	RowValues int
	ColumnOf  Buf[int32]
	Missing   float32
	Columns   Buf[BinColumn]
	Cuts      Buf[uint32]
	Out       Buf[byte]
	Width     int
	// Written gets the number of bins, if it is present.
	Written, Flaw Cell
}
