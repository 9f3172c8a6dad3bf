//go:build !amd64 || purego

package cpu

import "github.com/edgefeed/edgefeed/internal/op"

// useAVX is never set here, so the loops below are never called.
var useAVX = false

var (
	narrowLoop    quadLoop
	widenLoops    [op.Bool + 1]quadLoop
	pairwiseLoops [op.Greatest + 1]quadLoop
)

func addRowsAVX(*float64, *float32, int, int, int, int)    {}
func addColumnsAVX(*float64, *float32, int, int, int, int) {}

func separateAVX(*uint16, *uint16, *uint16, int, uint64, *[256][16]byte) {}
