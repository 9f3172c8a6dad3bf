// Package pipeline keeps several runs of one recipe in flight and hands their
// results over in order. It owns the slots: building them, growing them when a
// capacity overflows, reusing them and freeing them.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/op"
)

// ErrClosed is the result of using a pipeline after Close.
var ErrClosed = errors.New("used after Close")

// Config says where and how deep a pipeline runs.
type Config struct {
	Device op.Device
	// Depth is the number of runs in flight; 0 leaves it to the device.
	Depth int
	// MemoryLimit bounds the bytes allocated; 0 means what the device has.
	MemoryLimit int64
	// Advice names the settings to lower when memory is short.
	Advice string
	// TinyCapacities starts every capacity at 1, to test that growing them changes
	// nothing.
	TinyCapacities bool
}

// Pipeline runs a recipe. It is safe for concurrent use; each Run in progress has
// slots of its own.
type Pipeline[T any] struct {
	config     Config
	resident   *op.Resident
	recipe     Recipe[T]
	need       Need
	limit      int64
	capacities capacities

	mu     sync.Mutex
	idle   map[slotKind][]*slot[T]
	runs   int
	closed chan struct{}
}

type slot[T any] struct {
	*Plan
	result T
}

// slotKind is what must match for a slot to be reused.
type slotKind struct {
	onDevice bool
	depth    int
}

// New checks that the recipe fits in memory, then loads its resident data.
func New[T any](config Config, resident *op.Resident, recipe Recipe[T]) (*Pipeline[T], error) {
	need, limit, err := Measure(config, resident, recipe)
	if err != nil {
		return nil, err
	}
	if err := need.check(limit, config.Advice); err != nil {
		return nil, err
	}
	if err := resident.Load(config.Device); err != nil {
		return nil, err
	}
	return &Pipeline[T]{
		config: config, resident: resident, recipe: recipe, need: need, limit: limit,
		capacities: capacities{tiny: config.TinyCapacities},
		idle:       map[slotKind][]*slot[T]{},
		closed:     make(chan struct{}),
	}, nil
}

// Once runs a recipe for a single step and passes its result to use.
func Once[T any](ctx context.Context, config Config, resident *op.Resident, recipe Recipe[T], step op.Step, use func(T)) error {
	config.Depth = 1
	p, err := New(config, resident, recipe)
	if err != nil {
		return err
	}
	defer p.Close()
	return p.RunOne(ctx, step, use)
}

// Need returns the memory that was reckoned at construction.
func (p *Pipeline[T]) Need() Need { return p.need }

// Delivery says where results go. The zero value is the host.
type Delivery struct {
	OnDevice bool
	// Stream is where the consumer of device results queues its work. A slot is not
	// reused or freed until the work queued during its yield is done.
	Stream device.Stream
}

// RunOne runs one step and passes its result, on the host, to use.
func (p *Pipeline[T]) RunOne(ctx context.Context, step op.Step, use func(T)) error {
	pending := true
	return p.Run(ctx, Delivery{},
		func() (op.Step, bool) {
			ok := pending
			pending = false
			return step, ok
		},
		func(result T) bool {
			use(result)
			return true
		})
}

// Run makes the steps that next returns and yields their results in that order.
// A result is valid until its yield returns.
//
// A run that reaches its end leaves its slots for the next one. Any other way out
// waits for the work in flight and frees them.
func (p *Pipeline[T]) Run(ctx context.Context, delivery Delivery, next func() (op.Step, bool), yield func(T) bool) error {
	if delivery.OnDevice && p.config.Device.OnHost() {
		return errors.New("batches can stay on the device only if Device is a GPU")
	}
	if err := p.enter(ctx); err != nil {
		return err
	}
	kind := slotKind{delivery.OnDevice, p.need.Slots}
	var ring []*slot[T]
	complete := false
	defer func() { p.leave(kind, ring, complete) }()

	step, more := next()
	for more && len(ring) < kind.depth {
		current := step
		if step, more = next(); !more && len(ring) == 0 {
			kind.depth = 1 // the only step may as well have the whole device
		}
		s, err := p.take(kind)
		if err != nil {
			return err
		}
		ring = append(ring, s)
		if err := s.start(current); err != nil {
			return err
		}
	}

	for at := 0; len(ring) > 0 && ring[at].running; at = (at + 1) % len(ring) {
		if err := p.finish(kind, &ring[at]); err != nil {
			return err
		}
		if err := p.interrupted(ctx); err != nil {
			return err
		}
		// After a refusal yield must not be called again, so an error has nowhere to go.
		if wanted, err := ring[at].lend(delivery, yield); !wanted {
			return nil
		} else if err != nil {
			return err
		}
		if more {
			if err := ring[at].start(step); err != nil {
				return err
			}
			step, more = next()
		}
	}
	complete = true
	return nil
}

// lend yields a slot's result. Even if the consumer panics, the slot then waits for the work
// that it has queued.
func (s *slot[T]) lend(delivery Delivery, yield func(T) bool) (wanted bool, err error) {
	if delivery.OnDevice {
		defer func() { err = s.program.After(uintptr(delivery.Stream)) }()
	}
	return yield(s.result), nil
}

// finish waits for a slot's run. If that overflowed, it replaces the slot by a
// larger one and runs the step again.
func (p *Pipeline[T]) finish(kind slotKind, s **slot[T]) error {
	for {
		err := (*s).finish()
		if err == nil {
			return nil
		}
		step := (*s).step
		overflowed, ok := errors.AsType[*overflow](err)
		if !ok {
			return fmt.Errorf("step %d: %w", step.Number, err)
		}
		p.capacities.grow(overflowed)
		(*s).close()
		if *s, err = p.build(kind); err != nil {
			return fmt.Errorf("step %d has %w: %w", step.Number, overflowed, err)
		}
		if err := (*s).start(step); err != nil {
			return err
		}
	}
}

func (p *Pipeline[T]) build(kind slotKind) (*slot[T], error) {
	plan := &Plan{Recorder: p.config.Device.Record(kind.depth), onDevice: kind.onDevice, capacities: &p.capacities}
	result := p.recipe(plan)
	err := Need{p.need.Resident, plan.Layout().Size(), kind.depth}.check(p.limit, p.config.Advice)
	if err != nil {
		return nil, err
	}
	if plan.program, err = plan.Build(); err != nil {
		return nil, err
	}
	return &slot[T]{plan, result}, nil
}

func (p *Pipeline[T]) take(kind slotKind) (*slot[T], error) {
	p.mu.Lock()
	if idle := p.idle[kind]; len(idle) > 0 {
		defer p.mu.Unlock()
		s := idle[len(idle)-1]
		idle[len(idle)-1], p.idle[kind] = nil, idle[:len(idle)-1]
		return s, nil
	}
	p.mu.Unlock()
	return p.build(kind)
}

func (p *Pipeline[T]) interrupted(ctx context.Context) error {
	select {
	case <-p.closed:
		return ErrClosed
	default:
		return ctx.Err()
	}
}

func (p *Pipeline[T]) enter(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.interrupted(ctx); err != nil {
		return err
	}
	p.runs++
	return nil
}

func (p *Pipeline[T]) leave(kind slotKind, ring []*slot[T], keep bool) {
	if !keep {
		closeAll(ring)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if keep {
		p.idle[kind] = append(p.idle[kind], ring...)
	}
	p.runs--
	p.freeIfDone()
}

// Close ends the runs in progress at their next step. The memory is freed when
// the last has left, so Close may be called from inside a yield.
func (p *Pipeline[T]) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.interrupted(context.Background()) == nil {
		close(p.closed)
		p.freeIfDone()
	}
}

func (p *Pipeline[T]) freeIfDone() {
	if p.runs > 0 || p.interrupted(context.Background()) == nil {
		return
	}
	for _, idle := range p.idle {
		closeAll(idle)
	}
	clear(p.idle)
	p.resident.Release(p.config.Device)
}

// closeAll skips the gap that a failed growth leaves.
func closeAll[T any](slots []*slot[T]) {
	for _, s := range slots {
		if s != nil {
			s.close()
		}
	}
}
