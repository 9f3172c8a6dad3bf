package loader

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
	"github.com/edgefeed/edgefeed/sampler"
)

// nodeRecipe is the second half of every batch of a graph. From the nodes that the batch starts
// with, it makes their neighbourhoods, the list of distinct nodes, and those nodes' features.
type nodeRecipe struct {
	resident  op.Resident
	batchSize int
	hops      *sampler.HopRecipe
	bags      *embedding.Recipe
	dense     []heldDense
	// endTypes has the node types of Src, Dst and Neg.
	endTypes [3]int
	// shapes is nil unless they are fixed.
	shapes *fixedShapes
}

// settleNetwork makes sure that config has a valid network, which is g's own by default.
func (c *Config) settleNetwork(g *graph.Graph) error {
	n := &c.Neighbors
	switch {
	case c.Shuffle != Shuffle{}:
		return errors.New("the setting Shuffle is for sample tables; a graph's edges and seeds are always fully shuffled")
	case n.Over == nil && g == nil:
		return errors.New("the graph is nil")
	case n.Over == nil:
		n.Over = cmp.Or(g.Split().Train, g).Network()
	}
	if n.Set < 0 || n.Set >= max(1, len(n.Over.Sets)) {
		return fmt.Errorf("the setting Neighbors.Set is %d, but the network has %d edge sets", n.Set, len(n.Over.Sets))
	}
	return n.Over.Validate()
}

// prepare settles config's Time, for which asSplit is the default.
func (r *nodeRecipe) prepare(config *Config, asSplit bool) (err error) {
	if config.FixedShapes && len(config.Stages) > 0 {
		return errors.New("the settings Stages and FixedShapes cannot be combined, since a stage would count the filler")
	}
	temporal, counts := config.Neighbors.IsTemporal(asSplit), config.Neighbors.Over.Nodes
	r.hops, err = sampler.NewHopRecipe(&r.resident, config.Neighbors, sampler.HopOptions{
		Seed: config.Seed, Workers: config.Workers, Temporal: temporal, WorstCase: config.FixedShapes,
	})
	if err != nil {
		return err
	}
	if temporal {
		config.Neighbors.Time = sampler.Temporal
	}
	if r.dense, err = holdDense(&r.resident, config.Dense, counts); err != nil {
		return err
	}
	if r.bags, err = embedding.NewRecipe(&r.resident, config.Tables, counts, config.KeepPruned); err != nil {
		return err
	}
	if config.FixedShapes {
		r.shapes = newFixedShapes(config.Tables)
	}
	return nil
}

// newSlot returns a slot with the numbered columns that these batches have.
func (r *nodeRecipe) newSlot() *slot {
	types := len(r.hops.Over.Nodes)
	b := &Batch{
		Nodes: make([][]int32, types), Dense: numbered[[]float32](len(r.dense)), Pooled: numbered[[]float32](r.bags.Pools()),
		Edges: numbered[Edges](r.hops.Routes()),
	}
	if r.endTypes != [3]int{0, types - 1, types - 1} {
		b.EndTypes = []int64{int64(r.endTypes[srcEnd]), int64(r.endTypes[dstEnd]), int64(r.endTypes[negEnd])}
	}
	if b.Edges != nil {
		b.NodesPerHop = make([][]int64, types)
	}
	if r.hops.Temporal {
		b.Tree = make([][]int32, types)
	}
	if r.shapes != nil {
		b.NodeMask = make([][]uint8, types)
	}
	return newSlot(b)
}

// root is a list of node numbers that becomes a list of positions.
type root struct {
	ids *op.List[int32]
	// end indexes endTypes.
	end int
}

func (s *slot) roots() []root {
	m := &s.made
	return []root{
		{&m.positives.Src, srcEnd}, {&m.negatives.Src, srcEnd}, {&m.seeds, srcEnd},
		{&m.positives.Dst, dstEnd}, {&m.negatives.Dst, negEnd}, {&m.negatives.Shared, negEnd},
	}
}

// finish records the rest of a batch whose roots are made, and delivers it.
func (r *nodeRecipe) finish(plan *pipeline.Plan, s *slot) *slot {
	made := &s.made
	roots := sampler.Roots{
		Lists: make([][]op.UniquePart, len(made.nodes)), Times: made.time,
		Targets: op.EntryQuery{Pairs: made.positives, Relations: made.negatives.Relations.Buf},
	}
	for _, root := range s.roots() {
		lists := &roots.Lists[r.endTypes[root.end]]
		*lists = append(*lists, op.UniquePart{IDs: *root.ids, PerTree: root.ids.Len() / r.batchSize})
	}
	reached := r.hops.Record(plan, roots)
	copy(made.nodes, reached.Nodes)
	copy(made.trees, reached.Trees)
	for t := range s.host.NodesPerHop {
		s.host.NodesPerHop[t] = hostCounts(plan, reached.NodesPerHop[t])
	}
	for route, edges := range reached.Edges {
		perHop := hostCounts(plan, edges.PerHop)
		made.edges[route].SampledEdges = edges
		s.host.Edges[route], s.onDevice.Edges[route] = Edges{Route: edges.Route, PerHop: perHop}, DeviceEdges{Route: edges.Route, PerHop: perHop}
	}

	if r.shapes != nil {
		r.padGraph(plan, s)
	}
	made.bags = r.bags.Record(plan, made.nodes, &s.host.Faults, &s.onDevice.Bags.HostStarts)
	for i, dense := range r.dense {
		made.dense[i] = dense.record(plan, made.nodes)
	}
	if r.shapes != nil {
		r.shapes.padBags(plan, made)
	}
	return s.deliver(plan, made.negatives.Missing)
}

// hostCounts returns a list that gets the cells' values after each run.
func hostCounts(plan *pipeline.Plan, cells []op.Cell) []int64 {
	counts := make([]int64, len(cells))
	plan.Then(func() error {
		for i, cell := range cells {
			counts[i] = cell.Get()
		}
		return nil
	})
	return counts
}

// deliver has the plan hand over the columns and the header after each run.
func (s *slot) deliver(plan *pipeline.Plan, missing op.Cell) *slot {
	for _, c := range s.columns() {
		c.values.deliver(plan)
	}
	plan.Then(func() error {
		s.host.Epoch, s.host.Step, s.host.Missing = plan.Step().Epoch, plan.Step().Number, missing.Get()
		s.onDevice.Header, s.onDevice.Ready = s.host.Header, plan.Event()
		return nil
	})
	return s
}
