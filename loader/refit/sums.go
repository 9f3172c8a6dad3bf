package refit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/stage"
)

// tally is exact totals, leaf by leaf.
type tally []op.LeafSum

func (t tally) add(other []op.LeafSum) {
	for leaf := range other {
		if other[leaf].Rows > 0 {
			t[leaf].Merge(&other[leaf])
		}
	}
}

func (t tally) rounded() []LeafSum {
	sums := make([]LeafSum, len(t))
	for leaf := range t {
		sums[leaf] = LeafSum{t[leaf].Gradient.Value(), t[leaf].Hessian.Value(), t[leaf].Rows}
	}
	return sums
}

var sumsFormat = stage.Format{Kind: "set of leaf sums", Version: 1}

// save takes the structure of the model whose leaves these are, or 0.
func (t tally) save(structure uint64) []byte {
	return stage.Seal(stage.Put(stage.Put(sumsFormat.Begin(), structure), t...))
}

func (t tally) load(state []byte, structure uint64) error {
	saved, err := sumsFormat.Open(state)
	if err != nil {
		return err
	}
	savedFor, sums := stage.TakeOne[uint64](saved), stage.Take[op.LeafSum](saved)
	saved.Require(!slices.ContainsFunc(sums, func(sum op.LeafSum) bool { return sum.Rows < 0 }))
	if err := cmp.Or(saved.Close(), checkStructure(savedFor, structure), t.checkLike(sums)); err != nil {
		return err
	}
	copy(t, sums)
	return nil
}

func (t tally) checkLike(other tally) error {
	if len(other) != len(t) {
		return fmt.Errorf("the other sums have %d leaves, and these have %d", len(other), len(t))
	}
	return nil
}

// Sums adds up gradients and hessians by leaf. Nothing is rounded until they are read, so
// the result has the same bits for any order or split of the rows, on either back end. It is
// for one goroutine at a time.
type Sums struct {
	runner *stage.Runner
	tally  tally
}

// maxLeaves keeps the sums within 3 GiB. LightGBM allows 2^17.
const maxLeaves = 1 << 24

// NewSums returns sums of 0 for so many leaves, which must be closed.
func NewSums(leaves int, options Options) (*Sums, error) {
	if leaves < 1 || leaves > maxLeaves {
		return nil, fmt.Errorf("there are %d leaves, and must be from 1 to %d", leaves, maxLeaves)
	}
	runner, err := stage.NewRunner(options.Device, options.Workers)
	if err != nil {
		return nil, err
	}
	return &Sums{runner, make(tally, leaves)}, nil
}

// Add takes each row's leaf, gradient and hessian, for fewer than 2^31 rows at a time. If a
// leaf is out of range it takes none, and returns a *RowError.
func (s *Sums) Add(leaves []int32, gradients, hessians []float32) error {
	return s.add(stage.OnHost(leaves), stage.OnHost(gradients), stage.OnHost(hessians), s.runner.Stream())
}

// AddOnDevice is Add for rows on the GPU. It follows the work on a stream, and has
// finished with the rows when it returns.
func (s *Sums) AddOnDevice(leaves device.Array[int32], gradients, hessians device.Array[float32], stream device.Stream) error {
	if err := cmp.Or(stage.CheckOnDevice(s.runner, leaves), stage.CheckOnDevice(s.runner, gradients, hessians)); err != nil {
		return err
	}
	return s.add(stage.OnDevice(leaves), stage.OnDevice(gradients), stage.OnDevice(hessians), stream)
}

func (s *Sums) add(leaves stage.Array[int32], gradients, hessians stage.Array[float32], stream device.Stream) error {
	if rows := leaves.Len(); gradients.Len() != rows || hessians.Len() != rows || rows > op.MaxLen {
		return fmt.Errorf("there are %d leaves, %d gradients and %d hessians, which must be equally many and below 2^31", rows, gradients.Len(), hessians.Len())
	}
	var found op.Buf[op.LeafSum]
	flaw, err := s.runner.Inspect(stream, func(c op.Call, flaw op.Cell) {
		found = op.AllocHeader[op.LeafSum](c, len(s.tally))
		c.SumLeaves(op.SumLeaves{
			Leaves:    op.Leaves{Data: op.Recast[byte](leaves.In(c)), Width: 4},
			Gradients: gradients.In(c), Hessians: hessians.In(c), Out: found, Flaw: flaw,
		})
	})
	if err != nil {
		return err
	}
	if flaw != 0 {
		return &RowError{flaw.Position(), float64(leaves.At(s.runner, flaw.Position())), stage.Rule(op.BadLeaf)}
	}
	s.tally.add(found.Host())
	return nil
}

// Leaves returns the sums so far.
func (s *Sums) Leaves() []LeafSum { return s.tally.rounded() }

// Merge adds the rows that other has taken, such as another rank's.
func (s *Sums) Merge(other *Sums) error {
	if err := s.tally.checkLike(other.tally); err != nil {
		return err
	}
	s.tally.add(other.tally)
	return nil
}

// Reset forgets all rows.
func (s *Sums) Reset() { clear(s.tally) }

// MarshalBinary returns the state, to store with a resume token or send to another rank.
func (s *Sums) MarshalBinary() ([]byte, error) { return s.tally.save(0), nil }

// UnmarshalBinary replaces the state by a saved one, which must have as many leaves.
func (s *Sums) UnmarshalBinary(state []byte) error { return s.tally.load(state, 0) }

// Close frees the device's memory. The sums can still be read, merged and saved.
func (s *Sums) Close() { s.runner.Close() }
