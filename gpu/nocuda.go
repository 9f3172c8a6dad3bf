//go:build !cuda

package gpu

import (
	"github.com/edgefeed/edgefeed/device"
)

// Device is one GPU. This build cannot open any.
type Device struct{ device.Device }

// List describes the GPUs that the process can see, by ordinal.
func List() ([]Info, error) { return nil, ErrNotBuilt }

// Open returns the GPU with the given ordinal.
func Open(int) (*Device, error) { return nil, ErrNotBuilt }

// Close gives the GPU up.
func (*Device) Close() {}

// CopyToHost returns a copy of an array on the GPU.
func CopyToHost[T any](*Device, device.Array[T]) ([]T, error) { return nil, ErrNotBuilt }

// CopyToDevice returns a copy of values on the GPU, which must be passed to Free.
func CopyToDevice[T any](*Device, []T) (device.Array[T], error) {
	return device.Array[T]{}, ErrNotBuilt
}

// Free frees an array that CopyToDevice returned.
func Free[T any](*Device, device.Array[T]) {}

// NewStream returns a stream, which must be passed to FreeStream.
func (*Device) NewStream() (device.Stream, error) { return 0, ErrNotBuilt }

// FreeStream waits for the work on a stream that NewStream returned, and destroys it.
func (*Device) FreeStream(device.Stream) {}
