// Package refit gives a LightGBM model new leaf values from new rows, and keeps its splits.
//
// Refit does it for rows that are at hand, and a Refitter for a stream of them. The parts
// are here too: Model.Leaves, Sums, Params.LeafValues and CategoryBitsets. Sums are exact,
// so a result does not depend on the order of the rows or the number of workers.
// docs/stages.md has the rules.
package refit

import (
	"context"
	"errors"
	"fmt"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/cpu"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/stage"
)

// Config describes a refit. The zero value uses the model's own objective and parameters.
type Config struct {
	// Params is nil for the model's own.
	Params *Params
	// Gradients replaces the model's objective, which may then be any. It runs on the host,
	// once for each round.
	Gradients func(*Round) error

	// Device is nil for the CPU, or the result of gpu.Open.
	Device device.Device
	// Workers is the number of goroutines; 0 means one for each CPU.
	Workers int
	// MemoryBudget is the most bytes to keep on the device, at Model.RowBytes for each row.
	// 0 means half of the machine's memory, or of what is free on the GPU.
	MemoryBudget int64
}

// Round is what the caller's own objective works on. Rows are in the order of adding.
// Scores, Gradients and Hessians have all the rows of one class, then those of the next.
type Round struct {
	// Number counts from 0.
	Number          int
	Labels, Weights []float32
	// Scores are the initial ones plus the new values of the rounds before.
	Scores []float64
	// Gradients and Hessians are to be filled, with the weights applied.
	Gradients, Hessians []float32
}

// RowError is the error for a row with a label, weight, score or leaf that is not allowed.
type RowError struct {
	// Row counts from 0 within the call.
	Row   int
	Value float64
	// Rule says what is allowed.
	Rule string
}

func (e *RowError) Error() string { return fmt.Sprintf("row %d has %v: %s", e.Row, e.Value, e.Rule) }

// Refit returns the model with its leaves refitted to some rows.
func Refit(ctx context.Context, model *Model, rows Rows, config Config) (*Model, error) {
	r, err := New(model, config)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if err := r.Add(rows); err != nil {
		return nil, err
	}
	return r.Refit(ctx)
}

// Refitter gathers rows for a refit. Each round's gradients depend on the rounds before, so
// it keeps every row's leaves, label, weight and initial scores, though not its features. It
// is for one goroutine at a time.
type Refitter struct {
	router    *router
	params    Params
	gradients func(*Round) error
	objective op.Objective

	budget   int64
	rows     int
	segments []segment
}

// New returns a refitter without rows, which must be closed. It refuses a model that it
// cannot refit correctly.
func New(model *Model, config Config) (*Refitter, error) {
	router, err := newRouter(model, Options{config.Device, config.Workers})
	if err != nil {
		return nil, err
	}
	r := &Refitter{router: router, gradients: config.Gradients, budget: config.MemoryBudget}
	if r.params, err = model.settleParams(config.Params); err == nil && r.gradients == nil {
		r.objective, err = model.objective()
	}
	if err == nil && r.budget == 0 {
		r.budget, err = cpu.Or(config.Device, 1).Available()
		r.budget /= 2
	}
	if err == nil {
		err = r.checkRoom(1)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Rows returns the number of rows so far.
func (r *Refitter) Rows() int { return r.rows }

// Refit returns the model refitted to the rows so far. More can be added afterwards.
func (r *Refitter) Refit(ctx context.Context) (*Model, error) {
	if r.rows == 0 {
		return nil, errors.New("there are no rows to refit the model to")
	}
	m := r.router.model
	boost := op.Boost{Objective: r.objective, Classes: m.classes, MaxLeaves: m.mostLeaves()}
	var own Round
	if unbalanced := r.objective.Loss == op.Logistic && m.parameters["is_unbalance"] == "1"; unbalanced || r.gradients != nil {
		kept, err := r.export(false)
		if err != nil {
			return nil, err
		}
		if own.Labels, own.Weights = kept.labels, kept.weights; unbalanced {
			boost.Objective = balanced(boost.Objective, kept.labels)
		}
	}

	values, previous := make([][]float64, len(m.trees)), []float64(nil)
	for round := range len(m.trees) / m.classes {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		sums, err := r.sumRound(round, boost, previous, &own)
		if err != nil {
			return nil, err
		}
		previous = make([]float64, m.classes*boost.MaxLeaves)
		for class := range m.classes {
			t, first := round*m.classes+class, class*boost.MaxLeaves
			if values[t], err = r.params.LeafValues(m.trees[t].Tree, sums[first:][:len(m.trees[t].Values)].rounded()); err != nil {
				return nil, err
			}
			copy(previous[first:], values[t])
		}
	}
	return m.WithLeafValues(values)
}

// sumRound adds the previous round's values to the scores, and returns the sums of the
// gradients that follow. Both have boost.MaxLeaves entries for each class.
func (r *Refitter) sumRound(round int, boost op.Boost, previous []float64, own *Round) (tally, error) {
	recordBoost := func(c op.Call) {
		boost.Values = op.Lend(c, previous, op.Read)
		for _, s := range r.filled() {
			boost.Targets, boost.Leaves = s.targets, s.leaves.From(max(round-1, 0)*boost.Classes, 0)
			boost.Scores, boost.Gradients, boost.Hessians = s.scores, s.gradients, s.hessians
			c.Boost(boost)
		}
	}
	if r.gradients != nil {
		own.Number = round
		if err := r.askForGradients(own, recordBoost); err != nil {
			return nil, err
		}
	}
	var sums op.Buf[op.LeafSum]
	_, err := r.router.Inspect(r.router.Stream(), func(c op.Call, flaw op.Cell) {
		if r.gradients == nil {
			recordBoost(c)
		}
		sums = op.AllocHeader[op.LeafSum](c, boost.Classes*boost.MaxLeaves)
		for _, s := range r.filled() {
			for class := range boost.Classes {
				sum := op.SumLeaves{
					Leaves: s.leaves.From(round*boost.Classes+class, 0), Out: sums.Slice(class*boost.MaxLeaves, boost.MaxLeaves), Flaw: flaw,
					Gradients: s.gradients.Slice(class*s.rows, s.rows), Hessians: s.hessians.Slice(class*s.rows, s.rows),
				}
				if first := class*r.rows + s.first; r.gradients != nil {
					sum.Gradients, sum.Hessians = op.Lend(c, own.Gradients[first:][:s.rows], op.Read), op.Lend(c, own.Hessians[first:][:s.rows], op.Read)
				}
				c.SumLeaves(sum)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return sums.Host(), nil
}

// askForGradients brings the scores up to date and has the caller's objective fill own.
func (r *Refitter) askForGradients(own *Round, recordBoost func(op.Call)) error {
	classes := r.router.model.classes
	n := classes * r.rows
	if own.Scores == nil {
		own.Scores, own.Gradients, own.Hessians = make([]float64, n), make([]float32, n), make([]float32, n)
	}
	err := r.router.Run(func(c op.Call) {
		recordBoost(c)
		scores := op.Lend(c, own.Scores, op.Write)
		for _, s := range r.filled() {
			for class := range classes {
				stage.Copy(c, scores.Slice(class*r.rows+s.first, s.rows), s.scores.Slice(class*s.rows, s.rows))
			}
		}
	})
	if err != nil {
		return err
	}
	if err := r.gradients(own); err != nil {
		return fmt.Errorf("the gradients of round %d: %w", own.Number, err)
	}
	if len(own.Scores) != n || len(own.Gradients) != n || len(own.Hessians) != n {
		return fmt.Errorf("the gradients of round %d: Scores, Gradients and Hessians must keep their length of %d", own.Number, n)
	}
	return nil
}

// Reset forgets all rows, and keeps the memory.
func (r *Refitter) Reset() { r.rows = 0 }

// Close frees the refitter's memory, and the rows with it.
func (r *Refitter) Close() {
	r.router.Close()
	r.segments = nil
}
