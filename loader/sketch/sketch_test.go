package sketch_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/gpu"
	st "github.com/edgefeed/edgefeed/internal/stage/stagetest"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/loader/sketch"
)

const hardColumns = 8

// hardRows has a column for each kind of order and of ties that troubles a sketch.
func hardRows(random *rand.Rand, rows int) (values []float32) {
	for row := range rows {
		at, x := float32(row), float32(random.NormFloat64())
		values = append(values, x, at, -at, at*float32(1-row%2*2), float32(row%97), float32(int(1/random.Float64())),
			x*float32(random.IntN(10)/9), []float32{nan, float32(random.IntN(2))}[random.IntN(2)])
	}
	return values
}

func sparse(values []float32, columns int) sketch.CSR {
	m := sketch.CSR{Offsets: []int64{0}}
	for row := range slices.Chunk(values, columns) {
		for c, value := range slices.Backward(row) {
			if !math.IsNaN(float64(value)) {
				m.Columns, m.Values = append(m.Columns, int32(c)), append(m.Values, value)
			}
		}
		m.Offsets = append(m.Offsets, int64(len(m.Values)))
	}
	return m
}

// inPieces sketches runs of rows apart, some of them as sparse matrices, and merges them in
// a random order. weights may be empty.
func inPieces(random *rand.Rand, config sketch.Config, values, weights []float32, pieces int) *sketch.Sketch {
	rows := len(values) / config.Columns
	parts := st.Generate(pieces, func(i int) *sketch.Sketch {
		s, from, to := st.Must(sketch.New(config)), i*rows/pieces, (i+1)*rows/pieces
		own, w := values[from*config.Columns:to*config.Columns], sketch.Weights{Rows: weights[min(from, len(weights)):min(to, len(weights))]}
		if random.IntN(3) == 0 {
			st.Check(s.AddCSR(sparse(own, config.Columns), w))
		} else {
			st.Check(s.Add(own, w))
		}
		return s
	})
	for len(parts) > 1 {
		at := random.IntN(len(parts) - 1)
		st.Check(parts[at].Merge(parts[at+1]))
		parts[at+1].Close()
		parts = slices.Delete(parts, at+1, at+2)
	}
	return parts[0]
}

func TestRankErrorHoldsForAnyOrderWindowAndMerge(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for seed := range map[bool]uint64{false: 24, true: 4}[testing.Short()] {
			random := rand.New(rand.NewPCG(seed, 0))
			rows, pieces := 1+random.IntN(30_000), 1<<random.IntN(7)
			config := sketch.Config{Columns: hardColumns, Bins: 2 << random.IntN(7), MemoryBudget: 128 << 10 << random.IntN(7), Device: dev}
			values, weights := hardRows(random, rows), []float32(nil)
			if seed%2 == 1 {
				weights = st.Generate(rows, func(int) float32 { return float32(random.IntN(9)) * float32(math.Exp(2*random.NormFloat64())) })
			}
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				cuts := st.Must(st.Closing(t, inPieces(random, config, values, weights, pieces)).Cuts())
				for c, own := range cuts.Values {
					checkCuts(t, sortedColumn(values, weights, hardColumns, c, nan), own, config.Bins)
				}
			})
		}
	})
}

func TestSameBitsForAnyWorkersAndRun(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	values, weights := hardRows(random, 20_000), st.Generate(20_000, func(int) float32 { return float32(math.Exp(9 * random.NormFloat64())) })
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		state := func(workers int) []byte {
			s := newSketch(t, sketch.Config{Columns: hardColumns, Bins: 32, MemoryBudget: 2 << 20, Workers: workers, Device: dev})
			st.Check(s.Add(values, sketch.Weights{}))
			st.Check(s.Add(values, sketch.Weights{Rows: weights}))
			return st.Must(s.MarshalBinary())
		}
		if first := state(1); !bytes.Equal(first, state(2)) || !bytes.Equal(first, state(11)) {
			t.Error("the state depends on the workers or the run")
		}
	})
}

func TestSummariesStayWithinTheirEstimate(t *testing.T) {
	config := sketch.Config{Columns: hardColumns, Bins: 8, MemoryBudget: 256 << 10}
	s, need := newSketch(t, config), st.Must(sketch.Need(config))
	st.Check(s.Add(hardRows(rand.New(rand.NewPCG(1, 1)), 200_000), sketch.Weights{}))
	if size := int64(len(st.Must(s.MarshalBinary()))); size > need.Summaries || need.Window > config.MemoryBudget {
		t.Errorf("the summaries take %d bytes, and the estimate is %+v", size, need)
	}
}

func TestHessiansMultiplyWeights(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		s := newSketch(t, sketch.Config{Columns: 1, Bins: 2, Device: dev})
		st.Check(s.Add([]float32{1, 2, 3, 4, 5}, sketch.Weights{Groups: []float32{1, 4}, GroupSizes: []int{3, 2}, Hessians: []float32{1, 1, 1, 2, 0}}))
		cuts, count := st.Must(s.Cuts()).Values[0], st.Must(s.Counts())[0]
		if cuts[0] != 4 || count != (sketch.Count{Values: 4, Weight: 11, LeftOut: 1}) {
			t.Errorf("the cuts are %v and the count is %+v", cuts, count)
		}
	})
}

func TestArrowRecords(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "a", Type: arrow.PrimitiveTypes.Float64}, {Name: "b", Type: arrow.PrimitiveTypes.Int16}, {Name: "c", Type: arrow.FixedWidthTypes.Boolean},
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, bytes.NewBufferString(
		`[{"a": 9, "b": 9, "c": true}, {"a": 0.5, "b": null, "c": true}, {"a": null, "b": -3, "c": false}, {"a": 2, "b": 7, "c": null}]`))
	st.Check(err)
	got, want := newSketch(t, sketch.Config{Columns: 3}), newSketch(t, sketch.Config{Columns: 3})
	st.Check(got.AddRecord(record.NewSlice(1, 4), sketch.Weights{}))
	st.Check(want.Add([]float32{0.5, nan, 1, nan, -3, 0, 2, 7, nan}, sketch.Weights{}))
	if !bytes.Equal(st.Must(got.MarshalBinary()), st.Must(want.MarshalBinary())) {
		t.Errorf("the record gives %v, and its values %v", st.Must(got.Cuts()), st.Must(want.Cuts()))
	}
	st.WantError(t, newSketch(t, sketch.Config{Columns: 2}).AddRecord(record, sketch.Weights{}), "3 columns")
}

func TestBadValuesAreNamedByRowAndColumn(t *testing.T) {
	const rows, row = 3000, 2500
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for _, bad := range []struct {
			column int
			value  float32
		}{{0, inf}, {0, -inf}, {1, -1}, {1, 0.5}, {1, 1 << 24}, {-1, -1}, {-1, nan}, {-1, inf}} {
			values, weights := make([]float32, 2*rows), sketch.Weights{Rows: slices.Repeat([]float32{1}, rows)}
			if bad.column < 0 {
				weights.Rows[row] = bad.value
			} else {
				values[2*row+bad.column] = bad.value
			}
			s := newSketch(t, sketch.Config{Columns: 2, Bins: 4, Categorical: []bool{false, true}, MemoryBudget: 64 << 10, Device: dev})
			for _, err := range []error{s.Add(values, weights), s.AddCSR(sparse(values, 2), weights)} {
				got, ok := errors.AsType[*sketch.ValueError](err)
				if !ok || got.Row != row || got.Column != bad.column || !st.Near(float64(got.Value), float64(bad.value), 0) {
					t.Errorf("%+v gave the error %v", bad, err)
				}
			}
			if count := st.Must(s.Counts())[0]; count.Values != 2*row || count.LeftOut != 0 {
				t.Errorf("%+v: the rows before it count as %+v", bad, count)
			}
		}
	})
}

func TestBadArgumentsAreErrors(t *testing.T) {
	s, none, four := newSketch(t, sketch.Config{Columns: 2}), sketch.Weights{}, make([]float32, 4)
	closed := newSketch(t, sketch.Config{Columns: 2})
	closed.Close()
	for phrase, err := range map[string]error{
		"Columns is 0":         st.ErrorOf(sketch.New(sketch.Config{})),
		"Bins (--bins) is 1":   st.ErrorOf(sketch.New(sketch.Config{Columns: 1, Bins: 1})),
		"Categorical has 1":    st.ErrorOf(sketch.New(sketch.Config{Columns: 2, Categorical: []bool{true}})),
		"raise MemoryBudget":   newSketch(t, sketch.Config{Columns: 1 << 12, MemoryBudget: 64 << 10}).Add(make([]float32, 1<<12), none),
		"whole rows":           s.Add(four[:3], none),
		"4 weights":            s.Add(four, sketch.Weights{Rows: four}),
		"1 of the 2 rows":      s.Add(four, sketch.Weights{Groups: four[:1], GroupSizes: []int{1}}),
		"not for both":         s.Add(four, sketch.Weights{Rows: four[:2], Groups: four[:1], GroupSizes: []int{2}}),
		"offset 2 is 1":        s.AddCSR(sketch.CSR{Offsets: []int64{0, 2, 1}, Columns: []int32{0, 1}, Values: four[:2]}, none),
		"in column 2":          s.AddCSR(sketch.CSR{Offsets: []int64{0, 1}, Columns: []int32{2}, Values: four[:1]}, none),
		"only one value":       s.AddCSR(sketch.CSR{Offsets: []int64{0, 2}, Columns: []int32{1, 1}, Values: four[:2]}, none),
		"has 8 bins":           s.Merge(newSketch(t, sketch.Config{Columns: 2, Bins: 8})),
		"takes 0 for missing":  s.Merge(newSketch(t, sketch.Config{Columns: 2, Missing: &four[0]})),
		"that GPU":             s.AddOnDevice(device.Array[float32]{}, sketch.DeviceWeights{}, 0),
		"after Close":          closed.Add(four, none),
		"must rise strictly":   st.ErrorOf(sketch.NewBinner[uint8](&sketch.Cuts{Values: [][]float32{{1, 1}}}, sketch.Options{})),
		"do not fit in 8 bits": st.ErrorOf(sketch.NewBinner[uint8](risingCuts(257), sketch.Options{})),
		"needs wider integers": st.Closing(t, st.Must(sketch.NewBinner[uint8](risingCuts(256), sketch.Options{}))).Apply(make([]uint8, 1), []float32{nan}),
		"room for 1 bins":      st.Closing(t, st.Must(sketch.NewBinner[uint8](risingCuts(2), sketch.Options{}))).Apply(make([]uint8, 1), four),
	} {
		st.WantError(t, err, phrase)
	}
}

func risingCuts(bins int) *sketch.Cuts {
	return &sketch.Cuts{Values: [][]float32{st.Generate(bins, func(i int) float32 { return float32(i) })}}
}

func TestSparseBins(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		cuts := &sketch.Cuts{Values: [][]float32{{1, 2, 9}, {0, 1}}, Categorical: []bool{false, true}}
		binner, bins := st.Closing(t, st.Must(sketch.NewBinner[uint32](cuts, sketch.Options{Device: dev}))), make([]uint32, 4)
		st.Check(binner.ApplyCSR(bins, sparse([]float32{1.5, 1, nan, 7, 99, nan}, 2)))
		if !slices.Equal(bins, []uint32{1, 1, 2, 2}) {
			t.Errorf("the bins are %v", bins)
		}
		st.WantError(t, binner.ApplyCSR(bins, sparse([]float32{1.5, 1, nan, 7, inf, nan}, 2)), "row 2, column 0")
	})
}

func TestArraysOnTheDevice(t *testing.T) {
	t.Run("gpu", func(t *testing.T) {
		dev, values := testdevice.GPU(t), hardRows(rand.New(rand.NewPCG(1, 1)), 300_000)
		s, onDevice := newSketch(t, sketch.Config{Columns: hardColumns, Bins: 100, Device: dev}), st.Upload(t, dev, values)
		st.Check(s.AddOnDevice(onDevice, sketch.DeviceWeights{Groups: []float32{3}, GroupSizes: []int{300_000}}, 0))
		cuts, got, want := st.Must(s.Cuts()), st.Upload(t, dev, make([]uint8, len(values))), make([]uint8, len(values))
		for c, own := range cuts.Values {
			checkCuts(t, sortedColumn(values, nil, hardColumns, c, nan), own, 100)
		}
		st.Check(st.Closing(t, st.Must(sketch.NewBinner[uint8](cuts, sketch.Options{Device: dev}))).ApplyOnDevice(got, onDevice, 0))
		st.Check(st.Closing(t, st.Must(sketch.NewBinner[uint8](cuts, sketch.Options{}))).Apply(want, values))
		if !bytes.Equal(st.Must(gpu.CopyToHost(dev, got)), want) {
			t.Error("the GPU's bins are not the CPU's")
		}
	})
}

func TestStageSurvivesResumingAndMerging(t *testing.T) {
	const rows = 9000
	random := rand.New(rand.NewPCG(3, 3))
	samples := &embedding.Samples{Len: rows, Dense: hardRows(random, rows), Labels: st.Generate(rows, func(int) float32 { return float32(1 + random.IntN(9)) })}
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		config := sketch.Config{Columns: hardColumns, Bins: 16, Device: dev}
		run := func(s *sketch.Sketch, rank int, span loader.Span) {
			stage := s.Stage(sketch.Fields{Values: loader.DenseField(0), Weights: loader.LabelField()})
			ld := st.Must(loader.NewSamples(samples, loader.Config{BatchSize: 1000, Rank: rank, World: 2, Device: dev, Stages: []loader.Stage{stage}}))
			st.Check(st.Deliver(t, st.Closing(t, ld), dev, span))
		}
		stopped, resumed, other := newSketch(t, config), newSketch(t, config), newSketch(t, config)
		run(stopped, 0, loader.Span{To: 4})
		st.Check(resumed.UnmarshalBinary(st.Must(stopped.MarshalBinary())))
		run(stopped, 0, loader.Span{From: 4, To: 9})
		run(resumed, 0, loader.Span{From: 4, To: 9})
		if !reflect.DeepEqual(st.Must(stopped.Cuts()), st.Must(resumed.Cuts())) {
			t.Error("the resumed sketch differs from the one that was saved and went on")
		}
		run(other, 1, loader.Span{To: 9})
		st.Check(resumed.Merge(other))
		if count := st.Must(resumed.Counts())[0]; count.Values != rows {
			t.Errorf("an epoch of %d rows counts as %+v", rows, count)
		}
		for c, cuts := range st.Must(resumed.Cuts()).Values {
			checkCuts(t, sortedColumn(samples.Dense, samples.Labels, hardColumns, c, nan), cuts, config.Bins)
		}
	})
}
