package op

import "github.com/edgefeed/edgefeed/internal/mem"

// Launcher runs recordings that are used once, on memory and a stream that are the
// caller's. Where a Program fixes its buffers when it is built, a launcher records
// afresh for each call, which takes microseconds, and keeps only the memory.
//
// A launcher has one run in flight and is for one goroutine at a time. Use several to
// queue work ahead.
type Launcher interface {
	// Launch calls record and queues the primitives on a CUstream, with the zero Step.
	// The CPU ignores the stream and runs them before it returns. The previous run must
	// have been waited for.
	Launch(stream uintptr, record func(Call)) error
	// Wait blocks until the run is over, and returns at once if there is none. Until the
	// next Launch the host can then read the header and the published lists.
	Wait() error
	// Close waits for the run and frees the memory.
	Close()
}

// Repeater is a Launcher on which recording costs as much as running, as on a GPU.
type Repeater interface {
	// Repeat is Launch with the previous recording, which must have been launched, and have
	// lent nothing but Constant memory.
	Repeat(stream uintptr) error
}

// Call records one run of a Launcher. Its Build must not be called.
type Call interface {
	Recorder
	// Share is Lend for bytes.
	Share(data []byte, access Access) *Region
}

// Access says what primitives do with lent memory.
type Access uint8

// The kinds of access, which may be combined.
const (
	Read Access = 1 << iota
	Write
	// Constant is Read for a few values that are seldom different from the previous
	// call's, and are then not copied again.
	Constant
)

// Lend returns host memory as a buffer. The CPU uses it as it is. A GPU works on a copy:
// with Read, Launch fills the copy, and with Write, Wait copies all of it back. A nil
// slice gives the absent buffer.
func Lend[T any](c Call, values []T, access Access) Buf[T] {
	if values == nil {
		return Buf[T]{}
	}
	return Buf[T]{c.Share(mem.Bytes(values), access), 0, len(values)}
}

// Borrow returns n values at a device address that the caller owns. Unlike other buffers
// they may be aligned only for T. The address 0 gives the absent buffer.
func Borrow[T any](addr uintptr, n int) Buf[T] {
	if addr == 0 {
		return Buf[T]{}
	}
	return Buf[T]{&Region{Size: n * mem.SizeOf[T](), Addr: uint64(addr)}, 0, n}
}

// Pack gives each region a place in one block, and returns the block's size. Passing
// place as nil only measures.
func Pack(regions []*Region, place func(region *Region, offset int)) (size int) {
	const align = 256
	for _, region := range regions {
		if place != nil {
			place(region, size)
		}
		size += (region.Size/align + 1) * align
	}
	return size
}
