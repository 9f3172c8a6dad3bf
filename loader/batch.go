package loader

import (
	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/sampler"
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

	// EndTypes has the node types of Src, Dst and Neg. It is nil if Src is of the first
	// type and the others of the last.
	EndTypes []int64
	// Chunk is the number of positives that share each set in Shared, or 0.
	Chunk int64
	// NodesPerHop has, for each node type, how many of Nodes the batch started with and
	// how many each hop added. It is nil without hops.
	NodesPerHop [][]int64
}

// The lists whose node types EndTypes has.
const (
	srcEnd = iota
	dstEnd
	negEnd
)

func (h *Header) endType(end, nodeTypes int) int {
	if h.EndTypes != nil {
		return int(h.EndTypes[end])
	}
	return min(end, 1) * (nodeTypes - 1)
}

// Padding reports whether the batch is an empty one that only keeps this rank in
// step with the others.
func (h *Header) Padding() bool { return h.Step < 0 }

// Batch is one step's training data. Edges are given as positions in its lists of
// distinct nodes, so that a trainer looks each node up once: positive i goes from
// node Sources()[Src[i]] to node Targets()[Dst[i]].
type Batch struct {
	Header
	// Nodes has the batch's distinct nodes for each node type: one list, for a bipartite
	// graph the sources and then the targets, or those of Neighbors.Over. The nodes that
	// the batch starts with come first, then those of each hop, each in ascending order.
	Nodes [][]int32
	// Src and Dst are the positive edges, and Rel their relations if the graph has any.
	Src, Dst, Rel []int32
	// Side has sampler.Tail or sampler.Head for each positive: the end that its negatives
	// replace. It is nil in a graph without relations if all are tails.
	Side []uint8
	// Neg has the nodes of the negative edges. With k for each positive, those of
	// positive i are Neg[i×k:(i+1)×k] and replace its Dst, or as Side says. With
	// sampler.Global, negative j goes from NegSrc[j] to Neg[j]; otherwise NegSrc is nil.
	NegSrc, Neg []int32
	// NegOrigin follows Neg if that is hard or mixed. It has the number of the part that
	// each was drawn from, counting those that are not shared, or sampler.TopUp or Missing.
	NegOrigin []int8
	// Shared has a set of w nodes for each Chunk of positives: first their own ends, with
	// sampler.InBatch, then those of sampler.Shared. Hits[i×w+j] is 1 if node j of its set
	// is no negative for positive i, as its own end never is.
	Shared []int32
	Hits   []uint8
	// NegLogProb and SharedLogProb follow Neg and Shared, with sampler.LogProbs.
	// docs/samplers.md says what each is the probability of.
	NegLogProb, SharedLogProb []float32

	// A batch of seed nodes has no edges to predict. Seeds are positions in Nodes, Classes
	// are theirs, and Rows has their places in the loader's list of seeds.
	Seeds, Classes []int32

	// Edges has the sampled neighbourhoods, for each route.
	Edges []Edges
	// With temporal neighbourhoods, Time has that of each positive or seed, and Tree follows
	// Nodes with the one that each node belongs to. Nodes then repeat from tree to tree.
	Time []float64
	Tree [][]int32

	// With Config.FixedShapes, Mask follows Src or Seeds and NodeMask follows Nodes, with 1
	// for what is real and 0 for filler.
	Mask     []uint8
	NodeMask [][]uint8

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

// Sources returns the nodes that Src, NegSrc and Seeds refer to.
func (b *Batch) Sources() []int32 { return b.Nodes[b.SourceType()] }

// Targets returns the nodes that Dst refers to. They are the same list as Sources
// unless the graph is bipartite.
func (b *Batch) Targets() []int32 { return b.Nodes[b.TargetType()] }

// SourceType returns the node type of Src, NegSrc and Seeds.
func (b *Batch) SourceType() int { return b.endType(srcEnd, len(b.Nodes)) }

// TargetType returns the node type of Dst.
func (b *Batch) TargetType() int { return b.endType(dstEnd, len(b.Nodes)) }

// NegativeType returns the node type of Neg and Shared. That is TargetType unless heads
// are replaced.
func (b *Batch) NegativeType() int { return b.endType(negEnd, len(b.Nodes)) }

// SharedFor returns positive i's part of Shared and of Hits, or nil if no negatives are shared.
func (b *Batch) SharedFor(i int) (set []int32, hits []uint8) {
	if b.Chunk == 0 {
		return nil, nil
	}
	width := len(b.Hits) / len(b.Src)
	return b.Shared[i/int(b.Chunk)*width:][:width], b.Hits[i*width:][:width]
}

// Edges is what the hops sampled along one route, hop after hop. Edge j joins the nodes at the
// positions Node[j], which was expanded, and Neighbor[j].
type Edges struct {
	sampler.Route
	// PerHop counts each hop's edges.
	PerHop         []int64
	Node, Neighbor []int32
	// Rel needs relations, ID needs Neighbors.EdgeIDs, Time a temporal neighbourhood, and Mask
	// Config.FixedShapes.
	Rel  []int32
	ID   []int64
	Time []float64
	Mask []uint8
}

// DeviceEdges is Edges in a GPU's memory.
type DeviceEdges struct {
	sampler.Route
	PerHop              []int64
	Node, Neighbor, Rel device.Array[int32]
	ID                  device.Array[int64]
	Time                device.Array[float64]
	Mask                device.Array[uint8]
}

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

	Rel, Shared, Seeds, Classes device.Array[int32]
	Side, Hits, Mask            device.Array[uint8]
	NegOrigin                   device.Array[int8]
	NegLogProb, SharedLogProb   device.Array[float32]
	Time                        device.Array[float64]
	Tree                        []device.Array[int32]
	NodeMask                    []device.Array[uint8]
	Edges                       []DeviceEdges
}
