// Package gpu makes batches on an NVIDIA GPU.
//
// It works only in a build with the tag cuda, which links the driver's libcuda; see
// docs/gpu.md. In other builds it is pure Go and Open returns ErrNotBuilt.
//
//	dev, err := gpu.Open(0)
//	...
//	defer dev.Close()
//	ld, err := loader.New(g, loader.Config{BatchSize: 8192, Device: dev})
package gpu

import "errors"

var (
	// ErrNotBuilt is the result of asking for a GPU in a build without the tag cuda.
	ErrNotBuilt = errors.New("this build has no CUDA support: run `make cuda` in a clone of edgefeed and use build/edgefeed, " +
		"or build your own program with `-tags cuda` (see docs/gpu.md)")
	// ErrOutOfMemory is wrapped by errors that come from a full GPU. The device stays
	// usable.
	ErrOutOfMemory = errors.New("out of GPU memory")
)

// Info describes one GPU.
type Info struct {
	Name string
	// Memory is in bytes.
	Memory int64
	// Major and Minor are the compute capability.
	Major, Minor int
}

// Supported reports whether the kernels run on the GPU, which must be Ampere or later.
func (i Info) Supported() bool { return i.Major >= 8 }
