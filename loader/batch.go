package loader

import (
	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
)

// Header is the part of a batch that is always on the host.
type Header struct {
	Epoch int64
	// Step counts batches from 0 across epochs, whatever the number of ranks. It is
	// -1 in a padding batch, which has no edges and no nodes.
	Step int64
	// Next is where to resume once this batch has been trained on. It is the same on
	// every rank.
	Next int64
	// Missing counts the negatives that are sampler.Missing, which needs
	// sampler.Mask.
	Missing int64
	// Faults says, for each table, which indices were sanitized.
	Faults []embedding.Faults
}

// Padding reports whether the batch is an empty one that only keeps this rank in
// step with the others.
func (h *Header) Padding() bool { return h.Step < 0 }

// Batch is one step's training data. Edges are given as positions in its lists of
// distinct nodes, so that a trainer looks each node up once: positive i goes from
// node Sources()[Src[i]] to node Targets()[Dst[i]].
type Batch struct {
	Header
	// Nodes has the batch's distinct nodes in ascending order, for each node type:
	// one list, or for a bipartite graph the sources and then the targets.
	Nodes [][]int32
	// Src and Dst are the positive edges.
	Src, Dst []int32
	// Neg has the targets of the negative edges. With sampler.Uniform(k), those of
	// positive i are Neg[i×k:(i+1)×k] and share its source. With sampler.Global,
	// negative j goes from NegSrc[j] to Neg[j]; otherwise NegSrc is nil.
	NegSrc, Neg []int32
	// Bags has, for each table, the sanitized bag of each node of the table's type,
	// in the order of Nodes.
	Bags embedding.Bags
	// Pooled is nil unless a table has Vectors. It then has, for each table, a row of
	// pooled values for each of its bags, or no values if the table has no Vectors.
	Pooled [][]float32
	// Dense has, for each of Config.Dense, a row for each node of its type, in the order
	// of Nodes.
	Dense [][]float32
	// Bins has, for each of Config.Bins, an index for each of its field's values.
	Bins [][]int32

	// A batch of a sample table has no nodes or edges. Rows has its samples' numbers, and
	// Labels, Dense[0] and each table in Bags have a row or bag for each of them.
	Rows   []int64
	Labels []float32
}

// Sources returns the nodes that Src and NegSrc refer to.
func (b *Batch) Sources() []int32 { return b.Nodes[0] }

// Targets returns the nodes that Dst and Neg refer to. They are the same list as
// Sources unless the graph is bipartite.
func (b *Batch) Targets() []int32 { return b.Nodes[len(b.Nodes)-1] }

// DeviceBatch is a Batch whose lists are in a GPU's memory.
type DeviceBatch struct {
	Header
	// Ready is recorded when the batch is complete. That is before it is yielded,
	// because the loader reads its faults first, so waiting for it never stalls.
	Ready         device.Event
	Nodes         []device.Array[int32]
	Src, Dst      device.Array[int32]
	NegSrc, Neg   device.Array[int32]
	Bags          embedding.DeviceBags
	Pooled, Dense []device.Array[float32]
	Bins          []device.Array[int32]
	Rows          device.Array[int64]
	Labels        device.Array[float32]
}
