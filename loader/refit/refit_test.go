package refit_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/stage"
	st "github.com/edgefeed/edgefeed/internal/stage/stagetest"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/loader/refit"
)

func newRefitter(tb testing.TB, model *refit.Model, config refit.Config) *refit.Refitter {
	return st.Closing(tb, st.Must(refit.New(model, config)))
}

// manyRows has enough for several workers, and for a refitter to grow several times.
func manyRows(model *refit.Model) refit.Rows {
	const n = 20_000
	random := rand.New(rand.NewPCG(1, 1))
	return refit.Rows{
		Features:      st.Generate(n*len(model.Features()), func(int) float32 { return float32(random.NormFloat64()) }),
		Labels:        st.Generate(n, func(int) float32 { return float32(random.IntN(max(2, model.Classes()))) }),
		Weights:       st.Generate(n, func(int) float32 { return float32(math.Exp(3 * random.NormFloat64())) }),
		InitialScores: st.Generate(n*model.Classes(), func(int) float64 { return float64(random.Float32()) }),
	}
}

func TestOneRow(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		rows, config := refit.Rows{Features: []float32{0, 40}, Labels: []float32{6}}, refit.Config{Params: &refit.Params{Decay: 0.5}, Device: dev}
		wantNear(t, "values", leafValues(st.Must(refit.Refit(t.Context(), st.Must(parse(stump)), rows, config))), []float64{5, 13}, 1e-12)
	})
}

func TestUnbalancedClassesAreWeighted(t *testing.T) {
	text := withParameters(changed(stump, "regression", "binary sigmoid:1"), "is_unbalance: 1", "refit_decay_rate: 0")
	rows := refit.Rows{Features: []float32{0, 1, 0, 1, 0, 1, 0, 40}, Labels: []float32{1, 0, 0, 0}}
	// The positive counts three times, so the first leaf's sums are -1.5+1 and 5/4.
	wantNear(t, "values", leafValues(st.Must(refit.Refit(t.Context(), st.Must(parse(text)), rows, refit.Config{}))), []float64{0.4, -2}, 1e-12)
}

func TestSameBitsForAnyWorkersAndRun(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		c := readCase("multiclass")
		c.rows = manyRows(c.model)
		first := c.refit(t, refit.Config{Device: dev, Workers: 1})
		for _, workers := range []int{2, 5} {
			wantNear(t, "values", leafValues(c.refit(t, refit.Config{Device: dev, Workers: workers})), leafValues(first), 0)
		}
		wantNear(t, "values beside the CPU's", leafValues(first), leafValues(c.refit(t, refit.Config{})), 1e-9)
	})
}

func TestOwnGradientsStandInForAnyObjective(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		c := readCase("regression_weights")
		want := leafValues(c.refit(t, refit.Config{}))
		c.model = st.Must(parse(changed(c.text("model_before.txt"), "objective=regression", "objective=huber")))
		got := c.refit(t, refit.Config{Device: dev, Gradients: func(round *refit.Round) error {
			for row, weight := range round.Weights {
				round.Gradients[row], round.Hessians[row] = float32(round.Scores[row]-float64(round.Labels[row]))*weight, weight
			}
			return nil
		}})
		wantNear(t, "values", leafValues(got), want, 0)
	})
}

func TestStageGivesTheStandaloneModelAfterResumingAndMerging(t *testing.T) {
	model := readCase("multiclass").model
	rows, width, classes := manyRows(model), len(model.Features()), model.Classes()
	samples := &embedding.Samples{Len: int64(len(rows.Labels)), Dense: rows.Features}
	for row, label := range rows.Labels {
		samples.Labels = append(append(samples.Labels, st.Narrow(rows.InitialScores[row*classes:][:classes])...), label, rows.Weights[row])
	}
	labels := loader.LabelField()
	fields := refit.Fields{
		Features: loader.DenseField(0), Labels: labels.Columns(classes), Weights: labels.Columns(classes + 1),
		InitialScores: labels.Columns(st.Generate(classes, func(k int) int { return k })...),
	}
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		run := func(r *refit.Refitter, rank int, span loader.Span) *refit.Refitter {
			config := loader.Config{BatchSize: 1500, Rank: rank, World: 2, Device: dev, Stages: []loader.Stage{r.Stage(fields)}}
			st.Check(st.Deliver(t, st.Closing(t, st.Must(loader.NewSamples(samples, config))), dev, span))
			return r
		}
		config := refit.Config{Device: dev}
		resumed := newRefitter(t, model, config)
		st.Check(resumed.UnmarshalBinary(st.Must(run(newRefitter(t, model, config), 0, loader.Span{To: 8}).MarshalBinary())))
		st.Check(run(resumed, 0, loader.Span{From: 8, To: 14}).Merge(run(newRefitter(t, model, config), 1, loader.Span{To: 14})))
		if textOf(st.Must(resumed.Refit(t.Context()))) != textOf(st.Must(refit.Refit(t.Context(), model, rows, config))) || resumed.Rows()*width != len(rows.Features) {
			t.Errorf("the stage has %d rows, and gives another model", resumed.Rows())
		}
	})
}

func TestRowsOnTheDevice(t *testing.T) {
	t.Run("gpu", func(t *testing.T) {
		dev, c := testdevice.GPU(t), readCase("regression_init_score")
		r := newRefitter(t, c.model, refit.Config{Device: dev, Params: &c.params})
		st.Check(r.AddOnDevice(refit.DeviceRows{
			Features64: st.Upload(t, dev, c.rows.Features64), Labels: st.Upload(t, dev, c.rows.Labels), InitialScores: st.Upload(t, dev, c.rows.InitialScores),
		}, 0))
		wantNear(t, "values", leafValues(st.Must(r.Refit(t.Context()))), leafValues(c.refit(t, refit.Config{})), 0)
	})
}

func TestBadRowsAreNamedAndNoneIsKept(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		model := readCase("multiclass").model
		for phrase, spoil := range map[string]func(*refit.Rows){
			"row 9000 has -2: a weight":      func(r *refit.Rows) { r.Weights[9000] = -2 },
			"row 7 has 99: a label":          func(r *refit.Rows) { r.Labels[7] = 99 },
			"row 1 has +Inf: an initial":     func(r *refit.Rows) { r.InitialScores[model.Classes()+1] = math.Inf(1) },
			"19999 labels for 20000 rows":    func(r *refit.Rows) { r.Labels = r.Labels[1:] },
			"Features64, but not both":       func(r *refit.Rows) { r.Features64 = []float64{1} },
			"3 initial scores, and the rows": func(r *refit.Rows) { r.InitialScores = r.InitialScores[:3] },
		} {
			r, rows := newRefitter(t, model, refit.Config{Device: dev}), manyRows(model)
			spoil(&rows)
			st.WantError(t, r.Add(rows), phrase)
			st.WantError(t, st.ErrorOf(r.Refit(t.Context())), "no rows")
		}
	})
}

func TestTheBudgetIsKept(t *testing.T) {
	model := st.Must(parse(stump))
	r, two := newRefitter(t, model, refit.Config{MemoryBudget: 3 * model.RowBytes()}), refit.Rows{Features: make([]float32, 4), Labels: make([]float32, 2)}
	st.Check(r.Add(two))
	if st.WantError(t, r.Add(two), "4 rows", "MemoryBudget"); r.Rows() != 2 {
		t.Errorf("%d rows are kept", r.Rows())
	}
}

func TestRefitStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	c := readCase("binary")
	if _, err := refit.Refit(ctx, c.model, c.rows, refit.Config{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// The stored rows are stump's ages 20 and 40, with the labels 2 and 6.
const storedRows = "testdata/rows-v1"

func TestStoredRowsAreStillReadButOnlyForTheirSplits(t *testing.T) {
	r := newRefitter(t, st.Must(parse(stump)), refit.Config{Params: &refit.Params{}})
	st.Check(r.UnmarshalBinary(st.Stored(storedRows)))
	wantNear(t, "values", leafValues(st.Must(r.Refit(t.Context()))), []float64{2, 6}, 1e-12)
	other := newRefitter(t, st.Must(parse(changed(stump, "=30", "=31"))), refit.Config{})
	st.WantError(t, other.UnmarshalBinary(st.Stored(storedRows)), "other splits")
	st.WantError(t, other.Merge(r), "other splits")
}

func FuzzSavedState(f *testing.F) {
	f.Add(st.Unseal(st.Stored(storedRows)))
	f.Add(st.Unseal(st.Stored(storedSums)))
	model := st.Must(parse(stump))
	f.Fuzz(func(t *testing.T, body []byte) {
		r, sums := newRefitter(t, model, refit.Config{MemoryBudget: 1 << 12}), newSums(t, 2, refit.Options{})
		state := stage.Seal(slices.Clip(body))
		if r.UnmarshalBinary(state) == nil {
			_, _ = r.Refit(t.Context())
		} else if r.Rows() != 0 {
			t.Error("state that was refused left rows behind")
		}
		if sums.UnmarshalBinary(state) == nil {
			st.Must(refit.Params{PathSmooth: 1}.LeafValues(model.Tree(0), sums.Leaves()))
		}
	})
}
