// Package npy reads, writes and maps NumPy's .npy arrays. Like the rest of the
// module, it runs on little-endian machines.
package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/edgefeed/edgefeed/internal/mem"
)

// Magic starts every .npy file.
const Magic = "\x93NUMPY"

const (
	alignment     = 64
	maxHeaderSize = 1 << 16
	maxAxes       = 64 // as in NumPy
)

// DType is an element type as NumPy spells it, without the byte order: a kind
// and a size, such as "f4", "i8", "u1", "b1" or "S3".
type DType string

// DTypeOf returns the type that stores a T.
func DTypeOf[T mem.Scalar]() DType {
	// Go's bool, int, uint and float start with NumPy's letters for them.
	return DType(reflect.TypeFor[T]().Kind().String()[:1] + strconv.Itoa(mem.SizeOf[T]()))
}

// Kind returns the type's letter.
func (t DType) Kind() byte { return t[0] }

// Size returns the bytes in one element.
func (t DType) Size() int {
	size, _ := strconv.Atoi(string(t[1:]))
	if t.Kind() == 'U' {
		return 4 * size
	}
	return size
}

// Header describes an array.
type Header struct {
	DType DType
	Shape []int
	// Fortran says that the first index varies fastest, rather than the last.
	Fortran   bool
	BigEndian bool
}

// Len returns the number of elements.
func (h Header) Len() int {
	n := 1
	for _, extent := range h.Shape {
		n *= extent
	}
	return n
}

var (
	descrEntry = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>|=]?)([^'"]*)['"]`)
	orderEntry = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeEntry = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,L]*)\)`)
	plainDType = regexp.MustCompile(`^(b1|[iu][1248]|f[248]|c8|c16|[SUV][1-9]\d{0,3})$`)
)

// ReadHeader reads up to the first byte of an array's data.
func ReadHeader(r io.Reader) (Header, error) {
	var start [12]byte
	if _, err := io.ReadFull(r, start[:10]); err != nil || string(start[:6]) != Magic {
		return Header{}, errors.New("this is not a .npy file")
	}
	switch version := start[6]; version {
	case 1:
	case 2, 3:
		if _, err := io.ReadFull(r, start[10:]); err != nil {
			return Header{}, fmt.Errorf("the .npy header is cut short: %w", err)
		}
	default:
		return Header{}, fmt.Errorf("the .npy format version is %d, and only 1 to 3 are known", version)
	}
	size := binary.LittleEndian.Uint32(start[8:])
	if size > maxHeaderSize {
		return Header{}, fmt.Errorf("the .npy header claims %d bytes, and the limit is %d", size, maxHeaderSize)
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(r, text); err != nil {
		return Header{}, fmt.Errorf("the .npy header is cut short: %w", err)
	}
	return parseHeader(string(text))
}

func parseHeader(text string) (Header, error) {
	descr, order, shape := descrEntry.FindStringSubmatch(text), orderEntry.FindStringSubmatch(text), shapeEntry.FindStringSubmatch(text)
	switch {
	case order == nil || shape == nil:
		return Header{}, errors.New("the .npy header is damaged")
	case descr == nil:
		return Header{}, errors.New("the array has named fields; save a plain array of numbers")
	case !plainDType.MatchString(descr[2]):
		return Header{}, fmt.Errorf("the array has dtype %.40q; save a plain array of numbers", descr[2])
	}
	h := Header{DType: DType(descr[2]), Shape: []int{}, Fortran: order[1] == "True", BigEndian: descr[1] == ">"}
	room := math.MaxInt / 8 / h.DType.Size()
	for _, word := range strings.Fields(strings.NewReplacer(",", " ", "L", " ").Replace(shape[1])) {
		extent, err := strconv.Atoi(word)
		if err != nil || extent > room {
			return Header{}, fmt.Errorf("the array's shape %.60q is too large", shape[1])
		}
		if h.Shape, room = append(h.Shape, extent), room/max(extent, 1); len(h.Shape) > maxAxes {
			return Header{}, fmt.Errorf("the array has more than the limit of %d axes", maxAxes)
		}
	}
	return h, nil
}

// Encode returns the bytes that precede the data. Their number does not depend
// on the first extent, so a growing array's header can be rewritten in place.
func (h Header) Encode() []byte {
	byteOrder, fortran := "<", "False"
	if h.DType.Size() == 1 {
		byteOrder = "|"
	} else if h.BigEndian {
		byteOrder = ">"
	}
	if h.Fortran {
		fortran = "True"
	}
	extents := make([]string, len(h.Shape))
	for i, extent := range h.Shape {
		extents[i] = strconv.Itoa(extent)
	}
	shape, spare := strings.Join(extents, ", "), 0
	if len(extents) == 1 {
		shape += ","
	}
	if len(extents) > 0 {
		spare = 21 - len(extents[0])
	}
	text := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': %s, 'shape': (%s), }", byteOrder, h.DType, fortran, shape)
	const preamble = len(Magic) + 4
	size := (preamble+len(text)+spare+alignment)/alignment*alignment - preamble
	encoded := binary.LittleEndian.AppendUint16([]byte(Magic+"\x01\x00"), uint16(size))
	return fmt.Appendf(encoded, "%-*s\n", size-1, text)
}
