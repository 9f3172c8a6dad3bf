package loader

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
)

// NewSamples returns a loader whose batches are BatchSize rows of a sample table, such as a
// click log, in the order that Shuffle gives. Each row is in one batch of every epoch.
//
// Config.Tables chooses id columns by name, and gives each its size, policy and vectors; nil
// means samples.Tables. The table stays on the host whatever the device, and may be larger
// than memory. As in New, a bad index under the policy Error fails here.
func NewSamples(samples *embedding.Samples, config Config) (*Loader, error) {
	config.detach()
	recipe, err := newSampleRecipe(samples, &config)
	if err != nil {
		return nil, err
	}
	return start(&config, source{
		shape: epochShape{samples.Len, int64(recipe.batchSize)}, resident: &recipe.resident, record: recipe.record, samples: samples,
		describe: func() map[string]string { return recipe.describe(&config) }, advice: "lower BatchSize (--batch) or Prefetch (--prefetch)",
	})
}

// sampleRecipe makes batches of a sample table's rows.
type sampleRecipe struct {
	resident  op.Resident
	samples   embedding.Samples
	batchSize int
	seed      uint64
	shuffle   Shuffle
	rows      *embedding.SampleRecipe
	// window counts the windows of all epochs, up to the one that was last read from.
	window atomic.Int64
}

func newSampleRecipe(samples *embedding.Samples, config *Config) (r *sampleRecipe, err error) {
	switch {
	case samples == nil || samples.Len < 1:
		return nil, errors.New("the sample table has no rows to make batches of")
	case config.forLinks() || config.Neighbors.Fanout != nil || config.Dense != nil || config.FixedShapes:
		return nil, errors.New("the settings Negatives, Known, Candidates, Half, Types, Neighbors, Dense and FixedShapes are for graphs, not for sample tables")
	}
	if err := config.validateSizes(); err != nil {
		return nil, err
	}
	if config.Tables == nil {
		config.Tables = samples.Tables
	}
	config.Tables = slices.Clone(config.Tables)
	r = &sampleRecipe{samples: *samples, batchSize: int(min(int64(config.BatchSize), samples.Len)), seed: config.Seed}
	if r.batchSize >= op.MaxLen/max(1, len(config.Tables)) {
		return nil, fmt.Errorf("a batch can hold fewer than %d bags: lower BatchSize (--batch)", op.MaxLen)
	}
	if r.shuffle, err = config.Shuffle.settled(); err != nil {
		return nil, err
	}
	r.rows, err = embedding.NewSampleRecipe(&r.resident, &r.samples, config.Tables, config.KeepPruned)
	return r, err
}

func (r *sampleRecipe) record(plan *pipeline.Plan) *slot {
	s := newSlot(&Batch{Dense: numbered[[]float32](min(1, len(r.samples.Dense))), Pooled: numbered[[]float32](r.rows.Pools())})
	recorded := r.rows.Record(plan, r.batchSize, r.pick, &s.host.Faults, &s.onDevice.Bags.HostStarts)
	s.made.rows, s.made.labels, s.made.bags = recorded.Rows, recorded.Labels, recorded.Recorded
	copy(s.made.dense, []op.List[float32]{recorded.Dense})
	return s.deliver(plan, op.Cell{})
}

// pick chooses a step's rows. On reaching a new window it gives up the memory of the old.
func (r *sampleRecipe) pick(step op.Step, rows []int64) {
	if len(rows) == 0 {
		return
	}
	size := r.shuffle.windowRows()
	window := step.Epoch*((r.samples.Len-1)/size+1) + step.First/size
	if r.window.Swap(window) != window && r.samples.Release != nil && r.samples.Len > size {
		r.samples.Release()
	}
	r.shuffle.order(mem.Cast[uint64](mem.Bytes(rows)), r.samples.Len, r.seed, step)
}

func (r *sampleRecipe) describe(config *Config) map[string]string {
	s := &r.samples
	hash := s.Fingerprint
	if hash == "" {
		var names []byte
		for _, table := range s.Tables {
			names = fmt.Appendf(names, "%q", table.Name)
		}
		hash = fmt.Sprintf("%016x", hashArrays(names, mem.Bytes(s.Labels), mem.Bytes(s.Dense), mem.Bytes(s.Offsets), mem.Bytes(s.Indices), mem.Bytes(s.Weights)))
	}
	settings := map[string]string{
		"sampling version": fmt.Sprint(samplingVersion),
		"samples":          fmt.Sprintf("%d rows, hash %s", s.Len, hash),
		"batch size":       fmt.Sprint(config.BatchSize),
		"shuffle":          r.shuffle.describe(),
		"seed":             fmt.Sprint(config.Seed),
	}
	describeTables(settings, config)
	return settings
}
