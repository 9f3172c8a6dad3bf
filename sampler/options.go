package sampler

import (
	"fmt"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/cpu"
	"github.com/edgefeed/edgefeed/internal/pipeline"
)

// Options are the settings of a call made without a loader. The zero value runs
// on all CPUs with seed 0.
type Options struct {
	// Seed and the step decide every draw.
	Seed uint64
	// Scope narrows the pairs that negatives come from.
	Scope Scope
	// Device is nil for the CPU.
	Device device.Device
	// Workers is the number of goroutines; 0 means one for each CPU.
	Workers int
	// Prefetch is the number of steps that an iterator keeps in flight; 0 suits the
	// device.
	Prefetch int
}

func (o Options) pipeline() (pipeline.Config, error) {
	if o.Workers < 0 || o.Prefetch < 0 {
		return pipeline.Config{}, fmt.Errorf("the settings Workers (%d) and Prefetch (%d) cannot be negative", o.Workers, o.Prefetch)
	}
	return pipeline.Config{Device: cpu.Or(o.Device, o.Workers), Depth: o.Prefetch, Advice: "ask for fewer at a time"}, nil
}
