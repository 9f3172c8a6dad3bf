package refit

import (
	"fmt"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/stage"
)

// RunningSums routes rows and adds the caller's gradients to the leaves of every tree, in
// memory that does not grow. All of a class's trees get the same gradients, so this is not
// a boosted refit, in which each round corrects those before it; that takes a Refitter. Its
// sums are as exact as those of Sums. It is for one goroutine at a time.
type RunningSums struct {
	router *router
	// tally has the leaves of one tree after another.
	tally tally
}

// NewRunningSums returns sums of 0 for a model's leaves, which must be closed.
func NewRunningSums(model *Model, options Options) (*RunningSums, error) {
	router, err := newRouter(model, options)
	if err != nil {
		return nil, err
	}
	return &RunningSums{router, make(tally, len(model.splits)+len(model.trees))}, nil
}

// span returns where a tree's leaves are among those of all trees.
func (m *Model) span(tree int) (first, leaves int) {
	return int(m.starts[tree]) + tree, len(m.trees[tree].Values)
}

// Add takes a row-major matrix of features, and gradients and hessians with a column for
// each class.
func (s *RunningSums) Add(values, gradients, hessians []float32) error {
	return s.add(stage.OnHost(values), stage.OnHost(gradients), stage.OnHost(hessians), s.router.Stream())
}

// AddOnDevice is Add for rows on the GPU. It follows the work on a stream, and has
// finished with the rows when it returns.
func (s *RunningSums) AddOnDevice(values, gradients, hessians device.Array[float32], stream device.Stream) error {
	if err := stage.CheckOnDevice(s.router.Runner, values, gradients, hessians); err != nil {
		return err
	}
	return s.add(stage.OnDevice(values), stage.OnDevice(gradients), stage.OnDevice(hessians), stream)
}

func (s *RunningSums) add(values, gradients, hessians stage.Array[float32], stream device.Stream) error {
	r, m := s.router, s.router.model
	rows, err := r.countRows(features{narrow: values})
	if err != nil {
		return err
	}
	if gradients.Len() != rows*m.classes || hessians.Len() != rows*m.classes {
		return fmt.Errorf("there are %d gradients and %d hessians, and %d rows need %d of each", gradients.Len(), hessians.Len(), rows, rows*m.classes)
	}
	for from, to := range stage.Chunks(rows, max(len(m.features), len(m.trees))) {
		var found op.Buf[op.LeafSum]
		_, err := r.Inspect(stream, func(c op.Call, flaw op.Cell) {
			leaves := op.Leaves{Data: op.Alloc[byte](c, len(m.trees)*(to-from)*r.leafWidth), Width: r.leafWidth, Stride: to - from}
			r.route(c, leaves, features{narrow: values}, from, to)
			found = op.AllocHeader[op.LeafSum](c, len(s.tally))
			allGradients, allHessians := gradients.Part(from*m.classes, to*m.classes).In(c), hessians.Part(from*m.classes, to*m.classes).In(c)
			for class := range m.classes {
				sum := op.SumLeaves{Gradients: column(c, allGradients, m.classes, class), Hessians: column(c, allHessians, m.classes, class), Flaw: flaw}
				for t := class; t < len(m.trees); t += m.classes {
					first, count := m.span(t)
					sum.Leaves, sum.Out = leaves.From(t, 0), found.Slice(first, count)
					c.SumLeaves(sum)
				}
			}
		})
		if err != nil {
			return err
		}
		s.tally.add(found.Host())
	}
	return nil
}

func column(c op.Call, matrix op.Buf[float32], columns, which int) op.Buf[float32] {
	if columns == 1 {
		return matrix
	}
	out := op.Alloc[float32](c, matrix.Len()/columns)
	c.PickColumns(op.PickColumns{In: op.Full(matrix), Out: op.Full(out), RowValues: columns, Columns: op.Lend(c, []int32{int32(which)}, op.Read)})
	return out
}

// Leaves returns the sums so far of tree t, which must be one of the model's.
func (s *RunningSums) Leaves(t int) []LeafSum {
	first, count := s.router.model.span(t)
	return s.tally[first:][:count].rounded()
}

// Model returns the model with the values that the sums so far give. Nil means the model's
// own parameters.
func (s *RunningSums) Model(params *Params) (*Model, error) {
	m := s.router.model
	settled, err := m.settleParams(params)
	values := make([][]float64, len(m.trees))
	for t := 0; t < len(values) && err == nil; t++ {
		values[t], err = settled.LeafValues(m.trees[t].Tree, s.Leaves(t))
	}
	if err != nil {
		return nil, err
	}
	return m.WithLeafValues(values)
}

// Merge adds the rows that other has taken, for a model with the same splits.
func (s *RunningSums) Merge(other *RunningSums) error {
	if err := checkStructure(other.router.model.structure(), s.router.model.structure()); err != nil {
		return err
	}
	s.tally.add(other.tally)
	return nil
}

// Reset forgets all rows.
func (s *RunningSums) Reset() { clear(s.tally) }

// MarshalBinary returns the state, to store with a resume token or send to another rank.
func (s *RunningSums) MarshalBinary() ([]byte, error) {
	return s.tally.save(s.router.model.structure()), nil
}

// UnmarshalBinary replaces the state by one saved for a model with the same splits.
func (s *RunningSums) UnmarshalBinary(state []byte) error {
	return s.tally.load(state, s.router.model.structure())
}

// Close frees the device's memory. The sums can still be read, merged and saved.
func (s *RunningSums) Close() { s.router.Close() }
