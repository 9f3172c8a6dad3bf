package bench

import (
	"runtime"
	"runtime/debug"

	"github.com/edgefeed/edgefeed/device"
)

// memoryGauge measures the memory that is taken on a device after some moment.
type memoryGauge struct{ start int64 }

func (g *memoryGauge) reset(dev device.Device) {
	debug.FreeOSMemory()
	g.start = inUse(dev)
}

// taken is close to the peak on the CPU, since Go is slow to give memory back.
func (g *memoryGauge) taken(dev device.Device) int64 { return max(0, inUse(dev)-g.start) }

// inUse counts from an arbitrary zero.
func inUse(dev device.Device) int64 {
	if dev != nil {
		free, _ := dev.Available() // a failing device fails the benchmark too
		return -free
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.Sys - stats.HeapReleased)
}
