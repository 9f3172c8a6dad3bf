// Package loader streams training batches from a graph.
//
// A batch is a pure function of the data, the configuration, the seed and its
// step. Its bytes are the same on the CPU and on a GPU, and for any number of
// workers or ranks, so any step can be fetched directly and resuming costs nothing.
package loader

import (
	"context"
	"iter"
	"sync"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/cpu"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
)

// ErrClosed is the result of using a Loader after Close.
var ErrClosed = pipeline.ErrClosed

// Loader makes the batches of one graph and configuration. It is safe for
// concurrent use; each loop in progress has its own batches in flight.
type Loader struct {
	shape       epochShape
	rank, world int64
	pipeline    *pipeline.Pipeline[*slot]
	settings    func() map[string]string
	// observing keeps concurrent loops out of the stages.
	observing sync.Mutex
}

// New returns a loader whose positives are the edges of g. Whatever can be known
// beforehand fails here: a node with too few negatives (*sampler.TooFewError), a
// bad index (*embedding.IndexError), or a batch that will not fit in memory.
func New(g *graph.Graph, config Config) (*Loader, error) {
	config.detach()
	recipe, err := newLinkRecipe(g, &config)
	if err != nil {
		return nil, err
	}
	return start(&config, source{
		shape: epochShape{g.Edges(), int64(recipe.batchSize)}, resident: &recipe.resident, record: recipe.record, advice: shrinkAdvice,
		describe: func() map[string]string { return describe(g, &config) },
	})
}

// source is what differs between loaders of edges, of seed nodes and of a table's rows.
type source struct {
	shape    epochShape
	resident *op.Resident
	record   pipeline.Recipe[*slot]
	describe func() map[string]string
	// advice says which settings lower the need for memory.
	advice string
	// samples is nil for a graph.
	samples *embedding.Samples
}

func start(config *Config, s source) (*Loader, error) {
	record, err := withStages(s.record, s.resident, config, s.samples)
	if err != nil {
		return nil, err
	}
	l := &Loader{shape: s.shape, rank: int64(config.Rank), world: int64(max(config.World, 1)), settings: sync.OnceValue(s.describe)}
	placement := config.pipeline()
	placement.Advice = s.advice
	if l.pipeline, err = pipeline.New(placement, s.resident, record); err != nil {
		return nil, err
	}
	return l, nil
}

func (c *Config) pipeline() pipeline.Config {
	return pipeline.Config{
		Device: cpu.Or(c.Device, c.Workers), Depth: c.Prefetch, MemoryLimit: c.MemoryLimit, TinyCapacities: c.tinyCapacities,
	}
}

// Memory is what a loader allocates on its device, in bytes.
type Memory struct {
	// Resident is taken by New. On the CPU it leaves out the graph and the tables,
	// which are shared rather than copied.
	Resident int64
	// Slot is taken for each of the Slots batches that a loop has in flight. It grows
	// if a batch's bags turn out much longer than the average.
	Slot  int64
	Slots int
}

// Total returns the bytes with one loop in progress.
func (m Memory) Total() int64 { return pipeline.Need(m).Total() }

// Need returns the memory that New(g, config) and a loop over it would allocate,
// without allocating it.
func Need(g *graph.Graph, config Config) (Memory, error) {
	recipe, err := newLinkRecipe(g, &config)
	if err != nil {
		return Memory{}, err
	}
	record, err := withStages(recipe.record, &recipe.resident, &config, nil)
	if err != nil {
		return Memory{}, err
	}
	need, _, err := pipeline.Measure(config.pipeline(), &recipe.resident, record)
	return Memory(need), err
}

// Memory returns what Need gave for this loader.
func (l *Loader) Memory() Memory { return Memory(l.pipeline.Need()) }

// StepsPerEpoch returns the batches in an epoch, of all ranks together and without
// padding.
func (l *Loader) StepsPerEpoch() int64 { return l.shape.steps() }

// Epochs returns the steps of the epochs from first up to but not including end.
func (l *Loader) Epochs(first, end int64) Span {
	steps := l.shape.steps()
	start := func(epoch int64) int64 { return max(-1, min(epoch, Forever/steps)) * steps }
	return Span{start(first), start(end)}
}

// Epoch yields this rank's batches of one epoch. Over all ranks, every edge is in
// exactly one of them. It is short for Batches(ctx, l.Epochs(epoch, epoch+1)).
func (l *Loader) Epoch(ctx context.Context, epoch int64) iter.Seq2[*Batch, error] {
	return l.Batches(ctx, l.Epochs(epoch, epoch+1))
}

// Batches yields this rank's batches of a span, which are the caller's to keep. An
// error, such as the context's, is the last thing yielded. Leaving the loop early
// stops the workers and frees their memory.
//
// Rank r of W takes the steps From+r, From+r+W and so on, and starts afresh in each
// epoch. Every rank gets the same number of batches: where too few steps are left
// to go round, the rest get padding.
func (l *Loader) Batches(ctx context.Context, span Span) iter.Seq2[*Batch, error] {
	return stream(ctx, l, span, pipeline.Delivery{}, func(s *slot) *Batch { return s.host.Clone() })
}

// Borrow is Batches without the copy, and allocates nothing for each batch. A batch
// is valid only inside the loop's body; Clone it to keep it.
func (l *Loader) Borrow(ctx context.Context, span Span) iter.Seq2[*Batch, error] {
	return stream(ctx, l, span, pipeline.Delivery{}, func(s *slot) *Batch { return s.host })
}

// OnDevice is Borrow for a consumer on the loader's GPU: the lists never leave it.
// They stay valid for all the work that the loop's body queues on the stream, even
// work that runs after the body has returned.
func (l *Loader) OnDevice(ctx context.Context, span Span, consumer device.Stream) iter.Seq2[*DeviceBatch, error] {
	delivery := pipeline.Delivery{OnDevice: true, Stream: consumer}
	return stream(ctx, l, span, delivery, func(s *slot) *DeviceBatch { return &s.onDevice })
}

func stream[T any](ctx context.Context, l *Loader, span Span, delivery pipeline.Delivery, view func(*slot) *T) iter.Seq2[*T, error] {
	slots := pipeline.Seq(ctx, l.pipeline, delivery, func() (func() (op.Step, bool), func(*slot) *slot, error) {
		// One cursor runs ahead with the prefetching; the other follows what is delivered.
		started := cursor{l.shape, l.rank, l.world, span}
		delivered := started
		item := func(s *slot) *slot {
			delivered.next()
			s.host.Next, s.onDevice.Next = delivered.rest.From, delivered.rest.From
			return s
		}
		return started.next, item, span.validate()
	})
	return observed(l, slots, delivery.OnDevice, view)
}

// Step returns the batch of any step, of whichever rank, to keep. Its Next is the
// step after it. Stages do not see it.
func (l *Loader) Step(ctx context.Context, step int64) (*Batch, error) {
	if err := (Span{From: step}).validate(); err != nil {
		return nil, err
	}
	var b *Batch
	err := l.pipeline.RunOne(ctx, l.shape.step(step), func(s *slot) {
		b = s.host.Clone()
		b.Next = step + 1
	})
	return b, err
}

// Close frees the loader's memory. Loops in progress end with ErrClosed at their
// next batch; batches that were given to keep stay valid.
func (l *Loader) Close() { l.pipeline.Close() }
