package loader_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/gpu"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
)

// withFeatures gives node v the features v, -v and v mod 3.
func withFeatures(dev device.Device) (*graph.Graph, loader.Config) {
	g, config := small(graph.Directed)
	dense := embedding.Dense{Name: "features", Width: 3}
	for v := range g.Sources() {
		dense.Values = append(dense.Values, float32(v), -float32(v), float32(v%3))
	}
	config.Dense, config.Device = []embedding.Dense{dense}, dev
	return g, config
}

// recording returns a stage that keeps a copy of each matrix that it is shown.
func recording(seen *[][]float32, field loader.Field, width int) loader.Stage {
	return loader.Stage{
		Name: "recording", Inputs: []loader.Input{{Name: "values", Field: field, Width: width}},
		OnHost: func(in [][]float32) error {
			*seen = append(*seen, slices.Clone(in[0]))
			return nil
		},
	}
}

func TestStagesSeeOnlyWhatIsDelivered(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		var whole, picked [][]float32
		g, config := withFeatures(dev)
		config.Prefetch = 8
		config.Stages = []loader.Stage{recording(&whole, loader.DenseField(0), 3), recording(&picked, loader.DenseField(0).Columns(2, 0), 2)}
		ld := open(t, g, config)
		must(ld.Step(t.Context(), 5))
		for b, err := range ld.Epoch(t.Context(), 0) {
			if err != nil || len(whole) != int(b.Step)+1 {
				t.Fatalf("the stage has seen %d batches (%v)", len(whole), err)
			}
			var want []float32
			for _, v := range b.Sources() {
				want = append(want, float32(v%3), float32(v))
			}
			if !slices.Equal(whole[b.Step], b.Dense[0]) || !slices.Equal(picked[b.Step], want) {
				t.Errorf("step %d: a stage saw other values than the batch has", b.Step)
			}
			if b.Step == 2 {
				break
			}
		}
		if len(whole) != 3 || len(picked) != 3 {
			t.Errorf("the stages saw %d and %d batches of the 3 that were delivered", len(whole), len(picked))
		}
	})
}

func TestStagesSkipPadding(t *testing.T) {
	var seen [][]float32
	g, config := withFeatures(nil)
	config.BatchSize, config.Rank, config.World = int(g.Edges()), 1, 2
	config.Stages = []loader.Stage{recording(&seen, loader.DenseField(0), 3)}
	if batches := collect(t, open(t, g, config).Epoch(t.Context(), 0)); len(batches) != 1 || len(seen) != 0 {
		t.Errorf("the stage saw %d of %d padding batches", len(seen), len(batches))
	}
}

func TestStagesReadBatchesOnTheDevice(t *testing.T) {
	t.Run("gpu", func(t *testing.T) {
		dev := testdevice.GPU(t)
		var onHost, onDevice [][]float32
		g, config := withFeatures(dev)
		config.Stages = []loader.Stage{recording(&onHost, loader.DenseField(0).Columns(1), 1)}
		hostOnly := open(t, g, config)
		wantError(t, firstError(hostOnly.OnDevice(t.Context(), hostOnly.Epochs(0, 1), 0)), "recording", "Device")
		collect(t, hostOnly.Epoch(t.Context(), 0))

		config.Stages[0].Device = dev
		config.Stages[0].OnDevice = func(in []device.Array[float32]) error {
			onDevice = append(onDevice, must(gpu.CopyToHost(dev, in[0])))
			return nil
		}
		ld := open(t, g, config)
		if err := firstError(ld.OnDevice(t.Context(), ld.Epochs(0, 1), 0)); err != nil || !slices.EqualFunc(onHost, onDevice, slices.Equal) {
			t.Errorf("the stage saw other values on the device than on the host (%v)", err)
		}
	})
}

func TestAStagesErrorEndsTheLoop(t *testing.T) {
	full := errors.New("full")
	g, config := withFeatures(nil)
	config.Stages = []loader.Stage{{Name: "counting", OnHost: func([][]float32) error { return full }}}
	err := firstError(open(t, g, config).Epoch(t.Context(), 0))
	if wantError(t, err, "step 0", "counting"); !errors.Is(err, full) {
		t.Errorf("%v does not wrap the stage's error", err)
	}
}

func TestStagesThatDoNotFitAreRefused(t *testing.T) {
	for phrase, stage := range map[string]loader.Stage{
		"no Dense[1]":              recording(nil, loader.DenseField(1), 3),
		"no Labels":                recording(nil, loader.LabelField(), 1),
		"no Pooled[0]":             recording(nil, loader.PooledField(0), 1),
		"no field":                 recording(nil, loader.Field{}, 1),
		"must have 2 columns":      recording(nil, loader.DenseField(0), 2),
		"3 columns to choose from": recording(nil, loader.DenseField(0).Columns(3), 1),
		"OnHost":                   {},
	} {
		g, config := withFeatures(nil)
		config.Stages = []loader.Stage{stage}
		_, err := loader.New(g, config)
		wantError(t, err, "stage 0", phrase)
	}
}

func someBins() loader.Binning {
	return loader.Binning{
		Field: loader.DenseField(0).Columns(2, 0), Categorical: []bool{true, false}, Missing: new(float32(7)),
		Cuts: [][]float32{{0, 1}, {100, 300.5, 600}},
	}
}

func TestBinsAreIndicesOfOneTable(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		g, config := withFeatures(dev)
		config.Bins = []loader.Binning{someBins()}
		for _, b := range collect(t, open(t, g, config).Epoch(t.Context(), 0)) {
			var want []int32
			for _, v := range b.Sources() {
				// The first column has the rows 0 to 2, of which the last is for the unseen category.
				index := int32(5)
				switch {
				case v == 7:
					index = 6
				case v < 100:
					index = 3
				case v <= 300:
					index = 4
				}
				want = append(want, v%3, index)
			}
			if !slices.Equal(b.Bins[0], want) {
				t.Fatalf("step %d has the bins %v, want %v", b.Step, b.Bins[0], want)
			}
		}
		if rows := someBins().Rows(); rows != 7 {
			t.Errorf("the table has %d rows, want 7", rows)
		}
	})
}

func TestBinsArePartOfTheBatch(t *testing.T) {
	g, config := withFeatures(nil)
	config.Bins = []loader.Binning{someBins()}
	first := open(t, g, config)
	config.Bins[0].Cuts = [][]float32{{0, 1}, {200, 300.5, 600}}
	second := open(t, g, config)
	if must(first.Step(t.Context(), 0)).Digest() == must(second.Step(t.Context(), 0)).Digest() {
		t.Error("other cuts give the same digest")
	}
	_, err := second.Resume(first.Token(3))
	wantError(t, err, "bins 0")
}

func TestAValueThatCannotBeBinnedStopsTheBatch(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		samples := &embedding.Samples{Len: 3, Dense: []float32{0, 0, 0, float32(math.Inf(1)), 0, 1, 0, 0, 0}}
		ld := must(loader.NewSamples(samples, loader.Config{BatchSize: 3, Bins: []loader.Binning{someBins()}, Device: dev}))
		defer ld.Close()
		wantError(t, firstError(ld.Epoch(t.Context(), 0)), "step 0", "column 1", "finite")
	})
}
