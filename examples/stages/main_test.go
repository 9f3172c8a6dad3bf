package main

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/testdevice"
)

func TestTheStagesFindWhatWasGenerated(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		var out strings.Builder
		if err := run(t.Context(), &out, dev); err != nil {
			t.Fatal(err)
		}
		lines := strings.Split(out.String(), "\n")
		var mean, variance, quartile, median, before, after float64
		_, _ = fmt.Sscanf(lines[0], "price: mean %g, variance %g, quartiles [%g %g", &mean, &variance, &quartile, &median)
		_, _ = fmt.Sscanf(lines[2], "log loss: %g before refitting, %g after", &before, &after)
		// These are a lognormal distribution's.
		wanted := map[*float64]float64{&mean: math.Exp(3.32), &variance: math.Expm1(0.64) * math.Exp(6.64), &quartile: math.Exp(3 - 0.8*0.6745), &median: math.Exp(3)}
		for got, want := range wanted {
			if math.Abs(*got/want-1) > 0.05 {
				t.Errorf("got %v, want about %v", *got, want)
			}
		}
		if after >= 0.8*before || !strings.HasSuffix(lines[3], "a table of 10") {
			t.Errorf("it printed\n%s", &out)
		}
	})
}
