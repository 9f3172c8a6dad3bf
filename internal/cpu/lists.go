package cpu

import (
	"github.com/edgefeed/edgefeed/internal/op"
)

func (p *program) Take(a op.Take) {
	switch wideAt := a.At.ElemSize == 8; {
	case a.Values.ElemSize == 8 && wideAt:
		take[int64, int64](p, a)
	case a.Values.ElemSize == 8:
		take[int64, int32](p, a)
	case wideAt:
		take[int32, int64](p, a)
	default:
		take[int32, int32](p, a)
	}
}

func take[T, I integer](p *program, a op.Take) {
	all, at, taken := op.Typed[T](a.Values), op.Typed[I](a.At), op.Typed[T](a.Out)
	p.thenEach(at.Used, 16*chunk, func(_, from, to int) {
		values, out := all.Host(), taken.Host()[from:to]
		for i, place := range at.Host()[from:to] {
			out[i] = values[place]
		}
	})
}

func (p *program) Join(a op.Join) {
	switch a.Out.ElemSize {
	case 1:
		join[uint8](p, a)
	case 4:
		join[int32](p, a)
	default:
		join[int64](p, a)
	}
}

func join[T uint8 | int32 | int64](p *program, a op.Join) {
	p.then(func() {
		out, n := op.Typed[T](a.Out).Host(), 0
		for _, part := range a.Parts {
			n += copy(out[n:], op.Typed[T](part).Values())
		}
		if a.Out.Count.Present() {
			a.Out.Count.Set(int64(n))
			return
		}
		fill(out[n:], T(a.Filler))
		if a.Mask.Present() {
			fill(a.Mask.Host()[:n], 1)
			clear(a.Mask.Host()[n:])
		}
	})
}
