//go:build !purego

package cpu

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/edgefeed/edgefeed/internal/op"
)

//go:generate go run -C bagasm . -out ../bagloops_amd64.s -stubs ../bagloops_amd64.go -pkg cpu

// scanBytes is what the scanning loops take at a time.
const scanBytes = 128

// skipClean returns the length of a prefix of the indices that are all from -1 to last.
func skipClean[I integer](indices []I, last I) int {
	size := int(unsafe.Sizeof(last))
	n := len(indices) &^ (scanBytes/size - 1)
	switch {
	case n == 0 || !cpu.X86.HasAVX2,
		size == 4 && anyBad32AVX2((*int32)(unsafe.Pointer(&indices[0])), n, int64(last)),
		size == 8 && anyBad64AVX2((*int64)(unsafe.Pointer(&indices[0])), n, int64(last)):
		return 0
	}
	return n
}

// skipRising returns the length of a prefix of the offsets in which none exceeds the next.
func skipRising[I integer](offsets []I) int {
	size := int(unsafe.Sizeof(offsets[0]))
	n := (len(offsets) - 1) &^ (scanBytes/size - 1)
	switch {
	case n <= 0 || !cpu.X86.HasAVX2,
		size == 4 && anyFall32AVX2((*int32)(unsafe.Pointer(&offsets[0])), n),
		size == 8 && anyFall64AVX2((*int64)(unsafe.Pointer(&offsets[0])), n):
		return 0
	}
	return n
}

type poolLoop func(out *float32, stride, columns int, vectors, zeros *byte, rowBytes int,
	rows, ahead *int64, weights *float32, ends *int32, bags int, mean bool)

// Every processor with AVX2 also converts float16.
var poolLoops = [...]struct{ sum, weighted, max poolLoop }{
	op.StoredFloat32:  {poolFloat32SumAVX2, poolFloat32WeightedAVX2, poolFloat32MaxAVX2},
	op.StoredFloat16:  {poolFloat16SumAVX2, poolFloat16WeightedAVX2, poolFloat16MaxAVX2},
	op.StoredBFloat16: {poolBFloat16SumAVX2, poolBFloat16WeightedAVX2, poolBFloat16MaxAVX2},
	op.StoredInt8:     {poolInt8SumAVX2, poolInt8WeightedAVX2, poolInt8MaxAVX2},
}

// poolVectors reports whether it could pool the block.
func (b *rowBlock) poolVectors() bool {
	const lanes = 8
	if b.width < lanes || !cpu.X86.HasAVX2 {
		return false
	}
	loops := &poolLoops[b.storage]
	loop := loops.sum
	if b.pooling == op.Max {
		loop = loops.max
	} else if b.weighted {
		loop = loops.weighted
	}
	pool := func(first, columns int) {
		rowBytes := b.storage.RowBytes(b.width - first)
		skipped := min(len(b.vectors), b.storage.RowBytes(b.width)-rowBytes)
		loop(&b.out[first], b.stride, columns, unsafe.SliceData(b.vectors[skipped:]), &b.zeros[0], rowBytes,
			&b.rows[0], &b.rows[rowsAhead], &b.weights[0], &b.ends[0], b.bags, b.pooling == op.Mean)
	}
	if pool(0, b.width/lanes*lanes); b.width%lanes != 0 {
		// The last vector overlaps the one before it, and writes the same values there.
		pool(b.width-lanes, lanes)
	}
	return true
}
