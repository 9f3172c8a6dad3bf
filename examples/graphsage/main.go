// Graphsage trains GraphSAGE on GoMLX to predict the links of a graph whose nodes have words.
// It is a module of its own, so that edgefeed does not depend on GoMLX.
//
//	cd examples/graphsage
//	go run .                                              # generated papers
//	go run . -columns 1..1433 cora.cites cora.content     # edges, and a row for each node
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/gomlx/gomlx/backends"
	_ "github.com/gomlx/gomlx/backends/simplego" // pure Go; backends/default adds XLA
	"github.com/gomlx/gomlx/pkg/core/tensors"
	ml "github.com/gomlx/gomlx/pkg/ml/context"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/eval"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// hops is also the number of layers.
const hops = 2

type settings struct {
	edges, words, columns string
	test                  bool
	width, batch, fanout  int
	epochs                int64
	rate, dropout         float64
	seed                  uint64
}

func parse(args []string) (s settings) {
	flags := flag.NewFlagSet("graphsage [flags] [EDGES WORDS]", flag.ExitOnError)
	flags.StringVar(&s.columns, "columns", "1..", "the columns of WORDS that say which words a node has; column 0 is its id")
	flags.BoolVar(&s.test, "test", false, "measure on the test part too; choose the settings without it")
	flags.IntVar(&s.width, "width", 32, "values in an embedding")
	flags.IntVar(&s.batch, "batch", 512, "edges in a step")
	flags.IntVar(&s.fanout, "fanout", 5, "neighbours of a node in each hop of training")
	flags.Int64Var(&s.epochs, "epochs", 5, "passes over the training edges")
	flags.Float64Var(&s.rate, "rate", 0.01, "Adam's learning rate")
	flags.Float64Var(&s.dropout, "dropout", 0.3, "share of the words that each step leaves out")
	flags.Uint64Var(&s.seed, "seed", 1, "seed of the training; the split and the evaluation stay fixed")
	_ = flags.Parse(args) // exits on an error
	if flags.NArg() > 2 {
		log.Fatalf("%q is one argument too many; flags go first", flags.Arg(2))
	}
	s.edges, s.words = flags.Arg(0), flags.Arg(1)
	return s
}

func main() {
	log.SetFlags(0)
	if _, err := run(context.Background(), parse(os.Args[1:])); err != nil {
		log.Fatal(err)
	}
}

// run trains a model and returns its result on the last part measured.
func run(ctx context.Context, s settings) (result eval.Comparison, err error) {
	switch {
	case s.width < 1 || s.fanout == 0 || s.dropout < 0 || s.dropout >= 1:
		return result, errors.New("-width and -fanout must be at least 1, and -dropout from 0 to below 1")
	case s.edges == "":
		folder, err := os.MkdirTemp("", "papers-")
		if err != nil {
			return result, err
		}
		defer func() { _ = os.RemoveAll(folder) }()
		if err := generate(folder, &s); err != nil {
			return result, err
		}
	case s.words == "":
		return result, errors.New("give two files: the edges, and the nodes' words")
	}
	embeddings, err := train(ctx, s)
	if err != nil {
		return result, err
	}
	if result, err = measure(ctx, s, embeddings, datasets.Valid); err != nil || !s.test {
		return result, err
	}
	return measure(ctx, s, embeddings, datasets.Test)
}

func open(s settings, part datasets.Part) (*datasets.Dataset, error) {
	return datasets.Open(s.edges, datasets.Options{
		Undirected: true, Split: datasets.Split{Train: 0.85, Valid: 0.05, Test: 0.1}, Part: part,
		NodeTables: []datasets.NodeTable{{Path: s.words, ID: "0", Bags: []datasets.BagColumns{{Name: "words", Indicators: []string{s.columns}}}}},
	})
}

// train returns an embedding for each node. It sees only the training edges.
func train(ctx context.Context, s settings) ([][]float32, error) {
	ds, err := open(s, datasets.Train)
	if err != nil {
		return nil, err
	}
	defer func() { _ = ds.Close() }()
	backend, err := backends.New()
	if err != nil {
		return nil, err
	}
	defer backend.Finalize()
	m, vars := model{s, int(ds.Tables[0].Rows)}, ml.New().Checked(false)
	learn, learnErr := ml.NewExec(backend, vars, m.learn)
	embed, embedErr := ml.NewExec(backend, vars, m.embed)
	if err := errors.Join(learnErr, embedErr, vars.SetRNGStateFromSeed(int64(s.seed))); err != nil {
		return nil, err
	}

	// The loader keeps a batch's edges out of its neighbourhoods, so the model cannot just look
	// them up. With fixed shapes, GoMLX compiles the step once.
	ld, err := loader.New(ds.Graph, loader.Config{
		BatchSize: s.batch, Negatives: sampler.Uniform(1), Neighbors: neighborhood(s.fanout),
		Tables: ds.Tables, FixedShapes: true, Seed: s.seed,
	})
	if err != nil {
		return nil, err
	}
	defer ld.Close()
	for b, err := range ld.Borrow(ctx, ld.Epochs(0, s.epochs)) {
		if err == nil {
			_, err = learn.Exec1(inputs(b)...)
		}
		if err != nil {
			return nil, err
		}
	}
	return embedAll(ctx, s, ds, embed)
}

func neighborhood(fanout int) sampler.Neighborhood {
	return sampler.Neighborhood{Fanout: slices.Repeat([]int{fanout}, hops)}
}

// embedAll embeds each node from all of its neighbours.
func embedAll(ctx context.Context, s settings, ds *datasets.Dataset, embed *ml.Exec) ([][]float32, error) {
	ld, err := loader.NewSeeds(ds.Graph, loader.Seeds{}, loader.Config{
		BatchSize: 4096, Neighbors: neighborhood(sampler.All), Tables: ds.Tables, FixedShapes: true,
	})
	if err != nil {
		return nil, err
	}
	defer ld.Close()
	embeddings := make([][]float32, ds.Graph.Sources())
	for b, err := range ld.Borrow(ctx, ld.Epochs(0, 1)) {
		if err != nil {
			return nil, err
		}
		output, err := embed.Exec1(inputs(b)...)
		if err != nil {
			return nil, err
		}
		values, err := tensors.CopyFlatData[float32](output)
		if err != nil {
			return nil, err
		}
		for i, seed := range b.Seeds {
			if b.Mask[i] != 0 {
				embeddings[b.Nodes[0][seed]] = slices.Clone(values[int(seed)*s.width:][:s.width])
			}
		}
	}
	return embeddings, nil
}

// measure sets a part's edges against as many non-edges.
func measure(ctx context.Context, s settings, embeddings [][]float32, which datasets.Part) (result eval.Comparison, err error) {
	ds, err := open(s, which)
	if err != nil {
		return result, err
	}
	defer func() { _ = ds.Close() }()
	newPart := eval.Validation
	if which == datasets.Test {
		newPart = eval.Test
	}
	part, err := newPart(ds.Graph, ds.Known, eval.Options{})
	if err != nil {
		return result, err
	}
	pairs, err := part.SamplePairs(ctx, int(ds.Graph.Edges()))
	if err != nil {
		return result, err
	}
	if result, err = eval.Compare(cosines(embeddings, pairs.Src, pairs.Dst), cosines(embeddings, pairs.NegSrc, pairs.NegDst)); err != nil {
		return result, err
	}
	fmt.Printf("%v: %v\n", which, result)
	return result, nil
}

func cosines(embeddings [][]float32, from, to []int32) []float32 {
	scores := make([]float32, len(from))
	for i := range scores {
		for f, value := range embeddings[from[i]] {
			scores[i] += value * embeddings[to[i]][f]
		}
	}
	return scores
}
