package reduce_test

import (
	"bytes"
	"math"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/stage"
	st "github.com/edgefeed/edgefeed/internal/stage/stagetest"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/loader/reduce"
)

func newStats(tb testing.TB, options reduce.Options) *reduce.Stats {
	return st.Closing(tb, st.Must(reduce.NewStats(2, options)))
}

// Summing squares would lose the variance of the first column beside its mean.
func TestStatsOfAnEpochSurviveResumingAndMerging(t *testing.T) {
	const rows, base = 5000, 16_000_000
	samples := &embedding.Samples{Len: rows}
	for row := range rows {
		samples.Dense = append(samples.Dense, base+float32(row), float32(math.NaN()))
	}
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		run := func(rank, workers int, saved []byte, span loader.Span) []byte {
			stats := newStats(t, reduce.Options{Device: dev, Workers: workers})
			if saved != nil {
				st.Check(stats.UnmarshalBinary(saved))
			}
			config := loader.Config{BatchSize: 600, Rank: rank, World: 2, Device: dev, Workers: workers, Stages: []loader.Stage{stats.Stage(loader.DenseField(0))}}
			st.Check(st.Deliver(t, st.Closing(t, st.Must(loader.NewSamples(samples, config))), dev, span))
			return st.Must(stats.MarshalBinary())
		}
		whole := run(0, 1, nil, loader.Span{To: 9})
		if resumed := run(0, 3, run(0, 2, nil, loader.Span{To: 4}), loader.Span{From: 4, To: 9}); !bytes.Equal(whole, resumed) {
			t.Error("resuming with other workers gives other bits")
		}
		all, other := newStats(t, reduce.Options{}), newStats(t, reduce.Options{})
		st.Check(all.UnmarshalBinary(whole))
		st.Check(other.UnmarshalBinary(run(1, 1, nil, loader.Span{To: 9})))
		st.Check(all.Merge(other))
		got, empty := all.Columns()[0], all.Columns()[1]
		const mean, variance = base + (rows-1)/2.0, (rows*rows - 1) / 12.0
		if got.Count != rows || got.Min != base || got.Max != base+rows-1 ||
			!st.Near(got.Mean, mean, 1e-7) || !st.Near(got.Sum, rows*mean, 1e-3) || !st.Near(got.Variance, variance, 1e-4) {
			t.Errorf("got %+v, want the mean %v and the variance %v", got, mean, variance)
		}
		if empty.Count != 0 || empty.Sum != 0 || !math.IsNaN(empty.Mean) || !math.IsNaN(empty.Min) {
			t.Errorf("a column of NaN has %+v", empty)
		}
	})
}

func TestStatsRefuseOtherShapes(t *testing.T) {
	stats, wider := newStats(t, reduce.Options{}), st.Closing(t, st.Must(reduce.NewStats(3, reduce.Options{})))
	st.WantError(t, stats.Add(make([]float32, 3)), "whole rows")
	st.WantError(t, stats.Merge(wider), "3 columns")
	st.WantError(t, stats.UnmarshalBinary(st.Must(wider.MarshalBinary())), "3 columns")
	stats.Close()
	st.WantError(t, stats.Add(make([]float32, 2)), "Close")
}

const storedStats = "testdata/stats-v1"

func TestStoredStatsAreStillRead(t *testing.T) {
	stats := newStats(t, reduce.Options{})
	st.Check(stats.UnmarshalBinary(st.Stored(storedStats)))
	if got, want := stats.Columns()[1], (reduce.Summary{Count: 2, Sum: 8, Mean: 4, Variance: 4, Min: 2, Max: 6}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func FuzzSavedStats(f *testing.F) {
	f.Add(st.Unseal(st.Stored(storedStats)))
	f.Fuzz(func(t *testing.T, body []byte) {
		stats := newStats(t, reduce.Options{})
		if stats.UnmarshalBinary(stage.Seal(body)) == nil {
			st.Check(stats.Add([]float32{1, 2}))
			stats.Columns()
		}
	})
}
