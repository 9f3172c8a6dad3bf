package bench

import (
	"context"

	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/loader/reduce"
	"github.com/edgefeed/edgefeed/loader/refit"
	"github.com/edgefeed/edgefeed/loader/sketch"
)

var stageFamily = family{
	name: "stage",
	usage: `BATCH[/stats][/sketch][/refit]
Shuffled batches of 32 dense columns, borrowed on the device, with those stages.
The refit routes rows through 100 trees of 63 leaves and keeps them.`,
	onCPU: []string{"8192", "8192/stats", "8192/sketch", "8192/refit"},
	onGPU: []string{"8192", "8192/stats", "8192/sketch", "8192/refit"},
	parse: func(params string) (func(*Env) (*Workload, error), bool) {
		var batch int
		variants, ok := parseParams(params, "%d", []any{&batch}, "stats", "sketch", "refit")
		return func(env *Env) (*Workload, error) { return prepareStages(env, batch, variants) }, ok
	},
}

func prepareStages(env *Env, batch int, variants map[string]bool) (*Workload, error) {
	const rows = 1 << 19
	model, err := randomModel(env, 100, 63)
	if err != nil {
		return nil, err
	}
	r := newResources(env)
	stats, err := reduce.NewStats(refitFeatures, reduce.Options{Device: env.Device, Workers: env.Workers})
	r.own(stats, err)
	quantiles, err := sketch.New(sketch.Config{Columns: refitFeatures, Device: env.Device, Workers: env.Workers})
	r.own(quantiles, err)
	refitter, err := refit.New(model, refit.Config{Device: env.Device, Workers: env.Workers})
	if r.own(refitter, err); r.err != nil {
		return r.settle(nil)
	}

	config, dense := loader.Config{BatchSize: batch, Seed: env.Seed, Device: env.Device, Workers: env.Workers}, loader.DenseField(0)
	stages := map[string]loader.Stage{
		"stats": stats.Stage(dense), "sketch": quantiles.Stage(sketch.Fields{Values: dense}),
		"refit": refitter.Stage(refit.Fields{Features: dense, Labels: loader.LabelField()}),
	}
	for variant := range variants {
		config.Stages = append(config.Stages, stages[variant])
	}
	ld, err := loader.NewSamples(&embedding.Samples{Len: rows, Labels: randomFloats(env, rows), Dense: randomNormals(env, rows*refitFeatures)}, config)
	r.own(ld, err)
	return r.settle(streaming(int64(min(batch, rows)), "rows", r.close, func(ctx context.Context, from, to int64) error {
		if refitter.Reset(); env.Device == nil {
			return drain(ld.Borrow(ctx, loader.Span{From: from, To: to}))
		}
		return drain(ld.OnDevice(ctx, loader.Span{From: from, To: to}, 0))
	}))
}
