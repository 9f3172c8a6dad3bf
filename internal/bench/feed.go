package bench

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/loader/feed"
	"github.com/edgefeed/edgefeed/sampler"
)

var feedFamily = family{
	name: "feed",
	usage: `POSITIVESxNEGATIVES
Link batches through a daemon's files to a reader, from the daemon's start to
the removal of its folder. The folder is in $TMPDIR: try /dev/shm.`,
	onCPU: []string{"8192x5"},
	onGPU: []string{"8192x5"},
	parse: func(params string) (func(*Env) (*Workload, error), bool) {
		var positives, negatives int
		_, ok := parseParams(params, "%dx%d", []any{&positives, &negatives})
		return func(env *Env) (*Workload, error) { return prepareFeed(env, positives, negatives) }, ok
	},
}

func prepareFeed(env *Env, positives, negatives int) (*Workload, error) {
	ds, err := env.dataset()
	if err != nil {
		return nil, err
	}
	ld, err := loader.New(ds.Graph, loader.Config{
		BatchSize: positives, Negatives: sampler.Uniform(negatives), Seed: env.Seed, Device: env.Device, Workers: env.Workers,
	})
	if err != nil {
		return nil, err
	}
	// A daemon that outlived a run would get ahead while the clock is stopped.
	return streaming(ds.Graph.Edges()/ld.StepsPerEpoch(), "positives", ld.Close, func(ctx context.Context, from, to int64) error {
		return serveAndRead(ctx, ld, loader.Span{From: from, To: to})
	}), nil
}

func serveAndRead(ctx context.Context, ld *loader.Loader, span loader.Span) (err error) {
	dir, err := os.MkdirTemp("", "edgefeed-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	daemon, err := feed.Claim(dir, 0)
	if err != nil {
		return err
	}
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return errors.Join(daemon.Serve(ctx, ld, feed.Config{Span: span}), daemon.Close()) })
	both.Go(func() error {
		reader, err := feed.Open(ctx, dir, feed.ReadOptions{})
		if err != nil {
			return err
		}
		return drain(reader.Borrow(ctx, span.From))
	})
	return both.Wait()
}
