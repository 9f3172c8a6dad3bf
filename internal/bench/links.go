package bench

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

var linkFamily = family{
	name: "link",
	usage: `POSITIVESxNEGATIVES[/bags][/host|/keep]
Link batches with checked negatives and distinct nodes, borrowed on the device
that makes them. bags adds the data set's tables, host borrows the batches on
the host, and keep takes them from the plain iterator.`,
	onCPU: []string{"8192x5", "8192x5/keep", "8192x5/bags"},
	onGPU: []string{"1024x5", "8192x5", "65536x16", "8192x5/host", "8192x5/keep", "8192x5/bags"},
	parse: func(params string) (func(*Env) (*Workload, error), bool) {
		var positives, negatives int
		variants, ok := parseParams(params, "%dx%d", []any{&positives, &negatives}, "bags", "host", "keep")
		return func(env *Env) (*Workload, error) { return prepareLinks(env, positives, negatives, variants) }, ok
	},
}

func prepareLinks(env *Env, positives, negatives int, variants map[string]bool) (*Workload, error) {
	ds, err := env.dataset()
	if err != nil {
		return nil, err
	}
	config := loader.Config{
		BatchSize: positives, Negatives: sampler.Uniform(negatives), Seed: env.Seed, Device: env.Device, Workers: env.Workers,
	}
	if variants["bags"] {
		config.Tables = ds.Tables
	}
	ld, err := loader.New(ds.Graph, config)
	if err != nil {
		return nil, err
	}
	// An epoch's last batch is short, so this is the mean.
	items := ds.Graph.Edges() / ld.StepsPerEpoch()
	return streaming(items, "positives", ld.Close, func(ctx context.Context, from, to int64) error {
		switch span := (loader.Span{From: from, To: to}); {
		case variants["keep"]:
			return drain(ld.Batches(ctx, span))
		case variants["host"] || env.Device == nil:
			return drain(ld.Borrow(ctx, span))
		default:
			return drain(ld.OnDevice(ctx, span, 0))
		}
	}), nil
}

var negativesFamily = family{
	name: "negatives",
	usage: `COUNT[/host]
Distinct pairs from all the non-edges, borrowed on the device that makes them,
or with host on the host.`,
	onCPU: []string{"65536", "1048576"},
	onGPU: []string{"8192", "65536", "1048576", "16777216"},
	parse: func(params string) (func(*Env) (*Workload, error), bool) {
		var count int
		variants, ok := parseParams(params, "%d", []any{&count}, "host")
		return func(env *Env) (*Workload, error) { return prepareNegatives(env, count, variants["host"]) }, ok
	},
}

func prepareNegatives(env *Env, count int, onHost bool) (*Workload, error) {
	ds, err := env.dataset()
	if err != nil {
		return nil, err
	}
	s, err := sampler.NewPairSampler(ds.Graph, sampler.Global(count), sampler.Options{Seed: env.Seed, Device: env.Device, Workers: env.Workers})
	if err != nil {
		return nil, err
	}
	return streaming(int64(count), "pairs", s.Close, func(ctx context.Context, from, to int64) error {
		if onHost || env.Device == nil {
			return drain(s.Borrow(ctx, from, to))
		}
		return drain(s.OnDevice(ctx, from, to, 0))
	}), nil
}

// streaming returns a workload that never runs a step twice, which would find its data
// in the caches.
func streaming(items int64, unit string, closeAll func(), run func(ctx context.Context, from, to int64) error) *Workload {
	var position int64
	return &Workload{Items: items, Unit: unit, Pipelined: true, Close: closeAll, Run: func(ctx context.Context, calls int64) error {
		position += calls
		return run(ctx, position-calls, position)
	}}
}

func drain[T any](items iter.Seq2[T, error]) error {
	for _, err := range items {
		if err != nil {
			return err
		}
	}
	return nil
}

// parseParams reads sizes in the given format, then any of the known variants.
func parseParams(params, format string, sizes []any, known ...string) (variants map[string]bool, ok bool) {
	parts := strings.Split(params, "/")
	_, err := fmt.Sscanf(parts[0]+"\n", format+"\n", sizes...)
	ok, variants = err == nil, map[string]bool{}
	for _, variant := range parts[1:] {
		variants[variant], ok = true, ok && slices.Contains(known, variant)
	}
	return variants, ok
}
