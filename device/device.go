// Package device names the things that the loader and the samplers share with
// code that runs on a GPU. It links no CUDA; package gpu does.
package device

import "github.com/edgefeed/edgefeed/internal/op"

// Device is where batches are made. A nil Device is the CPU, and gpu.Open
// returns the others. Its methods are for edgefeed's own use, apart from Name.
type Device = op.Device

// Array is Len values of type T in a device's memory.
type Array[T any] struct {
	// Ptr is a CUdeviceptr in the device's primary context.
	Ptr uintptr
	Len int
}

// Stream is a CUstream or cudaStream_t. The zero value is the default stream. The per-thread
// one needs runtime.LockOSThread, since a goroutine moves between threads.
type Stream uintptr

// Event is a CUevent or cudaEvent_t.
type Event uintptr
