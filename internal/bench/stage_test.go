package bench

import (
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/testdevice"
)

func TestTheStagesBenchmarksRun(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		all, err := Select([]string{
			"sketch/900x3/bin/weighted", "refit/500x3x9", "refit/5x1x1", "leafsums/999x7", "reduce/9x8x7/0,-1/max/float16", "stage/64/stats/sketch/refit",
		}, dev != nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, benchmark := range all {
			w, err := benchmark.Prepare(&Env{Device: dev})
			if err != nil {
				t.Fatalf("%s: %v", benchmark.Name, err)
			}
			if err := w.Run(t.Context(), 3); err != nil {
				t.Errorf("%s: %v", benchmark.Name, err)
			}
			w.Close()
		}
	})
	for _, name := range []string{"reduce/8", "reduce/8x0/0", "reduce/8/0/median", "sketch/65536x65536", "refit/1x1x0"} {
		if _, err := Select([]string{name}, false); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}
