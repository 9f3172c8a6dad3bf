package sampler

import (
	"cmp"
	"slices"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// sharedSets is the part of a Recipe that only Shared and InBatch negatives have.
type sharedSets struct {
	shared      *mixture
	sharedSpace op.Space
	endLogProbs op.Buf[float32]
}

func (r *Recipe) prepareSets(resident *op.Resident, known, positives *graph.Graph, scope Scope) (err error) {
	if !r.negatives.IsShared() {
		return nil
	}
	side, nodes := r.negatives.side(), r.host.Targets
	open := openSpace(nodes, scope.candidates(side))
	if r.shared, err = newMixture(resident, known, r.negatives, r.negatives.shared, open); err != nil {
		return err
	}
	r.sharedSpace = open.Hold(resident, 1)
	if r.negatives.inBatch && r.negatives.Has(LogProbs) {
		var logProbs []float32
		for end := Tail; end <= Head; end++ {
			if r.negatives.replaces(end) {
				logProbs = append(logProbs, endLogProbs(positives, end, nodes)...)
			}
		}
		r.endLogProbs = op.Keep(resident, logProbs)
	}
	return r.shared.check(slices.Values([]int32{0}))
}

// endLogProbs returns, for each node, the log of the chance that a random positive has it at one end.
func endLogProbs(positives *graph.Graph, end, nodes int) []float32 {
	counts, total := degrees(positives, end, nodes), positives.Edges()
	if positives.Kind() == graph.Undirected {
		// Either direction has half the chance, but a loop has only one.
		total *= 2
		for _, edge := range positives.All {
			if edge.Source == edge.Target {
				counts[edge.Source]++
			}
		}
	}
	logProbs := make([]float32, nodes)
	for node, count := range counts {
		if count > 0 {
			logProbs[node] = op.LogRatio(count, total)
		}
	}
	return logProbs
}

// Chunk returns how many of a batch's positives share a set of negatives, or 0 if none do.
func (r *Recipe) Chunk(batchSize int) int {
	if !r.negatives.IsShared() {
		return 0
	}
	return min(cmp.Or(r.negatives.chunk, batchSize), batchSize)
}

// SetSize returns the nodes in each set of shared negatives.
func (r *Recipe) SetSize(batchSize int) int {
	if r.negatives.inBatch {
		return r.Chunk(batchSize) + total(r.negatives.shared)
	}
	return total(r.negatives.shared)
}

func (r *Recipe) recordSets(plan *pipeline.Plan, rows, replaced op.List[int32], drawn *Drawn) {
	logProbs := r.negatives.Has(LogProbs)
	share := op.ShareNegatives{Space: r.space, Rows: rows, Chunk: r.Chunk(rows.Len()), Width: r.SetSize(rows.Len()), EndLogProbs: r.endLogProbs}
	sets := (rows.Len() + share.Chunk - 1) / share.Chunk
	if r.negatives.inBatch {
		share.Ends = replaced.Buf
	}
	if r.negatives.side() == op.EitherSide {
		share.Sides = drawn.Sides.Buf
	}
	if n := sets * r.shared.count; n > 0 {
		draw := op.DrawMixed{
			Seed: r.seed, Stage: rng.SharedNegatives, Space: r.sharedSpace, Rows: rows, Chunk: share.Chunk,
			Proposals: r.shared.proposals, Replace: r.negatives.Has(Replace),
			Out: op.AllocList[int32](plan, n), LogProbs: op.AllocIf[float32](plan, logProbs, n), Short: drawn.Missing,
		}
		plan.DrawMixed(draw)
		share.Drawn, share.DrawnLogProbs = draw.Out.Buf, draw.LogProbs
	}
	share.Out, share.Hits = op.AllocList[int32](plan, sets*share.Width), op.AllocList[uint8](plan, rows.Len()*share.Width)
	share.LogProbs = op.AllocIf[float32](plan, logProbs, sets*share.Width)
	plan.ShareNegatives(share)
	drawn.Shared, drawn.Hits, drawn.SharedLogProbs = share.Out, share.Hits, op.Beside(share.LogProbs, share.Out)
}
