package feed

import (
	"bytes"
	"os"
	"runtime"
	"testing"

	"github.com/edgefeed/edgefeed/loader"
)

// footprint is what a daemon and its reader hold between them.
type footprint struct {
	heap, disk               int64
	goroutines, fds, mapping int
}

// soak streams so many batches and returns the largest footprints of the first tenth and of
// the rest.
func soak(tb testing.TB, batches int64) (early, late footprint) {
	f := newFixture(tb, nil)
	f.config.Span, f.config.Ahead, f.config.BatchesPerFile = loader.Span{To: batches}, 4, 25
	d := f.start(nil)
	for b, err := range f.open(ReadOptions{}).Borrow(tb.Context(), 0) {
		check(tb, err)
		if b.Step%(batches/50) != 0 {
			continue
		}
		// With the daemon at rest, its garbage does not count.
		eventually(tb, "the daemon is ahead", func() bool { s := d.Stats(); return s.LeadFiles == 4 && s.Position == b.Step })
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		_, disk := f.usage()
		fds, _ := os.ReadDir("/proc/self/fd")
		maps, _ := os.ReadFile("/proc/self/maps")
		most := &late
		if b.Step < batches/10 {
			most = &early
		}
		*most = footprint{
			max(most.heap, int64(memory.HeapAlloc)), max(most.disk, disk), max(most.goroutines, runtime.NumGoroutine()),
			max(most.fds, len(fds)), max(most.mapping, bytes.Count(maps, []byte(".arrow"))),
		}
	}
	check(tb, d.wait())
	if late.heap > early.heap+128<<10 || late.disk > early.disk*11/10 ||
		late.goroutines > early.goroutines+4 || late.fds > early.fds+2 || late.mapping > 1 {
		tb.Errorf("the footprint grew from %+v to %+v", early, late)
	}
	return early, late
}

func TestMemoryAndDiskStayFlat(t *testing.T) {
	if testing.Short() {
		t.Skip("streams 20,000 batches")
	}
	soak(t, 20_000)
}

func BenchmarkMillionBatches(b *testing.B) {
	for b.Loop() {
		early, late := soak(b, 1_000_000)
		b.ReportMetric(float64(early.heap), "early-heap-B")
		b.ReportMetric(float64(late.heap), "late-heap-B")
		b.ReportMetric(float64(early.disk), "early-disk-B")
		b.ReportMetric(float64(late.disk), "late-disk-B")
	}
}
