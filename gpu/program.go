//go:build cuda

package gpu

import (
	"gorgonia.org/cu"

	"github.com/edgefeed/edgefeed/internal/op"
)

// program is one slot: its memory, its CUDA graph and the stream that replays it.
type program struct {
	device *Device
	graph  cudaGraph
	stream cu.Stream
	// done follows each run; consumed follows the consumer's work on its results.
	done, consumed cu.Event
	// step is in pinned memory, where the first kernel reads it.
	step *op.Step
	// feed is the recorder's. It and the launch after it run on a goroutine, which
	// reports to launched.
	feed     func()
	launched chan error
	// undo frees what was allocated, last first.
	undo []func()
}

func (r *recorder) Build() (op.Program, error) {
	p := &program{device: r.device}
	err := r.device.acquire(func() error {
		err := p.build(r)
		if err != nil {
			p.free()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *program) build(r *recorder) (err error) {
	stagedHeader := r.frame()
	if err := p.allocate(r); err != nil {
		return err
	}
	r.layout.Header.Host = stagedHeader.Host()
	p.step = &r.step.Host()[0]
	if feed := r.feed; feed != nil {
		p.launched = make(chan error, 1)
		p.feed = func() {
			feed(*p.step)
			p.launched <- p.graph.launch(p.device.context, p.stream, p.done)
		}
	}

	for _, t := range r.tables {
		if err := p.device.upload(t.addr(), t.content()); err != nil {
			return err
		}
	}
	calls, err := r.resolve()
	if err != nil {
		return err
	}
	if p.graph, err = newGraph(calls); err != nil {
		return err
	}
	p.undo = append(p.undo, p.graph.destroy)

	for _, event := range []*cu.Event{&p.done, &p.consumed} {
		if *event, err = cu.MakeEvent(cu.DisableTiming); err != nil {
			return failed("creating an event", err)
		}
		p.undo = append(p.undo, func() { _ = cu.DestroyEvent(event) })
	}
	if p.stream, err = cu.MakeStream(cu.NonBlocking); err != nil {
		return failed("creating a stream", err)
	}
	p.undo = append(p.undo, func() {
		_ = p.stream.Synchronize() // the consumer may still be reading
		_ = p.stream.Destroy()
	})
	return nil
}

// allocate gives each buffer an allocation of its own, so that compute-sanitizer sees a
// kernel that runs from one into the next.
func (p *program) allocate(r *recorder) error {
	for _, region := range append([]*op.Region{&r.layout.Header}, r.layout.Work...) {
		if err := allocate(region); err != nil {
			return err
		}
		p.undo = append(p.undo, func() { free(region) })
	}
	if err := allocatePinned(&r.staging); err != nil {
		return err
	}
	p.undo = append(p.undo, func() { freePinned(&r.staging) })
	return nil
}

func (p *program) Start(step op.Step) error {
	*p.step = step
	if p.feed != nil {
		go p.feed()
		return nil
	}
	return p.graph.launch(p.device.context, p.stream, p.done)
}

func (p *program) Wait() error {
	if p.feed != nil {
		if err := <-p.launched; err != nil {
			return err
		}
	}
	return failed("making a batch", p.done.Synchronize())
}

func (p *program) Event() uintptr { return handle[uintptr](p.done) }

func (p *program) After(stream uintptr) error {
	return awaitStream(p.device.context, p.stream, stream, p.consumed)
}

func (p *program) Close() { p.device.release(p.free) }

func (p *program) free() {
	for i := len(p.undo) - 1; i >= 0; i-- {
		p.undo[i]()
	}
	p.undo = nil
}
