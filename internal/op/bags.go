package op

// BagPrimitives are the primitives of embedding tables.
type BagPrimitives interface {
	Feed(Feed)
	GatherBags(GatherBags)
	GatherRows(GatherRows)
	Sanitize(Sanitize)
	Pool(Pool)
	DistinctRows(DistinctRows)
}

// Bags are ragged lists of indices, feature after feature. Feature f has bags
// Starts[f] up to Starts[f+1], and bag b is Indices[Offsets[b]:Offsets[b+1]].
type Bags struct {
	Starts  Buf[int64]
	Offsets List[int64]
	Indices List[int64]
	// Weights is absent, or shares the count of Indices.
	Weights List[float32]
}

// Jagged is Bags whose offsets and indices are each int32 or int64. kernels/jagged.h
// mirrors it.
type Jagged struct {
	Starts           Buf[int64]
	Offsets, Indices RawList
	Weights          Buf[float32]
}

// Jagged returns the same bags.
func (b Bags) Jagged() Jagged { return Jagged{b.Starts, Raw(b.Offsets), Raw(b.Indices), b.Weights.Buf} }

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

// GatherRows copies Width values for each node from Values to Out.
type GatherRows struct {
	Values Buf[float32]
	Width  int
	Nodes  List[int32]
	Out    List[float32]
}

// Feed has the host fill lists as a run starts, off the goroutine that started it. It
// must be a program's first primitive.
type Feed struct {
	// Lists must each have a count.
	Lists []RawList
	// Fill gets the room of each list, and sets how many values it put there.
	Fill func(step Step, room [][]byte, counts []int64)
}
