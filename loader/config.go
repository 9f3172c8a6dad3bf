package loader

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/sampler"
)

// Config describes the batches and how to make them. Only BatchSize is required.
//
// The settings down to Types decide what the batches are. Rank and World decide
// which of them this process gets, and the rest only how fast.
type Config struct {
	// BatchSize is the number of positive edges in a batch. An epoch's last batch
	// has what is left.
	BatchSize int
	// Negatives is sampler.Uniform(k) or another of that package's; the zero value is none.
	Negatives sampler.Negatives
	// Neighbors adds sampled neighbourhoods, for a graph neural network.
	Neighbors sampler.Neighborhood
	// FixedShapes gives each list the same length in every batch, for compilers: the most that
	// it could need. Masks tell the filler, which refers to a last node of each type that is
	// there for the purpose.
	FixedShapes bool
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
	// include the positives, and nil means just those. A part of a split from package
	// datasets brings its own Known, Candidates and Half; see graph.Split.
	Known *graph.Graph
	// Candidates, Half and Types narrow the pairs that negatives come from; see
	// sampler.Scope.
	Candidates [][]int32
	Half       int
	Types      []int32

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
	// means the machine's or container's memory, or what is free on the GPU. What of the
	// graph and tables does not fit on a GPU is read from pinned host memory.
	MemoryLimit int64

	tinyCapacities bool
}

// detach copies the lists of settings, which a caller may well change for its next loader.
func (c *Config) detach() {
	n := &c.Neighbors
	c.Tables, c.Dense, c.Bins, c.Types = slices.Clone(c.Tables), slices.Clone(c.Dense), slices.Clone(c.Bins), slices.Clone(c.Types)
	n.Fanout, n.ByRelation = slices.Clone(n.Fanout), maps.Clone(n.ByRelation)
	if n.Over != nil {
		n.Over = &graph.Network{Nodes: slices.Clone(n.Over.Nodes), Sets: slices.Clone(n.Over.Sets)}
	}
}

// settle checks the settings for batches of edges, and takes the defaults of their split.
func (c *Config) settle(g *graph.Graph) error {
	switch {
	case g == nil:
		return errors.New("the graph is nil")
	case g.Edges() == 0:
		return errors.New("the graph has no edges to make batches of")
	}
	if err := c.validateSizes(); err != nil {
		return err
	}
	split := g.Split()
	scope := c.scope().Within(split)
	if c.Candidates, c.Half, c.Known = scope.Candidates, scope.Half, cmp.Or(c.Known, split.Known); c.Known != nil && c.Known != g {
		return checkCovers(c.Known, g)
	}
	return nil
}

func (c *Config) scope() sampler.Scope {
	return sampler.Scope{Candidates: c.Candidates, Half: c.Half, Types: c.Types}
}

// forLinks reports whether any setting is in use that only edges to predict have.
func (c *Config) forLinks() bool {
	return c.Negatives.Count() != 0 || c.Negatives.IsShared() || c.Known != nil || c.Candidates != nil || c.Half != 0 || c.Types != nil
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

const shrinkAdvice = "lower BatchSize (--batch), Negatives (--negatives), the fan-out (--fanout) or Prefetch (--prefetch)"

// checkCovers makes sure that filtering against known cannot let a positive through.
func checkCovers(known, positives *graph.Graph) error {
	if err := checkSameNodes("the setting Known", known, positives); err != nil {
		return err
	}
	for _, edge := range positives.All {
		if _, found := known.Find(edge.Source, positives.Relation(edge.Entry), edge.Target); !found {
			return fmt.Errorf("the setting Known lacks the positive edge (%d, %d), which could then be drawn as a negative", edge.Source, edge.Target)
		}
	}
	return nil
}

func checkSameNodes(name string, other, positives *graph.Graph) error {
	shape := func(g *graph.Graph) string {
		return fmt.Sprintf("%v graph of %d × %d nodes and %d relations", g.Kind(), g.Sources(), g.Targets(), g.Relations())
	}
	if shape(other) != shape(positives) {
		return fmt.Errorf("%s is a %s, but the positives are a %s", name, shape(other), shape(positives))
	}
	return nil
}
