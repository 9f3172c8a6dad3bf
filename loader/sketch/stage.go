package sketch

import (
	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/loader"
)

// Fields say where a batch has a sketch's input.
type Fields struct {
	Values loader.Field
	// Weights and Hessians are optional, and have one column.
	Weights, Hessians loader.Field
}

// Stage returns a stage that adds each delivered batch to the sketch.
func (s *Sketch) Stage(fields Fields) loader.Stage {
	return loader.Stage{
		Name: "sketch", Device: s.runner.Device(),
		Inputs: []loader.Input{
			{Name: "values", Field: fields.Values, Width: s.config.Columns},
			{Name: "weights", Field: fields.Weights, Width: 1, Optional: true},
			{Name: "hessians", Field: fields.Hessians, Width: 1, Optional: true},
		},
		OnHost: func(in [][]float32) error { return s.Add(in[0], Weights{Rows: in[1], Hessians: in[2]}) },
		OnDevice: func(in []device.Array[float32]) error {
			return s.AddOnDevice(in[0], DeviceWeights{Rows: in[1], Hessians: in[2]}, s.runner.Stream())
		},
	}
}

// Binning returns an entry for a loader's Config.Bins, which turns a field into indices for
// an embedding table.
func (c *Cuts) Binning(field loader.Field) loader.Binning {
	return loader.Binning{Field: field, Cuts: c.Values, Categorical: c.Categorical, Missing: c.Missing}
}
