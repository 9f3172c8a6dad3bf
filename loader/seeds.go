package loader

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
)

// Seeds are nodes to classify. Their arrays must not change while the loader is open.
type Seeds struct {
	// NodeType is 0, 1 for a bipartite graph's targets, or a type of Neighbors.Over.
	NodeType int
	// Nodes may repeat, and their order is part of the data. Nil means every node of the type.
	Nodes []int32
	// Classes and Times are nil or have a value for each seed. With Times, neighbourhoods are
	// temporal by default.
	Classes []int32
	Times   []float64
}

// NewSeeds returns a loader whose batches are BatchSize seed nodes, with their classes and
// neighbourhoods. Each seed is in one batch of every epoch. The hops follow g, which may be nil
// if there is a Config.Neighbors.Over.
func NewSeeds(g *graph.Graph, seeds Seeds, config Config) (*Loader, error) {
	config.detach()
	recipe, err := newSeedRecipe(g, &seeds, &config)
	if err != nil {
		return nil, err
	}
	return start(&config, source{
		shape: epochShape{int64(len(seeds.Nodes)), int64(recipe.batchSize)}, resident: &recipe.resident, record: recipe.record,
		describe: func() map[string]string { return seeds.describe(&config) },
		advice:   "lower BatchSize (--batch), the fan-out (--fanout) or Prefetch (--prefetch)",
	})
}

// seedRecipe makes batches that start with seed nodes.
type seedRecipe struct {
	nodeRecipe
	// pick takes each seed as an edge to its class, or else to itself.
	pick       op.PickEdges
	hasClasses bool
	times      op.Buf[float64]
}

func newSeedRecipe(g *graph.Graph, seeds *Seeds, config *Config) (*seedRecipe, error) {
	if config.forLinks() {
		return nil, errors.New("the settings Negatives, Known, Candidates, Half and Types are for batches of edges, not of seed nodes")
	}
	if err := cmp.Or(config.validateSizes(), config.settleNetwork(g)); err != nil {
		return nil, err
	}
	if err := seeds.settle(config.Neighbors.Over.Nodes); err != nil {
		return nil, err
	}
	r := &seedRecipe{hasClasses: seeds.Classes != nil}
	r.batchSize, r.endTypes = min(config.BatchSize, len(seeds.Nodes)), [3]int{seeds.NodeType, seeds.NodeType, seeds.NodeType}
	if err := r.prepare(config, seeds.Times != nil); err != nil {
		return nil, err
	}
	nodes := op.Hold(&r.resident, seeds.Nodes)
	r.pick = op.PickEdges{Seed: config.Seed, Src: nodes, Dst: cmp.Or(op.Hold(&r.resident, seeds.Classes), nodes)}
	if r.hops.Temporal {
		if seeds.Times == nil {
			return nil, errors.New("the neighbourhood is temporal, but the seeds have no times")
		}
		r.times = op.Hold(&r.resident, seeds.Times)
	}
	return r, nil
}

// settle checks the seeds, and spells out the default of Nodes.
func (s *Seeds) settle(nodeCounts []int) error {
	if s.NodeType < 0 || s.NodeType >= len(nodeCounts) {
		return fmt.Errorf("the seeds are of node type %d, but there are %d types", s.NodeType, len(nodeCounts))
	}
	count := nodeCounts[s.NodeType]
	if s.Nodes == nil {
		s.Nodes = make([]int32, count)
		for node := range s.Nodes {
			s.Nodes[node] = int32(node)
		}
	}
	badNode := slices.IndexFunc(s.Nodes, func(node int32) bool { return node < 0 || int(node) >= count })
	badTime := slices.IndexFunc(s.Times, math.IsNaN)
	switch n := len(s.Nodes); {
	case n == 0 || n > op.MaxLen:
		return fmt.Errorf("there are %d seeds, and must be from 1 to %d", n, op.MaxLen)
	case (s.Classes != nil && len(s.Classes) != n) || (s.Times != nil && len(s.Times) != n):
		return fmt.Errorf("there are %d seeds, but %d classes and %d times", n, len(s.Classes), len(s.Times))
	case badNode >= 0:
		return fmt.Errorf("seed %d is node %d, but its type has %d nodes", badNode, s.Nodes[badNode], count)
	case badTime >= 0:
		return fmt.Errorf("the time of seed %d is not a number", badTime)
	}
	return nil
}

func (r *seedRecipe) record(plan *pipeline.Plan) *slot {
	s, pick := r.newSlot(), r.pick
	pick.Out, pick.Numbers = op.AllocPairs(plan, r.batchSize), op.Alloc[int64](plan, r.batchSize)
	plan.PickEdges(pick)
	s.made.seeds, s.made.rows = pick.Out.Src, op.Beside(pick.Numbers, pick.Out.Src)
	if r.hasClasses {
		s.made.classes = pick.Out.Dst
	}
	s.made.time = op.Taken(plan, r.times, s.made.rows)
	return r.finish(plan, s)
}

func (s *Seeds) describe(config *Config) map[string]string {
	settings := describeNodes(config)
	settings["network"] = fmt.Sprint("nodes ", config.Neighbors.Over.Nodes)
	settings["seeds"] = fmt.Sprintf("%d of node type %d, hash %016x",
		len(s.Nodes), s.NodeType, hashArrays(mem.Bytes(s.Nodes), mem.Bytes(s.Classes), mem.Bytes(s.Times)))
	return settings
}
