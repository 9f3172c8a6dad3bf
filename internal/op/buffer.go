package op

import "github.com/edgefeed/edgefeed/internal/mem"

// Region is one allocation. Its size is known when it is recorded, and its
// place only once the back end has built the program or placed the data.
type Region struct {
	Size int
	// Host is the memory as the host sees it, or nil if it cannot.
	Host []byte
	// Addr is the memory as kernels see it, or 0 on the CPU.
	Addr uint64
	// Pinned asks a GPU to place the region in host memory that its kernels can read.
	Pinned bool
}

// Buf is an array of T within a region. The zero Buf stands for an optional
// argument that is absent.
type Buf[T any] struct {
	region      *Region
	offset, len int
}

// Append grows a region by n values of T, aligned for any access, and returns
// them. The region must not have been placed yet.
func Append[T any](region *Region, n int) Buf[T] {
	const align = 16
	offset := (region.Size + align - 1) / align * align
	region.Size = offset + n*mem.SizeOf[T]()
	return Buf[T]{region, offset, n}
}

// Whole returns all of a region.
func Whole(region *Region) Buf[byte] { return Buf[byte]{region, 0, region.Size} }

// Present reports whether b is a buffer at all; an empty one is.
func (b Buf[T]) Present() bool { return b.region != nil }

// Len returns the number of values that b has room for.
func (b Buf[T]) Len() int { return b.len }

// Slice returns n of b's values, starting at from. An absent buffer stays absent.
func (b Buf[T]) Slice(from, n int) Buf[T] {
	if !b.Present() {
		return b
	}
	return Buf[T]{b.region, b.offset + from*mem.SizeOf[T](), n}
}

// Host returns the values as the host sees them, or nil if b is absent.
func (b Buf[T]) Host() []T {
	if b.region == nil {
		return nil
	}
	return mem.Cast[T](b.region.Host[b.offset : b.offset+b.len*mem.SizeOf[T]()])
}

// Addr returns the device address of the first value, or 0 if b is absent.
func (b Buf[T]) Addr() uint64 {
	if b.region == nil {
		return 0
	}
	return b.region.Addr + uint64(b.offset)
}

// Cell is one number in a program's header: primitives read and write it on the
// device, and the host can read it after the run.
type Cell struct{ Buf[int64] }

// Get returns the cell's value, or 0 if it is absent.
func (c Cell) Get() int64 {
	if !c.Present() {
		return 0
	}
	return c.Host()[0]
}

// Set is for primitives that run on the host.
func (c Cell) Set(value int64) { c.Host()[0] = value }

// List is a buffer of which only the first Count values are in use.
type List[T any] struct {
	Buf[T]
	// Count is absent when all of the buffer is in use.
	Count Cell
}

// Full returns the list of all of b's values.
func Full[T any](b Buf[T]) List[T] { return List[T]{Buf: b} }

// Used returns the number of values in use.
func (l List[T]) Used() int {
	if !l.Count.Present() {
		return l.len
	}
	return int(l.Count.Get())
}

// Values returns the values in use, as the host sees them.
func (l List[T]) Values() []T {
	if !l.Present() {
		return nil
	}
	n := l.Used()
	return l.Host()[:n:n]
}

// Beside returns a buffer as a list with the count of another. An absent buffer gives the
// absent list.
func Beside[T, U any](b Buf[T], other List[U]) List[T] {
	if !b.Present() {
		return List[T]{}
	}
	return List[T]{b, other.Count}
}

// RawList is a List with its element type erased.
type RawList struct {
	Bytes    Buf[byte]
	Count    Cell
	ElemSize int
}

// Len returns the number of values that the list has room for.
func (l RawList) Len() int { return l.Bytes.len / l.ElemSize }

// Raw erases a list's element type.
func Raw[T any](list List[T]) RawList {
	size := mem.SizeOf[T]()
	return RawList{Buf[byte]{list.region, list.offset, list.len * size}, list.Count, size}
}

// Typed undoes Raw.
func Typed[T any](raw RawList) List[T] {
	return List[T]{Buf[T]{raw.Bytes.region, raw.Bytes.offset, raw.Len()}, raw.Count}
}

// Publish is Recorder.Publish for a typed list. An absent list stays absent.
func Publish[T any](r Recorder, list List[T]) List[T] {
	if !list.Present() {
		return list
	}
	return Typed[T](r.Publish(Raw(list)))
}

// Layout is the memory that one program owns.
type Layout struct {
	// Header holds cells and reports. It is zero when a run starts.
	Header Region
	// Work holds the other buffers.
	Work []*Region
}

// Size returns the bytes that building the program will take.
func (l *Layout) Size() int64 {
	size := int64(l.Header.Size)
	for _, region := range l.Work {
		size += int64(region.Size)
	}
	return size
}

// Alloc returns a buffer of n values with no defined content.
func Alloc[T any](r Recorder, n int) Buf[T] {
	layout, region := r.Layout(), new(Region)
	layout.Work = append(layout.Work, region)
	return Append[T](region, n)
}

// AllocIf returns the absent buffer unless one is wanted.
func AllocIf[T any](r Recorder, wanted bool, n int) Buf[T] {
	if !wanted {
		return Buf[T]{}
	}
	return Alloc[T](r, n)
}

// AllocList returns a list with room for n values and a count of its own.
func AllocList[T any](r Recorder, n int) List[T] {
	return List[T]{Alloc[T](r, n), NewCell(r)}
}

// AllocHeader returns n values in the header, which every run copies to the
// host; keep them few.
func AllocHeader[T any](r Recorder, n int) Buf[T] {
	return Append[T](&r.Layout().Header, n)
}

// NewCell returns a cell that is 0 when a run starts.
func NewCell(r Recorder) Cell { return Cell{AllocHeader[int64](r, 1)} }
