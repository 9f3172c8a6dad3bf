package bench

import (
	"context"
	"math/rand/v2"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/par"
	"github.com/edgefeed/edgefeed/loader/sketch"
)

var sketchFamily = family{
	name: "sketch",
	usage: `ROWSxCOLUMNS[/bin][/weighted]
Cuts for 256 bins of normal values that are on the device, and with bin the
values' bins as well.`,
	onCPU: []string{"2000000x32/bin"},
	onGPU: []string{"4194304x32", "4194304x32/bin"},
	parse: func(params string) (func(*Env) (*Workload, error), bool) {
		var rows, columns int
		variants, ok := parseParams(params, "%dx%d", []any{&rows, &columns}, "bin", "weighted")
		return func(env *Env) (*Workload, error) { return prepareSketch(env, rows, columns, variants) }, ok && fits(rows, columns)
	},
}

// fits reports whether sizes are positive and make an array of a sensible length.
func fits(sizes ...int) bool {
	n := 1
	for _, size := range sizes {
		if size < 1 || size > op.MaxLen/n {
			return false
		}
		n *= size
	}
	return true
}

func randomNormals(env *Env, n int) []float32 {
	values := mem.Make[float32](n)
	par.For(par.Workers(env.Workers), n, 1<<16, func(_, from, to int) {
		random := rand.New(rand.NewPCG(env.Seed, uint64(from)))
		for i := from; i < to; i++ {
			values[i] = float32(random.NormFloat64())
		}
	})
	return values
}

func prepareSketch(env *Env, rows, columns int, variants map[string]bool) (*Workload, error) {
	r, values, bins := newResources(env), randomNormals(env, rows*columns), mem.Make[uint8](rows*columns)
	var weights []float32
	if variants["weighted"] {
		weights = randomFloats(env, rows)
	}
	deviceValues, deviceWeights, deviceBins := upload(&r, values), upload(&r, weights), upload(&r, bins)
	s, err := sketch.New(sketch.Config{Columns: columns, Device: env.Device, Workers: env.Workers})
	r.own(s, err)
	return r.settle(repeating(len(values), "values", r.close, func(context.Context, int64) (err error) {
		if s.Reset(); r.gpu == nil {
			err = s.Add(values, sketch.Weights{Rows: weights})
		} else {
			err = s.AddOnDevice(deviceValues, sketch.DeviceWeights{Rows: deviceWeights}, 0)
		}
		if err != nil {
			return err
		}
		cuts, err := s.Cuts()
		if err != nil || !variants["bin"] {
			return err
		}
		binner, err := sketch.NewBinner[uint8](cuts, sketch.Options{Device: env.Device, Workers: env.Workers})
		if err != nil {
			return err
		}
		defer binner.Close()
		if r.gpu == nil {
			return binner.Apply(bins, values)
		}
		return binner.ApplyOnDevice(deviceBins, deviceValues, 0)
	}))
}
