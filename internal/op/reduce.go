package op

// Type is an element type. kernels/reduce.h mirrors it, Transform and Combiner.
type Type uint8

// The element types. The zero Type is none of them.
const (
	Float16 Type = iota + 1
	BFloat16
	Float32
	Float64
	Int32
	Int64
	Bool
)

// Size returns the bytes of one element.
func (t Type) Size() int { return [...]int{0, 2, 2, 4, 8, 4, 8, 1}[t] }

// Transform is applied to each element once it has been widened.
type Transform uint8

// The transforms.
const (
	Unchanged Transform = iota
	Abs
	Square
	NonZero
)

// Combiner joins two values. NaN spreads through all of them.
type Combiner uint8

// The combiners.
const (
	Add Combiner = iota
	Multiply
	Least
	Greatest
)

// MaxRank is the most axes that Reduce takes.
const MaxRank = 9

// Axis is one dimension of a row-major tensor.
type Axis struct {
	Size    int
	Reduced bool
}

// Reduce combines Initial with the transformed elements along the reduced axes, divides
// by Divisor, and stores the result as OutType.
//
// It works in int64, which wraps around, if Integer is set, and otherwise in float64.
// Storing rounds floats to the nearest even, and clamps integers, with NaN as 0. Kept and
// reduced axes alternate, there are at least two, and no kept one is empty.
type Reduce struct {
	In, Out         Buf[byte]
	InType, OutType Type
	Axes            []Axis
	Transforms      [2]Transform
	Combiner        Combiner
	Integer         bool
	// Identity changes no value that it is combined with.
	Identity, Initial Number
	// Divisor is ignored if Integer is set.
	Divisor float64
	// Map comes before the transforms and Combine replaces the combiner, if they are not
	// nil. They are for the CPU, without Integer.
	Map     func(float64) float64
	Combine func(a, b float64) float64
}

// Number is a value in both of Reduce's types.
type Number struct {
	Float float64
	Int   int64
}

// Moments describes some values, less their NaNs. All of it is 0 if there are none.
// kernels/moments.h mirrors it.
type Moments struct {
	Count int64
	// Squares is the sum of the squared distances from Mean.
	Mean, Squares float64
	Min, Max      float64
}

// Merge adds other values, by the rule of Chan, Golub and LeVeque.
func (m *Moments) Merge(other Moments) {
	if other.Count == 0 {
		return
	}
	if m.Count == 0 {
		*m = other
		return
	}
	count := m.Count + other.Count
	shift, share := other.Mean-m.Mean, float64(other.Count)/float64(count)
	*m = Moments{
		// The conversions forbid fused multiply-adds.
		Count: count, Mean: m.Mean + float64(shift*share),
		Squares: m.Squares + other.Squares + float64(shift*shift*share*float64(m.Count)),
		Min:     min(m.Min, other.Min), Max: max(m.Max, other.Max),
	}
}

// MomentRows is the number of rows that ColumnMoments describes at a time.
const MomentRows = 256

// ColumnMoments describes each column of a row-major matrix, which has Out.Len() of
// them. It takes runs of MomentRows rows, and merges them in order.
type ColumnMoments struct {
	Values Buf[float32]
	Out    Buf[Moments]
}
