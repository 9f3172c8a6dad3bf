package loader_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/chisquare"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

func TestNegativesFollowTheirDistributions(t *testing.T) {
	directed, undirected := randomGraph(1, 20, graph.Options{Nodes: 9}), randomGraph(2, 14, graph.Options{Nodes: 9, Kind: graph.Undirected})
	bipartite := randomGraph(3, 20, graph.Options{Nodes: 7, Targets: 10, Kind: graph.Bipartite})
	triples, lists := randomGraph(4, 24, graph.Options{Nodes: 9, Relations: 3}), randomGraph(5, 40, graph.Options{Nodes: 9})
	weights := []float64{5, 0, 1, 1, 2.5, 0.5, 9, 1, 3}
	type chance func(g plainGraph, q question, node int32) float64
	even := func(plainGraph, question, int32) float64 { return 1 }
	given := func(_ plainGraph, _ question, node int32) float64 { return weights[node] }
	byDegree := func(power float64, sides ...uint8) chance {
		return func(g plainGraph, _ question, node int32) (degree float64) {
			for _, side := range sides {
				degree += g.count(func(f fact) bool { return f.end(side) == node })
			}
			return math.Pow(max(degree, 1), power) * min(degree, 1)
		}
	}
	listed := func(_ plainGraph, q question, node int32) float64 {
		f := q.with(q.side, node)
		return lists.count(func(other fact) bool { return other == fact{f.head, 0, f.tail} })
	}
	const options = sampler.LogProbs | sampler.Mask
	for name, c := range map[string]struct {
		plainGraph
		negatives sampler.Negatives
		chance    chance
	}{
		"uniform":             {directed, sampler.Uniform(2, options), even},
		"uniform triples":     {triples, sampler.Uniform(2), even},
		"uniform heads":       {bipartite, sampler.Uniform(2, sampler.Heads, sampler.Mask), even},
		"uniform, either end": {directed, sampler.Uniform(2, sampler.Heads, sampler.Tails, sampler.Mask), even},
		"undirected triples":  {randomGraph(6, 14, graph.Options{Nodes: 8, Relations: 2, Kind: graph.Undirected}), sampler.Uniform(2), even},
		"weighted":            {directed, sampler.Weighted(2, weights, options), given},
		"weighted triples":    {triples, sampler.Weighted(2, weights, options), given},
		"by degree":           {undirected, sampler.ByDegree(2, 0.75, options), byDegree(0.75, sampler.Tail)},
		"by rarity":           {bipartite, sampler.ByDegree(2, -1.3, options), byDegree(-1.3, sampler.Tail)},
		"heads by degree":     {bipartite, sampler.ByDegree(2, 1, options, sampler.Heads), byDegree(1, sampler.Head)},
		"triples by degree":   {triples, sampler.ByDegree(2, 2, options), byDegree(2, sampler.Head, sampler.Tail)},
		"two hops":            {directed, sampler.TwoHop(2, options), plainGraph.paths},
		"two hops, bipartite": {bipartite, sampler.TwoHop(2, options), plainGraph.paths},
		"two hops, triples":   {triples, sampler.TwoHop(2, options), plainGraph.paths},
		"from lists":          {directed, sampler.FromLists(2, lists.Graph, options), listed},
		"triples from lists":  {triples, sampler.FromLists(2, lists.Graph, options), listed},
	} {
		t.Run(name, func(t *testing.T) {
			ld := open(t, c.Graph, loader.Config{BatchSize: 100, Negatives: c.negatives, Seed: 3})
			counts, oracles := map[question]map[draw]int{}, map[question]oracle{}
			for b, err := range ld.Borrow(t.Context(), ld.Epochs(0, 3000)) {
				for i := range must(b, err).Src {
					q := questionAt(b, i)
					if counts[q] == nil {
						counts[q] = map[draw]int{}
						o := newOracle(c.plainGraph, q, func(node int32) float64 { return c.chance(c.plainGraph, q, node) })
						o.topsUp, o.byPath = b.NegOrigin != nil, strings.HasPrefix(name, "two hops")
						oracles[q] = o
					}
					counts[q][oracles[q].read(t, b, i)]++
				}
			}
			for q, drawn := range counts {
				chisquare.Follows(t, fmt.Sprint(q), drawn, oracles[q].chances())
			}
			if bothSides := c.Relations() > 0 || c.negatives.Has(sampler.Tails); len(counts) != len(c.facts)*map[bool]int{false: 1, true: 2}[bothSides] {
				t.Errorf("%d facts gave %d questions", len(c.facts), len(counts))
			}
		})
	}
}

// draw is two negatives in order.
type draw [2]int32

// oracle has the weight of each allowed node. all includes those that are not allowed.
type oracle struct {
	weights        map[int32]float64
	all            float64
	topsUp, byPath bool
}

func newOracle(g plainGraph, q question, weight func(int32) float64) oracle {
	o := oracle{weights: map[int32]float64{}}
	for node := range int32([]int{g.Targets(), g.Sources()}[q.side]) {
		if o.all += weight(node); g.allows(q, node) {
			o.weights[node] = weight(node)
		}
	}
	return o
}

// next returns the chance of each node after one that is taken.
func (o oracle) next(taken int32) map[int32]float64 {
	for _, evenly := range []bool{false, true} {
		chances, total := map[int32]float64{}, 0.0
		for node, weight := range o.weights {
			if evenly && o.topsUp {
				weight = 1
			}
			if node != taken && weight > 0 {
				chances[node], total = weight, total+weight
			}
		}
		for node := range chances {
			chances[node] /= total
		}
		if total > 0 {
			return chances
		}
	}
	return map[int32]float64{sampler.Missing: 1}
}

func (o oracle) chances() map[draw]float64 {
	chances := map[draw]float64{}
	for first, p := range o.next(sampler.Missing) {
		for second, q := range o.next(first) {
			chances[draw{first, second}] = p * q
		}
	}
	return chances
}

// read returns a positive's negatives, and checks what the batch says of them.
func (o oracle) read(t *testing.T, b *loader.Batch, i int) (d draw) {
	for j, position := range b.Neg[2*i:][:2] {
		if d[j] = sampler.Missing; position == sampler.Missing {
			continue
		}
		d[j] = b.Nodes[b.NegativeType()][position]
		if o.topsUp && (b.NegOrigin[2*i+j] == sampler.TopUp) != (o.weights[d[j]] == 0) {
			t.Fatalf("node %d of weight %v has the origin %d", d[j], o.weights[d[j]], b.NegOrigin[2*i+j])
		}
		if b.NegLogProb == nil {
			continue
		}
		want, got := o.next(sampler.Missing)[d[j]], math.Exp(float64(b.NegLogProb[2*i+j]))
		if o.weights[d[j]] == 0 {
			want = 1 / float64(len(o.weights))
		} else if o.byPath {
			want = o.weights[d[j]] / o.all
		}
		if math.Abs(got/want-1) > 1e-5 {
			t.Fatalf("node %d has the probability %v, want %v", d[j], got, want)
		}
	}
	return d
}

func TestMixturesNameTheirPartsAndNeverRepeat(t *testing.T) {
	g := randomGraph(7, 300, graph.Options{Nodes: 60})
	even := make([]float64, 60)
	for node := 0; node < 60; node += 2 {
		even[node] = 1
	}
	ld := open(t, g.Graph, loader.Config{BatchSize: 64, Negatives: sampler.Mix(sampler.Weighted(4, even), sampler.TwoHop(3), sampler.Uniform(20))})
	for _, b := range collect(t, ld.Epoch(t.Context(), 0)) {
		for i := range b.Src {
			q, drawn, origins := questionAt(b, i), b.Neg[27*i:][:27], b.NegOrigin[27*i:][:27]
			for j, position := range drawn {
				node, part := b.Targets()[position], int8(min(2, max(0, (j-1)/3)))
				hard := origins[j] == 1 && g.paths(q, node) > 0
				if !g.allows(q, node) || slices.Index(drawn, position) != j || (part == 0 && node%2 != 0) ||
					(part == 1 && !hard && origins[j] != sampler.TopUp) || (part != 1 && origins[j] != part) {
					t.Fatalf("negative %d of %v is node %d, from part %d", j, q, node, origins[j])
				}
			}
		}
	}
}

func TestSharedNegativesMarkTheirHits(t *testing.T) {
	weights := []float64{5, 0, 1, 1, 2.5, 0.5, 9, 1, 3}
	negatives := sampler.Mix(sampler.InBatch(sampler.LogProbs), sampler.Shared(sampler.Weighted(2, weights))).PerChunk(6)
	for name, g := range map[string]plainGraph{
		"undirected": randomGraph(2, 22, graph.Options{Nodes: 9, Kind: graph.Undirected}), "triples": randomGraph(4, 22, graph.Options{Nodes: 9, Relations: 2}),
		"bipartite": randomGraph(3, 22, graph.Options{Nodes: 7, Targets: 9, Kind: graph.Bipartite}),
	} {
		ld := open(t, g.Graph, loader.Config{BatchSize: 16, Negatives: negatives})
		everyNode := oracle{weights: map[int32]float64{}}
		for node, weight := range weights {
			everyNode.weights[int32(node)] = weight
		}
		counts, ends, endLogProbs, positives := map[draw]int{}, map[question]int{}, map[question]float32{}, [2]float64{}
		for b, err := range ld.Borrow(t.Context(), ld.Epochs(0, 4000)) {
			for i := range must(b, err).Src {
				q, first := questionAt(b, i), i/6*6
				set, hits := b.SharedFor(i)
				logProbs := b.SharedLogProb[i/6*8:][:8]
				for column, position := range set {
					filler := column < 6 && first+column >= len(b.Src)
					if hit := hits[column] == 1; hit != (filler || !g.allows(q, b.Targets()[position])) {
						t.Fatalf("%s: column %d of %v is marked %t", name, column, q, hit)
					}
				}
				if b.Chunk != 6 || b.Targets()[set[i%6]] != q.end(q.side) || q.side != questionAt(b, first).side {
					t.Fatalf("%s: positive %d, %v, has the set %v", name, i, q, set)
				}
				end := question{fact{tail: q.end(q.side)}, q.side}
				ends[end]++
				positives[q.side]++
				if endLogProbs[end] = logProbs[i%6]; i == first {
					counts[draw{b.Targets()[set[6]], b.Targets()[set[7]]}]++
					if got, want := math.Exp(float64(logProbs[7])), weights[b.Targets()[set[7]]]/23; math.Abs(got-want) > 1e-6 {
						t.Fatalf("%s: a shared negative has the probability %v, want %v", name, got, want)
					}
				}
			}
		}
		chisquare.Follows(t, name, counts, everyNode.chances())
		for end, count := range ends {
			if got, seen := math.Exp(float64(endLogProbs[end])), float64(count)/positives[end.side]; math.Abs(got-seen) > 0.008 {
				t.Errorf("%s: the end %v has the probability %v, but the share %v", name, end, got, seen)
			}
		}
	}
}

func TestTypedNegativesStayInTheirTypesRange(t *testing.T) {
	network, sets := threeTypes()
	merged, firstNodes, err := network.Merge()
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		ld := open(t, must(merged, err), loader.Config{BatchSize: 9, Negatives: sampler.Uniform(7), Types: firstNodes, Device: dev})
		for _, b := range collect(t, ld.Batches(t.Context(), ld.Epochs(0, 10))) {
			for i := range b.Src {
				q := questionAt(b, i)
				set := network.Sets[q.relation]
				nodeType := []int{set.Target, set.Source}[q.side]
				local := question{fact{q.head - firstNodes[set.Source], 0, q.tail - firstNodes[set.Target]}, q.side}
				want := slices.Repeat([]int32{sampler.Missing}, 7)
				for node := range int32(network.Nodes[nodeType]) {
					if sets[q.relation].allows(local, node) {
						want[node] = firstNodes[nodeType] + node
					}
				}
				got := slices.Clone(b.Neg[7*i:][:7])
				for j, position := range got {
					if position != sampler.Missing {
						got[j] = b.Targets()[position]
					}
				}
				if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
					t.Fatalf("%v has the negatives %v, want %v", q, got, want)
				}
			}
		}
	})
}

func TestHeldOutTriplesAreFilteredAgainstAllAndKeptApart(t *testing.T) {
	known := randomGraph(8, 90, graph.Options{Nodes: 12, Relations: 3})
	var src, dst, relations []int32
	for number, edge := range known.All {
		if number%4 == 0 {
			src, dst, relations = append(src, edge.Source), append(dst, edge.Target), append(relations, known.Relation(edge.Entry))
		}
	}
	part := must(graph.FromEdges(src, dst, graph.Options{Nodes: 12, Relations: 3, Columns: graph.Columns{Relation: relations}}))
	halfOf, reached := map[pair]int{}, map[question]map[int32]bool{}
	for half := 1; half <= 2; half++ {
		ld := open(t, part, loader.Config{BatchSize: 50, Negatives: sampler.Uniform(12), Known: known.Graph, Half: half})
		for _, b := range collect(t, ld.Batches(t.Context(), ld.Epochs(0, 30))) {
			for j, position := range b.Neg {
				if q := questionAt(b, j/12); position != sampler.Missing {
					f := q.with(q.side, b.Targets()[position])
					ends := pair{min(f.head, f.tail), max(f.head, f.tail)}
					if known.facts[f] || cmp.Or(halfOf[ends], half) != half {
						t.Fatalf("%v is a fact, or is in both halves", f)
					}
					if halfOf[ends] = half; reached[q] == nil {
						reached[q] = map[int32]bool{}
					}
					reached[q][b.Targets()[position]] = true
				}
			}
		}
	}
	for q, nodes := range reached {
		if want := len(newOracle(known, q, func(int32) float64 { return 1 }).weights); len(nodes) != want {
			t.Errorf("the halves together gave %v %d negatives, want %d", q, len(nodes), want)
		}
	}
}

func TestImpossibleNegativesFailAtConstruction(t *testing.T) {
	g, triples := randomGraph(1, 20, graph.Options{Nodes: 9}).Graph, randomGraph(4, 24, graph.Options{Nodes: 9, Relations: 3}).Graph
	bipartite, oneWeight := randomGraph(3, 20, graph.Options{Nodes: 7, Targets: 10, Kind: graph.Bipartite}).Graph, []float64{8: 1}
	for phrase, c := range map[string]struct {
		*graph.Graph
		sampler.Negatives
	}{
		"with a weight above 0 for node":       {g, sampler.Weighted(2, oneWeight)},
		"only 1 exist with a weight above 0: ": {g, sampler.Shared(sampler.Weighted(2, oneWeight))},
		"2 weights, but 9 nodes":               {g, sampler.Weighted(1, []float64{1, 2})},
		"weight of node 8 is NaN":              {g, sampler.Weighted(1, []float64{8: math.NaN()})},
		"power of the degree is 9":             {g, sampler.ByDegree(1, 9)},
		"can be shared":                        {g, sampler.Shared(sampler.TwoHop(1))},
		"cannot be mixed":                      {g, sampler.Mix(sampler.Global(1), sampler.Uniform(1))},
		"needs shared":                         {g, sampler.Uniform(1).PerChunk(2)},
		"over 7 × 10 nodes":                    {g, sampler.FromLists(1, bipartite)},
		"but not both":                         {bipartite, sampler.Uniform(1, sampler.Heads, sampler.Tails)},
		"without a relation":                   {triples, sampler.Global(1)},
	} {
		_, err := loader.New(c.Graph, loader.Config{BatchSize: 4, Negatives: c.Negatives})
		wantError(t, err, phrase)
	}
	_, err := loader.New(edgesOf(graph.Bipartite, 3, 0, 1, 1, 1, 2, 1, 0, 0), loader.Config{BatchSize: 4, Negatives: sampler.Uniform(1, sampler.Heads)})
	if tooFew, ok := errors.AsType[*sampler.TooFewError](err); !ok || tooFew.Node != 1 || tooFew.Side != sampler.Head {
		t.Errorf("an item that every user has gave %v", err)
	}
	_, err = loader.New(triples, loader.Config{BatchSize: 4, Negatives: sampler.Uniform(9, sampler.Strict)})
	wantError(t, err, "asked for 9 negatives")
}
