//go:build cuda

package gpu

// #include "slot.h"
import "C"

import (
	"bytes"
	"errors"
	"slices"

	"gorgonia.org/cu"

	"github.com/edgefeed/edgefeed/internal/op"
)

// launcher places each recording in memory that it keeps, and launches the kernels one
// by one on the caller's stream.
type launcher struct {
	device *Device
	done   cu.Event
	// zeroed holds the header and the zeroed scratch. Each run's last kernel clears it,
	// which saves the next one a launch at its start.
	zeroed, work, staging op.Region
	running               bool
	// shared is the run's host memory. It is kept from the collector until Wait, which copies
	// back what was written.
	shared []sharedMemory

	// tables and calls are those of the previous run.
	tables []uploadedTable
	calls  []kernelCall
	// repeats counts the runs in a row with those calls, and graph replays them.
	repeats int
	graph   *cudaGraph
}

type sharedMemory struct {
	region *op.Region
	data   []byte
	access op.Access
}

type uploadedTable struct {
	addr    uint64
	content []byte
}

type call struct {
	*recorder
	shared []sharedMemory
}

func (c *call) Share(data []byte, access op.Access) *op.Region {
	region := &op.Region{Size: len(data)}
	c.layout.Work = append(c.layout.Work, region)
	if access == op.Constant {
		c.tables = append(c.tables, pendingTable{op.Whole(region).Addr, func() []byte { return bytes.Clone(data) }})
	} else {
		c.shared = append(c.shared, sharedMemory{region, data, access})
	}
	return region
}

// Launcher is for edgefeed's own use.
func (d *Device) Launcher() (op.Launcher, error) {
	l := &launcher{device: d}
	err := d.acquire(func() (err error) {
		l.done, err = cu.MakeEvent(cu.DisableTiming)
		return failed("creating an event", err)
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (l *launcher) Launch(stream uintptr, record func(op.Call)) error {
	c := &call{recorder: l.device.Record(1).(*recorder)}
	record(c)
	return l.queue(callerStream(stream), c)
}

func (l *launcher) Repeat(stream uintptr) error { return l.queue(callerStream(stream), nil) }

// queue runs a recording, or the previous one if c is nil.
func (l *launcher) queue(stream callerStream, c *call) error {
	if l.running {
		return errors.New("a call was launched before the previous one was waited for")
	}
	return l.device.do(func() (err error) {
		if c != nil {
			err = l.adopt(c, stream)
		}
		if err == nil {
			err = l.start(stream)
		}
		if err == nil {
			err = stream.record(l.done)
		}
		if l.running = err == nil; err != nil {
			// Some kernels may have run without the one that tidies up.
			_ = cu.Synchronize() // the first error is the one to report
			l.free()
		}
		return err
	})
}

// adopt makes a recording the one that start runs.
func (l *launcher) adopt(c *call, stream callerStream) error {
	if err := l.place(c.recorder, stream); err != nil {
		return err
	}
	if err := l.upload(c, stream); err != nil {
		return err
	}
	calls, err := c.resolve()
	if err != nil {
		return err
	}
	same := slices.EqualFunc(calls, l.calls, func(a, b kernelCall) bool {
		return a.function == b.function && a.grid == b.grid && bytes.Equal(a.args, b.args)
	})
	if !same {
		l.forgetCalls()
		l.calls = calls
	}
	l.shared = c.shared
	return nil
}

// place appends the kernels that close the run, and gives every buffer its address.
func (l *launcher) place(r *recorder, stream callerStream) error {
	header := &r.layout.Header
	stagedHeader := op.Append[byte](&r.staging, units(header.Size)*unit)
	if len(r.published) > 0 {
		r.copyLists(r.published)
	}
	zeroed, work := []*op.Region{header, &r.zeroed}, r.layout.Work[1:]
	zeroedSize, workSize := op.Pack(zeroed, nil), op.Pack(work, nil)
	launch(r, r.looping(threads(units(zeroedSize))), func() C.EndCall {
		return C.EndCall{
			zeroed: C.uint64_t(l.zeroed.Addr), zeroedUnits: C.int64_t(units(zeroedSize)),
			hostHeader: ptr(stagedHeader), headerUnits: C.int64_t(units(header.Size)),
		}
	})

	if zeroedSize > l.zeroed.Size {
		if err := grow(&l.zeroed, zeroedSize, allocate, free); err != nil {
			return err
		}
		if err := stream.clear(&l.zeroed); err != nil {
			return err
		}
	}
	if workSize > l.work.Size {
		l.tables = nil
		if err := grow(&l.work, workSize, allocate, free); err != nil {
			return err
		}
	}
	if r.staging.Size > l.staging.Size {
		if err := grow(&l.staging, r.staging.Size, allocatePinned, freePinned); err != nil {
			return err
		}
	}
	op.Pack(zeroed, func(region *op.Region, offset int) { region.Addr = l.zeroed.Addr + uint64(offset) })
	op.Pack(work, func(region *op.Region, offset int) { region.Addr = l.work.Addr + uint64(offset) })
	r.staging.Host, r.staging.Addr = l.staging.Host, l.staging.Addr
	header.Host = stagedHeader.Host()
	return nil
}

// grow takes a share more than before, so that slowly rising sizes do not allocate on
// every call.
func grow(region *op.Region, size int, allocate func(*op.Region) error, free func(*op.Region)) error {
	free(region)
	region.Size = max(size, region.Size+region.Size/4)
	return allocate(region)
}

// upload skips the tables that the previous run left in the same place.
func (l *launcher) upload(c *call, stream callerStream) error {
	previous := l.tables
	l.tables = make([]uploadedTable, len(c.tables))
	for i, pending := range c.tables {
		t := uploadedTable{pending.addr(), pending.content()}
		l.tables[i] = t
		if i < len(previous) && previous[i].addr == t.addr && bytes.Equal(previous[i].content, t.content) {
			continue
		}
		if err := stream.upload(t.addr, t.content); err != nil {
			return err
		}
	}
	for _, s := range c.shared {
		if s.access&op.Read != 0 {
			if err := stream.upload(s.region.Addr, s.data); err != nil {
				return err
			}
		}
	}
	return nil
}

// start launches the calls. A trainer with fixed buffers makes the same ones every time,
// and a graph of them then costs the host less than a single launch.
func (l *launcher) start(stream callerStream) error {
	const repeatsWorthAGraph = 8
	if l.repeats++; l.repeats > repeatsWorthAGraph && l.graph == nil {
		graph, err := newGraph(l.calls)
		if err != nil {
			return err
		}
		l.graph = &graph
	}
	if l.graph != nil {
		return stream.replay(*l.graph)
	}
	for _, call := range l.calls {
		if err := stream.launch(call); err != nil {
			return err
		}
	}
	return nil
}

func (l *launcher) forgetCalls() {
	if l.graph != nil {
		l.graph.destroy()
	}
	l.calls, l.repeats, l.graph = nil, 0, nil
}

func (l *launcher) Wait() error {
	if !l.running {
		return nil
	}
	err := l.done.Synchronize()
	written := slices.DeleteFunc(l.shared, func(s sharedMemory) bool { return s.access&op.Write == 0 })
	if l.running, l.shared = false, nil; err != nil || len(written) == 0 {
		return failed("waiting for a call", err)
	}
	return l.device.do(func() error {
		for _, s := range written {
			if err := l.device.download(s.data, s.region.Addr); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *launcher) Close() {
	if l.running {
		_ = l.done.Synchronize() // nobody wants the result
		l.running = false
	}
	l.device.release(func() {
		l.free()
		_ = cu.DestroyEvent(&l.done)
	})
}

func (l *launcher) free() {
	l.forgetCalls()
	free(&l.zeroed)
	free(&l.work)
	freePinned(&l.staging)
	l.zeroed.Size, l.work.Size, l.staging.Size, l.tables, l.shared = 0, 0, 0, nil, nil
}
