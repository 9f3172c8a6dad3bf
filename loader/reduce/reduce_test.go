package reduce_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/gpu"
	"github.com/edgefeed/edgefeed/internal/mem"
	st "github.com/edgefeed/edgefeed/internal/stage/stagetest"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader/reduce"
)

func reduceOn(t *testing.T, options reduce.Options, src reduce.Tensor, spec reduce.Spec) (dst reduce.Tensor, err error) {
	t.Helper()
	r := st.Must(reduce.New(options))
	defer r.Close()
	err = r.Reduce(&dst, src, spec)
	return dst, err
}

type referenceCheck struct {
	Op      reduce.Op
	Axes    []int
	Initial *float64
	Error   string
	Shape   []int
	Values  []st.Number
}

func (c *referenceCheck) run(t *testing.T, r *reduce.Reducer, src reduce.Tensor) {
	spec, got := reduce.Spec{Op: c.Op, Axes: c.Axes}, reduce.Tensor{}
	if c.Initial != nil {
		spec.Initial = reduce.Float(*c.Initial)
	}
	causes := map[string]error{"axis_out_of_range": reduce.ErrAxisRange, "duplicate_axis": reduce.ErrDuplicateAxis, "empty_reduction": reduce.ErrEmpty}
	if err := r.Reduce(&got, src, spec); !errors.Is(err, causes[c.Error]) || !slices.Equal(got.Shape, c.Shape) {
		t.Fatalf("%v over %v: shape %v and error %v, want %v and %q", c.Op, c.Axes, got.Shape, err, c.Shape, c.Error)
	}
	for i, want := range c.Values {
		// A wide accumulator leaves only the last rounding to float32.
		if src.Type == reduce.Int64 && reduce.Values[int64](got)[i] != want.Int ||
			src.Type == reduce.Float32 && !st.Near(float64(reduce.Values[float32](got)[i]), want.Float, 1e-7*min(math.Abs(want.Float), math.MaxFloat32)) {
			t.Fatalf("%v over %v: value %d differs from %v", c.Op, c.Axes, i, want)
		}
	}
}

func TestMatchesNumPy(t *testing.T) {
	paths := st.Must(filepath.Glob("testdata/numpy/*.json"))
	if len(paths) != 19 {
		t.Fatalf("found %d cases", len(paths))
	}
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		r := st.Closing(t, st.Must(reduce.New(reduce.Options{Device: dev})))
		for _, path := range paths {
			c := st.ReadJSON[struct {
				DType  reduce.Type
				Shape  []int
				Data   []st.Number
				Checks []referenceCheck
			}](path)
			src := reduce.Of(st.Generate(len(c.Data), func(i int) float32 { return float32(c.Data[i].Float) }), c.Shape...)
			if c.DType == reduce.Int64 {
				src = reduce.Of(st.Generate(len(c.Data), func(i int) int64 { return c.Data[i].Int }), c.Shape...)
			}
			t.Run(filepath.Base(path), func(t *testing.T) {
				for _, check := range c.Checks {
					check.run(t, r, src)
				}
			})
		}
	})
}

func TestTypesAndSettings(t *testing.T) {
	flags, whole := reduce.Of([]bool{true, false, true, true}, 2, 2), reduce.Of([]int32{math.MaxInt32, 1, -3, 0}, 2, 2)
	halves := func(elem reduce.Type, bits ...uint16) reduce.Tensor {
		return reduce.Tensor{Type: elem, Shape: []int{len(bits)}, Data: mem.Bytes(bits)}
	}
	rows, columns := []int{-1}, []int{0}
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for name, c := range map[string]struct {
			src  reduce.Tensor
			spec reduce.Spec
			want reduce.Tensor
		}{
			"any":             {whole, reduce.Spec{Op: reduce.Any, Axes: rows}, reduce.Of([]bool{true, true})},
			"all":             {flags, reduce.Spec{Op: reduce.All, Axes: rows}, reduce.Of([]bool{false, true})},
			"all from false":  {flags, reduce.Spec{Op: reduce.All, Axes: rows, Initial: reduce.Int(0)}, reduce.Of([]bool{false, false})},
			"counting":        {flags, reduce.Spec{Axes: columns}, reduce.Of([]int64{2, 1})},
			"a wider sum":     {whole, reduce.Spec{Axes: rows}, reduce.Of([]int64{1 << 31, -3})},
			"a clamped sum":   {whole, reduce.Spec{Axes: rows, Out: reduce.Int32}, reduce.Of([]int32{math.MaxInt32, -3})},
			"an integer mean": {whole, reduce.Spec{Op: reduce.Mean, Axes: rows}, reduce.Of([]float64{1 << 30, -1.5})},
			"kept dimensions": {whole, reduce.Spec{Op: reduce.Min, Axes: rows, KeepDims: true}, reduce.Of([]int32{1, -3}, 2, 1)},
			"no axes":         {whole, reduce.Spec{Op: reduce.Max, Transform: reduce.Abs}, reduce.Of([]int32{math.MaxInt32, 1, 3, 0}, 2, 2)},
			"an exact start":  {flags, reduce.Spec{Axes: columns, Initial: reduce.Int(1<<60 + 1)}, reduce.Of([]int64{1<<60 + 3, 1<<60 + 2})},
			// Adding 1 in float16 stops at 2048, and in bfloat16 at 256.
			"float16":  {halves(reduce.Float16, slices.Repeat([]uint16{0x3c00}, 4096)...), reduce.Spec{Axes: rows, KeepDims: true}, halves(reduce.Float16, 0x6c00)},
			"bfloat16": {halves(reduce.BFloat16, slices.Repeat([]uint16{0x3f80}, 999)...), reduce.Spec{Axes: rows, KeepDims: true, Out: reduce.Float32}, reduce.Of([]float32{999})},
		} {
			got, err := reduceOn(t, reduce.Options{Device: dev}, c.src, c.spec)
			if err != nil || got.Type != c.want.Type || !slices.Equal(got.Shape, c.want.Shape) || !bytes.Equal(got.Data, c.want.Data) {
				t.Errorf("%s: got %v (%v), want %v", name, got, err, c.want)
			}
		}
	})
}

func TestOwnFunctionsRunOnlyOnTheCPU(t *testing.T) {
	spec := reduce.Spec{Axes: []int{0}, Map: math.Sqrt, Combine: math.Hypot}
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		got, err := reduceOn(t, reduce.Options{Device: dev}, reduce.Of([]int32{9, 25, 16, 144}, 2, 2), spec)
		if dev != nil {
			st.WantError(t, err, "only on the CPU")
		} else if values := reduce.Values[float64](got); err != nil || !st.Near(values[0], 5, 1e-14) || !st.Near(values[1], 13, 1e-14) {
			t.Errorf("got %v (%v), want 5 and 13", values, err)
		}
	})
}

func TestBadInputIsAnError(t *testing.T) {
	four := reduce.Of(make([]int64, 4))
	for phrase, err := range map[string]error{
		"has 40 bytes, not 32": st.ErrorOf(reduce.Reduce(reduce.Of(make([]int64, 4), 5), reduce.Spec{})),
		"at most 9":            st.ErrorOf(reduce.Reduce(reduce.Of([]bool{true}, slices.Repeat([]int{1}, 10)...), reduce.Spec{})),
		"shape [-2 -2]":        st.ErrorOf(reduce.Reduce(reduce.Of(make([]int64, 4), -2, -2), reduce.Spec{})),
		"type auto":            st.ErrorOf(reduce.Reduce(reduce.Tensor{}, reduce.Spec{})),
		"address":              st.ErrorOf(reduce.Reduce(reduce.Tensor{Type: reduce.Int64, Data: four.Data[1:9]}, reduce.Spec{})),
		"unknown":              st.ErrorOf(reduce.Reduce(four, reduce.Spec{Op: 99})),
		"not an int64":         st.ErrorOf(reduce.Reduce(four, reduce.Spec{Initial: reduce.Float(0.5)})),
		"replaces Op":          st.ErrorOf(reduce.Reduce(four, reduce.Spec{Op: reduce.Max, Combine: math.Max})),
		"machine's memory":     st.ErrorOf(reduce.Reduce(reduce.Of([]int64{}, 0, 1<<50), reduce.Spec{Axes: []int{0}})),
		"Workers":              st.ErrorOf(reduce.New(reduce.Options{Workers: -1})),
		"that GPU":             st.Closing(t, st.Must(reduce.New(reduce.Options{}))).ReduceOnDevice(reduce.DeviceTensor{}, reduce.DeviceTensor{}, reduce.Spec{}, 0),
	} {
		st.WantError(t, err, phrase)
	}
}

func TestSameBitsForAnyWorkersAndRun(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := st.Generate(1<<20, func(int) float32 { return float32(math.Ldexp(random.NormFloat64(), random.IntN(60))) })
	src := reduce.Of(values, 64, 32, 4, 128)
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for _, axes := range [][]int{{0, 1, 2, 3}, {0, 1, 2}, {1, 2, 3}, {0, 2}, {1, 3}} {
			for _, op := range []reduce.Op{reduce.Sum, reduce.SumSquares} {
				spec := reduce.Spec{Op: op, Axes: axes, Out: reduce.Float64}
				first := st.Must(reduceOn(t, reduce.Options{Device: dev, Workers: 1}, src, spec))
				for _, workers := range []int{2, 7} {
					if again := st.Must(reduceOn(t, reduce.Options{Device: dev, Workers: workers}, src, spec)); !bytes.Equal(first.Data, again.Data) {
						t.Errorf("%v over %v has other bits with %d workers", op, axes, workers)
					}
				}
			}
		}
	})
}

func TestMoreThan2To31Elements(t *testing.T) {
	if testing.Short() {
		t.Skip("reads 2 GiB")
	}
	// Pages that are only read take no memory.
	const half = 1<<30 + 4096
	flags := make([]bool, 2*half)
	flags[5], flags[half], flags[1<<31+1], flags[2*half-1] = true, true, true, true
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		got := st.Must(reduceOn(t, reduce.Options{Device: dev}, reduce.Of(flags, 2, half), reduce.Spec{Axes: []int{1}}))
		if counts := reduce.Values[int64](got); !slices.Equal(counts, []int64{1, 3}) {
			t.Errorf("counted %v, want [1 3]", counts)
		}
	})
}

func TestTensorsOnTheDevice(t *testing.T) {
	t.Run("gpu", func(t *testing.T) {
		dev := testdevice.GPU(t)
		r := st.Closing(t, st.Must(reduce.New(reduce.Options{Device: dev})))
		in, out := st.Upload(t, dev, []float32{9, 1, 2, 3, 4, 5, 6, 7, 8}), st.Upload(t, dev, make([]float32, 2))
		src := reduce.DeviceTensor{Type: reduce.Float32, Shape: []int{2, 4}, Ptr: in.Ptr + 4}
		dst := reduce.DeviceTensor{Type: reduce.Float32, Shape: []int{2}, Ptr: out.Ptr}
		st.WantError(t, r.ReduceOnDevice(dst, src, reduce.Spec{Axes: []int{0}}, 0), "shape [4]")
		st.Check(r.ReduceOnDevice(dst, src, reduce.Spec{Axes: []int{1}}, 0))
		st.Check(r.Wait())
		if got := st.Must(gpu.CopyToHost(dev, out)); !slices.Equal(got, []float32{10, 26}) {
			t.Errorf("got %v, want [10 26]", got)
		}
	})
}
