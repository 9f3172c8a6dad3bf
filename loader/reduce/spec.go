package reduce

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/edgefeed/edgefeed/internal/enum"
	"github.com/edgefeed/edgefeed/internal/op"
)

// Op is a way to make one value of many. NaN spreads through all of them but Any and All,
// for which it is true.
type Op uint8

// The operations.
const (
	Sum Op = iota
	Mean
	Min
	Max
	Prod
	SumSquares
	Any
	All
)

var opNames = []string{"sum", "mean", "min", "max", "prod", "sum_squares", "any", "all"}

// String returns the operation's name, such as sum_squares.
func (o Op) String() string { return enum.String(o, opNames) }

// MarshalText returns what String does.
func (o Op) MarshalText() ([]byte, error) { return enum.Name(o, opNames) }

// UnmarshalText accepts what String returns.
func (o *Op) UnmarshalText(text []byte) error { return enum.Parse(o, text, opNames) }

// Transform is applied to each element before it is reduced.
type Transform uint8

// The transforms. NonZero gives 1 or 0, so its sum is a count.
const (
	Unchanged = Transform(op.Unchanged)
	Abs       = Transform(op.Abs)
	Square    = Transform(op.Square)
	NonZero   = Transform(op.NonZero)
)

var transformNames = []string{"none", "abs", "square", "nonzero"}

// String returns none, abs, square or nonzero.
func (t Transform) String() string { return enum.String(t, transformNames) }

// MarshalText returns what String does.
func (t Transform) MarshalText() ([]byte, error) { return enum.Name(t, transformNames) }

// UnmarshalText accepts what String returns.
func (t *Transform) UnmarshalText(text []byte) error { return enum.Parse(t, text, transformNames) }

// Scalar is an initial value. The zero Scalar is none.
type Scalar struct {
	number op.Number
	set    bool
	// whole says that number.Int is the value too.
	whole bool
}

// Float returns a number as a Scalar.
func Float(value float64) Scalar {
	if value != math.Trunc(value) || math.Abs(value) >= 0x1p63 {
		return Scalar{number: op.Number{Float: value}, set: true}
	}
	return Scalar{op.Number{Float: value, Int: int64(value)}, true, true}
}

// Int returns an integer as a Scalar, exactly.
func Int(value int64) Scalar { return Scalar{op.Number{Float: float64(value), Int: value}, true, true} }

// MarshalText returns the number, or nothing for the zero Scalar.
func (s Scalar) MarshalText() ([]byte, error) {
	switch {
	case !s.set:
		return nil, nil
	case s.whole:
		return strconv.AppendInt(nil, s.number.Int, 10), nil
	}
	return strconv.AppendFloat(nil, s.number.Float, 'g', -1, 64), nil
}

// UnmarshalText accepts what MarshalText returns.
func (s *Scalar) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*s = Scalar{}
	} else if whole, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		*s = Int(whole)
	} else if value, err := strconv.ParseFloat(string(text), 64); err == nil {
		*s = Float(value)
	} else {
		return fmt.Errorf("%q is not a number", text)
	}
	return nil
}

// Spec describes a reduction.
type Spec struct {
	Op Op
	// Axes are those to reduce, in any order; -1 is the last. None means no reduction,
	// though the transform and the initial value still apply.
	Axes []int
	// KeepDims leaves each reduced axis in the result, with size 1.
	KeepDims  bool
	Transform Transform
	// Initial is combined once with each result, before a mean's division.
	Initial Scalar
	// Out is the result's type. By default it is bool for Any and All, and otherwise the
	// input's, except that integers and bools give float64 for Mean, Map and Combine, and
	// int64 for sums and products.
	Out Type

	// Map, if set, is applied to each element before Transform. It and Combine run only
	// on the CPU, on several goroutines at once.
	Map func(float64) float64
	// Combine, if set, replaces Op. It must be associative and commutative, and combining
	// a value with Identity must leave it as it is.
	Combine  func(a, b float64) float64
	Identity float64
}

// The causes of the errors for a Spec that does not suit a shape.
var (
	ErrAxisRange     = errors.New("axis out of range")
	ErrDuplicateAxis = errors.New("duplicate axis")
	ErrEmpty         = errors.New("empty reduction")
)

// Result returns the type and shape that reducing a tensor gives.
func (s Spec) Result(elem Type, shape []int) (Type, []int, error) {
	p, err := s.plan(elem, shape)
	return Type(p.OutType), p.shape, err
}

// plan is a reduction that lacks only its buffers.
type plan struct {
	op.Reduce
	shape   []int
	outputs int
}

// operations says how each Op is made of the primitive's parts.
var operations = [...]struct {
	transform op.Transform
	combiner  op.Combiner
	identity  op.Number
}{
	Sum:        {combiner: op.Add},
	Mean:       {combiner: op.Add},
	Min:        {combiner: op.Least, identity: op.Number{Float: math.Inf(1), Int: math.MaxInt64}},
	Max:        {combiner: op.Greatest, identity: op.Number{Float: math.Inf(-1), Int: math.MinInt64}},
	Prod:       {combiner: op.Multiply, identity: op.Number{Float: 1, Int: 1}},
	SumSquares: {transform: op.Square, combiner: op.Add},
	Any:        {transform: op.NonZero, combiner: op.Greatest},
	All:        {transform: op.NonZero, combiner: op.Least, identity: op.Number{Float: 1, Int: 1}},
}

func (s *Spec) plan(elem Type, shape []int) (p plan, err error) {
	if _, err := byteSize(elem, shape); err != nil {
		return p, err
	}
	if int(s.Op) >= len(opNames) || int(s.Transform) >= len(transformNames) || s.Out > Bool {
		return p, fmt.Errorf("the operation %v, the transform %v or the result's type %v is unknown", s.Op, s.Transform, s.Out)
	}
	if s.Combine != nil && s.Op != Sum {
		return p, fmt.Errorf("the setting Combine replaces Op, which is %v: leave one of them out", s.Op)
	}
	terms, err := p.setAxes(shape, s)
	if err != nil {
		return p, err
	}
	if terms == 0 && !s.Initial.set && (s.Op == Min || s.Op == Max) {
		return p, fmt.Errorf("%w: the %v over axes %v of shape %v has no values, so it needs an initial one", ErrEmpty, s.Op, s.Axes, shape)
	}

	operation, fractional := operations[s.Op], s.Op == Mean || s.Map != nil || s.Combine != nil
	p.InType, p.OutType = op.Type(elem), op.Type(cmp.Or(s.Out, s.defaultOut(elem, fractional)))
	p.Integer = !elem.isFloat() && !fractional && !Type(p.OutType).isFloat()
	p.Transforms, p.Combiner = [2]op.Transform{op.Transform(s.Transform), operation.transform}, operation.combiner
	p.Map, p.Combine, p.Identity, p.Divisor = s.Map, s.Combine, operation.identity, 1
	if s.Combine != nil {
		p.Identity.Float = s.Identity
	}
	if s.Op == Mean {
		p.Divisor = float64(terms)
	}
	switch {
	case !s.Initial.set:
		p.Initial = p.Identity
	case operation.transform == op.NonZero:
		if s.Initial.number.Float != 0 {
			p.Initial = Int(1).number
		}
	case p.Integer && !s.Initial.whole:
		return p, fmt.Errorf("the initial value %v is not an int64: choose a floating-point type for the result", s.Initial.number.Float)
	default:
		p.Initial = s.Initial.number
	}
	return p, nil
}

func (s *Spec) defaultOut(elem Type, fractional bool) Type {
	switch {
	case s.Op == Any || s.Op == All:
		return Bool
	case elem.isFloat():
		return elem
	case fractional:
		return Float64
	case s.Op == Min || s.Op == Max:
		return elem
	}
	return Int64
}

// setAxes sets the result's shape and the merged axes, and returns how many elements go
// into each output.
func (p *plan) setAxes(shape []int, s *Spec) (terms int, err error) {
	var reduced [MaxRank]bool
	for _, axis := range s.Axes {
		if axis < -len(shape) || axis >= len(shape) {
			return 0, fmt.Errorf("%w: the shape %v has no axis %d", ErrAxisRange, shape, axis)
		}
		if axis = (axis + len(shape)) % len(shape); reduced[axis] {
			return 0, fmt.Errorf("%w: %v has axis %d twice", ErrDuplicateAxis, s.Axes, axis)
		}
		reduced[axis] = true
	}
	terms, p.outputs, p.shape = 1, 1, []int{}
	for i, size := range shape {
		if !reduced[i] {
			p.outputs, p.shape = p.outputs*size, append(p.shape, size)
		} else if terms *= size; s.KeepDims {
			p.shape = append(p.shape, 1)
		}
		if last := len(p.Axes) - 1; last >= 0 && p.Axes[last].Reduced == reduced[i] {
			p.Axes[last].Size *= size
		} else if size != 1 {
			p.Axes = append(p.Axes, op.Axis{Size: size, Reduced: reduced[i]})
		}
	}
	// The primitive takes at least two axes.
	switch {
	case terms <= 1:
		p.Axes = []op.Axis{{Size: terms, Reduced: true}, {Size: p.outputs}}
	case p.outputs == 1:
		p.Axes = []op.Axis{{Size: 1}, {Size: terms, Reduced: true}}
	}
	return terms, nil
}
