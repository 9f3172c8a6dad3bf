package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/graph"
)

var ingestFamily = family{
	name: "ingest",
	usage: `csv[/labels|/text]
A shuffled CSV of the graph's edges, in the page cache, to CSR. Ids are row
numbers, or with labels integers to renumber, or with text words.`,
	onCPU: []string{"csv", "csv/labels"},
	parse: func(params string) (func(*Env) (*Workload, error), bool) {
		variants, ok := parseParams(params, "csv", nil, "labels", "text")
		return func(env *Env) (*Workload, error) { return prepareIngest(env, variants) }, ok
	},
}

func prepareIngest(env *Env, variants map[string]bool) (*Workload, error) {
	ds, err := env.dataset()
	if err != nil {
		return nil, err
	}
	g, prefix := ds.Graph, ""
	opt := datasets.Options{Bipartite: g.Kind() == graph.Bipartite, Workers: env.Workers}
	switch {
	case variants["text"]:
		prefix = "node_"
	case variants["labels"]:
	case opt.Bipartite:
		opt.Nodes, opt.Targets = g.Sources(), g.Targets()
	default:
		opt.Nodes = g.Sources()
	}
	file, err := os.CreateTemp("", "edgefeed-*.csv")
	if err != nil {
		return nil, err
	}
	remove := func() { _, _ = file.Close(), os.Remove(file.Name()) }
	text, rows := shuffledCSV(g, prefix, env.Seed)
	if _, err := file.Write(text); err != nil {
		remove()
		return nil, fmt.Errorf("writing the edges: %w", err)
	}
	return &Workload{Items: int64(rows), Unit: "edges", Close: remove, Run: func(ctx context.Context, calls int64) error {
		for range calls {
			if _, err := datasets.OpenContext(ctx, file.Name(), opt); err != nil {
				return err
			}
		}
		return nil
	}}, nil
}

func shuffledCSV(g *graph.Graph, prefix string, seed uint64) (text []byte, rows int) {
	offsets, targets := g.CSR()
	edges := make([][2]int32, len(targets))
	for u := range g.Sources() {
		for at := offsets[u]; at < offsets[u+1]; at++ {
			edges[at] = [2]int32{int32(u), targets[at]}
		}
	}
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(edges), func(i, j int) { edges[i], edges[j] = edges[j], edges[i] })
	text = []byte("src,dst\n")
	for _, edge := range edges {
		text = append(strconv.AppendInt(append(text, prefix...), int64(edge[0]), 10), ',')
		text = append(strconv.AppendInt(append(text, prefix...), int64(edge[1]), 10), '\n')
	}
	return text, len(edges)
}
