package refit

import (
	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/stage"
	"github.com/edgefeed/edgefeed/loader"
)

// Fields say where a batch has the parts of Rows.
type Fields struct {
	Features, Labels loader.Field
	// Weights and InitialScores are optional.
	Weights, InitialScores loader.Field
}

// Stage returns a stage that adds each delivered batch to the refitter. After one epoch,
// Refit gives the same model as the function Refit does for all of the rows.
func (r *Refitter) Stage(fields Fields) loader.Stage {
	m := r.router.model
	return loader.Stage{
		Name: "refit", Device: r.router.Device(),
		Inputs: []loader.Input{
			{Name: "features", Field: fields.Features, Width: len(m.features)},
			{Name: "labels", Field: fields.Labels, Width: 1},
			{Name: "weights", Field: fields.Weights, Width: 1, Optional: true},
			{Name: "initial scores", Field: fields.InitialScores, Width: m.classes, Optional: true},
		},
		OnHost:   func(in [][]float32) error { return addBatch(r, in, stage.OnHost) },
		OnDevice: func(in []device.Array[float32]) error { return addBatch(r, in, stage.OnDevice) },
	}
}

func addBatch[A any](r *Refitter, in []A, array func(A) stage.Array[float32]) error {
	t := targets{labels: array(in[1]), weights: array(in[2]), narrowScores: array(in[3])}
	return r.add(features{narrow: array(in[0])}, t, r.router.Stream())
}

// Stage returns a stage that adds each delivered batch to the sums.
func (s *RunningSums) Stage(features, gradients, hessians loader.Field) loader.Stage {
	m := s.router.model
	return loader.Stage{
		Name: "leaf sums", Device: s.router.Device(),
		Inputs: []loader.Input{
			{Name: "features", Field: features, Width: len(m.features)},
			{Name: "gradients", Field: gradients, Width: m.classes},
			{Name: "hessians", Field: hessians, Width: m.classes},
		},
		OnHost:   func(in [][]float32) error { return s.Add(in[0], in[1], in[2]) },
		OnDevice: func(in []device.Array[float32]) error { return s.AddOnDevice(in[0], in[1], in[2], s.router.Stream()) },
	}
}
