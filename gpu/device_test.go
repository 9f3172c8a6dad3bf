//go:build cuda

package gpu_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/gpu"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newLoader(dev device.Device) *loader.Loader {
	g := must(datasets.Generate(datasets.Synthetic{Nodes: 5000, Edges: 50_000})).Graph
	return must(loader.New(g, loader.Config{BatchSize: 500, Negatives: sampler.Uniform(4), Device: dev}))
}

// The consumer here is another CUDA library whose stream is far behind the loop.
func TestASlotWaitsForItsConsumersStream(t *testing.T) {
	dev := testdevice.GPU(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	must(0, cu.PushCurrentCtx(must(cu.Device(0).RetainPrimaryCtx())))
	defer func() { _, _ = cu.PopCurrentCtx(); _ = cu.Device(0).ReleasePrimaryCtx() }()

	const steps, negatives, ballast = 60, 2000, 1 << 30
	stream, slow, kept := must(cu.MakeStream(cu.NonBlocking)), must(cu.MemAlloc(ballast)), must(cu.MemAlloc(steps*negatives*4))
	defer func() { _, _, _ = cu.MemFree(slow), cu.MemFree(kept), stream.Destroy() }()

	onGPU, onCPU := newLoader(dev), newLoader(nil)
	defer onCPU.Close()
	var want []int32
	for b, err := range onCPU.Borrow(t.Context(), loader.Span{To: steps}) {
		want = append(want, must(b, err).Neg...)
	}
	for b, err := range onGPU.OnDevice(t.Context(), loader.Span{To: loader.Forever}, device.Stream(unsafe.Pointer(stream.C()))) {
		for range 8 {
			must(0, cu.MemsetD8Async(slow, 1, ballast, stream))
		}
		must(0, cu.MemcpyDtoDAsync(kept+cu.DevicePtr(must(b, err).Step*negatives*4), cu.DevicePtr(b.Neg.Ptr), negatives*4, stream))
		if b.Step == steps-1 {
			break
		}
	}
	onGPU.Close()
	must(0, stream.Synchronize())
	if got := must(gpu.CopyToHost(dev, device.Array[int32]{Ptr: uintptr(kept), Len: steps * negatives})); !slices.Equal(got, want) {
		t.Error("a slot was reused or freed before the consumer had read it")
	}
}

func TestOutOfMemoryLeavesTheDeviceUsable(t *testing.T) {
	dev := testdevice.GPU(t)
	recorder := dev.Record(1)
	op.Alloc[byte](recorder, 1<<20)
	op.Alloc[byte](recorder, 1<<42)
	if _, err := recorder.Build(); !errors.Is(err, gpu.ErrOutOfMemory) {
		t.Errorf("got %v, want ErrOutOfMemory", err)
	}
	ld := newLoader(dev)
	defer ld.Close()
	if b := must(ld.Step(t.Context(), 0)); len(b.Neg) != 2000 {
		t.Errorf("got %d negatives", len(b.Neg))
	}
}

func TestNoWayOutOfALoopLeaksDeviceOrPinnedMemory(t *testing.T) {
	dev, before := testdevice.GPU(t), gpu.LiveAllocations()
	for way := range 4 {
		func() {
			ld := newLoader(dev)
			defer ld.Close()
			defer func() { _ = recover() }()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			for range ld.Borrow(ctx, loader.Span{To: 30}) {
				[]func(){func() {}, cancel, ld.Close, func() { panic("the trainer failed") }}[way]()
			}
			for range ld.OnDevice(ctx, loader.Span{To: 30}, 0) {
				if gpu.LiveAllocations() == before && way == 0 {
					t.Error("a loop in progress is not counted")
				}
				break
			}
		}()
		if left := gpu.LiveAllocations() - before; left != 0 {
			t.Fatalf("way %d leaves %d allocations", way, left)
		}
	}
}

func TestALoaderOutlivesCloseOfItsDevice(t *testing.T) {
	testdevice.GPU(t)
	dev := must(gpu.Open(0))
	ld := newLoader(dev)
	defer ld.Close()
	steps := 0
	for _, err := range ld.Borrow(t.Context(), loader.Span{To: 30}) {
		dev.Close()
		steps += must(1, err)
	}
	if _, err := dev.Available(); steps != 30 || err == nil || !strings.Contains(err.Error(), "after Close") {
		t.Errorf("made %d steps, and then got %v", steps, err)
	}
}

func TestAMissingGPUIsNamed(t *testing.T) {
	if _, err := gpu.Open(99); err == nil || !strings.Contains(err.Error(), "no GPU 99") {
		t.Errorf("got %v", err)
	}
}
