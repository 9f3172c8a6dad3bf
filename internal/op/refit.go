package op

import "math"

// Split is an inner node of a tree. kernels/refit.h mirrors it.
//
// A categorical split sends a value left if, cut to an integer, it is a set bit of
// Bitsets[Bitset:][:Words]. A numeric one sends it left if it is at most Threshold, apart
// from what its flags say.
type Split struct {
	Threshold float64
	Feature   int32
	// Left and Right are later splits of the same tree, or ^leaf.
	Left, Right   int32
	Flags         int32
	Bitset, Words int32
}

// The flags of a Split.
const (
	SplitCategorical = 1 << iota
	SplitNaNLeft
	// SplitZeroAsNaN makes values within ZeroBand of 0 go the way of NaN.
	SplitZeroAsNaN
)

// ZeroBand is the largest magnitude that LightGBM takes for zero.
const ZeroBand = float64(float32(1e-35))

// Forest is some trees. Tree t has Splits[Starts[t]:Starts[t+1]], its root first, and one
// leaf more than splits.
type Forest struct {
	Splits  Buf[Split]
	Starts  Buf[int32]
	Bitsets Buf[uint32]
}

// Leaves has a leaf for each tree and row, as unsigned integers of Width bytes. Tree t's
// start at the value numbered t×Stride.
type Leaves struct {
	Data          Buf[byte]
	Width, Stride int
}

// From returns the leaves from a tree and a row on.
func (l Leaves) From(tree, row int) Leaves {
	skipped := (tree*l.Stride + row) * l.Width
	l.Data = l.Data.Slice(skipped, l.Data.Len()-skipped)
	return l
}

// RouteRows finds the leaves of the rows of a row-major matrix, which is either Narrow or
// Wide.
type RouteRows struct {
	Forest        Forest
	Narrow        Buf[float32]
	Wide          Buf[float64]
	Rows, Columns int
	Out           Leaves
}

// Targets are what refitting needs of rows apart from their leaves. InitialScores is
// row-major, with a column for each class.
type Targets struct {
	Labels, Weights Buf[float32]
	InitialScores   Buf[float64]
}

// KeepTargets copies In to Out, with weights of 1 and scores of 0 for those that are
// absent. Labels and scores must be finite and weights sound; with ClassLabels, labels must
// be whole numbers below Classes. A flaw's position is its row.
type KeepTargets struct {
	In, Out Targets
	// NarrowScores stands in for In.InitialScores, if it is present.
	NarrowScores Buf[float32]
	Classes      int
	ClassLabels  bool
	Flaw         Cell
}

// Loss is a kind of objective. kernels/refit.h mirrors it.
type Loss int32

// The losses. NoLoss computes no gradients.
const (
	NoLoss Loss = iota
	SquaredError
	AbsoluteError
	Logistic
	Softmax
)

// Objective is a loss with its parameters, which only Logistic has.
type Objective struct {
	Loss                           Loss
	Sigmoid                        float64
	NegativeWeight, PositiveWeight float64
}

// Boost starts a round. It sets Scores to the initial ones if Values is absent, and
// otherwise adds Values[k×MaxLeaves+leaf] to class k's, with the leaves of tree k. It then
// computes the weighted gradients and hessians of the scores. Those three have all the rows
// of one class, then those of the next.
type Boost struct {
	Objective           Objective
	Classes             int
	Targets             Targets
	Leaves              Leaves
	Values              Buf[float64]
	MaxLeaves           int
	Scores              Buf[float64]
	Gradients, Hessians Buf[float32]
}

// SumLeaves adds the gradients, the hessians and the rows of each leaf of one tree to Out,
// which must be in the header. A leaf outside it is a BadLeaf at its row.
type SumLeaves struct {
	Leaves              Leaves
	Gradients, Hessians Buf[float32]
	Out                 Buf[LeafSum]
	Flaw                Cell
}

// LeafSum is one leaf's totals. kernels/leafsums.h mirrors it.
type LeafSum struct {
	Gradient, Hessian ExactSum
	Rows              int64
}

// Merge adds another's totals.
func (s *LeafSum) Merge(other *LeafSum) {
	s.Gradient.Merge(&other.Gradient)
	s.Hessian.Merge(&other.Hessian)
	s.Rows += other.Rows
}

// ExactSum adds float32 values without rounding, so their order cannot matter. It takes
// up to MaxLen values between merges.
type ExactSum struct {
	// Limbs[i] counts units of 2^(32i-149).
	Limbs [10]int64
	// Infinite has bit 0 set by +Inf, bit 1 by -Inf, and both by NaN.
	Infinite int64
}

// Add adds a value.
func (s *ExactSum) Add(value float32) {
	switch bits := math.Float32bits(value); {
	case IsNormal(bits):
		s.AddNormal(bits)
	case math.IsNaN(float64(value)):
		s.Infinite = 3
	case math.IsInf(float64(value), 0):
		s.Infinite |= 1 << (bits >> 31)
	default:
		s.Limbs[0] += int64(float64(value) * 0x1p149)
	}
}

// IsNormal reports whether the bits are of a float32 that is finite, and neither 0 nor
// subnormal.
func IsNormal(bits uint32) bool { return bits>>23&0xff-1 < 0xfe }

// AddNormal is Add for bits that pass IsNormal, and is small enough to be inlined.
func (s *ExactSum) AddNormal(bits uint32) {
	exponent, sign := bits>>23-1, int64(int32(bits)>>31)
	units := (int64(bits&(1<<23-1)|1<<23) ^ sign - sign) << (exponent & 31)
	s.Limbs[exponent>>5&7] += int64(uint32(units))
	s.Limbs[exponent>>5&7+1] += units >> 32
}

// Merge adds another sum, and carries so that equal sums have equal limbs.
func (s *ExactSum) Merge(other *ExactSum) {
	const top = len(s.Limbs) - 1
	var carry int64
	for i := range top {
		limb := s.Limbs[i] + other.Limbs[i] + carry
		s.Limbs[i], carry = int64(uint32(limb)), limb>>32
	}
	s.Limbs[top] += other.Limbs[top] + carry
	s.Infinite |= other.Infinite
}

// Value returns the sum, rounded.
func (s ExactSum) Value() float64 {
	if s.Infinite != 0 {
		return [...]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.NaN()}[s.Infinite&3]
	}
	s.Merge(new(ExactSum))
	unit := 0x1p-149
	// Adding up a negative sum's limbs would cancel its low ones away.
	if s.Limbs[len(s.Limbs)-1] < 0 {
		for i := range s.Limbs {
			s.Limbs[i] = -s.Limbs[i]
		}
		s.Merge(new(ExactSum))
		unit = -unit
	}
	var sum float64
	for _, limb := range s.Limbs {
		sum += float64(limb) * unit
		unit *= 0x1p32
	}
	return sum
}
