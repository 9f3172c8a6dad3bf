package cpu

import (
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

const (
	// boxOutputs keeps a box's accumulators in the nearest cache.
	boxOutputs = 4096
	// boxElements is enough to make the cost of starting a box vanish.
	boxElements = 1 << 17
	// wantedBoxes keeps any number of workers busy without depending on it.
	wantedBoxes = 256
)

// boxAxis is an axis cut into parts of extent elements. A part of each axis makes a box,
// which one worker reads in memory order.
type boxAxis struct {
	op.Axis
	extent, parts int
	// inStride and outStride are in elements; outStride is 0 if the axis is reduced.
	inStride, outStride int
}

// boxing cuts a tensor into boxes. Each box's outputs are consecutive.
type boxing struct {
	axes           []boxAxis
	outputs, boxes int
	// copies is the number of boxes that share an output.
	copies int
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func newBoxing(axes []op.Axis) boxing {
	b := boxing{axes: make([]boxAxis, len(axes)), outputs: 1, boxes: 1, copies: 1}
	stride, volume, inBox, room := 1, 1, 1, boxOutputs
	for i := len(axes) - 1; i >= 0; i-- {
		axis := boxAxis{Axis: axes[i], extent: max(axes[i].Size, 1), parts: 1, inStride: stride}
		if !axis.Reduced {
			axis.extent = max(1, min(axis.Size, room, boxElements/volume))
			axis.parts, axis.outStride = ceilDiv(axis.Size, axis.extent), b.outputs
			if room /= axis.extent; axis.parts > 1 {
				room = 1
			}
			b.outputs, b.boxes, inBox = b.outputs*axis.Size, b.boxes*axis.parts, inBox*axis.extent
		}
		b.axes[i], stride, volume = axis, stride*axis.Size, volume*axis.extent
	}
	// Too few boxes are cut along reduced axes, while their outputs stay few beside their input.
	wanted := max(1, min(wantedBoxes/b.boxes, volume/max(boxElements, 512*inBox)))
	for i := range b.axes {
		if axis := &b.axes[i]; axis.Reduced && axis.Size > 0 {
			axis.extent = ceilDiv(axis.Size, wanted)
			axis.parts = ceilDiv(axis.Size, axis.extent)
			wanted, b.copies = max(1, wanted/axis.parts), b.copies*axis.parts
		}
	}
	b.boxes *= b.copies
	return b
}

// box is where one box lies.
type box struct {
	extents            [op.MaxRank]int
	input              int
	output, outputs    int
	whichCopyOfOutputs int
}

func (b *boxing) box(number int) box {
	found := box{outputs: 1}
	for i := len(b.axes) - 1; i >= 0; i-- {
		axis := &b.axes[i]
		part := number % axis.parts
		first := part * axis.extent
		number /= axis.parts
		found.extents[i] = min(axis.extent, axis.Size-first)
		found.input += first * axis.inStride
		if axis.Reduced {
			found.whichCopyOfOutputs = found.whichCopyOfOutputs*axis.parts + part
		} else {
			found.output, found.outputs = found.output+first*axis.outStride, found.outputs*found.extents[i]
		}
	}
	return found
}

// reduction is one op.Reduce, in accumulators of type A.
type reduction[A accumulator] struct {
	*op.Reduce
	boxing
	combiner[A]
	identity, initial A
	mapping           func(A) A
	plainFloat32Sum   bool
}

func (p *program) Reduce(a op.Reduce) {
	if a.Integer {
		record(p, &reduction[int64]{Reduce: &a, identity: a.Identity.Int, initial: a.Initial.Int})
		return
	}
	record(p, &reduction[float64]{
		Reduce: &a, identity: a.Identity.Float, initial: a.Initial.Float, mapping: a.Map, combiner: combiner[float64]{custom: a.Combine},
		plainFloat32Sum: a.InType == op.Float32 && a.Combiner == op.Add && a.Transforms == [2]op.Transform{} && a.Map == nil && a.Combine == nil,
	})
}

func record[A accumulator](p *program, r *reduction[A]) {
	r.boxing, r.kind = newBoxing(r.Axes), r.Combiner
	sums, scratch := perWorker[A](p, boxOutputs), perWorker[A](p, 2*boxOutputs)
	var partial op.Buf[A]
	if r.copies > 1 {
		partial = op.Alloc[A](p, r.copies*r.outputs)
	}
	p.thenEach(func() int { return r.boxes }, 1, func(worker, number, _ int) {
		b := r.box(number)
		own := sums[worker].Host()[:b.outputs]
		fill(own, r.identity)
		r.walk(own, scratch[worker].Host(), &b, 0, b.input)
		if r.copies > 1 {
			copy(partial.Host()[b.whichCopyOfOutputs*r.outputs+b.output:], own)
		} else {
			r.finish(own, scratch[worker].Host(), b.output)
		}
	})
	if r.copies == 1 {
		return
	}
	p.thenEach(func() int { return r.outputs }, boxOutputs/4, func(worker, from, to int) {
		all := partial.Host()
		for c := 1; c < r.copies; c++ {
			r.pairwise(all[from:to], all[c*r.outputs:][from:to])
		}
		r.finish(all[from:to], scratch[worker].Host(), from)
	})
}

func fill[T comparable](values []T, value T) {
	var zero T
	if value == zero {
		clear(values)
		return
	}
	for i := range values {
		values[i] = value
	}
}

// walk reduces a box from one axis inwards.
func (r *reduction[A]) walk(sums, scratch []A, b *box, depth, input int) {
	axis, extent := &r.axes[depth], b.extents[depth]
	if depth < len(r.axes)-2 {
		for i := range extent {
			r.walk(sums[i*axis.outStride:], scratch, b, depth+1, input+i*axis.inStride)
		}
		return
	}
	switch width := b.extents[depth+1]; {
	case extent == 0 || width == 0:
	case !r.plainFloat32Sum:
		r.plane(sums, scratch, input, extent, width, axis)
	case axis.Reduced:
		addColumns(mem.Cast[float64](mem.Bytes(sums[:width])), mem.Cast[float32](r.In.Host())[input:], extent, axis.inStride)
	default:
		addRows(mem.Cast[float64](mem.Bytes(sums[:extent])), mem.Cast[float32](r.In.Host())[input:], width, axis.inStride)
	}
}

// plane reduces the last two axes of a box, of which the first is given. Rows that lie end
// to end are loaded together.
func (r *reduction[A]) plane(sums, scratch []A, input, rows, width int, axis *boxAxis) {
	together := 1
	scratch, spare := scratch[:boxOutputs], scratch[boxOutputs:]
	if width == axis.inStride {
		together = max(1, len(scratch)/width)
	}
	for row := 0; row < rows; row += together {
		for from := 0; from < width; from += len(scratch) {
			count, length := min(together, rows-row), min(len(scratch), width-from)
			values := r.load(scratch[:count*length], input+row*axis.inStride+from)
			if !axis.Reduced {
				r.foldRows(sums[row:][:count], values, spare[:count])
				continue
			}
			for ; count > 1; count = (count + 1) / 2 {
				r.pairwise(values, values[(count+1)/2*length:count*length])
			}
			r.pairwise(sums, values[:length])
		}
	}
}

func (r *reduction[A]) load(values []A, from int) []A {
	widen(values, r.In.Host(), r.InType, from)
	if r.mapping != nil {
		for i, value := range values {
			values[i] = r.mapping(value)
		}
	}
	transform(values, r.Transforms[0])
	transform(values, r.Transforms[1])
	return values
}

func (r *reduction[A]) finish(sums, scratch []A, output int) {
	if r.initial != r.identity {
		fill(scratch[:len(sums)], r.initial)
		r.pairwise(sums, scratch[:len(sums)])
	}
	if !r.Integer && r.Divisor != 1 {
		for i := range sums {
			sums[i] /= A(r.Divisor)
		}
	}
	store(r.Out.Host(), r.OutType, output, sums)
}
