package stage

import (
	"fmt"
	"iter"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

// ChunkValues is how many values one call takes of a long array, which bounds the copy
// that a GPU makes of the host's.
const ChunkValues = 1 << 24

// Chunks yields the ranges of rows, of so many values each, that make up to ChunkValues.
func Chunks(rows, width int) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		step := max(1, ChunkValues/width)
		for from := 0; from < rows; from += step {
			if !yield(from, min(from+step, rows)) {
				return
			}
		}
	}
}

// Array is an array of the caller's, on the host or on the device. An empty one stands
// for an optional one that is absent.
type Array[T any] struct {
	host     []T
	onDevice device.Array[T]
}

// OnHost returns a slice as an Array.
func OnHost[T any](values []T) Array[T] { return Array[T]{host: values} }

// OnDevice returns a device's array as an Array.
func OnDevice[T any](values device.Array[T]) Array[T] { return Array[T]{onDevice: values} }

// CheckOnDevice fails unless the runner is an open GPU's and each array could be one of
// its. A kernel that read any other would end the context.
func CheckOnDevice[T any](r *Runner, arrays ...device.Array[T]) error {
	for _, a := range arrays {
		if a.Len < 0 || a.Len > 0 && (a.Ptr == 0 || a.Ptr%uintptr(mem.SizeOf[T]()) != 0) {
			return fmt.Errorf("%d values at the address %#x are not an array on a device", a.Len, a.Ptr)
		}
	}
	return r.Check(true)
}

// Len returns the number of values.
func (a Array[T]) Len() int { return len(a.host) + a.onDevice.Len }

// Part returns the values from one place up to another. An empty array stays empty.
func (a Array[T]) Part(from, to int) Array[T] {
	switch {
	case a.Len() == 0:
		return a
	case len(a.host) > 0:
		return OnHost(a.host[from:to])
	}
	return OnDevice(device.Array[T]{Ptr: a.onDevice.Ptr + uintptr(from*mem.SizeOf[T]()), Len: to - from})
}

// In returns the array for a call to read, or the absent buffer if it is empty.
func (a Array[T]) In(c op.Call) op.Buf[T] { return a.buf(c, op.Read) }

// Out is In for a call that writes all of the array.
func (a Array[T]) Out(c op.Call) op.Buf[T] { return a.buf(c, op.Write) }

func (a Array[T]) buf(c op.Call, access op.Access) op.Buf[T] {
	switch {
	case a.Len() == 0:
		return op.Buf[T]{}
	case len(a.host) > 0:
		return op.Lend(c, a.host, access)
	}
	return op.Borrow[T](a.onDevice.Ptr, a.onDevice.Len)
}

// At returns one value, for a message. It is 0 if the device fails.
func (a Array[T]) At(r *Runner, i int) T {
	value := make([]T, 1)
	_ = r.Run(func(c op.Call) { Copy(c, op.Lend(c, value, op.Write), a.Part(i, i+1).In(c)) })
	return value[0]
}

// CountRows returns the number of rows that so many values make.
func CountRows(values, columns int) (int, error) {
	if values%columns != 0 {
		return 0, fmt.Errorf("%d values are not whole rows of %d columns", values, columns)
	}
	return values / columns, nil
}

// CheckOptional fails unless an array is empty or has the wanted length.
func CheckOptional(name string, length, wanted int) error {
	if length != 0 && length != wanted {
		return fmt.Errorf("there are %d %s, and the rows need %d", length, name, wanted)
	}
	return nil
}
