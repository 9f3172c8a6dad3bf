package op

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/edgefeed/edgefeed/internal/mem"
)

// Resident is the read-only data that all of a recipe's programs share, such as
// the graph. Like a program's buffers it is declared first, so that its size is
// known before any of it is computed or copied.
type Resident struct {
	arrays []residentArray
	held   map[heldKey]*Region
	placed int
}

type residentArray struct {
	region  *Region
	load    func() []byte
	derived bool
}

type heldKey struct {
	first unsafe.Pointer
	size  int
}

// Hold declares an array that exists already; holding it twice takes its memory
// once. A nil array gives the absent buffer.
func Hold[T any](r *Resident, values []T) Buf[T] {
	if values == nil {
		return Buf[T]{}
	}
	data := mem.Bytes(values)
	key := heldKey{unsafe.Pointer(unsafe.SliceData(data)), len(data)}
	if r.held[key] == nil {
		if r.held == nil {
			r.held = map[heldKey]*Region{}
		}
		r.held[key] = &Region{Size: len(data)}
		r.arrays = append(r.arrays, residentArray{region: r.held[key], load: func() []byte { return data }})
	}
	return Buf[T]{r.held[key], 0, len(values)}
}

// Keep is Hold for an array that was made for the purpose, and so counts as allocated on
// the host too.
func Keep[T any](r *Resident, values []T) Buf[T] {
	before := len(r.arrays)
	held := Hold(r, values)
	if len(r.arrays) > before {
		r.arrays[before].derived = true
	}
	return held
}

// Pinned reports whether a GPU's kernels read a held array from host memory.
func Pinned[T any](held Buf[T]) bool { return held.Present() && held.region.Pinned }

// Fit moves arrays to host memory, the largest first, until the rest leaves a quarter of so
// many bytes of a GPU free. It must come before Load.
func (r *Resident) Fit(device Device, limit int64) {
	const worthPinning = 4 << 10
	bySize := slices.SortedStableFunc(slices.Values(r.arrays), func(a, b residentArray) int { return cmp.Compare(b.region.Size, a.region.Size) })
	for _, array := range bySize {
		if device.OnHost() || array.region.Size < worthPinning || r.Size(device) <= limit-limit/4 {
			return
		}
		array.region.Pinned = true
	}
}

// Derive declares an array of n values, which start as zeros and which fill
// computes during Load.
func Derive[T mem.Scalar](r *Resident, n int, fill func([]T)) Buf[T] {
	region := new(Region)
	r.arrays = append(r.arrays, residentArray{region: region, derived: true, load: func() []byte {
		values := mem.Make[T](n)
		fill(values)
		return mem.Bytes(values)
	}})
	return Append[T](region, n)
}

// Size returns the bytes that Load will allocate on the device.
func (r *Resident) Size(device Device) int64 {
	var size int64
	for _, array := range r.arrays {
		if (array.derived || !device.OnHost()) && !array.region.Pinned {
			size += int64(array.region.Size)
		}
	}
	return size
}

// Load computes the derived arrays and places everything on the device. If it
// fails, nothing stays allocated.
func (r *Resident) Load(device Device) error {
	for _, array := range r.arrays[r.placed:] {
		if err := device.Place(array.region, array.load()); err != nil {
			r.Release(device)
			return err
		}
		r.placed++
	}
	return nil
}

// Release undoes Load.
func (r *Resident) Release(device Device) {
	for _, array := range r.arrays[:r.placed] {
		device.Release(array.region)
	}
	r.placed = 0
}
