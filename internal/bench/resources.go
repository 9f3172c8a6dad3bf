package bench

import (
	"errors"
	"slices"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/gpu"
)

// resources are what preparing a workload has taken.
type resources struct {
	// gpu is nil on the CPU.
	gpu *gpu.Device
	// err is the first failure of preparing, and undo frees what that took, last first.
	err  error
	undo []func()
}

func newResources(env *Env) (r resources) {
	r.gpu, _ = env.Device.(*gpu.Device)
	return r
}

// own takes the results of a constructor.
func (r *resources) own(made interface{ Close() }, err error) {
	if r.err = errors.Join(r.err, err); err == nil {
		r.undo = append(r.undo, made.Close)
	}
}

// upload does nothing on the CPU.
func upload[T any](r *resources, values []T) (array device.Array[T]) {
	if r.err == nil && r.gpu != nil && values != nil {
		array, r.err = gpu.CopyToDevice(r.gpu, values)
		r.undo = append(r.undo, func() { gpu.Free(r.gpu, array) })
	}
	return array
}

// settle returns the workload, unless preparing it has failed.
func (r *resources) settle(workload *Workload) (*Workload, error) {
	if r.err != nil {
		r.close()
		return nil, r.err
	}
	return workload, nil
}

func (r *resources) close() {
	for _, undo := range slices.Backward(r.undo) {
		undo()
	}
	r.undo = nil
}
