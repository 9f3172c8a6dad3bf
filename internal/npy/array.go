package npy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/edsrzf/mmap-go"

	"github.com/edgefeed/edgefeed/internal/mem"
)

// Array is a header and its data, in this machine's byte order and aligned.
type Array struct {
	Header
	// Data is read-only if the array is mapped.
	Data    []byte
	mapping mmap.MMap
}

// Read reads an array into memory, which grows with the bytes that arrive and
// not with what the header claims.
func Read(r io.Reader) (*Array, error) {
	h, err := ReadHeader(r)
	if err != nil {
		return nil, err
	}
	size := h.Len() * h.DType.Size()
	var data bytes.Buffer
	if _, err := data.ReadFrom(io.LimitReader(r, int64(size))); err != nil {
		return nil, err
	}
	// Reading to the end also makes a decompressor check its checksum.
	extra, err := io.Copy(io.Discard, r)
	if err != nil {
		return nil, err
	}
	if err := checkSize(h, data.Len()+int(extra)); err != nil {
		return nil, err
	}
	a := &Array{Header: h, Data: data.Bytes()}
	a.swapBytes()
	return a, nil
}

// Map opens the array at path without reading its data, unless that is
// big-endian or unaligned. The array must be closed. Errors name the file.
func Map(path string) (*Array, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	a, err := mapFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return a, nil
}

func mapFile(file *os.File) (*Array, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return Read(file)
	}
	content := io.NewSectionReader(file, 0, info.Size())
	h, err := ReadHeader(content)
	if err != nil {
		return nil, err
	}
	start, _ := content.Seek(0, io.SeekCurrent)
	if h.BigEndian || start%8 != 0 {
		return Read(file)
	}
	if err := checkSize(h, int(info.Size()-start)); err != nil {
		return nil, err
	}
	mapping, err := mmap.MapRegion(file, int(info.Size()), mmap.RDONLY, 0, 0)
	if err != nil {
		return nil, err
	}
	return &Array{Header: h, Data: mapping[start:], mapping: mapping}, nil
}

func checkSize(h Header, size int) error {
	switch want := h.Len() * h.DType.Size(); {
	case size < want:
		return fmt.Errorf("the file is cut short: shape %v needs %d bytes of data, and there are %d", h.Shape, want, size)
	case size > want:
		return fmt.Errorf("%d bytes follow the array; save one array to a file", size-want)
	}
	return nil
}

func (a *Array) swapBytes() {
	if !a.BigEndian {
		return
	}
	width := a.DType.Size()
	switch a.DType.Kind() {
	case 'c':
		width /= 2
	case 'U':
		width = 4
	}
	for element := range slices.Chunk(a.Data, width) {
		slices.Reverse(element)
	}
	a.BigEndian = false
}

// Release gives back the memory of what has been read of a mapped array, which stays valid.
func (a *Array) Release() {
	if a.mapping != nil {
		mem.Forget(a.mapping)
	}
}

// Close unmaps the data, after which no slice of it may be used.
func (a *Array) Close() error {
	a.Data = nil
	if a.mapping == nil {
		return nil
	}
	return a.mapping.Unmap()
}

// Values returns the data in the file's order, without copying. It must have
// type T.
func Values[T mem.Scalar](a *Array) ([]T, error) {
	if want := DTypeOf[T](); a.DType != want {
		return nil, fmt.Errorf("the array has dtype %s, not %s", a.DType, want)
	}
	return mem.Cast[T](a.Data), nil
}

// Number is a type to which arrays convert.
type Number interface {
	int32 | int64 | float32 | float64
}

// As returns the elements with the last index varying fastest, converted as Go
// converts numbers. It copies only if it has to.
func As[T Number](a *Array) ([]T, error) {
	transposed := a.Fortran && len(a.Shape) > 1
	if a.DType == DTypeOf[T]() && !transposed {
		return Values[T](a)
	}
	values := make([]T, a.Len())
	if err := Convert(values, a, 0, 1); err != nil || !transposed {
		return values, err
	}
	reordered := make([]T, len(values))
	index := make([]int, len(a.Shape))
	for _, value := range values {
		at := 0
		for axis, extent := range a.Shape {
			at = at*extent + index[axis]
		}
		reordered[at] = value
		for axis, extent := range a.Shape {
			if index[axis]++; index[axis] < extent {
				break
			}
			index[axis] = 0
		}
	}
	return reordered, nil
}

// Convert sets dst[i] to the element at start + i×stride in the file's order.
func Convert[T Number](dst []T, a *Array, start, stride int) error {
	switch a.DType {
	case "i1":
		gather[int8](dst, a.Data, start, stride)
	case "u1", "b1":
		gather[uint8](dst, a.Data, start, stride)
	case "i2":
		gather[int16](dst, a.Data, start, stride)
	case "u2":
		gather[uint16](dst, a.Data, start, stride)
	case "i4":
		gather[int32](dst, a.Data, start, stride)
	case "u4":
		gather[uint32](dst, a.Data, start, stride)
	case "i8":
		gather[int64](dst, a.Data, start, stride)
	case "u8":
		gather[uint64](dst, a.Data, start, stride)
	case "f2":
		halves := mem.Cast[uint16](a.Data)
		for i := range dst {
			dst[i] = T(FromFloat16(halves[start+i*stride]))
		}
	case "f4":
		gather[float32](dst, a.Data, start, stride)
	case "f8":
		gather[float64](dst, a.Data, start, stride)
	default:
		return fmt.Errorf("the array has dtype %s, which does not hold real numbers", a.DType)
	}
	return nil
}

func gather[S Number | int8 | uint8 | int16 | uint16 | uint32 | uint64, T Number](dst []T, data []byte, start, stride int) {
	src := mem.Cast[S](data)
	for i := range dst {
		dst[i] = T(src[start+i*stride])
	}
}

// FromFloat16 returns the value of an IEEE half-precision number's bits.
func FromFloat16(half uint16) float32 {
	sign, rest := uint32(half>>15)<<31, uint32(half&0x7fff)<<13
	if half&0x7c00 == 0x7c00 {
		return math.Float32frombits(sign | 0x7f800000 | rest)
	}
	// The product corrects the exponent's bias, for subnormal numbers too.
	return math.Float32frombits(sign|rest) * 0x1p112
}

// Write writes values, whose last index varies fastest, as an array of a shape.
func Write[T mem.Scalar](w io.Writer, values []T, shape ...int) error {
	h := Header{DType: DTypeOf[T](), Shape: shape}
	if h.Len() != len(values) {
		return fmt.Errorf("npy: shape %v does not hold %d values", shape, len(values))
	}
	if _, err := w.Write(h.Encode()); err != nil {
		return err
	}
	_, err := w.Write(mem.Bytes(values))
	return err
}

// Writer writes an array whose number of rows is known only at the end.
type Writer struct {
	file   io.WriterAt
	header Header
	start  int64
	size   int64
}

// NewWriter starts an array in an empty file. rowShape is the shape after the
// first axis. Writes are not buffered.
func NewWriter(file io.WriterAt, dtype DType, rowShape ...int) *Writer {
	h := Header{DType: dtype, Shape: append([]int{1}, rowShape...)}
	return &Writer{file: file, header: h, start: int64(len(h.Encode()))}
}

// Write appends the bytes of elements.
func (w *Writer) Write(data []byte) (int, error) {
	n, err := w.file.WriteAt(data, w.start+w.size)
	w.size += int64(n)
	return n, err
}

// Finish writes the header and returns it. It does not close the file.
func (w *Writer) Finish() (Header, error) {
	h := w.header
	rowSize := int64(max(1, h.Len()*h.DType.Size()))
	if w.size%rowSize != 0 {
		return h, errors.New("npy: the last row is incomplete")
	}
	h.Shape = append([]int{int(w.size / rowSize)}, h.Shape[1:]...)
	_, err := w.file.WriteAt(h.Encode(), 0)
	return h, err
}
