// Package cpu runs the primitives of internal/op on goroutines.
package cpu

import (
	"fmt"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/par"
)

// Device is the host's processors, of which it uses a set number at a time.
type Device struct {
	workers int
	// running holds a token for each program that is running.
	running chan struct{}
}

// New returns a device that uses so many goroutines, or one for each CPU when
// workers is not positive.
func New(workers int) *Device {
	workers = par.Workers(workers)
	return &Device{workers: workers, running: make(chan struct{}, workers)}
}

// Or returns device, or the CPU when device is nil.
func Or(device op.Device, workers int) op.Device {
	if device == nil {
		return New(workers)
	}
	return device
}

// Name implements op.Device.
func (d *Device) Name() string { return fmt.Sprintf("CPU (workers: %d)", d.workers) }

// OnHost implements op.Device.
func (d *Device) OnHost() bool { return true }

// Available implements op.Device.
func (d *Device) Available() (int64, error) { return mem.Limit(), nil }

// Depth leaves every worker a batch to go on with while an earlier, slower one
// holds up delivery.
func (d *Device) Depth() int { return 2 * d.workers }

// Place implements op.Device.
func (d *Device) Place(region *op.Region, data []byte) error {
	region.Host = data
	return nil
}

// Release implements op.Device.
func (d *Device) Release(region *op.Region) { region.Host = nil }

// Record implements op.Device. Whole batches are the cheapest thing to spread
// over workers, so a program splits its primitives only when there are too few
// programs to go round.
func (d *Device) Record(depth int) op.Recorder {
	return &program{device: d, threads: max(1, d.workers/depth)}
}

// program is both the recorder and what it builds: a list of tasks. Primitives
// make their closures while recording, so that a run allocates nothing.
type program struct {
	device  *Device
	threads int
	layout  op.Layout
	tasks   []func()

	step op.Step
	run  func()
	done chan struct{}
}

func (p *program) Layout() *op.Layout                 { return &p.layout }
func (p *program) Publish(list op.RawList) op.RawList { return list }

func (p *program) Build() (op.Program, error) {
	allocate(&p.layout.Header)
	for _, region := range p.layout.Work {
		allocate(region)
	}
	p.done = make(chan struct{}, 1)
	p.run = func() {
		p.device.running <- struct{}{}
		clear(p.layout.Header.Host)
		for _, task := range p.tasks {
			task()
		}
		<-p.device.running
		p.done <- struct{}{}
	}
	return p, nil
}

func allocate(region *op.Region) {
	region.Host = mem.Bytes(mem.Make[uint64]((region.Size + 7) / 8))[:region.Size]
}

func (p *program) Start(step op.Step) error {
	p.step = step
	go p.run()
	return nil
}

func (p *program) Wait() error {
	<-p.done
	return nil
}

func (p *program) Event() uintptr      { return 0 }
func (p *program) After(uintptr) error { return nil }

// Close leaves the memory to the garbage collector, so slices of it stay valid.
func (p *program) Close() {}

// then appends a task.
func (p *program) then(task func()) { p.tasks = append(p.tasks, task) }

// thenEach appends a task that calls body on ranges of at most grain items,
// which together cover the count's value at that time.
func (p *program) thenEach(count func() int, grain int, body func(worker, from, to int)) {
	p.then(func() { par.For(p.threads, count(), grain, body) })
}

// perWorker returns a buffer of n values for each of the program's goroutines.
func perWorker[T any](p *program, n int) []op.Buf[T] {
	buffers := make([]op.Buf[T], p.threads)
	for i := range buffers {
		buffers[i] = op.Alloc[T](p, n)
	}
	return buffers
}
