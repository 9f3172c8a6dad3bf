package bench

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/loader/reduce"
)

var reduceFamily = family{
	name: "reduce",
	usage: `SHAPE/AXES[/OP][/TYPE]
The sum, or another operation, of a tensor of float32 or another type that is on
the device, such as reduce/64x64x128/0,2/max.`,
	onCPU: []string{
		"33554432/0", "8192x4096/1", "8192x4096/0", "8388608x4/1", "8388608x4/0", "8192x32x128/1", "64x64x64x128/0,2", "64x64x64x128/1,3",
	},
	onGPU: []string{
		"268435456/0", "16384x16384/1", "16384x16384/0", "67108864x4/1", "67108864x4/0", "1024x512x512/1", "64x64x256x256/0,2",
		"16x16x16x16x16x16x16/1,3,5",
	},
	parse: func(params string) (func(*Env) (*Workload, error), bool) {
		parts := strings.Split(params, "/")
		if len(parts) < 2 {
			return nil, false
		}
		shape, okShape := parseInts(parts[0], "x")
		axes, okAxes := parseInts(parts[1], ",")
		src, spec, ok := reduce.Tensor{Type: reduce.Float32, Shape: shape}, reduce.Spec{Axes: axes}, okShape && okAxes && fits(shape...)
		for _, variant := range parts[2:] {
			ok = ok && (spec.Op.UnmarshalText([]byte(variant)) == nil || src.Type.UnmarshalText([]byte(variant)) == nil)
		}
		return func(env *Env) (*Workload, error) { return prepareReduce(env, src, spec) }, ok
	},
}

func parseInts(text, separator string) (numbers []int, ok bool) {
	for word := range strings.SplitSeq(text, separator) {
		number, err := strconv.Atoi(word)
		if err != nil {
			return nil, false
		}
		numbers = append(numbers, number)
	}
	return numbers, true
}

func prepareReduce(env *Env, src reduce.Tensor, spec reduce.Spec) (*Workload, error) {
	elements := 1
	for _, size := range src.Shape {
		elements *= size
	}
	var err error
	if floats := reduce.Of(randomFloats(env, elements), src.Shape...); src.Type == reduce.Float32 {
		src = floats
	} else if src, err = reduce.Reduce(floats, reduce.Spec{Out: src.Type}); err != nil { // along no axes, this converts
		return nil, err
	}
	outType, outShape, err := spec.Result(src.Type, src.Shape)
	if err != nil {
		return nil, err
	}
	// While one reducer's call runs on a GPU, the other's is queued.
	r, reducers := newResources(env), [2]*reduce.Reducer{}
	for i := range reducers {
		reducers[i], err = reduce.New(reduce.Options{Device: env.Device, Workers: env.Workers})
		r.own(reducers[i], err)
	}
	if r.gpu == nil {
		var dst reduce.Tensor
		return r.settle(repeating(elements, "elements", r.close, func(context.Context, int64) error { return reducers[0].Reduce(&dst, src, spec) }))
	}
	size := op.Type(outType).Size()
	for _, extent := range outShape {
		size *= extent
	}
	in := reduce.DeviceTensor{Type: src.Type, Shape: src.Shape, Ptr: upload(&r, src.Data).Ptr}
	out := reduce.DeviceTensor{Type: outType, Shape: outShape, Ptr: upload(&r, mem.Make[byte](size)).Ptr}
	return r.settle(streaming(int64(elements), "elements", r.close, func(ctx context.Context, from, to int64) (err error) {
		for number := from; number < to && err == nil; number++ {
			err = reducers[number%2].ReduceOnDevice(out, in, spec, 0)
		}
		return errors.Join(err, reducers[0].Wait(), reducers[1].Wait(), ctx.Err())
	}))
}
