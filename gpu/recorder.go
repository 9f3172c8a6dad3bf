//go:build cuda

package gpu

// #cgo CFLAGS: -I${SRCDIR}/../kernels
// #include "slot.h"
import "C"

import (
	"reflect"
	"strings"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

const (
	blockThreads = C.BLOCK_THREADS
	tileItems    = C.TILE
	warpThreads  = 32
)

// recorder turns primitives into kernel launches. Arguments are functions because no
// buffer has an address until Build.
type recorder struct {
	device *Device
	layout op.Layout
	step   op.Buf[op.Step]
	// zeroed is the scratch that each run clears at its start, all at once.
	zeroed op.Region
	// staging is pinned host memory, for the header and the published lists.
	staging   op.Region
	launches  []pendingLaunch
	tables    []pendingTable
	published []publishedList
	// feed is nil, or host work that must precede each run.
	feed func(op.Step)
}

type pendingLaunch struct {
	kernel string
	grid   grid
	args   func() []byte
}

type pendingTable struct {
	addr    func() uint64
	content func() []byte
}

type publishedList struct{ from, to op.RawList }

// grid counts blocks of blockThreads.
type grid struct{ x, y int }

// blocks returns a grid with a block for each so many of n items.
func blocks(n, perBlock int) grid { return grid{max(1, (n+perBlock-1)/perBlock), 1} }

// threads returns a grid with a thread for each of n items.
func threads(n int) grid { return blocks(n, blockThreads) }

// looping limits a grid to about what runs at once, for kernels that stride.
func (r *recorder) looping(g grid) grid { return grid{min(g.x, 4*r.device.multiprocessors), g.y} }

// striding is threads for kernels that stride over a list, of which they may well use far less
// than its capacity of n. Blocks with nothing to do are cheap, but not free.
func (r *recorder) striding(n int) grid {
	return grid{min(threads(n).x, 32*r.device.multiprocessors), 1}
}

// Record is for edgefeed's own use.
func (d *Device) Record(int) op.Recorder {
	r := &recorder{device: d}
	r.layout.Work = []*op.Region{&r.zeroed}
	r.step = op.AllocHeader[op.Step](r, 1)
	return r
}

func (r *recorder) Layout() *op.Layout { return &r.layout }

func (r *recorder) Publish(list op.RawList) op.RawList {
	staged := list
	staged.Bytes = op.Append[byte](&r.staging, list.Bytes.Len())
	r.published = append(r.published, publishedList{list, staged})
	return staged
}

// launch appends the kernel that is named after its argument struct.
func launch[Args any](r *recorder, g grid, args func() Args) {
	name := strings.TrimPrefix(reflect.TypeFor[Args]().Name(), "_Ctype_struct_")
	r.launches = append(r.launches, pendingLaunch{name, g, func() []byte { return mem.Bytes([]Args{args()}) }})
}

// table returns n values that are computed and uploaded once, at Build.
func table[T any](r *recorder, n int, value func(i int) T) op.Buf[T] {
	buf := op.Alloc[T](r, n)
	r.tables = append(r.tables, pendingTable{buf.Addr, func() []byte {
		values := make([]T, n)
		for i := range values {
			values[i] = value(i)
		}
		return mem.Bytes(values)
	}})
	return buf
}

// zeroed returns scratch that is zero when a run starts.
func zeroed[T any](r *recorder, n int) op.Buf[T] { return op.Append[T](&r.zeroed, n) }

// scan is the scratch of one prefix sum.
type scan struct{ words op.Buf[uint64] }

func (r *recorder) newScan(g grid) scan { return scan{zeroed[uint64](r, 1+g.x)} }

func (s scan) arg() C.Scan { return C.Scan{words: ptr(s.words)} }

// frame puts the recorded launches between the two that open and close a run, and
// returns the header's place in staging.
func (r *recorder) frame() op.Buf[byte] {
	// Both are cleared in whole units.
	op.Append[byte](&r.layout.Header, 0)
	op.Append[byte](&r.zeroed, 0)
	header, scratch := &r.layout.Header, &r.zeroed
	stagedHeader := op.Append[byte](&r.staging, header.Size)

	body := r.launches
	r.launches = nil
	launch(r, r.looping(threads(units(scratch.Size))), func() C.BeginRun {
		return C.BeginRun{
			hostStep: ptr(stagedHeader),
			header:   C.uint64_t(header.Addr), headerUnits: C.int64_t(units(header.Size)),
			zeroed: C.uint64_t(scratch.Addr), zeroedUnits: C.int64_t(units(scratch.Size)),
		}
	})
	r.launches = append(r.launches, body...)

	r.published = append(r.published, publishedList{
		op.RawList{Bytes: op.Whole(header), ElemSize: 1}, op.RawList{Bytes: stagedHeader, ElemSize: 1},
	})
	r.copyLists(r.published)
	return stagedHeader
}

// copyLists appends the kernel that copies lists to or from staging.
func (r *recorder) copyLists(copies []publishedList) {
	lists := table(r, len(copies), func(i int) C.Published {
		from, to := copies[i].from, copies[i].to
		return C.Published{
			from: ptr(from.Bytes), to: ptr(to.Bytes), elemSize: C.int64_t(from.ElemSize),
			count: rawCountArg(from),
		}
	})
	// A few blocks fill the bus, and more would only keep other batches waiting.
	const mostBlocksPerList = 16
	g := grid{min(threads(units(r.staging.Size)).x, mostBlocksPerList), lists.Len()}
	launch(r, g, func() C.PublishLists { return C.PublishLists{lists: ptr(lists)} })
}

// resolve returns the launches as calls, once every buffer has its address.
func (r *recorder) resolve() (calls []kernelCall, err error) {
	calls = make([]kernelCall, len(r.launches))
	for i, pending := range r.launches {
		calls[i] = kernelCall{grid: pending.grid, args: pending.args()}
		if calls[i].function, err = r.device.kernel(pending.kernel); err != nil {
			return nil, err
		}
	}
	return calls, nil
}

func ptr[T any](b op.Buf[T]) C.uint64_t { return C.uint64_t(b.Addr()) }

func countArg[T any](list op.List[T]) C.Count {
	return C.Count{cell: ptr(list.Count.Buf), capacity: C.int64_t(list.Len())}
}

func pairsArg(pairs op.Pairs) C.Pairs {
	return C.Pairs{src: ptr(pairs.Src.Buf), dst: ptr(pairs.Dst.Buf), count: countArg(pairs.Src)}
}

func flag(set bool) C.int32_t {
	if set {
		return 1
	}
	return 0
}
