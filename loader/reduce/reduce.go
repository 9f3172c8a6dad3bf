// Package reduce takes sums, means, extremes and the like along any axes of a tensor, and
// keeps running statistics of a loader's batches.
//
// Floats are combined as float64 and integers as int64, which wraps around. A result has
// the same bits on every run of one back end, for any number of workers. docs/stages.md
// has the rules.
package reduce

import (
	"errors"
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/stage"
)

// Options say where to compute.
type Options struct {
	// Device is nil for the CPU, or the result of gpu.Open.
	Device device.Device
	// Workers is the number of goroutines; 0 means one for each CPU.
	Workers int
}

// Reduce returns the reduction of a tensor, computed on the CPU.
func Reduce(src Tensor, spec Spec) (Tensor, error) {
	r, err := New(Options{})
	if err != nil {
		return Tensor{}, err
	}
	defer r.Close()
	var dst Tensor
	err = r.Reduce(&dst, src, spec)
	return dst, err
}

// Reducer reduces tensors on one device, and keeps its scratch between calls. It is for
// one goroutine at a time.
type Reducer struct{ runner *stage.Runner }

// New returns a reducer, which must be closed.
func New(options Options) (*Reducer, error) {
	runner, err := stage.NewRunner(options.Device, options.Workers)
	if err != nil {
		return nil, err
	}
	return &Reducer{runner}, nil
}

// Reduce sets dst to the reduction of src. It reuses dst's Data if that has room, so the
// two must not overlap. A GPU works on a copy of src.
func (r *Reducer) Reduce(dst *Tensor, src Tensor, spec Spec) error {
	if err := src.check(); err != nil {
		return err
	}
	p, err := r.plan(&spec, src.Type, src.Shape, false)
	if err != nil {
		return err
	}
	size := p.outputs * p.OutType.Size()
	result := Tensor{Type(p.OutType), p.shape, dst.Data[:min(size, cap(dst.Data))]}
	if result.check() != nil {
		// An empty input can have a huge result.
		if size > 1<<26 && int64(size) > mem.Limit() {
			return fmt.Errorf("a result of shape %v needs %d bytes, which is more than this machine's memory", p.shape, size)
		}
		result.Data = mem.Bytes(mem.Make[uint64]((size + 7) / 8))[:size]
	}
	if size > 0 {
		err = r.runner.Run(func(c op.Call) {
			p.In, p.Out = op.Lend(c, src.Data, op.Read), op.Lend(c, result.Data, op.Write)
			c.Reduce(p.Reduce)
		})
	}
	if err == nil {
		*dst = result
	}
	return err
}

// ReduceOnDevice queues a reduction on a stream, once the previous one is over, and returns
// without waiting for it. dst must have the type and shape that Spec.Result gives, and must
// not overlap src.
func (r *Reducer) ReduceOnDevice(dst, src DeviceTensor, spec Spec, stream device.Stream) error {
	p, err := r.plan(&spec, src.Type, src.Shape, true)
	if err != nil {
		return err
	}
	if dst.Type != Type(p.OutType) || !slices.Equal(dst.Shape, p.shape) {
		return fmt.Errorf("the result is %v of shape %v, but dst is %v of shape %v", Type(p.OutType), p.shape, dst.Type, dst.Shape)
	}
	if p.In, err = src.buf(); err != nil {
		return err
	}
	if p.Out, err = dst.buf(); err != nil || p.outputs == 0 {
		return err
	}
	return r.runner.Queue(stream, func(c op.Call) { c.Reduce(p.Reduce) })
}

func (r *Reducer) plan(spec *Spec, elem Type, shape []int, onDevice bool) (plan, error) {
	if err := r.runner.Check(onDevice); err != nil {
		return plan{}, err
	}
	if !r.runner.OnHost() && (spec.Map != nil || spec.Combine != nil) {
		return plan{}, errors.New("the functions Map and Combine run only on the CPU")
	}
	return spec.plan(elem, shape)
}

// Wait blocks until the last ReduceOnDevice is over.
func (r *Reducer) Wait() error { return r.runner.Wait() }

// Close frees the reducer's memory.
func (r *Reducer) Close() { r.runner.Close() }
