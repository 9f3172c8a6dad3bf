package device_test

import (
	"fmt"

	"github.com/edgefeed/edgefeed/device"
)

// An Array can describe memory that another CUDA library allocated.
func ExampleArray() {
	var fromCudaMalloc uintptr = 0x7f000000
	indices := device.Array[int64]{Ptr: fromCudaMalloc, Len: 1024}
	fmt.Printf("%d values at %#x\n", indices.Len, indices.Ptr)
	// Output: 1024 values at 0x7f000000
}
