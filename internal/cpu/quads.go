package cpu

import "github.com/edgefeed/edgefeed/internal/mem"

// quadLoop is a loop in assembly that takes four values at a time.
type quadLoop func(dst, src *byte, quads int)

// inQuads runs a loop, which may be nil, over most of n values, and returns how many. It does
// nothing unless the accumulators are floats.
func inQuads[A accumulator](loop quadLoop, dst, src []byte, n int) (done int) {
	if !isFloat[A]() || !useAVX || loop == nil || n < 4 {
		return 0
	}
	loop(&dst[0], &src[0], n/4)
	return n &^ 3
}

// narrow rounds src to dst.
func narrow[A accumulator](dst []float32, src []A) {
	done := inQuads[A](narrowLoop, mem.Bytes(dst), mem.Bytes(src), len(src))
	convert(dst[done:], src[done:])
}
