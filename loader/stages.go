package loader

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
)

// Stage is work that is done on each batch just before a loop yields it, so it never sees
// one that was only prefetched, nor padding. Inside the loop's body, its state goes with
// the token of the batch's Next. An error from it ends the loop.
//
// Packages sketch, refit and reduce make stages. A loader calls its stages one at a time.
type Stage struct {
	// Name identifies the stage in errors.
	Name   string
	Inputs []Input
	// OnHost gets a row-major matrix for each input, valid until it returns.
	OnHost func(inputs [][]float32) error
	// OnDevice takes its place in a loop over Loader.OnDevice, which needs Device to be the
	// loader's. The inputs are complete, and it must have finished with them when it returns.
	OnDevice func(inputs []device.Array[float32]) error
	Device   device.Device
}

// Input is a matrix that a stage reads. The loader refuses one that it lacks.
type Input struct {
	// Name identifies the input in errors.
	Name  string
	Field Field
	// Width is the number of columns that it must have.
	Width int
	// Optional accepts the zero Field, whose matrix is empty.
	Optional bool
}

// heldStage is a stage whose inputs have been found.
type heldStage struct {
	Stage
	fields []foundField
	// picks has the columns of each input that is not a whole matrix.
	picks []op.Buf[int32]
	// onLoadersDevice says that the stage can read the loader's device batches.
	onLoadersDevice bool
}

// withStages checks the settings Bins and Stages, and returns a recipe with what they need.
// samples is nil for a graph.
func withStages(record pipeline.Recipe[*slot], resident *op.Resident, config *Config, samples *embedding.Samples) (pipeline.Recipe[*slot], error) {
	bins, stages := make([]heldBinning, len(config.Bins)), make([]heldStage, len(config.Stages))
	for i := range bins {
		if err := bins[i].hold(&config.Bins[i], resident, config, samples); err != nil {
			return nil, fmt.Errorf("the setting Bins[%d]: %w", i, err)
		}
	}
	for i, stage := range config.Stages {
		if err := stages[i].hold(stage, resident, config, samples); err != nil {
			return nil, fmt.Errorf("stage %d (%s): %w", i, stage.Name, err)
		}
	}
	return func(plan *pipeline.Plan) *slot {
		s := record(plan)
		s.recordBins(plan, bins)
		for i := range stages {
			s.stages = append(s.stages, stages[i].record(plan, s))
		}
		return s
	}, nil
}

func (h *heldStage) hold(stage Stage, resident *op.Resident, config *Config, samples *embedding.Samples) (err error) {
	if stage.OnHost == nil {
		return errors.New("it has no function OnHost")
	}
	*h = heldStage{stage, make([]foundField, len(stage.Inputs)), make([]op.Buf[int32], len(stage.Inputs)), stage.OnDevice != nil && stage.Device == config.Device}
	for i, input := range stage.Inputs {
		if input.Optional && input.Field.kind == noField {
			continue
		}
		if h.fields[i], err = input.Field.find(config, samples); err != nil {
			return fmt.Errorf("the %s: %w", input.Name, err)
		}
		if columns := h.fields[i].columns; len(columns) != input.Width {
			return fmt.Errorf("the %s must have %d columns, and %v has %d", input.Name, input.Width, input.Field, len(columns))
		} else if input.Field.picks != nil {
			h.picks[i] = op.Hold(resident, columns)
		}
	}
	return nil
}

// stageInputs is where one stage's inputs are in one slot.
type stageInputs struct {
	stage    *heldStage
	host     [][]float32
	onDevice []device.Array[float32]
}

func (h *heldStage) record(plan *pipeline.Plan, s *slot) stageInputs {
	in := stageInputs{h, make([][]float32, len(h.fields)), make([]device.Array[float32], len(h.fields))}
	for i, field := range h.fields {
		if field.kind == noField {
			continue
		}
		matrix, host, onDevice := field.in(s)
		if !h.picks[i].Present() {
			plan.Then(func() error {
				in.host[i], in.onDevice[i] = *host, *onDevice
				return nil
			})
			continue
		}
		picked := op.AllocList[float32](plan, field.room(matrix))
		plan.PickColumns(op.PickColumns{In: matrix, Out: picked, RowValues: field.width, Columns: h.picks[i]})
		pipeline.Deliver(plan, picked, &in.host[i], &in.onDevice[i])
	}
	return in
}

// observed shows each slot to the stages, and then yields a view of it.
func observed[T any](l *Loader, slots iter.Seq2[*slot, error], onDevice bool, view func(*slot) *T) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for s, err := range slots {
			if err == nil && len(s.stages) > 0 && !s.host.Padding() {
				err = l.observe(s, onDevice)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(view(s), nil) {
				return
			}
		}
	}
}

func (l *Loader) observe(s *slot, onDevice bool) (err error) {
	if i := slices.IndexFunc(s.stages, func(in stageInputs) bool { return onDevice && !in.stage.onLoadersDevice }); i >= 0 {
		return fmt.Errorf("stage %d (%s) cannot read batches that stay on the device: give it the loader's Device", i, s.stages[i].stage.Name)
	}
	l.observing.Lock()
	defer l.observing.Unlock()
	for i, in := range s.stages {
		if onDevice {
			err = in.stage.OnDevice(in.onDevice)
		} else {
			err = in.stage.OnHost(in.host)
		}
		if err != nil {
			return fmt.Errorf("step %d: stage %d (%s): %w", s.host.Step, i, in.stage.Name, err)
		}
	}
	return nil
}
