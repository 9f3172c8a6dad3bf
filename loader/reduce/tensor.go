package reduce

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/edgefeed/edgefeed/internal/enum"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

// Type is the type of a tensor's elements.
type Type uint8

// The types. A Bool takes a byte.
const (
	Float16  = Type(op.Float16)
	BFloat16 = Type(op.BFloat16)
	Float32  = Type(op.Float32)
	Float64  = Type(op.Float64)
	Int32    = Type(op.Int32)
	Int64    = Type(op.Int64)
	Bool     = Type(op.Bool)
)

var typeNames = []string{"auto", "float16", "bfloat16", "float32", "float64", "int32", "int64", "bool"}

// String returns the type's name in lower case, or "auto" for the zero Type.
func (t Type) String() string { return enum.String(t, typeNames) }

// MarshalText returns what String does.
func (t Type) MarshalText() ([]byte, error) { return enum.Name(t, typeNames) }

// UnmarshalText accepts what String returns.
func (t *Type) UnmarshalText(text []byte) error { return enum.Parse(t, text, typeNames) }

func (t Type) size() int     { return op.Type(t).Size() }
func (t Type) isFloat() bool { return t >= Float16 && t <= Float64 }

// MaxRank is the most axes that a tensor may have.
const MaxRank = op.MaxRank

// Tensor is a row-major array in the host's memory. An empty Shape means one element.
type Tensor struct {
	Type  Type
	Shape []int
	// Data is aligned for the type.
	Data []byte
}

// DeviceTensor is a Tensor in a GPU's memory.
type DeviceTensor struct {
	Type  Type
	Shape []int
	// Ptr is a CUdeviceptr in the device's primary context.
	Ptr uintptr
}

// Element is a Go type that is also a Type.
type Element interface {
	float32 | float64 | int32 | int64 | bool
}

func typeOf[T Element]() Type {
	switch any(*new(T)).(type) {
	case float32:
		return Float32
	case float64:
		return Float64
	case int32:
		return Int32
	case int64:
		return Int64
	}
	return Bool
}

// Of returns values as a tensor, without copying. Without a shape it has one axis.
func Of[T Element](values []T, shape ...int) Tensor {
	if shape == nil {
		shape = []int{len(values)}
	}
	return Tensor{typeOf[T](), shape, mem.Bytes(values)}
}

// Values returns a tensor's elements without copying, or nil if they are not of type T.
func Values[T Element](t Tensor) []T {
	if t.Type != typeOf[T]() {
		return nil
	}
	return mem.Cast[T](t.Data)
}

// byteSize checks a type and a shape, and returns the size of such a tensor.
func byteSize(elem Type, shape []int) (int, error) {
	if elem < Float16 || elem > Bool {
		return 0, fmt.Errorf("a tensor cannot have the type %v", elem)
	}
	if len(shape) > MaxRank {
		return 0, fmt.Errorf("the tensor has %d axes, and may have at most %d", len(shape), MaxRank)
	}
	size := elem.size()
	for _, extent := range shape {
		// The margin leaves room for a wider result.
		if extent < 0 || extent > math.MaxInt/8/size {
			return 0, fmt.Errorf("a tensor cannot have the shape %v", shape)
		}
		size *= max(extent, 1)
	}
	if slices.Contains(shape, 0) {
		return 0, nil
	}
	return size, nil
}

func (t Tensor) check() error {
	size, err := byteSize(t.Type, t.Shape)
	switch {
	case err != nil:
		return err
	case len(t.Data) != size:
		return fmt.Errorf("a %v tensor of shape %v has %d bytes, not %d", t.Type, t.Shape, size, len(t.Data))
	}
	return checkAddress(uintptr(unsafe.Pointer(unsafe.SliceData(t.Data))), size, t.Type)
}

func (t DeviceTensor) buf() (op.Buf[byte], error) {
	size, err := byteSize(t.Type, t.Shape)
	if err != nil {
		return op.Buf[byte]{}, err
	}
	return op.Borrow[byte](t.Ptr, size), checkAddress(t.Ptr, size, t.Type)
}

func checkAddress(address uintptr, size int, elem Type) error {
	if size > 0 && (address == 0 || address%uintptr(elem.size()) != 0) {
		return fmt.Errorf("a %v tensor cannot be at the address %#x", elem, address)
	}
	return nil
}
