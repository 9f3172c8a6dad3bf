package reduce

import (
	"fmt"
	"math"
	"slices"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/stage"
)

// Stats keeps running statistics of each column of a stream of rows. NaN is a missing
// value, and is left out. It is for one goroutine at a time.
type Stats struct {
	runner  *stage.Runner
	columns []op.Moments
}

// Summary describes one column's values. Without any, all but Count and Sum are NaN.
type Summary struct {
	Count int64
	// Variance is the population's: the mean of the squared distances from Mean.
	Sum, Mean, Variance float64
	Min, Max            float64
}

// NewStats returns empty statistics of so many columns, which must be closed.
func NewStats(columns int, options Options) (*Stats, error) {
	if columns < 1 || columns > stage.ChunkValues {
		return nil, fmt.Errorf("there are %d columns, and must be from 1 to %d", columns, stage.ChunkValues)
	}
	runner, err := stage.NewRunner(options.Device, options.Workers)
	if err != nil {
		return nil, err
	}
	return &Stats{runner, make([]op.Moments, columns)}, nil
}

// Add takes the rows of a row-major matrix.
func (s *Stats) Add(values []float32) error { return s.add(stage.OnHost(values), s.runner.Stream()) }

// AddOnDevice is Add for rows on the GPU. It follows the work on a stream, and has
// finished with the rows when it returns.
func (s *Stats) AddOnDevice(values device.Array[float32], stream device.Stream) error {
	if err := stage.CheckOnDevice(s.runner, values); err != nil {
		return err
	}
	return s.add(stage.OnDevice(values), stream)
}

func (s *Stats) add(values stage.Array[float32], stream device.Stream) error {
	width := len(s.columns)
	rows, err := stage.CountRows(values.Len(), width)
	if err != nil {
		return err
	}
	for from, to := range stage.Chunks(rows, width) {
		var found op.Buf[op.Moments]
		err := s.runner.RunOn(stream, func(c op.Call) {
			found = op.AllocHeader[op.Moments](c, width)
			c.ColumnMoments(op.ColumnMoments{Values: values.Part(from*width, to*width).In(c), Out: found})
		})
		if err != nil {
			return err
		}
		s.merge(found.Host())
	}
	return nil
}

func (s *Stats) merge(columns []op.Moments) {
	for c, column := range columns {
		s.columns[c].Merge(column)
	}
}

// Merge adds the rows that other has taken, such as another rank's.
func (s *Stats) Merge(other *Stats) error {
	if err := s.checkWidth(len(other.columns)); err != nil {
		return err
	}
	s.merge(other.columns)
	return nil
}

func (s *Stats) checkWidth(columns int) error {
	if columns != len(s.columns) {
		return fmt.Errorf("the other statistics have %d columns, and these have %d", columns, len(s.columns))
	}
	return nil
}

// Columns describes the rows so far.
func (s *Stats) Columns() []Summary {
	summaries, nan := make([]Summary, len(s.columns)), math.NaN()
	for c, m := range s.columns {
		count := float64(m.Count)
		if summaries[c] = (Summary{m.Count, m.Mean * count, m.Mean, m.Squares / count, m.Min, m.Max}); m.Count == 0 {
			summaries[c] = Summary{Mean: nan, Variance: nan, Min: nan, Max: nan}
		}
	}
	return summaries
}

// Reset forgets all rows.
func (s *Stats) Reset() { clear(s.columns) }

var statsFormat = stage.Format{Kind: "set of statistics", Version: 1}

// MarshalBinary returns the state, to store with a resume token or send to another rank.
func (s *Stats) MarshalBinary() ([]byte, error) {
	return stage.Seal(stage.Put(statsFormat.Begin(), s.columns...)), nil
}

// UnmarshalBinary replaces the state by a saved one, which must have as many columns.
func (s *Stats) UnmarshalBinary(state []byte) error {
	saved, err := statsFormat.Open(state)
	if err != nil {
		return err
	}
	columns := stage.Take[op.Moments](saved)
	saved.Require(!slices.ContainsFunc(columns, func(m op.Moments) bool { return m.Count < 0 }))
	if err := saved.Close(); err != nil {
		return err
	}
	if err := s.checkWidth(len(columns)); err != nil {
		return err
	}
	s.columns = columns
	return nil
}

// Close frees the device's memory. The statistics can still be read, merged and saved.
func (s *Stats) Close() { s.runner.Close() }
