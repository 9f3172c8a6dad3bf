// Package testdevice runs one test body on both back ends. `make gpu-pack` packs the
// tests of every package that imports it.
package testdevice

import (
	"errors"
	"sync"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/gpu"
)

var open = sync.OnceValues(func() (*gpu.Device, error) { return gpu.Open(0) })

// GPU returns the first GPU, which all tests share and none may close. It skips the
// test in a build without CUDA.
func GPU(tb testing.TB) *gpu.Device {
	tb.Helper()
	dev, err := open()
	if errors.Is(err, gpu.ErrNotBuilt) {
		tb.Skip("needs a GPU and the build tag cuda")
	}
	if err != nil {
		tb.Fatal(err)
	}
	return dev
}

// Each runs the subtests "cpu", with a nil device, and "gpu".
func Each(t *testing.T, test func(t *testing.T, dev device.Device)) {
	t.Helper()
	t.Run("cpu", func(t *testing.T) { test(t, nil) })
	t.Run("gpu", func(t *testing.T) { test(t, GPU(t)) })
}
