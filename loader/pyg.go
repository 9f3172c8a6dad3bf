package loader

// PyG is a batch under the names that PyTorch Geometric's loaders use. It shares the batch's memory.
type PyG struct {
	// These are by node type. Batch needs temporal neighbourhoods, which PyG calls disjoint.
	NID, Batch      [][]int32
	NumSampledNodes [][]int64

	// These are by route. Messages flow from EdgeIndex[0], the neighbours, to EdgeIndex[1].
	EdgeIndex            [][2][]int32
	EdgeType             [][]int32
	EID, NumSampledEdges [][]int64

	// These are those of LinkNeighborLoader with triplet negatives.
	SrcIndex, DstPosIndex, DstNegIndex []int32
	// NegSrcIndex pairs with DstNegIndex if the negatives are global, which PyG calls binary.
	NegSrcIndex []int32
	// These are those of NeighborLoader. Unlike PyG's, the seeds are not first in NID in their own
	// order, so SeedIndex has their positions.
	SeedIndex, Y []int32
	InputID      []int64
	SeedTime     []float64
}

// PyG returns the batch's view.
func (b *Batch) PyG() PyG {
	view := PyG{
		NID: b.Nodes, Batch: b.Tree, NumSampledNodes: b.NodesPerHop,
		SrcIndex: b.Src, DstPosIndex: b.Dst, DstNegIndex: b.Neg, NegSrcIndex: b.NegSrc,
		SeedIndex: b.Seeds, Y: b.Classes, InputID: b.Rows, SeedTime: b.Time,
	}
	for _, edges := range b.Edges {
		view.EdgeIndex, view.EdgeType = append(view.EdgeIndex, [2][]int32{edges.Neighbor, edges.Node}), append(view.EdgeType, edges.Rel)
		view.EID, view.NumSampledEdges = append(view.EID, edges.ID), append(view.NumSampledEdges, edges.PerHop)
	}
	return view
}
