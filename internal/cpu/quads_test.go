package cpu

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

func TestAssemblyReducesToTheSameBitsAsGo(t *testing.T) {
	if !useAVX {
		t.Skip("there is no assembly for this processor")
	}
	defer func() { useAVX = true }()
	const rows, columns = 1003, 67
	random, values := rand.New(rand.NewPCG(1, 1)), make([]float32, rows*columns)
	for i := range values {
		values[i] = float32(math.Ldexp(random.NormFloat64(), random.IntN(40)-20))
	}
	// The first row has both zeros, and the next two have NaN in either half.
	clear(values[:columns])
	values[3], values[columns+5], values[2*columns+50] = float32(math.Copysign(0, -1)), float32(math.NaN()), float32(math.NaN())
	launcher, _ := New(1).Launcher()
	reduce := func(a op.Reduce, assembly bool) []float64 {
		out := make([]float64, rows)
		useAVX = assembly
		_ = launcher.Launch(0, func(c op.Call) {
			a.In, a.Out = op.Lend(c, mem.Bytes(values), op.Read), op.Lend(c, mem.Bytes(out), op.Write)
			c.Reduce(a)
		})
		return out
	}
	for _, elem := range []op.Type{op.Float16, op.BFloat16, op.Float32} {
		for combiner, identity := range []float64{op.Add: 0, op.Multiply: 1, op.Least: math.Inf(1), op.Greatest: math.Inf(-1)} {
			for _, inner := range []bool{false, true} {
				a := op.Reduce{
					InType: elem, OutType: op.Float64, Combiner: op.Combiner(combiner), Divisor: 1, Identity: op.Number{Float: identity},
					Initial: op.Number{Float: identity}, Axes: []op.Axis{{Size: rows, Reduced: !inner}, {Size: columns, Reduced: inner}},
				}
				want := reduce(a, false)
				for i, got := range reduce(a, true) {
					if math.Float64bits(got) != math.Float64bits(want[i]) && !(math.IsNaN(got) && math.IsNaN(want[i])) {
						t.Fatalf("%+v: output %d is %v, and %v in Go", a, i, got, want[i])
					}
				}
			}
		}
	}
}
