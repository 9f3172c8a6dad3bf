package pipeline

import (
	"fmt"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/op"
)

// Recipe records one slot's program and returns the value through which the
// slot's results are handed over. It may be called any number of times, and some
// plans are only measured and never built.
type Recipe[T any] func(*Plan) T

// Plan is one slot: first the recording of its program, then the program.
type Plan struct {
	op.Recorder
	onDevice   bool
	capacities *capacities
	afterRun   []func() error
	onClose    []func()

	program op.Program
	step    op.Step
	running bool
}

// Then adds host work that follows every run, in the order of recording, and can
// read the header. An error from it ends the iteration.
func (p *Plan) Then(work func() error) { p.afterRun = append(p.afterRun, work) }

// Step returns the step that ran, for work added by Then.
func (p *Plan) Step() op.Step { return p.step }

// Event returns the end of the run on the device, for work added by Then.
func (p *Plan) Event() device.Event { return device.Event(p.program.Event()) }

// Deliver hands a list over after every run: as *host if the results go to the
// host, and otherwise as *onDevice. An absent list leaves both as they are.
func Deliver[T any](p *Plan, list op.List[T], host *[]T, onDevice *device.Array[T]) {
	if !list.Present() {
		return
	}
	if p.onDevice {
		p.Then(func() error {
			*onDevice = device.Array[T]{Ptr: uintptr(list.Addr()), Len: list.Used()}
			return nil
		})
		return
	}
	published := op.Publish(p, list)
	p.Then(func() error {
		*host = published.Values()
		return nil
	})
	// A GPU's staging memory is unmapped with the slot. Someone who kept a borrowed
	// batch should then find it empty rather than crash.
	p.onClose = append(p.onClose, func() { *host = nil })
}

// Capacity is the size of a buffer whose need is not known beforehand. It never
// affects results: a run that finds it too small is made again in a larger slot.
type Capacity struct {
	name string
	// Len is the size to allocate.
	Len int
}

// Capacity returns the named capacity: the estimate, or more if some run has
// outgrown that. The name is a plural noun for messages.
func (p *Plan) Capacity(name string, estimate int) Capacity {
	return Capacity{name, p.capacities.get(name, estimate)}
}

// Require is for work added by Then, which must return its result. Unless the
// capacity covers what was needed, the pipeline grows it and runs the step again.
func (c Capacity) Require(needed int64) error {
	switch {
	case needed <= int64(c.Len):
		return nil
	case needed > op.MaxLen:
		return fmt.Errorf("one batch needs %d %s and can hold at most %d", needed, c.name, op.MaxLen)
	}
	return &overflow{c.name, int(min(needed+needed/4, op.MaxLen))}
}

type overflow struct {
	name string
	to   int
}

func (o *overflow) Error() string { return "too many " + o.name }

func (p *Plan) start(step op.Step) error {
	if err := p.program.Start(step); err != nil {
		return err
	}
	p.step, p.running = step, true
	return nil
}

func (p *Plan) finish() error {
	p.running = false
	if err := p.program.Wait(); err != nil {
		return err
	}
	for _, work := range p.afterRun {
		if err := work(); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) close() {
	if p.running {
		_ = p.program.Wait() // nobody wants the result
	}
	for _, undo := range p.onClose {
		undo()
	}
	p.program.Close()
}
