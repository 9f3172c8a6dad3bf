//go:build cuda

package main

import (
	"context"
	_ "embed"
	"errors"
	"runtime"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/gpu"
	"github.com/edgefeed/edgefeed/loader"
)

//go:embed step.fatbin
var fatbin string

// train returns the table as it is after the span's batches. The loader is on dev, which
// is GPU 0.
func train(ctx context.Context, dev *gpu.Device, ld *loader.Loader, span loader.Span, initial []float32) ([]float32, error) {
	// The batches are in the primary context, and a context is current on one thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	primary, err := cu.Device(0).RetainPrimaryCtx()
	if err != nil {
		return nil, err
	}
	defer func() { _ = cu.Device(0).ReleasePrimaryCtx() }()
	if err := cu.PushCurrentCtx(primary); err != nil {
		return nil, err
	}
	defer func() { _, _ = cu.PopCurrentCtx() }()

	module, err := cu.LoadData(fatbin)
	if err != nil {
		return nil, err
	}
	defer func() { _ = module.Unload() }()
	table, err := gpu.CopyToDevice(dev, initial)
	if err != nil {
		return nil, err
	}
	defer gpu.Free(dev, table)
	sums, err := gpu.CopyToDevice(dev, make([]int32, len(initial)))
	if err != nil {
		return nil, err
	}
	defer gpu.Free(dev, sums)
	stream, err := cu.MakeStream(cu.NonBlocking)
	if err != nil {
		return nil, err
	}
	defer func() { _ = stream.Destroy() }()

	// The loop only queues work. The loader keeps each batch until the stream has used it.
	for b, err := range ld.OnDevice(ctx, span, device.Stream(unsafe.Pointer(stream.C()))) {
		if err == nil {
			nodes := b.Nodes[0]
			err = errors.Join(
				launch(module, stream, "add_gradients", b.Neg.Len, negatives, nodes.Ptr, b.Src.Ptr, b.Dst.Ptr, b.Neg.Ptr, table.Ptr, sums.Ptr),
				launch(module, stream, "apply_gradients", nodes.Len*width, nodes.Ptr, table.Ptr, sums.Ptr))
		}
		if err != nil {
			return nil, errors.Join(err, stream.Synchronize())
		}
	}
	if err := stream.Synchronize(); err != nil {
		return nil, err
	}
	return gpu.CopyToHost(dev, table)
}

// launch queues a kernel whose first argument is its number of threads.
func launch(module cu.Module, stream cu.Stream, name string, threads int, args ...uintptr) error {
	kernel, err := module.Function(name)
	if err != nil {
		return err
	}
	pointers := []unsafe.Pointer{unsafe.Pointer(&threads)}
	for i := range args {
		pointers = append(pointers, unsafe.Pointer(&args[i]))
	}
	const block = 256
	return kernel.Launch(threads/block+1, 1, 1, block, 1, 1, 0, stream, pointers)
}
