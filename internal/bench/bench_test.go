package bench

import (
	"strings"
	"testing"
	"time"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/testdevice"
)

func BenchmarkCPU(b *testing.B) { benchmarkAll(b, nil) }
func BenchmarkGPU(b *testing.B) { benchmarkAll(b, testdevice.GPU(b)) }

func benchmarkAll(b *testing.B, dev device.Device) {
	all, err := Select(nil, dev != nil)
	if err != nil {
		b.Fatal(err)
	}
	env := &Env{Device: dev}
	for _, benchmark := range all {
		b.Run(benchmark.Name, func(b *testing.B) {
			w, err := benchmark.Prepare(env)
			if err != nil {
				b.Fatal(err)
			}
			defer w.Close()
			if err := w.Run(b.Context(), min(int64(b.N), 16)); err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			b.ResetTimer()
			if err := w.Run(b.Context(), int64(b.N)); err != nil {
				b.Fatal(err)
			}
			b.StopTimer()
			b.ReportMetric(float64(w.Items)*float64(b.N)/b.Elapsed().Seconds(), w.Unit+"/s")
		})
	}
}

func TestEveryVariantRunsOnTheUsersData(t *testing.T) {
	ds, err := datasets.Generate(datasets.Synthetic{Nodes: 500, Edges: 2000, Tables: []datasets.SyntheticTable{{Name: "t", Rows: 9, MeanBag: 2}}})
	if err != nil {
		t.Fatal(err)
	}
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		all, err := Select([]string{"link/64x2", "link/64x2/bags/host", "link/64x0/keep", "feed/64x2", "negatives/50", "negatives/50/host",
			"link/64x2/degree/typed/hops", "link/64x2/hard", "link/64x9/shared", "hops/30",
			"sanitize/2x8x3/moving", "pooled/2x8x3x4/weighted/skewed/int8", "dedup/2x8x3", "unique/100"}, dev != nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, benchmark := range all {
			result, err := benchmark.Measure(t.Context(), &Env{Device: dev, Data: ds}, time.Millisecond)
			if err != nil || result.Millis <= 0 || result.LatencyMillis <= 0 || result.PerSecond <= 0 {
				t.Errorf("%s: %+v, %v", benchmark.Name, result, err)
			}
		}
	})
}

func TestBadNamesAreExplained(t *testing.T) {
	for name, want := range map[string]string{
		"lnik": "negatives/COUNT", "link/5": "POSITIVESxNEGATIVES", "link/5x5x": "the form is", "negatives/5/keep": "COUNT[/host]",
	} {
		if _, err := Select([]string{name}, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, want)
		}
	}
}
