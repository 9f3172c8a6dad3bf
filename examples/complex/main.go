// Complex trains ComplEx on a knowledge graph, and ranks the head and the tail of each
// held-out triple against all entities.
//
//	go run ./examples/complex           # generated triples
//	go run ./examples/complex wn18rr    # a folder of train, valid and test files
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/eval"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// chunk is the number of triples that share a set of negatives.
const chunk = 64

type settings struct {
	path                    string
	split, unfiltered, test bool
	width, negatives        int
	epochs                  int64
	rate, penalty           float64
	seed                    uint64
}

func parse(args []string) (s settings) {
	flags := flag.NewFlagSet("complex [flags] [TRIPLES]", flag.ExitOnError)
	flags.BoolVar(&s.split, "split", false, "hold out a tenth of the triples for validation and another for test")
	flags.BoolVar(&s.unfiltered, "unfiltered", false, "train against shared negatives even where they are right answers")
	flags.BoolVar(&s.test, "test", false, "measure on the test part too; choose the settings without it")
	flags.IntVar(&s.width, "width", 32, "complex numbers for each entity and relation")
	flags.IntVar(&s.negatives, "negatives", 64, "negatives that each chunk of triples shares")
	flags.Int64Var(&s.epochs, "epochs", 10, "passes over the training triples")
	flags.Float64Var(&s.rate, "rate", 0.5, "Adagrad's learning rate")
	flags.Float64Var(&s.penalty, "penalty", 0.1, "weight of the N3 penalty")
	flags.Uint64Var(&s.seed, "seed", 1, "seed of the training; the split stays fixed")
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
		s.split = true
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
	options := datasets.Options{Triples: true, Part: part}
	if s.split {
		options.Split = datasets.Split{Train: 0.8, Valid: 0.1, Test: 0.1}
	}
	return datasets.Open(s.path, options)
}

func train(ctx context.Context, s settings) (*model, error) {
	ds, err := open(s, datasets.Train)
	if err != nil {
		return nil, err
	}
	defer func() { _ = ds.Close() }()
	if s.negatives < 1 || s.negatives > ds.Graph.Targets() {
		return nil, fmt.Errorf("-negatives is %d, and must be from 1 to the %d entities", s.negatives, ds.Graph.Targets())
	}
	// Shared negatives make the scores of a chunk one matrix product. A coin decides for each
	// chunk whether they replace heads or tails.
	negatives := sampler.Shared(sampler.Uniform(s.negatives)).PerChunk(chunk)
	ld, err := loader.New(ds.Graph, loader.Config{BatchSize: 8 * chunk, Negatives: negatives, Seed: s.seed})
	if err != nil {
		return nil, err
	}
	defer ld.Close()

	m := newModel(ds.Graph, s)
	for b, err := range ld.Borrow(ctx, ld.Epochs(0, s.epochs)) {
		if err != nil {
			return nil, err
		}
		for first := 0; first < len(b.Src); first += chunk {
			m.learn(lessonAt(b, first, s))
		}
		m.entities.update(b.Nodes[0], float32(s.rate))
		m.relations.update(slices.Compact(slices.Sorted(slices.Values(b.Rel))), float32(s.rate))
	}
	return m, nil
}

// lessonAt returns the chunk that starts at a batch's first triple, with entities for positions.
func lessonAt(b *loader.Batch, first int, s settings) (l lesson) {
	entities, end := b.Nodes[0], min(first+chunk, len(b.Src))
	for i := first; i < end; i++ {
		given, answer, head := b.Src[i], b.Dst[i], b.Side[i] == sampler.Head
		if head {
			given, answer = answer, given
		}
		l.queries = append(l.queries, eval.Query{Node: entities[given], Relation: b.Rel[i], Head: head})
		l.answers = append(l.answers, entities[answer])
	}
	for _, position := range b.Shared[first/chunk*s.negatives:][:s.negatives] {
		l.negatives = append(l.negatives, entities[position])
	}
	if !s.unfiltered {
		l.hits = b.Hits[first*s.negatives : end*s.negatives]
	}
	return l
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
	fmt.Printf("%v: %v\n", which, ranks)
	return ranks, nil
}
