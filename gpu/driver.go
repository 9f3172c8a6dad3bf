//go:build cuda

package gpu

// This file has the driver calls that gorgonia.org/cu lacks: pinned memory, launching
// graphs and using the caller's streams. Those made for every batch set the context themselves, so that each
// is one cgo call and needs no locked thread.

/*
#include <cuda.h>
#include <stdint.h>

static CUresult appendKernel(CUgraph graph, CUgraphNode *last, CUfunction function,
		unsigned blocksX, unsigned blocksY, unsigned threads, void *args) {
	CUDA_KERNEL_NODE_PARAMS params = {
		.func = function, .kernelParams = &args,
		.gridDimX = blocksX, .gridDimY = blocksY, .gridDimZ = 1,
		.blockDimX = threads, .blockDimY = 1, .blockDimZ = 1,
	};
	CUgraphNode previous = *last;
	return cuGraphAddKernelNode(last, graph, previous ? &previous : NULL, previous ? 1 : 0, &params);
}

static CUresult launchGraph(CUcontext context, CUgraphExec graph, CUstream stream, CUevent done) {
	CUresult result = cuCtxPushCurrent(context);
	if (result) return result;
	if (!(result = cuGraphLaunch(graph, stream))) result = cuEventRecord(done, stream);
	cuCtxPopCurrent(NULL);
	return result;
}

static CUresult launchKernel(CUfunction function, unsigned blocksX, unsigned blocksY, unsigned threads,
		uintptr_t stream, void *args) {
	return cuLaunchKernel(function, blocksX, blocksY, 1, threads, 1, 1, 0, (CUstream)stream, &args, NULL);
}

static CUresult replayGraph(CUgraphExec graph, uintptr_t stream) { return cuGraphLaunch(graph, (CUstream)stream); }

static CUresult recordEvent(CUevent event, uintptr_t stream) { return cuEventRecord(event, (CUstream)stream); }

static CUresult queueUpload(CUdeviceptr to, void *from, size_t size, uintptr_t stream) {
	return cuMemcpyHtoDAsync(to, from, size, (CUstream)stream);
}

static CUresult queueClear(CUdeviceptr at, size_t size, uintptr_t stream) {
	return cuMemsetD8Async(at, 0, size, (CUstream)stream);
}

static CUresult awaitStream(CUcontext context, CUstream waiter, uintptr_t awaited, CUevent marker) {
	CUresult result = cuCtxPushCurrent(context);
	if (result) return result;
	if (!(result = cuEventRecord(marker, (CUstream)awaited))) result = cuStreamWaitEvent(waiter, marker, 0);
	cuCtxPopCurrent(NULL);
	return result;
}
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/edgefeed/edgefeed/internal/op"
)

// handle returns the driver's handle inside one of cu's single-field wrappers.
func handle[Handle any, Wrapper cu.CUContext | cu.Stream | cu.Event | cu.Function](wrapper Wrapper) Handle {
	return *(*Handle)(unsafe.Pointer(&wrapper))
}

// failed describes the result of a call made through cu.
func failed(doing string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, cu.OutOfMemory):
		err = ErrOutOfMemory
	}
	return fmt.Errorf("CUDA: %s: %w", doing, err)
}

// check describes the result of a call made here.
func check(doing string, result C.CUresult) error {
	switch result {
	case C.CUDA_SUCCESS:
		return nil
	case C.CUDA_ERROR_OUT_OF_MEMORY:
		return failed(doing, ErrOutOfMemory)
	}
	var text *C.char
	C.cuGetErrorString(result, &text)
	return fmt.Errorf("CUDA: %s: %s (error %d)", doing, C.GoString(text), int(result))
}

// allocPinned returns host memory that kernels can use at the same address.
func allocPinned(size int) ([]byte, error) {
	var memory unsafe.Pointer
	result := C.cuMemHostAlloc(&memory, C.size_t(size), C.CU_MEMHOSTALLOC_DEVICEMAP)
	if err := check(fmt.Sprintf("pinning %d bytes of host memory", size), result); err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(memory), size), nil
}

// kernelCall is a launch with its argument struct.
type kernelCall struct {
	function cu.Function
	grid     grid
	args     []byte
}

// cudaGraph is a chain of kernels that one call launches. It is built node by node:
// stream capture would forbid some calls to the rest of the process while it lasted.
type cudaGraph struct{ exec C.CUgraphExec }

func newGraph(calls []kernelCall) (cudaGraph, error) {
	var graph C.CUgraph
	if err := check("creating a graph", C.cuGraphCreate(&graph, 0)); err != nil {
		return cudaGraph{}, err
	}
	defer C.cuGraphDestroy(graph)
	var last C.CUgraphNode
	for _, call := range calls {
		result := C.appendKernel(graph, &last, handle[C.CUfunction](call.function),
			C.uint(call.grid.x), C.uint(call.grid.y), blockThreads, unsafe.Pointer(&call.args[0]))
		if err := check("adding a kernel to a graph", result); err != nil {
			return cudaGraph{}, err
		}
	}
	var exec C.CUgraphExec
	err := check("instantiating a graph", C.cuGraphInstantiateWithFlags(&exec, graph, 0))
	return cudaGraph{exec}, err
}

func (g cudaGraph) launch(context cu.CUContext, stream cu.Stream, done cu.Event) error {
	return check("launching a batch",
		C.launchGraph(handle[C.CUcontext](context), g.exec, handle[C.CUstream](stream), handle[C.CUevent](done)))
}

func (g cudaGraph) destroy() { C.cuGraphExecDestroy(g.exec) }

// awaitStream holds waiter back until the work now queued on awaited is done.
func awaitStream(context cu.CUContext, waiter cu.Stream, awaited uintptr, marker cu.Event) error {
	return check("waiting for the consumer's stream",
		C.awaitStream(handle[C.CUcontext](context), handle[C.CUstream](waiter), C.uintptr_t(awaited), handle[C.CUevent](marker)))
}

// callerStream is a stream that came from the caller as a number. Its methods need the
// context to be current.
type callerStream C.uintptr_t

func (s callerStream) launch(call kernelCall) error {
	return check("launching a kernel", C.launchKernel(handle[C.CUfunction](call.function),
		C.uint(call.grid.x), C.uint(call.grid.y), blockThreads, C.uintptr_t(s), unsafe.Pointer(&call.args[0])))
}

func (s callerStream) replay(g cudaGraph) error {
	return check("launching a graph", C.replayGraph(g.exec, C.uintptr_t(s)))
}

func (s callerStream) record(event cu.Event) error {
	return check("recording an event", C.recordEvent(handle[C.CUevent](event), C.uintptr_t(s)))
}

// upload may read data until the stream gets there, so the caller must keep it.
func (s callerStream) upload(to uint64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	return check("copying to the GPU", C.queueUpload(C.CUdeviceptr(to), unsafe.Pointer(&data[0]), C.size_t(len(data)), C.uintptr_t(s)))
}

func (s callerStream) clear(region *op.Region) error {
	return check("clearing memory", C.queueClear(C.CUdeviceptr(region.Addr), C.size_t(region.Size), C.uintptr_t(s)))
}
