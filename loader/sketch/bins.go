package sketch

import (
	"cmp"
	"fmt"
	"sort"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/stage"
)

// Cuts divide each column into as many bins as it has cuts.
//
// A number's bin is how many of the cuts are at most it, or the last bin if all are. A
// category's bin is itself. A missing value, or a category past the last, gets the bin
// after the last.
type Cuts struct {
	// Values has each column's cuts in rising order. They are XGBoost's without its leading
	// -Inf, so the last lies above every value. A categorical column's are 0, 1, 2 and so on.
	Values [][]float32
	// Categorical and Missing are as in Config.
	Categorical []bool
	Missing     *float32
}

// Options say where to compute, as in Config.
type Options struct {
	Device  device.Device
	Workers int
}

// Bin is a type of bins. One of 8 bits holds 256 of them, or 255 and missing values.
type Bin interface{ uint8 | uint16 | uint32 }

// Binner turns values into bins of type B. It is for one goroutine at a time.
type Binner[B Bin] struct {
	runner *stage.Runner
	// job lacks a call's own buffers.
	job op.BinValues
}

// NewBinner returns a binner, which must be closed.
func NewBinner[B Bin](cuts *Cuts, options Options) (*Binner[B], error) {
	table, err := stage.NewBinTable(cuts.Values, cuts.Categorical)
	if err != nil {
		return nil, err
	}
	b := &Binner[B]{job: op.BinValues{RowValues: len(cuts.Values), Missing: stage.Marker(cuts.Missing), Width: mem.SizeOf[B]()}}
	for c, column := range cuts.Values {
		if op.UnsignedWidth(len(column)) > b.job.Width {
			return nil, fmt.Errorf("column %d has %d bins, which do not fit in %d bits", c, len(column), 8*b.job.Width)
		}
	}
	if b.runner, err = stage.NewRunner(options.Device, options.Workers); err != nil {
		return nil, err
	}
	var errs [2]error
	b.job.Columns, errs[0] = stage.Hold(b.runner, table.Columns)
	b.job.Cuts, errs[1] = stage.Hold(b.runner, table.Keys)
	if err := cmp.Or(errs[:]...); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Apply sets dst[i] to the bin of values[i], which are the rows of a row-major matrix. A
// value that is not allowed, or whose bin does not fit, is a *ValueError.
func (b *Binner[B]) Apply(dst []B, values []float32) error {
	return b.applyDense(stage.OnHost(dst), stage.OnHost(values), b.runner.Stream())
}

// ApplyOnDevice is Apply for arrays on the GPU. It follows the work on a stream, and has
// finished when it returns.
func (b *Binner[B]) ApplyOnDevice(dst device.Array[B], values device.Array[float32], stream device.Stream) error {
	if err := cmp.Or(stage.CheckOnDevice(b.runner, dst), stage.CheckOnDevice(b.runner, values)); err != nil {
		return err
	}
	return b.applyDense(stage.OnDevice(dst), stage.OnDevice(values), stream)
}

func (b *Binner[B]) applyDense(dst stage.Array[B], values stage.Array[float32], stream device.Stream) error {
	width := b.job.RowValues
	if _, err := stage.CountRows(values.Len(), width); err != nil {
		return err
	}
	return b.apply(dst, values, nil, stream, func(at int) (int, int) { return at / width, at % width })
}

// ApplyCSR sets dst[i] to the bin of m.Values[i].
func (b *Binner[B]) ApplyCSR(dst []B, m CSR) error {
	if err := m.check(b.job.RowValues); err != nil {
		return err
	}
	return b.apply(stage.OnHost(dst), stage.OnHost(m.Values), m.Columns, b.runner.Stream(), func(at int) (int, int) {
		return sort.Search(m.rows(), func(row int) bool { return m.Offsets[row+1] > int64(at) }), int(m.Columns[at])
	})
}

func (b *Binner[B]) apply(dst stage.Array[B], values stage.Array[float32], columnOf []int32, stream device.Stream, locate func(at int) (row, column int)) error {
	if dst.Len() != values.Len() {
		return fmt.Errorf("there is room for %d bins, but there are %d values", dst.Len(), values.Len())
	}
	width := b.job.RowValues
	if columnOf != nil {
		width = 1
	}
	for first, end := range stage.Chunks(values.Len()/width, width) {
		from, to := first*width, end*width
		flaw, err := b.runner.Inspect(stream, func(c op.Call, flaw op.Cell) {
			job := b.job
			job.Values, job.ColumnOf = op.Full(values.Part(from, to).In(c)), stage.OnHost(columnOf).Part(from, to).In(c)
			job.Out, job.Flaw = op.Recast[byte](dst.Part(from, to).Out(c)), flaw
			c.BinValues(job)
		})
		if err != nil {
			return err
		}
		if flaw != 0 {
			at := from + flaw.Position()
			row, column := locate(at)
			return &ValueError{row, column, values.At(b.runner, at), stage.Rule(flaw.Kind())}
		}
	}
	return nil
}

// Close frees the binner's memory.
func (b *Binner[B]) Close() { b.runner.Close() }
