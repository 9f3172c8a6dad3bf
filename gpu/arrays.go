//go:build cuda

package gpu

import (
	"unsafe"

	"gorgonia.org/cu"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

// CopyToHost returns a copy of an array on the GPU. It does not wait for the caller's streams.
func CopyToHost[T any](d *Device, array device.Array[T]) ([]T, error) {
	values := make([]T, array.Len)
	return values, d.use(func() error { return d.download(mem.Bytes(values), uint64(array.Ptr)) })
}

// CopyToDevice returns a copy of values on the GPU, which must be passed to Free.
func CopyToDevice[T any](d *Device, values []T) (device.Array[T], error) {
	data := mem.Bytes(values)
	region := op.Region{Size: len(data)}
	if err := d.Place(&region, data); err != nil {
		return device.Array[T]{}, err
	}
	return device.Array[T]{Ptr: uintptr(region.Addr), Len: len(values)}, nil
}

// Free frees an array that CopyToDevice returned.
func Free[T any](d *Device, array device.Array[T]) {
	if array.Ptr != 0 {
		d.Release(&op.Region{Addr: uint64(array.Ptr)})
	}
}

// NewStream returns a stream, which must be passed to FreeStream. It does not wait for
// the default stream.
func (d *Device) NewStream() (device.Stream, error) {
	var stream cu.Stream
	err := d.acquire(func() (err error) {
		stream, err = cu.MakeStream(cu.NonBlocking)
		return failed("creating a stream", err)
	})
	return handle[device.Stream](stream), err
}

// FreeStream waits for the work on a stream that NewStream returned, and destroys it.
func (d *Device) FreeStream(stream device.Stream) {
	wrapped := (*cu.Stream)(unsafe.Pointer(&stream))
	d.release(func() {
		_ = wrapped.Synchronize()
		_ = wrapped.Destroy()
	})
}
