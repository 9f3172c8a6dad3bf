// Package stage is what sketch, refit and reduce have in common: running primitives on
// memory that outlasts a call, and the form of their saved state.
package stage

import (
	"errors"
	"fmt"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/cpu"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

var (
	errClosed = errors.New("used after Close")
	errOnHost = errors.New("arrays on a device need the setting Device to be that GPU")
)

// streamSource is a GPU.
type streamSource interface {
	NewStream() (device.Stream, error)
	FreeStream(device.Stream)
}

// Runner runs calls on one device, one at a time.
type Runner struct {
	device   op.Device
	launcher op.Launcher
	stream   device.Stream
	kept     map[*op.Region]bool
}

// NewRunner returns a runner on dev, or on the CPU if that is nil.
func NewRunner(dev device.Device, workers int) (*Runner, error) {
	if workers < 0 {
		return nil, fmt.Errorf("the setting Workers is %d, and cannot be negative", workers)
	}
	r := &Runner{device: cpu.Or(dev, workers), kept: map[*op.Region]bool{}}
	var err error
	if r.launcher, err = r.device.Launcher(); err != nil {
		return nil, err
	}
	if gpu, ok := dev.(streamSource); ok {
		if r.stream, err = gpu.NewStream(); err != nil {
			r.launcher.Close()
			return nil, err
		}
	}
	return r, nil
}

// Device returns the GPU, or nil.
func (r *Runner) Device() device.Device {
	if r.OnHost() {
		return nil
	}
	return r.device
}

// OnHost reports whether the device is the CPU.
func (r *Runner) OnHost() bool { return r.device.OnHost() }

// Stream returns the runner's own stream, on which a call never waits for a trainer.
func (r *Runner) Stream() device.Stream { return r.stream }

// Check fails if the runner is closed, or if it is given a device's arrays on the CPU.
func (r *Runner) Check(onDevice bool) error {
	switch {
	case r.launcher == nil:
		return errClosed
	case onDevice && r.OnHost():
		return errOnHost
	}
	return nil
}

// Queue waits for the previous call and starts another.
func (r *Runner) Queue(stream device.Stream, record func(op.Call)) error {
	if err := r.Wait(); err != nil {
		return err
	}
	return r.launcher.Launch(uintptr(stream), record)
}

// Wait blocks until the last call is over.
func (r *Runner) Wait() error {
	if r.launcher == nil {
		return errClosed
	}
	return r.launcher.Wait()
}

// Run makes a call on the runner's stream and waits for it.
func (r *Runner) Run(record func(op.Call)) error { return r.RunOn(r.stream, record) }

// RunOn is Run on any stream.
func (r *Runner) RunOn(stream device.Stream, record func(op.Call)) error {
	if err := r.Queue(stream, record); err != nil {
		return err
	}
	return r.Wait()
}

// Inspect makes a call that may find a flaw in its input, and waits for it.
func (r *Runner) Inspect(stream device.Stream, record func(c op.Call, flaw op.Cell)) (op.Flaw, error) {
	var flaw op.Cell
	err := r.RunOn(stream, func(c op.Call) {
		flaw = op.NewCell(c)
		record(c, flaw)
	})
	if err != nil {
		return 0, err
	}
	return op.Flaw(flaw.Get()), nil
}

// Keep allocates a region on the device, until Drop or Close.
func (r *Runner) Keep(region *op.Region) error {
	if err := r.Check(false); err != nil {
		return err
	}
	var data []byte
	if r.OnHost() {
		data = mem.Bytes(mem.Make[uint64]((region.Size + 7) / 8))
	}
	if err := r.device.Place(region, data); err != nil {
		return err
	}
	r.kept[region] = true
	return nil
}

// Drop frees a region, if it is kept.
func (r *Runner) Drop(region *op.Region) {
	if r.kept[region] {
		delete(r.kept, region)
		r.device.Release(region)
	}
}

// Hold copies values to the device, until Close. The CPU shares them instead.
func Hold[T any](r *Runner, values []T) (op.Buf[T], error) {
	region := new(op.Region)
	held := op.Append[T](region, len(values))
	if err := r.device.Place(region, mem.Bytes(values)); err != nil {
		return op.Buf[T]{}, err
	}
	r.kept[region] = true
	return held, nil
}

// Close frees everything. It may be called again.
func (r *Runner) Close() {
	if r.launcher == nil {
		return
	}
	r.launcher.Close()
	r.launcher = nil
	for region := range r.kept {
		r.Drop(region)
	}
	if gpu, ok := r.device.(streamSource); ok {
		gpu.FreeStream(r.stream)
	}
}

// Fetch copies the front of a kept buffer to the host.
func Fetch[T any](r *Runner, to []T, from op.Buf[T]) error {
	return r.Run(func(c op.Call) { Copy(c, op.Lend(c, to, op.Write), from.Slice(0, len(to))) })
}

// Store copies values to the front of a kept buffer.
func Store[T any](r *Runner, to op.Buf[T], from []T) error {
	return r.Run(func(c op.Call) { Copy(c, to.Slice(0, len(from)), op.Lend(c, from, op.Read)) })
}

// Copy records a copy between buffers of one length.
func Copy[T any](c op.Call, to, from op.Buf[T]) {
	if from.Len() > 0 {
		c.CopyBytes(op.CopyBytes{From: op.Recast[byte](from), To: op.Recast[byte](to)})
	}
}
