package loader

import (
	"errors"
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/sampler"
)

// Config describes the batches and how to make them. Only BatchSize is required.
//
// The settings down to Half decide what the batches are. Rank and World decide
// which of them this process gets, and the rest only how fast.
type Config struct {
	// BatchSize is the number of positive edges in a batch. An epoch's last batch
	// has what is left.
	BatchSize int
	// Negatives is sampler.Uniform(k) or sampler.Global(n); the zero value is none.
	Negatives sampler.Negatives
	// Tables have bags for the nodes. Their arrays are not copied on the CPU, and
	// must not change while the loader is open.
	Tables []embedding.Table
	// Dense has features for the nodes, which are shared like the tables' arrays.
	Dense []embedding.Dense
	// Bins turn features into indices for embedding tables.
	Bins []Binning
	// Shuffle is the order of a sample table's rows; see NewSamples.
	Shuffle Shuffle
	// KeepPruned leaves indices of -1 in the bags instead of dropping them.
	KeepPruned bool
	// Seed decides the order of the edges and every draw.
	Seed uint64

	// Known is the edges that are never negatives, over the same nodes. It must
	// include the positives, and nil means just those. Set it to the whole graph to
	// stream a validation or test part.
	Known *graph.Graph
	// Candidates and Half narrow the pairs that negatives come from; see
	// sampler.Scope.
	Candidates [][]int32
	Half       int

	// Rank is this process's number among World that share each epoch. A World of 0
	// means 1.
	Rank, World int

	// Stages see each batch as a loop delivers it.
	Stages []Stage

	// Device is nil for the CPU, or the result of gpu.Open.
	Device device.Device
	// Workers is the number of goroutines; 0 means one for each CPU.
	Workers int
	// Prefetch is the number of batches in flight. 0 means two for each worker on
	// the CPU and eight on a GPU, or fewer if memory is short.
	Prefetch int
	// MemoryLimit is the most bytes that the loader may allocate on its device. 0
	// means the machine's or container's memory, or what is free on the GPU.
	MemoryLimit int64

	tinyCapacities bool
}

func (c *Config) validate(g *graph.Graph) error {
	switch {
	case g == nil:
		return errors.New("the graph is nil")
	case g.Edges() == 0:
		return errors.New("the graph has no edges to make batches of")
	case c.Shuffle != Shuffle{}:
		return errors.New("the setting Shuffle is for sample tables; a graph's edges are always fully shuffled")
	}
	if err := c.validateSizes(); err != nil {
		return err
	}
	// Floats, because absurd settings would overflow.
	positives, negatives := float64(c.positives(g)), float64(c.Negatives.Count())
	ids := positives * (2 + negatives)
	if c.Negatives.IsGlobal() {
		ids = 2 * (positives + negatives)
	}
	if ids > op.MaxLen {
		return fmt.Errorf("a batch would have %.0f ids and can hold at most %d: %s", ids, op.MaxLen, shrinkAdvice)
	}
	if c.Known != nil && c.Known != g {
		return checkCovers(c.Known, g)
	}
	return nil
}

// validateSizes checks the settings that every source has.
func (c *Config) validateSizes() error {
	switch {
	case c.BatchSize < 1:
		return fmt.Errorf("the setting BatchSize (--batch) is %d, and must be at least 1", c.BatchSize)
	case c.World < 0 || c.Rank < 0 || c.Rank >= max(c.World, 1):
		return fmt.Errorf("the setting Rank (--rank) is %d, and must be from 0 to below World (--world), which is %d", c.Rank, c.World)
	case c.Workers < 0 || c.Prefetch < 0 || c.MemoryLimit < 0:
		return fmt.Errorf("the settings Workers (%d), Prefetch (%d) and MemoryLimit (%d) cannot be negative",
			c.Workers, c.Prefetch, c.MemoryLimit)
	}
	return nil
}

const shrinkAdvice = "lower BatchSize (--batch), Negatives (--negatives) or Prefetch (--prefetch)"

// positives returns the most positive edges in a batch.
func (c *Config) positives(g *graph.Graph) int { return int(min(int64(c.BatchSize), g.Edges())) }

// checkCovers makes sure that filtering against known cannot let a positive through.
func checkCovers(known, positives *graph.Graph) error {
	if known.Kind() != positives.Kind() || known.Sources() != positives.Sources() || known.Targets() != positives.Targets() {
		return fmt.Errorf("the setting Known is a %v graph of %d × %d nodes, but the positives are a %v one of %d × %d",
			known.Kind(), known.Sources(), known.Targets(), positives.Kind(), positives.Sources(), positives.Targets())
	}
	for source := range int32(positives.Sources()) {
		row := known.Neighbors(source)
		for _, target := range positives.Neighbors(source) {
			at, found := slices.BinarySearch(row, target)
			if !found {
				return fmt.Errorf("the setting Known lacks the positive edge (%d, %d), which could then be drawn as a negative", source, target)
			}
			row = row[at+1:]
		}
	}
	return nil
}
