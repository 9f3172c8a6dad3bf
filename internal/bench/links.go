package bench

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/rng"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

var linkFamily = family{
	name: "link",
	usage: `POSITIVESxNEGATIVES[/degree|/hard|/shared][/typed][/hops][/bags][/host|/keep]
Link batches with checked negatives and distinct nodes, borrowed on the device
that makes them. The negatives are uniform, or weighted by degree, from two hops
away, or shared by the batch. typed deals the edges into 16 relations and the
nodes into 4 types, hops adds two hops (15, 10), and bags the data set's tables.
host borrows the batches on the host, and keep takes them from the plain iterator.`,
	onCPU: []string{"8192x5", "8192x5/keep", "8192x5/bags", "8192x5/degree", "8192x5/typed", "8192x5/hops"},
	onGPU: []string{"1024x5", "8192x5", "65536x16", "8192x5/host", "8192x5/keep", "8192x5/bags", "8192x5/degree", "8192x5/typed", "8192x5/hops"},
	parse: func(params string) (func(*Env) (*Workload, error), bool) {
		var positives, negatives int
		variants, ok := parseParams(params, "%dx%d", []any{&positives, &negatives}, "degree", "hard", "shared", "typed", "hops", "bags", "host", "keep")
		return func(env *Env) (*Workload, error) { return prepareLinks(env, positives, negatives, variants) }, ok
	},
}

var twoHops = sampler.Neighborhood{Fanout: []int{15, 10}}

func prepareLinks(env *Env, positives, negatives int, variants map[string]bool) (*Workload, error) {
	ds, err := env.dataset()
	if err != nil {
		return nil, err
	}
	g, config := ds.Graph, loader.Config{BatchSize: positives, Seed: env.Seed, Device: env.Device, Workers: env.Workers}
	switch {
	case variants["degree"]:
		config.Negatives = sampler.ByDegree(negatives, 0.75)
	case variants["hard"]:
		config.Negatives = sampler.TwoHop(negatives)
	case variants["shared"]:
		config.Negatives = sampler.Shared(sampler.Uniform(negatives))
	default:
		config.Negatives = sampler.Uniform(negatives)
	}
	if variants["typed"] {
		if g, config.Types, err = withTypes(g); err != nil {
			return nil, err
		}
	}
	if variants["hops"] {
		config.Neighbors = twoHops
	}
	if variants["bags"] {
		config.Tables = ds.Tables
	}
	ld, err := loader.New(g, config)
	if err != nil {
		return nil, err
	}
	return batches(ld, env, g.Edges(), "positives", variants), nil
}

// withTypes returns g's edges as a knowledge graph, and the first node of each type.
func withTypes(g *graph.Graph) (typed *graph.Graph, types []int32, err error) {
	const relations, nodeTypes = 16, 4
	offsets, targets := g.CSR()
	opt := graph.Options{Nodes: max(g.Sources(), g.Targets()), Columns: graph.Columns{Relation: make([]int32, len(targets))}}
	for entry := range targets {
		opt.Columns.Relation[entry] = int32(rng.Mix(uint64(entry)) % relations)
	}
	for t := range nodeTypes {
		types = append(types, int32(t*opt.Nodes/nodeTypes))
	}
	typed, err = graph.FromCSR(offsets, targets, opt)
	return typed, types, err
}

// batches returns the workload of a loader whose epoch has so many items.
func batches(ld *loader.Loader, env *Env, items int64, unit string, variants map[string]bool) *Workload {
	// An epoch's last batch is short, so this is the mean.
	return streaming(items/ld.StepsPerEpoch(), unit, ld.Close, func(ctx context.Context, from, to int64) error {
		switch span := (loader.Span{From: from, To: to}); {
		case variants["keep"]:
			return drain(ld.Batches(ctx, span))
		case variants["host"] || env.Device == nil:
			return drain(ld.Borrow(ctx, span))
		default:
			return drain(ld.OnDevice(ctx, span, 0))
		}
	})
}

var hopsFamily = family{
	name: "hops",
	usage: `SEEDS[/host|/keep]
Two hops (15, 10) from nodes that have an edge to follow, relabelled.`,
	onCPU: []string{"1024"},
	onGPU: []string{"1024", "65536"},
	parse: func(params string) (func(*Env) (*Workload, error), bool) {
		var seeds int
		variants, ok := parseParams(params, "%d", []any{&seeds}, "host", "keep")
		return func(env *Env) (*Workload, error) { return prepareHops(env, seeds, variants) }, ok
	},
}

func prepareHops(env *Env, batchSize int, variants map[string]bool) (*Workload, error) {
	ds, err := env.dataset()
	if err != nil {
		return nil, err
	}
	_, targets := ds.Graph.CSR()
	hasEdge := make([]bool, ds.Graph.Targets())
	for _, node := range targets {
		hasEdge[node] = true
	}
	seeds := loader.Seeds{NodeType: len(ds.Labels) - 1}
	for node, has := range hasEdge {
		if has {
			seeds.Nodes = append(seeds.Nodes, int32(node))
		}
	}
	// Whole batches only: a short last one would flatter the mean.
	seeds.Nodes = seeds.Nodes[:max(len(seeds.Nodes)/max(1, batchSize)*batchSize, min(len(seeds.Nodes), batchSize))]
	ld, err := loader.NewSeeds(ds.Graph, seeds, loader.Config{BatchSize: batchSize, Neighbors: twoHops, Seed: env.Seed, Device: env.Device, Workers: env.Workers})
	if err != nil {
		return nil, err
	}
	return batches(ld, env, int64(len(seeds.Nodes)), "seeds", variants), nil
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
