package loader_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/chisquare"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// hopCheck holds one batch's neighbourhoods to the rules, the slow way.
type hopCheck struct {
	*testing.T
	*loader.Batch
	sampler.Neighborhood
	sets []plainGraph
}

// hides reports whether an edge of a set is one of the batch's positives, or leads back along one.
func (c *hopCheck) hides(set int, f fact) bool {
	own, other := c.Over.Sets[c.Set], c.Over.Sets[set]
	opposed := own.Source == other.Target && own.Target == other.Source
	anyWay := opposed && (own.Graph.Kind() == graph.Undirected || other.Graph.Kind() == graph.Undirected)
	for i := range c.Src {
		q := questionAt(c.Batch, i)
		forward, backward := f.head == q.head && f.tail == q.tail, f.head == q.tail && f.tail == q.head
		if (set == c.Set && f == q.fact) || (opposed && backward) || (anyWay && forward) {
			return true
		}
	}
	return false
}

// usable lists the edges that a node may take, by relation.
func (c *hopCheck) usable(route sampler.Route, position int32) map[int32][]fact {
	g, node, usable := c.sets[route.Set], c.Nodes[route.NodeType][position], map[int32][]fact{}
	for f := range g.facts {
		entry, _ := g.Find(f.head, f.relation, f.tail)
		late := c.Tree != nil && g.Columns().Time[entry] >= c.Batch.Time[c.Tree[route.NodeType][position]]
		if f.end(uint8(route.Outward)) == node && !late && !c.hides(int(route.Set), f) && (!c.Weighted || g.Columns().Weight[entry] > 0) {
			usable[f.relation] = append(usable[f.relation], f)
		}
	}
	return usable
}

// taken reads edge j, and checks its columns.
func (c *hopCheck) taken(edges *loader.Edges, j int) fact {
	g := c.sets[edges.Set]
	f := fact{head: c.Nodes[edges.NeighborType][edges.Neighbor[j]], tail: c.Nodes[edges.NodeType][edges.Node[j]]}
	if edges.Rel != nil {
		f.relation = edges.Rel[j]
	}
	if edges.Outward == 1 {
		f = f.reversed()
	}
	entry, _ := g.Find(f.head, f.relation, f.tail)
	if c.Tree != nil && (edges.Time[j] != g.Columns().Time[entry] || c.Tree[edges.NodeType][edges.Node[j]] != c.Tree[edges.NeighborType][edges.Neighbor[j]]) {
		c.Fatalf("%v has the wrong time, or joins two trees", f)
	}
	for number, edge := range g.All {
		stored := fact{edge.Source, g.Relation(edge.Entry), edge.Target}
		if same := stored == f || (g.Kind() == graph.Undirected && stored == f.reversed()); c.EdgeIDs && same != (number == edges.ID[j]) {
			c.Fatalf("%v has the id %d, and %v the number %d", f, edges.ID[j], stored, number)
		}
	}
	return f
}

func (c *hopCheck) checkNode(edges *loader.Edges, hop int, position int32, taken []fact) {
	for relation, usable := range c.usable(edges.Route, position) {
		fanout := c.Fanout[hop]
		if own, ok := c.ByRelation[sampler.Relation{Set: int(edges.Set), Number: int(relation)}]; ok {
			fanout = own[hop]
		}
		if fanout == sampler.All || (!c.Replace && fanout > len(usable)) {
			fanout = len(usable)
		}
		for range fanout {
			at := slices.IndexFunc(taken, func(f fact) bool { return slices.Contains(usable, f) })
			if at < 0 {
				c.Fatalf("step %d, hop %d, %+v: position %d took too few of %v", c.Step, hop, edges.Route, position, usable)
			}
			if !c.Replace {
				usable = slices.DeleteFunc(usable, func(f fact) bool { return f == taken[at] })
			}
			taken = slices.Delete(taken, at, at+1)
		}
	}
	if len(taken) > 0 {
		c.Fatalf("step %d, hop %d, %+v: position %d should not have taken %v", c.Step, hop, edges.Route, position, taken)
	}
}

func (c *hopCheck) check() {
	// hopOf has the hop that first reached each position, where 0 is the batch's own.
	hopOf, reached := make([][]int, len(c.Nodes)), map[pair]bool{}
	for nodeType, counts := range c.NodesPerHop {
		for hop, count := range counts {
			hopOf[nodeType] = append(hopOf[nodeType], slices.Repeat([]int{hop}, int(count))...)
		}
	}
	for route := range c.Edges {
		edges, j := &c.Edges[route], 0
		for hop, count := range edges.PerHop {
			taken := map[int32][]fact{}
			for end := j + int(count); j < end; j++ {
				taken[edges.Node[j]] = append(taken[edges.Node[j]], c.taken(edges, j))
				if first := hopOf[edges.NeighborType][edges.Neighbor[j]]; hopOf[edges.NodeType][edges.Node[j]] != hop || first > hop+1 {
					c.Fatalf("edge %d of %+v is in the wrong hop", j, edges.Route)
				} else if first == hop+1 {
					reached[pair{int32(edges.NeighborType), edges.Neighbor[j]}] = true
				}
			}
			for position, first := range hopOf[edges.NodeType] {
				if first == hop {
					c.checkNode(edges, hop, int32(position), taken[int32(position)])
				}
			}
		}
		if j != len(edges.Node) {
			c.Fatalf("the hops count %d of %d edges", j, len(edges.Node))
		}
	}
	c.checkNodes(hopOf, reached)
}

func (c *hopCheck) checkNodes(hopOf [][]int, reached map[pair]bool) {
	own := func(nodeType int, positions []int32) {
		for j, position := range positions {
			if position == sampler.Missing {
				continue
			}
			reached[pair{int32(nodeType), position}] = hopOf[nodeType][position] == 0
			if c.Tree != nil && int(c.Tree[nodeType][position]) != j/(len(positions)/len(c.Batch.Time)) {
				c.Fatalf("root %d is in tree %d", j, c.Tree[nodeType][position])
			}
		}
	}
	own(c.SourceType(), c.Src)
	own(c.SourceType(), c.Seeds)
	own(c.TargetType(), c.Dst)
	own(c.NegativeType(), c.Neg)
	for nodeType, nodes := range c.Nodes {
		seen := map[pair]bool{}
		for position, node := range nodes {
			key := pair{0, node}
			if c.Tree != nil {
				key.u = c.Tree[nodeType][position]
			}
			if seen[key] || !reached[pair{int32(nodeType), int32(position)}] || node < 0 || int(node) >= c.Over.Nodes[nodeType] {
				c.Fatalf("node %d of type %d is a repeat, a stray or out of range", node, nodeType)
			}
			seen[key] = true
		}
	}
	for i := range c.Src {
		q, g := questionAt(c.Batch, i), c.sets[c.Set]
		if entry, _ := g.Find(q.head, q.relation, q.tail); c.Tree != nil && c.Batch.Time[i] != g.Columns().Time[entry] {
			c.Fatalf("%v has the time %v", q, c.Batch.Time[i])
		}
	}
}

type hopCase struct {
	network *graph.Network
	sets    []plainGraph
	routes  int
}

func hopCases() map[string]hopCase {
	one := func(routes int, opt graph.Options) hopCase {
		g := randomGraph(11, 120, opt)
		return hopCase{g.Network(), []plainGraph{g}, routes}
	}
	three, sets := threeTypes()
	follows, knows := randomGraph(12, 60, graph.Options{Nodes: 14}), randomGraph(13, 40, graph.Options{Nodes: 14, Kind: graph.Undirected})
	return map[string]hopCase{
		"directed": one(1, graph.Options{Nodes: 30}), "undirected": one(1, graph.Options{Nodes: 40, Kind: graph.Undirected}),
		"bipartite": one(2, graph.Options{Nodes: 20, Targets: 30, Kind: graph.Bipartite}), "triples": one(1, graph.Options{Nodes: 12, Relations: 3}),
		"three types": {three, sets, 6},
		"two sets":    {&graph.Network{Nodes: []int{14}, Sets: []graph.EdgeSet{{Graph: follows.Graph}, {Graph: knows.Graph}}}, []plainGraph{follows, knows}, 2},
	}
}

func hopSettings() map[string]sampler.Neighborhood {
	return map[string]sampler.Neighborhood{
		"plain":             {Fanout: []int{2, 3, 1}},
		"all":               {Fanout: []int{sampler.All, sampler.All}, EdgeIDs: true},
		"out, replace":      {Fanout: []int{3, 2}, Direction: sampler.Out, Replace: true, EdgeIDs: true},
		"both, by relation": {Fanout: []int{1, 2}, Direction: sampler.Both, ByRelation: map[sampler.Relation][]int{{}: {sampler.All, 0}}},
		"weighted":          {Fanout: []int{2, 2}, Weighted: true, EdgeIDs: true},
		"temporal":          {Fanout: []int{2, sampler.All}, Time: sampler.Temporal, EdgeIDs: true},
		"temporal, weights": {Fanout: []int{2, 2}, Time: sampler.Temporal, Weighted: true, Replace: true},
	}
}

func TestNeighbourhoodsKeepTheRules(t *testing.T) {
	for graphName, c := range hopCases() {
		for name, neighbors := range hopSettings() {
			t.Run(graphName+", "+name, func(t *testing.T) {
				neighbors.Over, neighbors.Set = c.network, len(c.sets)/3
				seeds := loader.Seeds{NodeType: len(c.network.Nodes) - 1, Nodes: []int32{4, 0, 6, 4, 2}, Classes: []int32{40, 0, 60, 41, 20}}
				if neighbors.Time == sampler.Temporal {
					seeds.Times = []float64{3, 19, 10, 15, 0}
				}
				bySeeds := must(loader.NewSeeds(nil, seeds, loader.Config{BatchSize: 3, Neighbors: neighbors}))
				defer bySeeds.Close()
				byLinks := open(t, c.sets[neighbors.Set].Graph, loader.Config{BatchSize: 3, Negatives: sampler.Uniform(2, sampler.Mask), Neighbors: neighbors})
				for _, b := range slices.Concat(collect(t, bySeeds.Epoch(t.Context(), 0)), collect(t, byLinks.Batches(t.Context(), loader.Span{To: 8}))) {
					if neighbors.Direction == sampler.Usual && len(b.Edges) != c.routes {
						t.Fatalf("there are %d routes, want %d", len(b.Edges), c.routes)
					}
					for i, row := range b.Rows {
						if b.Sources()[b.Seeds[i]] != seeds.Nodes[row] || b.Classes[i] != seeds.Classes[row] || (b.Time != nil && b.Time[i] != seeds.Times[row]) {
							t.Fatalf("seed %d came with another's node, class or time", row)
						}
					}
					(&hopCheck{t, b, neighbors, c.sets}).check()
				}
			})
		}
	}
}

func TestNoCopyOfATargetIsInAnyHop(t *testing.T) {
	// Users 0 and 1 and items 2, 3 and 4. The purchase (0, 2) is in the input twice.
	const buys, boughtBy = 0, 1
	users, items := []int32{0, 0, 0, 1, 1}, []int32{2, 2, 3, 3, 4}
	relations := slices.Concat(slices.Repeat([]int32{buys}, 5), slices.Repeat([]int32{boughtBy}, 5))
	g := must(graph.FromEdges(slices.Concat(users, items), slices.Concat(items, users), graph.Options{Columns: graph.Columns{Relation: relations}}))
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		neighbors := sampler.Neighborhood{Fanout: slices.Repeat([]int{sampler.All}, 5)}
		for _, b := range collect(t, open(t, g, loader.Config{BatchSize: 1, Neighbors: neighbors, Device: dev}).Epoch(t.Context(), 0)) {
			target, got, want := questionAt(b, 0).fact, map[fact]int{}, map[fact]int{}
			for j, node := range b.Edges[0].Node {
				got[fact{b.Nodes[0][b.Edges[0].Neighbor[j]], b.Edges[0].Rel[j], b.Nodes[0][node]}]++
			}
			for i, user := range users {
				want[fact{user, buys, items[i]}], want[fact{items[i], boughtBy, user}] = 1, 1
			}
			delete(want, target)
			delete(want, fact{target.tail, 1 - target.relation, target.head})
			if !maps.Equal(got, want) {
				t.Errorf("the target %v has the neighbourhood %v, want %v", target, got, want)
			}
		}
	})
}

func TestNeighboursFollowTheirDistributions(t *testing.T) {
	weights := []float32{1, 4, 0, 2, 0.5, 3}
	star := must(graph.FromEdges([]int32{1, 2, 3, 4, 5, 6}, make([]int32, 6), graph.Options{Columns: graph.Columns{Weight: weights}}))
	for _, neighbors := range []sampler.Neighborhood{{}, {Replace: true}, {Weighted: true}, {Weighted: true, Replace: true}} {
		neighbors.Fanout = []int{2}
		weight := func(node int32) float64 {
			return map[bool]float64{false: 1, true: float64(weights[node-1])}[neighbors.Weighted]
		}
		// Each edge of the star is the target in turn, and is then left out.
		ld := open(t, star, loader.Config{BatchSize: 1, Neighbors: neighbors})
		counts := map[fact]int{}
		for b, err := range ld.Borrow(t.Context(), ld.Epochs(0, 3000)) {
			nodes, drawn := must(b, err).Nodes[0], b.Edges[0].Neighbor
			counts[fact{min(nodes[drawn[0]], nodes[drawn[1]]), nodes[b.Src[0]], max(nodes[drawn[0]], nodes[drawn[1]])}]++
		}
		chances := map[fact]float64{}
		for target := int32(1); target <= 6; target++ {
			total := map[bool]float64{false: 6, true: 10.5}[neighbors.Weighted] - weight(target)
			for both := range int32(36) {
				first, second, left := both/6+1, both%6+1, total
				if !neighbors.Replace {
					left -= weight(first)
				}
				if first != target && second != target && (neighbors.Replace || first != second) {
					chances[fact{min(first, second), target, max(first, second)}] += weight(first) / total * weight(second) / left
				}
			}
		}
		chisquare.Follows(t, fmt.Sprintf("%+v", neighbors), counts, chances)
	}
}

func TestAHugeWeightThatIsLeftOutDoesNotFlattenTheRest(t *testing.T) {
	columns := graph.Columns{Weight: []float32{1, 9, 1e12}, Time: []float64{1, 2, 9}}
	star := must(graph.FromEdges([]int32{1, 2, 3}, make([]int32, 3), graph.Options{Columns: columns}))
	neighbors := sampler.Neighborhood{Fanout: []int{2000}, Weighted: true, Replace: true}
	ld := must(loader.NewSeeds(star, loader.Seeds{Nodes: []int32{0}, Times: []float64{5}}, loader.Config{BatchSize: 1, Neighbors: neighbors}))
	defer ld.Close()
	b, counts := must(ld.Step(t.Context(), 0)), map[int32]int{}
	for _, position := range b.Edges[0].Neighbor {
		counts[b.Nodes[0][position]]++
	}
	chisquare.Follows(t, "neighbours", counts, map[int32]float64{1: 1, 2: 9})
}

func TestAPartOfASplitBringsItsOwnDefaults(t *testing.T) {
	all, train := edgesOf(graph.Directed, 6, 0, 1, 0, 2, 3, 1), edgesOf(graph.Directed, 6, 0, 2, 3, 1)
	test := edgesOf(graph.Directed, 6, 0, 1).InSplit(graph.Split{Known: all, Train: train, Half: sampler.BothHalves})
	b := must(open(t, test, loader.Config{BatchSize: 1, Negatives: sampler.Uniform(4), Neighbors: sampler.Neighborhood{Fanout: []int{9}}}).Step(t.Context(), 0))
	if !slices.Equal(b.Nodes[0], []int32{0, 1, 3, 4, 5}) || b.Missing != 1 || len(b.Edges[0].Node) != 1 {
		t.Errorf("got %+v", b)
	}
	early := train.InSplit(graph.Split{Candidates: [][]int32{{0, 1, 2, 3}}})
	if b := must(open(t, early, loader.Config{BatchSize: 2, Negatives: sampler.Uniform(2)}).Step(t.Context(), 0)); len(b.Nodes[0]) != 4 {
		t.Errorf("nodes that training never saw are among %v", b.Nodes[0])
	}
}

func TestASplitByTimeMakesNeighbourhoodsTemporal(t *testing.T) {
	g := randomGraph(11, 120, graph.Options{Nodes: 30}).Graph
	byTime := g.InSplit(graph.Split{ByTime: true})
	for _, c := range []struct {
		*graph.Graph
		time     sampler.Time
		temporal bool
	}{{g, sampler.AsSplit, false}, {byTime, sampler.AsSplit, true}, {byTime, sampler.Static, false}} {
		ld := open(t, c.Graph, loader.Config{BatchSize: 4, Neighbors: sampler.Neighborhood{Fanout: []int{2}, Time: c.time}})
		if b := must(ld.Step(t.Context(), 0)); (b.Tree != nil) != c.temporal {
			t.Errorf("%+v: the batch has the trees %v", c, b.Tree)
		}
	}
}

func TestUnsafeNeighbourhoodsFailAtConstruction(t *testing.T) {
	g, bare := randomGraph(11, 120, graph.Options{Nodes: 30}).Graph, edgesOf(graph.Directed, 0, 0, 1, 1, 2)
	two := sampler.Neighborhood{Fanout: []int{2}}
	temporal := sampler.Neighborhood{Fanout: []int{2}, Time: sampler.Temporal}
	for phrase, c := range map[string]struct {
		*graph.Graph
		loader.Config
	}{
		"over half of the graph's 120 edges: lower BatchSize (--batch), to 12": {g, loader.Config{BatchSize: 61, Neighbors: two}},
		"set Neighbors.Over to the training edges":                             {g.InSplit(graph.Split{}), loader.Config{Known: g, Neighbors: two}},
		"2 of them would hide over half":                                       {edgesOf(graph.Directed, 0, 0, 1, 1, 0, 1, 2, 2, 1), loader.Config{BatchSize: 2, Neighbors: two}},
		"cannot be global or shared":                                           {g, loader.Config{Negatives: sampler.InBatch(), Neighbors: temporal}},
		"have no times":                                                        {bare, loader.Config{Neighbors: temporal}},
		"have no weights":                                                      {bare, loader.Config{Neighbors: sampler.Neighborhood{Fanout: []int{1}, Weighted: true}}},
		"no hops":                                                              {g, loader.Config{Neighbors: sampler.Neighborhood{Replace: true}}},
		"the fan-out is [-2]":                                                  {g, loader.Config{Neighbors: sampler.Neighborhood{Fanout: []int{-2}}}},
		"but the positives are a":                                              {g, loader.Config{Neighbors: sampler.Neighborhood{Over: bare.Network()}}},
	} {
		c.BatchSize = max(1, c.BatchSize)
		_, err := loader.New(c.Graph, c.Config)
		wantError(t, err, phrase)
	}
	_, err := loader.NewSeeds(g, loader.Seeds{Nodes: []int32{0, 30}}, loader.Config{BatchSize: 1})
	wantError(t, err, "seed 1 is node 30")
}
