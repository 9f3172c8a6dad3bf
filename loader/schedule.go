package loader

import (
	"fmt"
	"math"

	"github.com/edgefeed/edgefeed/internal/op"
)

// Span is the steps from From up to but not including To, of all ranks together.
type Span struct {
	From, To int64
}

// Forever is the To of a Span that never ends.
const Forever = math.MaxInt64

func (s Span) validate() error {
	if s.From < 0 {
		return fmt.Errorf("cannot start at step %d: steps and epochs count from 0", s.From)
	}
	return nil
}

// epochShape cuts an epoch's items into steps.
type epochShape struct {
	items, batchSize int64
}

func (e epochShape) steps() int64 { return (e.items-1)/e.batchSize + 1 }

func (e epochShape) step(number int64) op.Step {
	first := number % e.steps() * e.batchSize
	return op.Step{Number: number, Epoch: number / e.steps(), First: first, Count: min(e.batchSize, e.items-first)}
}

// cursor walks one rank through a span in rounds of one step for each rank. A
// round stops at the end of an epoch or of the span, and ranks that it leaves
// without a step get padding.
type cursor struct {
	shape       epochShape
	rank, world int64
	// rest is what is left of the span; rest.From is the position.
	rest Span
}

func (c *cursor) next() (op.Step, bool) {
	at := c.rest.From
	if at >= c.rest.To {
		return op.Step{}, false
	}
	steps := c.shape.steps()
	round := min(c.world, steps-at%steps, c.rest.To-at)
	c.rest.From += round
	if c.rank >= round {
		return op.Step{Number: -1, Epoch: at / steps}, true
	}
	return c.shape.step(at + c.rank), true
}
