package sampler

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
)

// Pairs are one step's global negatives, as node numbers in draw order. Any
// prefix of them is a uniform sample too.
type Pairs struct {
	Src, Dst []int32
	// Missing counts the pairs at the end whose nodes are Missing; see Mask.
	Missing int
}

// DevicePairs are Pairs in a GPU's memory.
type DevicePairs struct {
	Src, Dst device.Array[int32]
	Missing  int
}

// PairSampler draws Global negatives from one graph. It is safe for concurrent
// use.
type PairSampler struct {
	recipe   *Recipe
	pipeline *pipeline.Pipeline[*pairSlot]
}

type pairSlot struct {
	host     Pairs
	onDevice DevicePairs
}

// NewPairSampler indexes the graph and copies it to the device, which takes time
// in proportion to its edges; keep the sampler for further draws. It returns a
// TooFewError if the graph lacks the negatives.
func NewPairSampler(g *graph.Graph, negatives Negatives, options Options) (*PairSampler, error) {
	if !negatives.global {
		return nil, errors.New("a PairSampler draws Global negatives; use a TargetSampler for Uniform ones")
	}
	config, err := options.pipeline()
	if err != nil {
		return nil, err
	}
	resident := new(op.Resident)
	s := new(PairSampler)
	if s.recipe, err = NewRecipe(resident, g, nil, negatives, options); err != nil {
		return nil, err
	}
	if s.pipeline, err = pipeline.New(config, resident, s.record); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *PairSampler) record(plan *pipeline.Plan) *pairSlot {
	slot := new(pairSlot)
	drawn := s.recipe.Record(plan, Positives{})
	pipeline.Deliver(plan, drawn.Src, &slot.host.Src, &slot.onDevice.Src)
	pipeline.Deliver(plan, drawn.Dst, &slot.host.Dst, &slot.onDevice.Dst)
	plan.Then(func() error {
		slot.host.Missing = int(drawn.Missing.Get())
		slot.onDevice.Missing = slot.host.Missing
		return nil
	})
	return slot
}

// Allowed returns the number of pairs that can be drawn.
func (s *PairSampler) Allowed() int64 { return s.recipe.allowedPairs }

// Draw returns the negatives of one step, which are the caller's to keep. They
// are those of a loader with the same seed at that step.
func (s *PairSampler) Draw(ctx context.Context, step int64) (Pairs, error) {
	if err := checkStep(step); err != nil {
		return Pairs{}, err
	}
	var pairs Pairs
	err := s.pipeline.RunOne(ctx, op.Step{Number: step}, func(slot *pairSlot) {
		pairs = Pairs{slices.Clone(slot.host.Src), slices.Clone(slot.host.Dst), slot.host.Missing}
	})
	return pairs, err
}

// Borrow yields the negatives of steps from up to but not including to, with
// several in flight. Each is valid only inside the loop's body.
func (s *PairSampler) Borrow(ctx context.Context, from, to int64) iter.Seq2[*Pairs, error] {
	return pairSeq(ctx, s, pipeline.Delivery{}, from, to, func(slot *pairSlot) *Pairs { return &slot.host })
}

// OnDevice is Borrow for a consumer on the sampler's GPU. The pairs are complete
// when they are yielded, and stay valid for the work that the loop's body queues
// on the stream.
func (s *PairSampler) OnDevice(ctx context.Context, from, to int64, stream device.Stream) iter.Seq2[*DevicePairs, error] {
	delivery := pipeline.Delivery{OnDevice: true, Stream: stream}
	return pairSeq(ctx, s, delivery, from, to, func(slot *pairSlot) *DevicePairs { return &slot.onDevice })
}

func pairSeq[T any](ctx context.Context, s *PairSampler, delivery pipeline.Delivery, from, to int64,
	item func(*pairSlot) *T,
) iter.Seq2[*T, error] {
	return pipeline.Seq(ctx, s.pipeline, delivery, func() (func() (op.Step, bool), func(*pairSlot) *T, error) {
		step := from - 1
		next := func() (op.Step, bool) {
			step++
			return op.Step{Number: step}, step < to
		}
		return next, item, checkStep(from)
	})
}

// Close frees the sampler's memory.
func (s *PairSampler) Close() { s.pipeline.Close() }

func checkStep(step int64) error {
	if step < 0 {
		return fmt.Errorf("step %d is negative", step)
	}
	return nil
}
