//go:build amd64 && !purego

package cpu

import (
	"golang.org/x/sys/cpu"

	"github.com/edgefeed/edgefeed/internal/op"
)

// Every processor with AVX2 also converts float16.
var useAVX = cpu.X86.HasAVX2

var (
	narrowLoop    quadLoop = narrowAVX
	widenLoops             = [op.Bool + 1]quadLoop{op.Float16: widenFloat16AVX, op.BFloat16: widenBFloat16AVX, op.Float32: widenFloat32AVX}
	pairwiseLoops          = [...]quadLoop{op.Add: addAVX, op.Multiply: multiplyAVX, op.Least: leastAVX, op.Greatest: greatestAVX}
)
