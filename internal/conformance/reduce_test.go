package conformance

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/x448/float16"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

// encode returns values that the type holds exactly, or that float32 does.
func encode(elem op.Type, values []float64) []byte {
	n := len(values)
	switch elem {
	case op.Float16:
		return mem.Bytes(generate(n, func(i int) float16.Float16 { return float16.Fromfloat32(float32(values[i])) }))
	case op.BFloat16:
		return mem.Bytes(generate(n, func(i int) uint16 { return uint16(math.Float32bits(float32(values[i])) >> 16) }))
	case op.Float32:
		return mem.Bytes(generate(n, func(i int) float32 { return float32(values[i]) }))
	case op.Int32:
		return mem.Bytes(generate(n, func(i int) int32 { return int32(values[i]) }))
	case op.Int64:
		return mem.Bytes(generate(n, func(i int) int64 { return int64(values[i]) }))
	case op.Bool:
		return mem.Bytes(generate(n, func(i int) bool { return values[i] != 0 }))
	}
	return mem.Bytes(values)
}

var (
	transforms = []func(float64) float64{
		op.Unchanged: func(x float64) float64 { return x },
		op.Abs:       math.Abs,
		op.Square:    func(x float64) float64 { return x * x },
		op.NonZero:   func(x float64) float64 { return min(1, math.Abs(x)) },
	}
	combiners = []func(x, y float64) float64{
		op.Add:      func(x, y float64) float64 { return x + y },
		op.Multiply: func(x, y float64) float64 { return x * y },
		op.Least:    math.Min,
		op.Greatest: math.Max,
	}
	identities = []op.Number{op.Multiply: {Float: 1, Int: 1}, op.Least: {Float: 99, Int: 99}, op.Greatest: {Float: -99, Int: -99}}
)

func plainReduce(a *op.Reduce, values []float64) []float64 {
	outputs := 1
	for _, axis := range a.Axes {
		if !axis.Reduced {
			outputs *= axis.Size
		}
	}
	out := slices.Repeat([]float64{a.Initial.Float}, outputs)
	for rest, value := range values {
		at, stride := 0, 1
		for _, axis := range slices.Backward(a.Axes) {
			if !axis.Reduced {
				at, stride = at+rest%axis.Size*stride, stride*axis.Size
			}
			rest /= axis.Size
		}
		out[at] = combiners[a.Combiner](out[at], transforms[a.Transforms[1]](transforms[a.Transforms[0]](value)))
	}
	return generate(outputs, func(i int) float64 { return out[i] / a.Divisor })
}

// checkReduce uses small whole numbers, which give one answer in any order. A negative size
// stands for a reduced axis, and skipped elements put the input out of line.
func (b *bench) checkReduce(a op.Reduce, sizes []int, skipped int) {
	b.Helper()
	n := 1
	for _, size := range sizes {
		a.Axes = append(a.Axes, op.Axis{Size: max(size, -size), Reduced: size <= 0})
		n *= max(size, -size)
	}
	values := generate(n, func(int) float64 {
		switch {
		case a.InType == op.Bool:
			return float64(b.IntN(2))
		case a.Combiner == op.Multiply && b.IntN(n) > 8:
			return float64(2*b.IntN(2) - 1)
		}
		return float64(b.IntN(11) - 5)
	})
	a.Identity = identities[a.Combiner]
	if a.Initial == (op.Number{}) {
		a.Initial = a.Identity
	}
	want := plainReduce(&a, values)
	in, got := encode(a.InType, append(make([]float64, skipped), values...)), make([]float64, len(want))
	b.call(func(c op.Call) {
		a.In, a.Out = read(c, in).Slice(skipped*a.InType.Size(), n*a.InType.Size()), written(c, mem.Bytes(got))
		c.Reduce(a)
	})
	if a.Integer {
		got = generate(len(got), func(i int) float64 { return float64(int64(math.Float64bits(got[i]))) })
	}
	equal(b, fmt.Sprintf("%+v: out", a), got, want)
}

func TestReduceAlongAnyAxes(t *testing.T) {
	cases := map[string][]int{}
	for _, sizes := range [][]int{
		{1, -1}, {-1, 5}, {0, 7}, {1, -300_001}, {1, -1 << 19}, {37, -4100}, {-4100, 36}, {-70, 9001}, {20_001, -4}, {9000, -3}, {700, -16},
		{-100_001, 4}, {-60_000, 3}, {50, -33, 128}, {3, -9000, 5}, {-9, 10, -11, 12}, {9, -10, 11, -12}, {-300, 3, -400}, {5000, -2, 2},
		{-3, 2000, -4}, {-1500, 3, -8}, {-99, 5, -4, 3, -2, 8},
		{2, -3, 4, -2, 3, -4, 2, -3, 4}, {-4, 3, -2, 4, -3, 2, -4, 3, -8},
	} {
		cases[fmt.Sprint(sizes)] = sizes
	}
	eachCase(t, cases, func(b *bench, sizes []int) {
		sum := op.Reduce{InType: op.Float32, OutType: op.Float64, Divisor: 1}
		b.checkReduce(sum, sizes, 0)
		sum.Initial, sum.Divisor = op.Number{Float: 0.5}, 4
		b.checkReduce(sum, sizes, 1)
		b.checkReduce(op.Reduce{InType: op.Int32, OutType: op.Int64, Integer: true, Divisor: 1, Transforms: [2]op.Transform{op.Abs}}, sizes, 0)
	})
}

func TestReduceWithEveryTypeTransformAndCombiner(t *testing.T) {
	eachCase(t, map[string]op.Type{
		"float16": op.Float16, "bfloat16": op.BFloat16, "float32": op.Float32, "float64": op.Float64, "int32": op.Int32, "int64": op.Int64, "bool": op.Bool,
	}, func(b *bench, elem op.Type) {
		for combiner := range op.Greatest + 1 {
			for i, sizes := range [][]int{{7, -300}, {-41, 12}, {-5, 3, -7}, {90, -4}} {
				a := op.Reduce{InType: elem, OutType: op.Float64, Combiner: combiner, Divisor: 1}
				a.Transforms = [2]op.Transform{op.Transform(i), op.Transform(b.IntN(2) * int(op.Abs))}
				if a.Integer = elem >= op.Int32 && b.IntN(3) > 0; a.Integer {
					a.OutType = op.Int64
				}
				if b.IntN(2) == 0 {
					a.Initial = op.Number{Float: 3, Int: 3}
				}
				b.checkReduce(a, sizes, 0)
			}
		}
	})
}

func TestReduceRoundsOnceAndClamps(t *testing.T) {
	type stored struct {
		elem     op.Type
		in, want []float64
	}
	inf, nan := math.Inf(1), math.NaN()
	eachCase(t, map[string]stored{
		"float16":  {op.Float16, []float64{2049, 2051, 2049 + 1e-9, 1e6, -0x1p-24}, []float64{2048, 2052, 2050, inf, -0x1p-24}},
		"bfloat16": {op.BFloat16, []float64{257, 259, 257 + 1e-9, -1e300}, []float64{256, 260, 258, -inf}},
		"float32":  {op.Float32, []float64{1<<24 + 1, 1<<24 + 3, 1e300, 0.5, -2}, []float64{1 << 24, 1<<24 + 4, inf, 0.5, -2}},
		"int32":    {op.Int32, []float64{2.9, -2.9, 1e10, -inf, nan}, []float64{2, -2, math.MaxInt32, math.MinInt32, 0}},
		"int64":    {op.Int64, []float64{2.9, -1e30, nan}, []float64{2, math.MinInt64, 0}},
		"bool":     {op.Bool, []float64{0, 1e-300, nan}, []float64{0, 1, 1}},
	}, func(b *bench, s stored) {
		got := encode(s.elem, make([]float64, len(s.in)))
		b.call(func(c op.Call) {
			c.Reduce(op.Reduce{
				In: read(c, mem.Bytes(s.in)), Out: written(c, got), InType: op.Float64, OutType: s.elem, Divisor: 1,
				Axes: []op.Axis{{Size: 1, Reduced: true}, {Size: len(s.in)}},
			})
		})
		equal(b, "bytes", got, encode(s.elem, s.want))
	})
}

func plainMoments(values []float64) (m op.Moments) {
	if values = slices.DeleteFunc(values, math.IsNaN); len(values) == 0 {
		return m
	}
	m = op.Moments{Count: int64(len(values)), Min: slices.Min(values), Max: slices.Max(values)}
	for _, value := range values {
		m.Mean += value / float64(m.Count)
	}
	for _, value := range values {
		m.Squares += (value - m.Mean) * (value - m.Mean)
	}
	return m
}

func TestColumnMoments(t *testing.T) {
	eachCase(t, map[string][2]int{"one row": {1, 3}, "long": {5000, 3}, "wide": {300, 700}}, func(b *bench, shape [2]int) {
		rows, columns := shape[0], shape[1]
		values := generate(rows*columns, func(i int) float32 {
			if i%columns == 1 || b.IntN(9) == 0 {
				return float32(math.NaN())
			}
			return float32(1e4 + b.NormFloat64())
		})
		got := make([]op.Moments, columns)
		b.call(func(c op.Call) { c.ColumnMoments(op.ColumnMoments{Values: read(c, values), Out: written(c, got)}) })
		for c, m := range got {
			want := plainMoments(generate(rows, func(row int) float64 { return float64(values[row*columns+c]) }))
			if m.Count != want.Count || m.Min != want.Min || m.Max != want.Max || !(math.Abs(m.Mean-want.Mean)+math.Abs(m.Squares-want.Squares) < 1e-7) {
				b.Fatalf("column %d: got %+v, want %+v", c, m, want)
			}
		}
	})
}

func TestCopies(t *testing.T) {
	eachCase(t, map[string]int{"one row": 1, "many": 40_000}, func(b *bench, rows int) {
		values, columns := b.normals(5*(rows+1)), []int32{4, 0, 4}
		picked, copied, count := make([]float32, 3*(rows+1)), make([]byte, 3*rows), op.Cell{}
		b.call(func(c op.Call) {
			count = op.NewCell(c)
			in := op.List[float32]{Buf: read(c, values), Count: op.Cell{Buf: read(c, []int64{int64(5 * rows)})}}
			c.PickColumns(op.PickColumns{In: in, Out: op.List[float32]{Buf: written(c, picked), Count: count}, RowValues: 5, Columns: read(c, columns)})
			c.CopyBytes(op.CopyBytes{From: op.Recast[byte](in.Buf).Slice(1, len(copied)), To: written(c, copied)})
		})
		equal(b, "picked", picked[:count.Get()], generate(3*rows, func(i int) float32 { return values[i/3*5+int(columns[i%3])] }))
		equal(b, "copied", copied, mem.Bytes(values)[1:][:len(copied)])
	})
}
