//go:build cuda

package gpu

// #include "sort.h"
import "C"

import "github.com/edgefeed/edgefeed/internal/op"

// keyed is keys that each carry a position.
type keyed struct {
	keys      op.List[uint64]
	positions op.Buf[int32]
}

// newKeyed returns room for capacity keys, which are all in use if count is absent.
func (r *recorder) newKeyed(capacity int, count op.Cell) keyed {
	return keyed{op.List[uint64]{Buf: op.Alloc[uint64](r, capacity), Count: count}, op.Alloc[int32](r, capacity)}
}

func (k keyed) arg() C.Keyed { return C.Keyed{keys: ptr(k.keys.Buf), positions: ptr(k.positions)} }

// sort orders keys below 2^keyBits, stably. It overwrites its input, and returns
// whichever buffers the last pass wrote.
func (r *recorder) sort(in keyed, keyBits int) keyed {
	passes := (keyBits + C.DIGIT_BITS - 1) / C.DIGIT_BITS
	tiles := blocks(in.keys.Len(), tileItems)
	digitCounts, tileCounts := zeroed[uint32](r, passes*C.DIGITS), op.Alloc[uint64](r, tiles.x*C.DIGITS)
	launch(r, r.looping(tiles), func() C.CountDigits {
		return C.CountDigits{
			keys: ptr(in.keys.Buf), count: countArg(in.keys), passes: C.int32_t(passes),
			digitCounts: ptr(digitCounts), tileCounts: ptr(tileCounts),
		}
	})
	buffers := [2]keyed{in, r.newKeyed(in.keys.Len(), in.keys.Count)}
	for pass := range passes {
		ticket := zeroed[uint64](r, 1)
		launch(r, tiles, func() C.SortByDigit {
			return C.SortByDigit{
				in: buffers[pass%2].arg(), out: buffers[1-pass%2].arg(), count: countArg(in.keys), pass: C.int32_t(pass),
				digitCounts: ptr(digitCounts), tileCounts: ptr(tileCounts), ticket: ptr(ticket),
			}
		})
	}
	return buffers[passes%2]
}
