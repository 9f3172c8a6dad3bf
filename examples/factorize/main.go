// Factorize trains matrix factorisation to recommend items, and ranks each held-out item
// against all the others.
//
//	go run ./examples/factorize                 # generated ratings
//	go run ./examples/factorize ratings.csv
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/eval"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

type settings struct {
	path                         string
	undirected, unfiltered, test bool
	width, negatives             int
	epochs                       int64
	rate, decay                  float64
	seed                         uint64
}

func parse(args []string) (s settings) {
	flags := flag.NewFlagSet("factorize [flags] [EDGES]", flag.ExitOnError)
	flags.BoolVar(&s.undirected, "undirected", false, "edges join nodes of one set, not users and items")
	flags.BoolVar(&s.unfiltered, "unfiltered", false, "for comparison, train on negatives that may be edges")
	flags.BoolVar(&s.test, "test", false, "measure on the test part too; choose the settings without it")
	flags.IntVar(&s.width, "width", 32, "factors for each node")
	flags.IntVar(&s.negatives, "negatives", 4, "negatives for each positive")
	flags.Int64Var(&s.epochs, "epochs", 20, "passes over the training edges")
	flags.Float64Var(&s.rate, "rate", 0.1, "learning rate at the start; it falls to 0")
	flags.Float64Var(&s.decay, "decay", 0.01, "weight decay")
	flags.Uint64Var(&s.seed, "seed", 1, "seed of the training; the split and the evaluation stay fixed")
	_ = flags.Parse(args) // exits on an error
	if flags.NArg() > 1 {
		log.Fatalf("%q is one argument too many; flags go first", flags.Arg(1))
	}
	s.path = flags.Arg(0)
	return s
}

func main() {
	log.SetFlags(0)
	if _, err := run(context.Background(), parse(os.Args[1:])); err != nil {
		log.Fatal(err)
	}
}

// run trains a model and returns its ranks on the last part measured.
func run(ctx context.Context, s settings) (ranks eval.Ranks, err error) {
	if s.width < 1 {
		return ranks, fmt.Errorf("-width is %d, and must be at least 1", s.width)
	}
	if s.path == "" {
		if s.path, err = generate(); err != nil {
			return ranks, err
		}
		defer func() { _ = os.Remove(s.path) }()
	}
	m, err := train(ctx, s)
	if err != nil {
		return ranks, err
	}
	if ranks, err = measure(ctx, s, m, datasets.Valid); err != nil || !s.test {
		return ranks, err
	}
	return measure(ctx, s, m, datasets.Test)
}

func open(s settings, part datasets.Part) (*datasets.Dataset, error) {
	return datasets.Open(s.path, datasets.Options{
		Bipartite: !s.undirected, Undirected: s.undirected,
		Split: datasets.Split{Train: 0.8, Valid: 0.1, Test: 0.1}, Part: part,
	})
}

func train(ctx context.Context, s settings) (*model, error) {
	ds, err := open(s, datasets.Train)
	if err != nil {
		return nil, err
	}
	defer func() { _ = ds.Close() }()
	ld, err := loader.New(ds.Graph, loader.Config{BatchSize: 4096, Negatives: sampler.Uniform(s.negatives), Seed: s.seed})
	if err != nil {
		return nil, err
	}
	defer ld.Close()

	random := rand.New(rand.NewPCG(s.seed, 0))
	m, span := newModel(ds.Graph, s.width, random), ld.Epochs(0, s.epochs)
	for b, err := range ld.Borrow(ctx, span) {
		if err != nil {
			return nil, err
		}
		rate, decay := float32(s.rate*(1-float64(b.Step)/float64(span.To))), float32(s.decay)
		users, items := b.Sources(), b.Targets()
		for i, src := range b.Src {
			m.learn(users[src], items[b.Dst[i]], 1, rate, decay)
			for _, neg := range b.Neg[i*s.negatives:][:s.negatives] {
				item := items[neg]
				if s.unfiltered {
					item = random.Int32N(int32(ds.Graph.Targets()))
				}
				m.learn(users[src], item, 0, rate, decay)
			}
		}
	}
	return m, nil
}

func measure(ctx context.Context, s settings, m *model, which datasets.Part) (ranks eval.Ranks, err error) {
	ds, err := open(s, which)
	if err != nil {
		return ranks, err
	}
	defer func() { _ = ds.Close() }()
	newPart := eval.Validation
	if which == datasets.Test {
		newPart = eval.Test
	}
	part, err := newPart(ds.Graph, ds.Known, eval.Options{})
	if err != nil {
		return ranks, err
	}
	if ranks, err = part.Rank(ctx, m.scoreAll); err != nil {
		return ranks, err
	}
	pairs, err := part.SamplePairs(ctx, int(ds.Graph.Edges()))
	if err != nil {
		return ranks, err
	}
	sampled, err := eval.Compare(m.scorePairs(pairs.Src, pairs.Dst), m.scorePairs(pairs.NegSrc, pairs.NegDst))
	if err != nil {
		return ranks, err
	}
	fmt.Printf("%v: %v\n%v: %v\n", which, ranks, which, sampled)
	return ranks, nil
}
