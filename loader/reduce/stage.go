package reduce

import (
	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/loader"
)

// Stage returns a stage that adds a field of each delivered batch.
func (s *Stats) Stage(values loader.Field) loader.Stage {
	return loader.Stage{
		Name: "statistics", Device: s.runner.Device(),
		Inputs:   []loader.Input{{Name: "values", Field: values, Width: len(s.columns)}},
		OnHost:   func(in [][]float32) error { return s.Add(in[0]) },
		OnDevice: func(in []device.Array[float32]) error { return s.AddOnDevice(in[0], s.runner.Stream()) },
	}
}
