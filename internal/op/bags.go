package op

// Bags are ragged lists of indices, feature after feature. Feature f has bags
// Starts[f] up to Starts[f+1], and bag b is Indices[Offsets[b]:Offsets[b+1]].
type Bags struct {
	Starts  Buf[int64]
	Offsets List[int64]
	Indices List[int64]
	// Weights is absent, or shares the count of Indices.
	Weights List[float32]
}

// GatherBags copies the bags of each feature's nodes to Out. A feature without
// weights gets weights of 1. Needed is set to the number of indices; if they do
// not fit, none is copied and their count is 0.
type GatherBags struct {
	Features []BagSource
	Out      Bags
	Needed   Cell
}

// BagSource is a bag for every node, and the nodes whose bags are wanted.
type BagSource struct {
	Offsets, Indices Buf[int64]
	Weights          Buf[float32]
	Nodes            List[int32]
}

// Sanitize finds each feature's indices outside [0, Rows), other than -1, and
// sets them to 0 in place. The offsets must be sound.
type Sanitize struct {
	Bags Bags
	// Rows has the table size of each feature.
	Rows []int64
	// Faults has an entry for each feature, and must be in the header.
	Faults Buf[Faults]
}

// Faults counts one feature's bad indices and describes the first. All of it is
// 0 when there is none. kernels/args.h mirrors it.
type Faults struct {
	Bad int64
	// Bag counts from the feature's first bag, and Position from the bag's start.
	Bag, Position int64
	Value         int64
}
