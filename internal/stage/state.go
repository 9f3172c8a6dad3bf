package stage

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/edgefeed/edgefeed/internal/mem"
)

// Format names one kind of saved state. Such state is the line "edgefeed KIND", the
// version in one byte, a number of arrays, and the XXH3 hash of all that. An array is its
// length and its values. Numbers are little-endian, and lengths and the hash take 8 bytes.
type Format struct {
	Kind    string
	Version byte
}

const wordSize = 8

func (f Format) title() []byte { return []byte("edgefeed " + f.Kind + "\n") }

// Begin returns state without arrays, for Put and then Seal.
func (f Format) Begin() []byte { return append(f.title(), f.Version) }

// Put appends an array. T must hold no pointers.
func Put[T any](state []byte, values ...T) []byte {
	return append(binary.LittleEndian.AppendUint64(state, uint64(len(values))), mem.Bytes(values)...)
}

// Seal ends state.
func Seal(state []byte) []byte { return binary.LittleEndian.AppendUint64(state, xxh3.Hash(state)) }

// Reader takes arrays from saved state. After a failure it gives empty ones.
type Reader struct {
	kind   string
	rest   []byte
	failed bool
}

// Open checks the kind, version and hash of saved state.
func (f Format) Open(state []byte) (*Reader, error) {
	body, ok := bytes.CutPrefix(state, f.title())
	switch {
	case !ok:
		return nil, fmt.Errorf("this is not a saved %s: it starts with %q", f.Kind, state[:min(len(state), 24)])
	case len(body) > 0 && body[0] > f.Version:
		return nil, fmt.Errorf("the saved %s has format %d, and this version of edgefeed reads up to %d", f.Kind, body[0], f.Version)
	case len(body) <= wordSize || xxh3.Hash(state[:len(state)-wordSize]) != binary.LittleEndian.Uint64(state[len(state)-wordSize:]):
		return nil, fmt.Errorf("the saved %s is damaged or cut short", f.Kind)
	}
	return &Reader{kind: f.Kind, rest: body[1 : len(body)-wordSize]}, nil
}

// Take returns a copy of the next array.
func Take[T any](r *Reader) []T {
	if r.Require(len(r.rest) >= wordSize); r.failed {
		return nil
	}
	n, data := binary.LittleEndian.Uint64(r.rest), r.rest[wordSize:]
	if r.Require(n <= uint64(len(data)/mem.SizeOf[T]())); r.failed {
		return nil
	}
	values := make([]T, n)
	r.rest = data[copy(mem.Bytes(values), data):]
	return values
}

// TakeOne returns the value in the next array, which must have just one.
func TakeOne[T any](r *Reader) (value T) {
	values := Take[T](r)
	if r.Require(len(values) == 1); !r.failed {
		value = values[0]
	}
	return value
}

// More reports whether an array is left.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Require makes the reading fail unless a condition holds.
func (r *Reader) Require(holds bool) { r.failed = r.failed || !holds }

// Close reports whether the state was sound and has all been read.
func (r *Reader) Close() error {
	if r.failed || len(r.rest) > 0 {
		return fmt.Errorf("the saved %s contradicts itself", r.kind)
	}
	return nil
}
