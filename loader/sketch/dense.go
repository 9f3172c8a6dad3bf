package sketch

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/stage"
)

// Weights say how much each row counts. The zero value gives every row 1.
type Weights struct {
	// Rows is nil or has a weight for each row.
	Rows []float32
	// Groups can stand in for Rows. It has the weight of each run of rows, such as a
	// query's, and GroupSizes their lengths.
	Groups     []float32
	GroupSizes []int
	// Hessians is nil or has a further factor for each row.
	Hessians []float32
}

// DeviceWeights is Weights for rows on a GPU. The groups stay on the host.
type DeviceWeights struct {
	Rows       device.Array[float32]
	Groups     []float32
	GroupSizes []int
	Hessians   device.Array[float32]
}

// rowWeights has two factors for each row, either of which may be absent.
type rowWeights struct{ given, hessians stage.Array[float32] }

func (w rowWeights) part(from, to int) rowWeights {
	return rowWeights{w.given.Part(from, to), w.hessians.Part(from, to)}
}

// flaw returns the error for a row whose weight is not sound.
func (w rowWeights) flaw(runner *stage.Runner, row int) *ValueError {
	weight := float32(1)
	for _, factors := range [...]stage.Array[float32]{w.given, w.hessians} {
		if factors.Len() == 0 || !op.SoundWeight(weight) {
			continue
		}
		if factor := factors.At(runner, row); op.SoundWeight(factor) {
			weight *= factor
		} else {
			weight = factor
		}
	}
	return &ValueError{row, -1, weight, stage.Rule(op.BadWeight)}
}

// byRow checks the lengths, and returns the weights with the groups' given to their rows.
func (w Weights) byRow(rows int) (Weights, error) {
	if len(w.Groups) == 0 && len(w.GroupSizes) == 0 {
		return w, cmp.Or(stage.CheckOptional("weights", len(w.Rows), rows), stage.CheckOptional("hessians", len(w.Hessians), rows))
	}
	if len(w.Rows) > 0 {
		return w, errBothWeights
	}
	if len(w.Groups) != len(w.GroupSizes) {
		return w, fmt.Errorf("there are %d weights for %d groups", len(w.Groups), len(w.GroupSizes))
	}
	spread := make([]float32, 0, rows)
	for group, size := range w.GroupSizes {
		if size < 0 || size > rows-len(spread) {
			return w, fmt.Errorf("group %d has %d rows, but %d of the %d are left for it", group, size, rows-len(spread), rows)
		}
		for range size {
			spread = append(spread, w.Groups[group])
		}
	}
	if len(spread) < rows {
		return w, fmt.Errorf("the groups have %d of the %d rows", len(spread), rows)
	}
	return Weights{Rows: spread, Hessians: w.Hessians}.byRow(rows)
}

var errBothWeights = errors.New("weights may be for rows or for groups, but not for both")

func (w Weights) arrays() rowWeights {
	return rowWeights{stage.OnHost(w.Rows), stage.OnHost(w.Hessians)}
}

// Add takes the rows of a row-major matrix. If a value or a weight is not allowed, it takes
// only the rows before that one and returns a *ValueError.
func (s *Sketch) Add(values []float32, weights Weights) error {
	rows, err := stage.CountRows(len(values), s.config.Columns)
	if err != nil {
		return err
	}
	if weights, err = weights.byRow(rows); err != nil {
		return err
	}
	return s.addDense(stage.OnHost(values), weights.arrays(), s.runner.Stream())
}

// AddOnDevice is Add for rows on the GPU. It follows the work on a stream, and has
// finished with the rows when it returns.
func (s *Sketch) AddOnDevice(values device.Array[float32], weights DeviceWeights, stream device.Stream) error {
	if err := stage.CheckOnDevice(s.runner, values, weights.Rows, weights.Hessians); err != nil {
		return err
	}
	rows, err := stage.CountRows(values.Len, s.config.Columns)
	if err != nil {
		return err
	}
	grouped, err := Weights{Groups: weights.Groups, GroupSizes: weights.GroupSizes}.byRow(rows)
	if err := cmp.Or(err, stage.CheckOptional("weights", weights.Rows.Len, rows), stage.CheckOptional("hessians", weights.Hessians.Len, rows)); err != nil {
		return err
	}
	given := stage.OnDevice(weights.Rows)
	if len(grouped.Rows) > 0 {
		if given.Len() > 0 {
			return errBothWeights
		}
		given = stage.OnHost(grouped.Rows)
	}
	return s.addDense(stage.OnDevice(values), rowWeights{given, stage.OnDevice(weights.Hessians)}, stream)
}

// denseWindow gathers rows on the device.
type denseWindow struct {
	op.Window
	categorical op.Buf[bool]
	region      *op.Region
	filled      int
}

func (s *Sketch) addDense(values stage.Array[float32], weights rowWeights, stream device.Stream) error {
	w, width := &s.dense, s.config.Columns
	rows := values.Len() / width
	for from := 0; from < rows; {
		if err := s.openDense(weights.given.Len()+weights.hessians.Len() > 0); err != nil {
			return err
		}
		to := min(rows, from+w.Stride-w.filled)
		flaw, err := s.runner.Inspect(stream, func(c op.Call, flaw op.Cell) {
			part := weights.part(from, to)
			c.FillWindow(op.FillWindow{
				Features: op.Features{Values: values.Part(from*width, to*width).In(c), Categorical: w.categorical, Missing: s.missing},
				Weights:  part.given.In(c), Hessians: part.hessians.In(c), Window: w.Window, At: w.filled, Flaw: flaw,
			})
		})
		if err != nil {
			return err
		}
		if flaw != 0 {
			to = from + flaw.Position()/width
		}
		w.filled, s.rows = w.filled+to-from, s.rows+int64(to-from)
		switch {
		case flaw == 0:
			from = to
		case flaw.Kind() == op.BadWeight:
			return weights.flaw(s.runner, to)
		default:
			return &ValueError{to, flaw.Position() % width, values.At(s.runner, from*width+flaw.Position()), stage.Rule(flaw.Kind())}
		}
	}
	return nil
}

// openDense leaves a window that has room for a row, with a weight if it needs one.
func (s *Sketch) openDense(weighted bool) error {
	w := &s.dense
	if w.region != nil && (w.Weights.Present() || !weighted) {
		if w.filled < w.Stride {
			return nil
		}
		return s.flushDense()
	}
	rows, columns := s.config.windowRows(weighted), s.config.Columns
	if rows == 0 {
		return fmt.Errorf("one dense row of %d columns needs %d bytes: raise MemoryBudget (--memory), or add the rows as a sparse matrix",
			columns, s.config.windowBytes(1, weighted))
	}
	// The budget is for one window at a time.
	if err := s.flush(); err != nil {
		return err
	}
	s.closeDense()
	s.sparse = sparseWindow{}
	opened := denseWindow{region: new(op.Region)}
	opened.Stride, opened.Keys = rows, op.Append[uint32](opened.region, rows*columns)
	if opened.categorical = op.Append[bool](opened.region, columns); weighted {
		opened.Weights = op.Append[float32](opened.region, rows*columns)
	}
	if err := s.runner.Keep(opened.region); err != nil {
		return fmt.Errorf("%w: lower MemoryBudget (--memory)", err)
	}
	*w = opened
	return stage.Store(s.runner, w.categorical, s.categorical)
}

func (s *Sketch) closeDense() {
	s.runner.Drop(s.dense.region)
	s.dense = denseWindow{}
}

func (s *Sketch) flushDense() error {
	w := &s.dense
	if w.filled == 0 {
		return nil
	}
	s.windows++
	if err := s.summarize(s.config.Columns, w.filled, func(i int) int { return i }, func(op.Call) op.Window { return w.Window }); err != nil {
		return err
	}
	w.filled = 0
	return nil
}
