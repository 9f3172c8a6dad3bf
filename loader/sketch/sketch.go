// Package sketch finds quantile cuts for each column of a stream of rows, as XGBoost does
// for its histograms, and turns values into bins.
//
// For every j, some cut has a rank within 1/(20×bins) of j/bins, however the rows are
// ordered, split or merged. A column with no more distinct values than bins gives each a
// bin of its own. docs/stages.md has the rules.
package sketch

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/par"
	"github.com/edgefeed/edgefeed/internal/stage"
)

// Sketch summarizes rows. It is for one goroutine at a time.
//
// Rows wait in a window, which is summarized when it is full and when the sketch is read,
// merged or saved. The same calls give the same bits on every run of one back end, for any
// number of workers.
type Sketch struct {
	config Config
	runner *stage.Runner
	state
	dense  denseWindow
	sparse sparseWindow
	// scratch has room for each worker's merges.
	scratch [][]op.Rank
}

// state is what a sketch saves.
type state struct {
	bins        int
	missing     float32
	categorical []bool
	names       []string
	rows        int64
	// windows counts those that the summaries were made of.
	windows   int64
	summaries []summary
}

// New returns an empty sketch, which must be closed.
func New(config Config) (*Sketch, error) {
	if err := config.settle(); err != nil {
		return nil, err
	}
	runner, err := stage.NewRunner(config.Device, config.Workers)
	if err != nil {
		return nil, err
	}
	s := &Sketch{config: config, runner: runner, scratch: make([][]op.Rank, par.Workers(config.Workers))}
	s.state = state{
		bins: config.Bins, missing: stage.Marker(config.Missing), names: slices.Clone(config.Names),
		categorical: make([]bool, config.Columns), summaries: make([]summary, config.Columns),
	}
	copy(s.categorical, config.Categorical)
	return s, nil
}

// ValueError is the error for a value or a weight that is not allowed.
type ValueError struct {
	// Row counts from 0 within the call. Column is -1 for the row's weight.
	Row, Column int
	Value       float32
	// Rule says what is allowed.
	Rule string
}

func (e *ValueError) Error() string {
	if e.Column < 0 {
		return fmt.Sprintf("row %d has the weight %v: %s", e.Row, e.Value, e.Rule)
	}
	return fmt.Sprintf("row %d, column %d is %v: %s", e.Row, e.Column, e.Value, e.Rule)
}

// summarize merges a window's columns into the summaries that columnOf says they are for.
func (s *Sketch) summarize(columns, rows int, columnOf func(i int) int, window func(op.Call) op.Window) error {
	job := op.SummarizeWindow{Rows: rows, Steps: s.config.steps(), Exact: s.bins}
	var published op.List[op.Rank]
	err := s.runner.Run(func(c op.Call) {
		job.Window, job.Ranks, job.Totals = window(c), op.Alloc[op.Rank](c, columns*job.Room()), op.AllocHeader[op.ColumnTotal](c, columns)
		c.SummarizeWindow(job)
		published = op.Publish(c, op.Full(job.Ranks))
	})
	if err != nil {
		return err
	}
	ranks, totals := published.Values(), job.Totals.Host()
	s.absorb(columns, func(i int) (int, summary) { return columnOf(i), ofWindow(totals[i], ranks[i*job.Room():]) })
	return nil
}

// absorb merges n summaries into different columns. windows must count them already.
func (s *Sketch) absorb(n int, get func(i int) (column int, other summary)) {
	keep, gap := s.config.steps()+1, allowedGap(s.bins, s.windows)
	par.For(len(s.scratch), n, 1+n/1024, func(worker, from, to int) {
		for i := from; i < to; i++ {
			if column, other := get(i); other.values > 0 {
				s.scratch[worker] = s.summaries[column].absorb(other, keep, gap, s.scratch[worker])
			}
		}
	})
}

func (s *Sketch) flush() error {
	if err := s.runner.Check(false); err != nil {
		return err
	}
	if err := s.flushDense(); err != nil {
		return err
	}
	return s.flushSparse()
}

// Cuts returns the cuts of the rows so far. More can be added afterwards.
func (s *Sketch) Cuts() (*Cuts, error) {
	if err := s.flush(); err != nil {
		return nil, err
	}
	cuts := &Cuts{Values: make([][]float32, len(s.summaries)), Categorical: slices.Clone(s.categorical)}
	if !math.IsNaN(float64(s.missing)) {
		cuts.Missing = new(s.missing)
	}
	par.For(len(s.scratch), len(s.summaries), 1+len(s.summaries)/64, func(_, from, to int) {
		for c := from; c < to; c++ {
			if s.categorical[c] {
				cuts.Values[c] = s.summaries[c].categoryCuts()
			} else {
				cuts.Values[c] = s.summaries[c].numericCuts(s.bins)
			}
		}
	})
	return cuts, nil
}

// Count says how much a column has taken.
type Count struct {
	// Values counts those that were sketched, and Weight is theirs.
	Values int64
	Weight float64
	// LeftOut counts the other rows, whose value was missing or whose weight was 0.
	LeftOut int64
}

// Counts returns each column's count.
func (s *Sketch) Counts() ([]Count, error) {
	if err := s.flush(); err != nil {
		return nil, err
	}
	counts := make([]Count, len(s.summaries))
	for c, column := range s.summaries {
		counts[c] = Count{column.values, column.weight, s.rows - column.values}
	}
	return counts, nil
}

// Merge adds the rows that other has taken, such as another rank's. The two may be on
// different devices, but must agree on Columns, Names, Bins, Categorical and Missing.
func (s *Sketch) Merge(other *Sketch) error {
	if err := s.checkLike(&other.state); err != nil {
		return err
	}
	if err := other.flush(); err != nil {
		return err
	}
	if err := s.flush(); err != nil {
		return err
	}
	s.rows, s.windows = s.rows+other.rows, s.windows+other.windows
	s.absorb(len(s.summaries), func(c int) (int, summary) { return c, other.summaries[c] })
	return nil
}

func (s *state) checkLike(other *state) error {
	switch {
	case len(other.summaries) != len(s.summaries):
		return fmt.Errorf("the other sketch has %d columns, and this one %d", len(other.summaries), len(s.summaries))
	case other.bins != s.bins:
		return fmt.Errorf("the other sketch has %d bins, and this one %d", other.bins, s.bins)
	case !slices.Equal(other.categorical, s.categorical):
		return errors.New("the other sketch has other categorical columns than this one")
	case other.missing != s.missing && !(math.IsNaN(float64(other.missing)) && math.IsNaN(float64(s.missing))):
		return fmt.Errorf("the other sketch takes %v for missing, and this one %v", other.missing, s.missing)
	}
	for c := range min(len(s.names), len(other.names)) {
		if !strings.EqualFold(other.names[c], s.names[c]) {
			return fmt.Errorf("the other sketch has the column %.60q where this one has %.60q", other.names[c], s.names[c])
		}
	}
	return nil
}

// Reset forgets all rows, and keeps the memory.
func (s *Sketch) Reset() {
	s.rows, s.windows = 0, 0
	for c := range s.summaries {
		s.summaries[c] = summary{ranks: s.summaries[c].ranks[:0]}
	}
	s.dense.filled, s.sparse.entries = 0, s.sparse.entries[:0]
}

// Close frees the sketch's memory.
func (s *Sketch) Close() {
	s.runner.Close()
	s.dense, s.sparse = denseWindow{}, sparseWindow{}
}
