package embedding

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/x448/float16"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/enum"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/npy"
	"github.com/edgefeed/edgefeed/internal/op"
)

// Storage is how a table's values are kept. Lookups always give float32.
type Storage uint8

// The storages.
const (
	Float32  = Storage(op.StoredFloat32)
	Float16  = Storage(op.StoredFloat16)
	BFloat16 = Storage(op.StoredBFloat16)
	// Int8 is the fused 8-bit row-wise layout of FBGEMM and PyTorch: a uint8 q for each
	// column, then a float32 scale and a float32 bias. A value is q×scale+bias.
	Int8 = Storage(op.StoredInt8)
)

var storageNames = []string{Float32: "float32", Float16: "float16", BFloat16: "bfloat16", Int8: "int8"}

// String returns the storage's name in lower case.
func (s Storage) String() string { return nameOf(s, storageNames) }

// MarshalText returns what String does.
func (s Storage) MarshalText() ([]byte, error) { return enum.Name(s, storageNames) }

// UnmarshalText accepts what String returns.
func (s *Storage) UnmarshalText(text []byte) error { return enum.Parse(s, text, storageNames) }

// MaxWidth is the most columns that Vectors may have.
const MaxWidth = 1 << 20

// Vectors are the values of a table, row after row.
type Vectors struct {
	Storage Storage
	Width   int
	// Data is read where it is on the CPU, so a lookup sees the changes made before it. A
	// GPU takes a copy, which stays in pinned host memory if it does not fit.
	Data []byte
	// OnDevice, in place of Data, is the caller's own memory on the GPU, such as a table
	// that is being trained.
	OnDevice device.Array[byte]

	file *npy.Array
}

// NewVectors returns float32 vectors that share the memory of values.
func NewVectors(values []float32, width int) *Vectors {
	return &Vectors{Width: width, Data: mem.Bytes(values)}
}

// Rows returns the number of vectors.
func (v *Vectors) Rows() int64 { return int64((len(v.Data) + v.OnDevice.Len) / max(1, v.rowBytes())) }

func (v *Vectors) rowBytes() int { return op.Storage(v.Storage).RowBytes(v.Width) }

func (v *Vectors) check() error {
	switch size := len(v.Data) + v.OnDevice.Len; {
	case int(v.Storage) >= len(storageNames):
		return fmt.Errorf("unknown storage %v", v.Storage)
	case v.Width < 1 || v.Width > MaxWidth:
		return fmt.Errorf("the vectors' width is %d, and must be from 1 to %d", v.Width, MaxWidth)
	case v.Data != nil && v.OnDevice.Ptr != 0:
		return errors.New("the vectors have both Data and OnDevice")
	case size%v.rowBytes() != 0:
		return fmt.Errorf("%d bytes are not whole rows of %d %v values", size, v.Width, v.Storage)
	}
	// Only the rows of Int8 are read byte by byte.
	alignment := op.Storage(v.Storage).RowBytes(1) - op.Storage(v.Storage).RowBytes(0)
	return checkArray("vectors", v.OnDevice.Ptr, v.OnDevice.Len, alignment)
}

func (v *Vectors) hold(resident *op.Resident) (op.Buf[byte], error) {
	if err := v.check(); err != nil {
		return op.Buf[byte]{}, err
	}
	if v.OnDevice.Ptr != 0 {
		return op.Borrow[byte](v.OnDevice.Ptr, v.OnDevice.Len), nil
	}
	return op.Hold(resident, notNil(v.Data)), nil
}

// notNil keeps an empty array from being taken for an absent one.
func notNil[T any](values []T) []T {
	if values == nil {
		return []T{}
	}
	return values
}

// Convert returns a copy of float32 vectors in another storage, rounded to the nearest.
// Int8 spreads each row's 256 levels from its least value to its greatest.
func (v *Vectors) Convert(storage Storage) (*Vectors, error) {
	converted := &Vectors{Storage: storage, Width: v.Width}
	if err := errors.Join(v.check(), converted.check()); err != nil {
		return nil, err
	}
	if v.Storage != Float32 || v.OnDevice.Ptr != 0 {
		return nil, errors.New("only float32 vectors on the host can be converted")
	}
	values := mem.Cast[float32](v.Data)
	converted.Data = mem.Make[byte](int(v.Rows()) * converted.rowBytes())
	switch halves := mem.Cast[uint16](converted.Data); storage {
	case Float32:
		copy(converted.Data, v.Data)
	case Float16:
		for i, value := range values {
			halves[i] = float16.Fromfloat32(value).Bits()
		}
	case BFloat16:
		for i, value := range values {
			halves[i] = toBFloat16(value)
		}
	case Int8:
		for row := range int(v.Rows()) {
			if !quantize(converted.Data[row*converted.rowBytes():], values[row*v.Width:][:v.Width]) {
				return nil, fmt.Errorf("row %d has values that are not finite or too far apart, which int8 cannot store", row)
			}
		}
	}
	return converted, nil
}

func toBFloat16(value float32) uint16 {
	bits := math.Float32bits(value)
	if value != value {
		bits = op.PooledNaN
	}
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}

func quantize(row []byte, values []float32) (ok bool) {
	bias := slices.Min(values)
	scale := (slices.Max(values) - bias) / math.MaxUint8
	if !(scale <= math.MaxFloat32) {
		return false
	}
	if scale > 0 {
		for i, value := range values {
			row[i] = uint8(min(math.MaxUint8, math.RoundToEven(float64((value-bias)/scale))))
		}
	}
	binary.LittleEndian.PutUint32(row[len(values):], math.Float32bits(scale))
	binary.LittleEndian.PutUint32(row[len(values)+4:], math.Float32bits(bias))
	return true
}

// MapVectors opens a two-dimensional .npy file of float32 or float16 without reading it.
// One of float64, or in Fortran order, is read and converted to float32. The vectors are
// read-only, and must be closed.
func MapVectors(path string) (*Vectors, error) {
	return mapVectors(path, func(file *npy.Array) (*Vectors, error) {
		v := &Vectors{Width: file.Shape[1], Data: file.Data}
		switch {
		case file.DType.Kind() != 'f':
			return nil, fmt.Errorf("the array has dtype %s; if it is bfloat16 as uint16 or row-wise int8 as uint8, "+
				"say which (--storage, or MapPackedVectors)", file.DType)
		case file.DType == "f2" && !file.Fortran:
			v.Storage = Float16
			return v, nil
		}
		values, err := npy.As[float32](file)
		return NewVectors(values, v.Width), err
	})
}

// MapPackedVectors is MapVectors for the storages that NumPy has no type for: BFloat16 as
// 16-bit integers, and Int8 as uint8 with eight more columns than its width.
func MapPackedVectors(path string, storage Storage) (*Vectors, error) {
	return mapVectors(path, func(file *npy.Array) (*Vectors, error) {
		switch {
		case file.Fortran:
			return nil, errors.New("the array is in Fortran order; save it with numpy.ascontiguousarray")
		case storage == BFloat16 && (file.DType == "u2" || file.DType == "i2"):
			return &Vectors{Storage: storage, Width: file.Shape[1], Data: file.Data}, nil
		case storage == Int8 && file.DType == "u1":
			return &Vectors{Storage: storage, Width: file.Shape[1] - op.StoredInt8.RowBytes(0), Data: file.Data}, nil
		}
		return nil, fmt.Errorf("an array of dtype %s is not packed %v: bfloat16 is saved as uint16, and int8 as uint8", file.DType, storage)
	})
}

func mapVectors(path string, view func(*npy.Array) (*Vectors, error)) (v *Vectors, err error) {
	file, err := npy.Map(path)
	if err != nil {
		return nil, err
	}
	if len(file.Shape) != 2 {
		err = fmt.Errorf("a table has two dimensions, rows and columns, but the array's shape is %v", file.Shape)
	} else if v, err = view(file); err == nil {
		v.file, err = file, v.check()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return v, nil
}

// Close releases the file of mapped vectors. Close what uses them first.
func (v *Vectors) Close() error {
	file := v.file
	if file == nil {
		return nil
	}
	v.Data, v.file = nil, nil
	return file.Close()
}
