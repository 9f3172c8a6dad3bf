package sampler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
)

// TargetSampler draws negatives for the caller's own sources: any that depend on the
// source alone. It is safe for concurrent use.
type TargetSampler struct {
	recipe *Recipe
	config pipeline.Config

	// mu is held for reading by draws, and keeps Close from freeing their graph.
	mu       sync.RWMutex
	resident *op.Resident
}

// NewTargetSampler indexes the graph and copies it to the device, which takes
// time in proportion to its edges; keep the sampler for further draws.
func NewTargetSampler(g *graph.Graph, negatives Negatives, options Options) (*TargetSampler, error) {
	if negatives.global {
		return nil, errors.New("a TargetSampler draws negatives for each source; use a PairSampler for Global ones")
	}
	config, err := options.pipeline()
	if err != nil {
		return nil, err
	}
	s := &TargetSampler{config: config, resident: new(op.Resident)}
	if s.recipe, err = NewRecipe(s.resident, g, nil, negatives, options); err != nil {
		return nil, err
	}
	if err := s.resident.Load(config.Device); err != nil {
		return nil, err
	}
	return s, nil
}

// Draw returns k targets for each source: those of sources[i] are at
// [i×k:(i+1)×k], in draw order. They are what a loader with the same seed draws
// for those sources at that step. It returns a TooFewError if a source lacks them.
func (s *TargetSampler) Draw(ctx context.Context, step int64, sources []int32) ([]int32, error) {
	if err := s.check(step, sources); err != nil {
		return nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.resident == nil {
		return nil, pipeline.ErrClosed
	}
	input := new(op.Resident)
	held := op.Full(op.Hold(input, sources))
	lists, err := runOnce(ctx, s.config, input, step, func(plan *pipeline.Plan) []op.List[int32] {
		return []op.List[int32]{s.recipe.Record(plan, Positives{Pairs: op.Pairs{Src: held}}).Dst}
	})
	if err != nil {
		return nil, err
	}
	return lists[0], nil
}

func (s *TargetSampler) check(step int64, sources []int32) error {
	if err := checkStep(step); err != nil {
		return err
	}
	if total := int64(len(sources)) * int64(s.recipe.negatives.Count()); total > op.MaxLen {
		return fmt.Errorf("asked for %d negatives in one call; the most is %d", total, op.MaxLen)
	}
	for i, source := range sources {
		if source < 0 || int(source) >= s.recipe.host.Sources {
			return fmt.Errorf("sources[%d] is %d, but the graph has %d sources", i, source, s.recipe.host.Sources)
		}
	}
	return s.recipe.own.check(slices.Values(sources))
}

// Close frees the sampler's memory, once the draws in progress have returned.
func (s *TargetSampler) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.resident != nil {
		s.resident.Release(s.config.Device)
		s.resident = nil
	}
}
