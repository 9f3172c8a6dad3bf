package loader

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
	"github.com/edgefeed/edgefeed/sampler"
)

// linkRecipe makes link-prediction batches, which start with positives and their negatives.
type linkRecipe struct {
	nodeRecipe
	pick      op.PickEdges
	negatives *sampler.Recipe
	// times is by edge number, for temporal neighbourhoods.
	times op.Buf[float64]
}

func newLinkRecipe(g *graph.Graph, config *Config) (r *linkRecipe, err error) {
	if err := config.settle(g); err != nil {
		return nil, err
	}
	r = &linkRecipe{nodeRecipe: nodeRecipe{batchSize: int(min(int64(config.BatchSize), g.Edges()))}}
	if err := r.checkNeighbors(g, config); err != nil {
		return nil, err
	}
	r.pick = op.PickEdges{Seed: config.Seed, Flip: g.Kind() == graph.Undirected}
	r.pick.Src, r.pick.Dst = holdEdges(&r.resident, g)
	r.negatives, err = sampler.NewRecipe(&r.resident, cmp.Or(config.Known, g), g, config.Negatives,
		sampler.Options{Seed: config.Seed, Scope: config.scope(), Workers: config.Workers})
	if err != nil {
		return nil, err
	}
	set := config.Neighbors.Over.Sets[config.Neighbors.Set]
	if r.endTypes = [3]int{set.Source, set.Target, set.Target}; r.negatives.ReplacesSources() {
		r.endTypes[negEnd] = set.Source
	}
	if err := r.prepare(config, g.Split().ByTime || set.Graph.Split().ByTime); err != nil {
		return nil, err
	}
	if r.hops.Temporal {
		r.times = byEdge(&r.resident, g, func(edge graph.Edge) float64 { return g.Columns().Time[edge.Entry] })
		err = checkTemporal(g, config.Negatives)
	}
	return r, cmp.Or(err, r.checkLengths(config.Negatives))
}

func (r *linkRecipe) checkNeighbors(g *graph.Graph, config *Config) error {
	n := &config.Neighbors
	if len(n.Fanout) > 0 && n.Over == nil && g.Split().Train == nil && config.Known != nil && config.Known != g {
		return errors.New("the positives are held out, so hops must not follow them: set Neighbors.Over to the training edges")
	}
	if err := config.settleNetwork(g); err != nil {
		return err
	}
	followed := n.Over.Sets[n.Set].Graph
	if err := checkSameNodes(fmt.Sprintf("edge set %d of Neighbors.Over", n.Set), followed, g); err != nil {
		return err
	}
	if len(n.Fanout) > 0 && r.batchSize > 1 && hidesOverHalf(r.batchSize, g, followed) {
		return fmt.Errorf("a batch's positives and their mirrors are left out of its neighbourhoods, and %d of them would hide over half of the graph's %d edges: "+
			"lower BatchSize (--batch), to %d for example", r.batchSize, followed.Edges(), max(1, followed.Edges()/10))
	}
	return nil
}

// hidesOverHalf reports whether a batch of g's edges is expected to leave out over half of those that
// are followed. Held-out edges are not among those, and hide none.
func hidesOverHalf(batchSize int, g, followed *graph.Graph) bool {
	if int64(batchSize) <= followed.Edges()/4 {
		return false
	}
	share, hidden := float64(batchSize)/float64(g.Edges()), 0.0
	for _, edge := range followed.All {
		stays := 1.0
		if _, isPositive := g.Find(edge.Source, followed.Relation(edge.Entry), edge.Target); isPositive {
			stays *= 1 - share
		}
		if g.Kind() == graph.Directed && edge.Source != edge.Target && g.Has(edge.Target, edge.Source) {
			stays *= 1 - share
		}
		hidden += 1 - stays
	}
	return math.Round(hidden) > float64(followed.Edges())/2
}

func checkTemporal(g *graph.Graph, negatives sampler.Negatives) error {
	switch {
	case g.Columns().Time == nil:
		return errors.New("the neighbourhood is temporal, but the positives have no times (--time)")
	case negatives.IsGlobal() || negatives.IsShared():
		return errors.New("in a temporal neighbourhood a negative takes its positive's time, so it cannot be global or shared; " +
			"sampler.Static (--hop-time static) allows that, and lets hops see the future")
	}
	return nil
}

func (r *linkRecipe) checkLengths(negatives sampler.Negatives) error {
	// Floats, because absurd settings would overflow.
	positives, count := float64(r.batchSize), float64(negatives.Count())
	ids := positives * (2 + count + float64(r.negatives.SetSize(r.batchSize)))
	if negatives.IsGlobal() {
		ids = 2 * (positives + count)
	}
	if ids > op.MaxLen {
		return fmt.Errorf("a batch would have %.0f ids and can hold at most %d: %s", ids, op.MaxLen, shrinkAdvice)
	}
	return nil
}

// holdEdges declares the ends of the edges by their numbers.
func holdEdges(resident *op.Resident, g *graph.Graph) (src, dst op.Buf[int32]) {
	src = byEdge(resident, g, func(edge graph.Edge) int32 { return edge.Source })
	if g.Kind() == graph.Undirected {
		return src, byEdge(resident, g, func(edge graph.Edge) int32 { return edge.Target })
	}
	_, targets := g.CSR()
	return src, op.Hold(resident, targets)
}

func byEdge[T int32 | float64](resident *op.Resident, g *graph.Graph, value func(graph.Edge) T) op.Buf[T] {
	return op.Derive(resident, int(g.Edges()), func(values []T) {
		g.Visit(func(number int64, edge graph.Edge) { values[number] = value(edge) })
	})
}

func (r *linkRecipe) record(plan *pipeline.Plan) *slot {
	s, pick := r.newSlot(), r.pick
	pick.Out = op.AllocPairs(plan, r.batchSize)
	pick.Numbers = op.AllocIf[int64](plan, r.negatives.NeedsNumbers() || r.times.Present(), r.batchSize)
	plan.PickEdges(pick)
	positives := sampler.Positives{Pairs: pick.Out, Numbers: op.Beside(pick.Numbers, pick.Out.Src)}
	s.made.positives, s.made.time = pick.Out, op.Taken(plan, r.times, positives.Numbers)
	s.made.negatives, s.host.Chunk = r.negatives.Record(plan, positives), int64(r.negatives.Chunk(r.batchSize))
	return r.finish(plan, s)
}
