package refit

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/stage"
)

// Options say where to compute.
type Options struct {
	// Device is nil for the CPU, or the result of gpu.Open.
	Device device.Device
	// Workers is the number of goroutines; 0 means one for each CPU.
	Workers int
}

// Rows are some samples. Matrices are row-major.
type Rows struct {
	// Features has a column for each of the model's, and NaN for a missing value.
	// Features64 can stand in for it: rounding may carry a value across a threshold.
	Features   []float32
	Features64 []float64
	Labels     []float32
	// Weights is nil or has a weight for each row.
	Weights []float32
	// InitialScores is nil or has a column for each class.
	InitialScores []float64
}

// DeviceRows is Rows in a GPU's memory.
type DeviceRows struct {
	Features        device.Array[float32]
	Features64      device.Array[float64]
	Labels, Weights device.Array[float32]
	InitialScores   device.Array[float64]
}

// features is a matrix in one of two precisions.
type features struct {
	narrow stage.Array[float32]
	wide   stage.Array[float64]
}

func (r *Rows) features() features {
	return features{stage.OnHost(r.Features), stage.OnHost(r.Features64)}
}

// router is a model's splits on a device.
type router struct {
	*stage.Runner
	model  *Model
	forest op.Forest
	// leafWidth is the bytes in which a leaf is kept.
	leafWidth int
}

func newRouter(model *Model, options Options) (*router, error) {
	if model == nil || len(model.trees) == 0 {
		return nil, errors.New("the model is nil or empty: get one from ReadModel")
	}
	runner, err := stage.NewRunner(options.Device, options.Workers)
	if err != nil {
		return nil, err
	}
	r := &router{Runner: runner, model: model, leafWidth: op.UnsignedWidth(model.mostLeaves())}
	var errs [3]error
	r.forest.Splits, errs[0] = stage.Hold(runner, belowZeroBand(model.splits))
	r.forest.Starts, errs[1] = stage.Hold(runner, model.starts)
	r.forest.Bitsets, errs[2] = stage.Hold(runner, model.bitsets)
	if err := cmp.Or(errs[:]...); err != nil {
		runner.Close()
		return nil, err
	}
	return r, nil
}

// belowZeroBand moves the thresholds that part negative values from 0. LightGBM puts them at
// -ZeroBand, but takes that value itself for 0.
func belowZeroBand(splits []op.Split) []op.Split {
	moved := slices.Clone(splits)
	for i := range moved {
		if moved[i].Threshold == -op.ZeroBand {
			moved[i].Threshold = math.Nextafter(-op.ZeroBand, -1)
		}
	}
	return moved
}

func (r *router) countRows(f features) (int, error) {
	if f.narrow.Len() > 0 && f.wide.Len() > 0 {
		return 0, errors.New("rows may have Features or Features64, but not both")
	}
	return stage.CountRows(f.narrow.Len()+f.wide.Len(), len(r.model.features))
}

// route records finding the leaves of some rows.
func (r *router) route(c op.Call, out op.Leaves, f features, from, to int) {
	width := len(r.model.features)
	c.RouteRows(op.RouteRows{
		Forest: r.forest, Narrow: f.narrow.Part(from*width, to*width).In(c), Wide: f.wide.Part(from*width, to*width).In(c),
		Rows: to - from, Columns: width, Out: out,
	})
}

// eachLeaf calls visit with the leaves of one tree and some rows, tree after tree for any
// one row. begin is first told the number of rows.
func (m *Model) eachLeaf(rows Rows, options Options, begin func(rows int), visit func(tree, firstRow int, leaves []int32)) error {
	r, err := newRouter(m, options)
	if err != nil {
		return err
	}
	defer r.Close()
	n, err := r.countRows(rows.features())
	if err != nil {
		return err
	}
	begin(n)
	var leaves []int32
	for from, to := range stage.Chunks(n, 8*max(len(m.trees), len(m.features))) {
		if leaves == nil {
			leaves = make([]int32, (to-from)*len(m.trees))
		}
		err := r.Run(func(c op.Call) {
			out := op.Lend(c, leaves[:(to-from)*len(m.trees)], op.Write)
			r.route(c, op.Leaves{Data: op.Recast[byte](out), Width: 4, Stride: to - from}, rows.features(), from, to)
		})
		if err != nil {
			return err
		}
		for t := range m.trees {
			visit(t, from, leaves[t*(to-from):][:to-from])
		}
	}
	return nil
}

// Leaves returns, for each tree, the leaf of each row. It reads only the rows' features.
func (m *Model) Leaves(rows Rows, options Options) (leaves [][]int32, err error) {
	begin := func(rows int) {
		for range m.trees {
			leaves = append(leaves, make([]int32, rows))
		}
	}
	err = m.eachLeaf(rows, options, begin, func(tree, firstRow int, found []int32) { copy(leaves[tree][firstRow:], found) })
	return leaves, err
}

// Predict returns the rows' raw scores, with a column for each class, as LightGBM's predict
// does with raw_score. It reads only the rows' features.
func (m *Model) Predict(rows Rows, options Options) (scores []float64, err error) {
	err = m.eachLeaf(rows, options, func(rows int) { scores = make([]float64, rows*m.classes) }, func(tree, firstRow int, leaves []int32) {
		values, own := m.trees[tree].Values, scores[firstRow*m.classes+tree%m.classes:]
		for i, leaf := range leaves {
			own[i*m.classes] += values[leaf]
		}
	})
	return scores, err
}
