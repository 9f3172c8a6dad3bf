package loader

import (
	"cmp"
	"slices"

	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
	"github.com/edgefeed/edgefeed/sampler"
)

// linkRecipe makes link-prediction batches: positives, negatives, their distinct
// nodes, and those nodes' bags.
type linkRecipe struct {
	resident   op.Resident
	nodeCounts []int
	batchSize  int
	pick       op.PickEdges
	negatives  *sampler.Recipe
	bags       *embedding.Recipe
	dense      []heldDense
}

func newLinkRecipe(g *graph.Graph, config *Config) (*linkRecipe, error) {
	if err := config.validate(g); err != nil {
		return nil, err
	}
	r := &linkRecipe{nodeCounts: []int{g.Sources()}, batchSize: config.positives(g)}
	if g.Kind() == graph.Bipartite {
		r.nodeCounts = append(r.nodeCounts, g.Targets())
	}
	r.pick = holdEdges(&r.resident, g)
	r.pick.Seed = config.Seed

	var err error
	r.negatives, err = sampler.NewRecipe(&r.resident, cmp.Or(config.Known, g), config.Negatives, sampler.Options{
		Seed: config.Seed, Scope: sampler.Scope{Candidates: config.Candidates, Half: config.Half}, Workers: config.Workers,
	})
	if err != nil {
		return nil, err
	}
	if r.dense, err = holdDense(&r.resident, config.Dense, r.nodeCounts); err != nil {
		return nil, err
	}
	r.bags, err = embedding.NewRecipe(&r.resident, config.Tables, r.nodeCounts, config.KeepPruned)
	return r, err
}

// holdEdges declares the edges by their numbers, an undirected one once.
func holdEdges(resident *op.Resident, g *graph.Graph) op.PickEdges {
	undirected := g.Kind() == graph.Undirected
	eachRow := func(out []int32, fill func(out []int32, source int32, targets []int32)) {
		for source := range int32(g.Sources()) {
			targets := g.Neighbors(source)
			if undirected {
				diagonal, _ := slices.BinarySearch(targets, source)
				targets = targets[diagonal:]
			}
			fill(out[:len(targets)], source, targets)
			out = out[len(targets):]
		}
	}
	pick := op.PickEdges{Flip: undirected}
	pick.Src = op.Derive(resident, int(g.Edges()), func(src []int32) {
		eachRow(src, func(out []int32, source int32, _ []int32) {
			for i := range out {
				out[i] = source
			}
		})
	})
	if undirected {
		pick.Dst = op.Derive(resident, int(g.Edges()), func(dst []int32) {
			eachRow(dst, func(out []int32, _ int32, targets []int32) { copy(out, targets) })
		})
	} else {
		_, targets := g.CSR()
		pick.Dst = op.Hold(resident, targets)
	}
	return pick
}

// checkSources fails if some positive could not get its negatives.
func (r *linkRecipe) checkSources(g *graph.Graph) error {
	return r.negatives.CheckSources(func(yield func(int32) bool) {
		offsets, _ := g.CSR()
		for source := range int32(g.Sources()) {
			if offsets[source+1] > offsets[source] && !yield(source) {
				return
			}
		}
	})
}

func (r *linkRecipe) record(plan *pipeline.Plan) *slot {
	s := newSlot(&Batch{
		Nodes: make([][]int32, len(r.nodeCounts)), Dense: numbered[[]float32](len(r.dense)), Pooled: numbered[[]float32](r.bags.Pools()),
	})
	made := &s.made

	pick := r.pick
	pick.Out = op.AllocPairs(plan, r.batchSize)
	plan.PickEdges(pick)
	drawn := r.negatives.Record(plan, pick.Out.Src)
	made.positives, made.negatives = pick.Out, drawn.Pairs

	ends := make([][]op.List[int32], len(r.nodeCounts))
	targetType := len(ends) - 1
	ends[0] = append(ends[0], made.positives.Src, made.negatives.Src)
	ends[targetType] = append(ends[targetType], made.positives.Dst, made.negatives.Dst)
	for t, count := range r.nodeCounts {
		made.nodes[t] = relabel(plan, ends[t], count)
	}
	made.bags = r.bags.Record(plan, made.nodes, &s.host.Faults, &s.onDevice.Bags.HostStarts)
	for i, dense := range r.dense {
		made.dense[i] = dense.record(plan, made.nodes)
	}
	return s.deliver(plan, drawn.Missing)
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

// relabel turns node numbers below limit into positions in the list that it
// returns.
func relabel(plan *pipeline.Plan, lists []op.List[int32], limit int) op.List[int32] {
	unique := op.Unique{Limit: limit}
	for _, ids := range lists {
		if ids.Len() > 0 {
			unique.Parts = append(unique.Parts, op.UniquePart{IDs: ids, Positions: ids.Buf})
		}
	}
	unique.Nodes = op.AllocList[int32](plan, min(limit, unique.Len()))
	plan.Unique(unique)
	return unique.Nodes
}
