// Package mem allocates and reinterprets large flat arrays.
package mem

import (
	"math"
	"unsafe"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Scalar is an element type without pointers, whose bytes are its value.
type Scalar interface {
	~bool | ~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~float32 | ~float64
}

// Make is make([]T, n) for arrays that are read at random. It asks for huge
// pages, without which most reads of a large graph also miss the TLB.
func Make[T Scalar](n int) []T {
	values := make([]T, n)
	adviseHugePages(Bytes(values))
	return values
}

// SizeOf returns the size of one T in bytes.
func SizeOf[T any]() int {
	var zero T
	return int(unsafe.Sizeof(zero))
}

// Bytes returns the memory of values, without copying. T must hold no pointers.
func Bytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*SizeOf[T]())
}

// Cast returns data as values of type T, without copying. T must hold no
// pointers, and data must be aligned for it.
func Cast[T any](data []byte) []T {
	if len(data) == 0 {
		return []T{}
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/SizeOf[T]())
}

// Move returns a copy of values that have no pointers, in memory from Make. It is for an array
// that was grown by appending and will be read at random.
func Move[T any](values []T) []T {
	if len(values) == 0 {
		return values
	}
	moved := Cast[T](Bytes(Make[uint64]((len(Bytes(values)) + 7) / 8)))[:len(values)]
	copy(moved, values)
	return moved
}

// Limit returns the bytes of memory that this process can hope to use: the
// machine's, or its container's if that is less.
func Limit() int64 {
	limit := uint64(math.MaxInt64)
	for _, source := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := source(); err == nil {
			limit = min(limit, bytes)
		}
	}
	return int64(limit)
}
