package cpu

import (
	"math"

	"github.com/x448/float16"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

// accumulator is a type that op.Reduce works in.
type accumulator interface{ int64 | float64 }

func convert[To, From int32 | int64 | float32 | float64](dst []To, src []From) {
	dst = dst[:len(src)]
	for i, value := range src {
		dst[i] = To(value)
	}
}

// widen fills dst with the elements of src from the given one on.
func widen[A accumulator](dst []A, src []byte, elem op.Type, from int) {
	src = src[from*elem.Size():][:len(dst)*elem.Size()]
	done := inQuads[A](widenLoops[elem], mem.Bytes(dst), src, len(dst))
	switch dst, src := dst[done:], src[done*elem.Size():]; elem {
	case op.Float16:
		for i, bits := range mem.Cast[float16.Float16](src) {
			dst[i] = A(bits.Float32())
		}
	case op.BFloat16:
		for i, bits := range mem.Cast[uint16](src) {
			dst[i] = A(math.Float32frombits(uint32(bits) << 16))
		}
	case op.Float32:
		convert(dst, mem.Cast[float32](src))
	case op.Float64:
		convert(dst, mem.Cast[float64](src))
	case op.Int32:
		convert(dst, mem.Cast[int32](src))
	case op.Int64:
		convert(dst, mem.Cast[int64](src))
	case op.Bool:
		for i, flag := range src {
			dst[i] = A(oneIf(flag != 0))
		}
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// store writes src as the elements of dst from the given one on.
func store[A accumulator](dst []byte, elem op.Type, from int, src []A) {
	dst = dst[from*elem.Size():][:len(src)*elem.Size()]
	switch elem {
	case op.Float16:
		storeEach(dst, src, func(value A) float16.Float16 { return float16.Fromfloat32(roundToOdd(float64(value))) })
	case op.BFloat16:
		storeEach(dst, src, func(value A) uint16 { return toBFloat16(roundToOdd(float64(value))) })
	case op.Float32:
		narrow(mem.Cast[float32](dst), src)
	case op.Float64:
		convert(mem.Cast[float64](dst), src)
	case op.Int32:
		storeEach(dst, src, func(value A) int32 { return int32(clamp(value, math.MinInt32, math.MaxInt32)) })
	case op.Int64:
		storeEach(dst, src, func(value A) int64 { return clamp(value, math.MinInt64, math.MaxInt64) })
	case op.Bool:
		storeEach(dst, src, func(value A) bool { return value != 0 })
	}
}

func storeEach[Out, A any](dst []byte, src []A, narrow func(A) Out) {
	out := mem.Cast[Out](dst)
	for i, value := range src {
		out[i] = narrow(value)
	}
}

func clamp[A accumulator](value A, low, high int64) int64 {
	switch {
	case value >= A(high):
		return high
	case value > A(low):
		return int64(value)
	case value <= A(low):
		return low
	}
	return 0 // NaN
}

// roundToOdd rounds so that rounding again, to 16 bits, is the same as having rounded once.
func roundToOdd(value float64) float32 {
	nearest := float32(value)
	if float64(nearest) == value || math.IsNaN(value) {
		return nearest
	}
	bits := math.Float32bits(nearest)
	if math.Abs(float64(nearest)) > math.Abs(value) {
		bits--
	}
	return math.Float32frombits(bits | 1)
}

func toBFloat16(value float32) uint16 {
	if math.IsNaN(float64(value)) {
		return 0x7fff
	}
	bits := math.Float32bits(value)
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}

func transform[A accumulator](values []A, kind op.Transform) {
	switch kind {
	case op.Abs:
		for i, value := range values {
			values[i] = magnitude(value)
		}
	case op.Square:
		combiner[A]{kind: op.Multiply}.pairwise(values, values)
	case op.NonZero:
		for i, value := range values {
			values[i] = A(oneIf(value != 0))
		}
	}
}

func magnitude[A accumulator](value A) A {
	if isFloat[A]() {
		return A(math.Abs(float64(value)))
	}
	return max(value, -value)
}

// isFloat is a constant in each instance.
func isFloat[A accumulator]() bool { return A(1)/2 != 0 }

// combiner joins accumulators, with custom if that is not nil.
type combiner[A accumulator] struct {
	kind   op.Combiner
	custom func(a, b A) A
}

// pairwise combines each of src with its place in dst.
func (c combiner[A]) pairwise(dst, src []A) {
	if c.custom != nil {
		for i, value := range src {
			dst[i] = c.custom(dst[i], value)
		}
		return
	}
	done := inQuads[A](pairwiseLoops[c.kind], mem.Bytes(dst), mem.Bytes(src), len(src))
	dst, src = dst[done:len(src)], src[done:]
	switch c.kind {
	case op.Add:
		for i, value := range src {
			dst[i] += value
		}
	case op.Multiply:
		for i, value := range src {
			dst[i] *= value
		}
	case op.Least:
		for i, value := range src {
			dst[i] = min(dst[i], value)
		}
	default:
		for i, value := range src {
			dst[i] = max(dst[i], value)
		}
	}
}

// fold combines all of src, which it overwrites, with dst[0]. Halving has no chain of
// operations that each wait for the last.
func (c combiner[A]) fold(dst, src []A) {
	for len(src) > 1 {
		keep := (len(src) + 1) / 2
		c.pairwise(src, src[keep:])
		src = src[:keep]
	}
	c.pairwise(dst, src)
}

// foldRows combines each row of src, which it overwrites, with its entry of dst. Short rows
// are taken a column at a time, through spare, which is as long as dst.
func (c combiner[A]) foldRows(dst, src, spare []A) {
	const short = 48
	width := len(src) / len(dst)
	if width > short {
		for row := range dst {
			c.fold(dst[row:], src[row*width:][:width])
		}
		return
	}
	for column := range width {
		for row := range spare {
			spare[row] = src[row*width+column]
		}
		c.pairwise(dst, spare)
	}
}
