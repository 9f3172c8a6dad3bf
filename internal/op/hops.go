package op

// HopPrimitives sample neighbourhoods.
type HopPrimitives interface {
	FindEntries(FindEntries)
	DrawNeighbors(DrawNeighbors)
	Reach(Reach)
}

// Adjacency is rows of entries: those of row r are numbered from Offsets[r] up to
// Offsets[r+1].
type Adjacency struct {
	Offsets Buf[int64]
	// Neighbors has a node for each entry. If it is absent, an entry stands for its own number.
	Neighbors Buf[int32]
}

// FindEntries lists the entries that match any query, ascending and without repeats. Needed
// gets the number of matches, repeats included; if Out lacks room for those it stays empty.
type FindEntries struct {
	Adjacency
	// ByNeighbor lists each row's entries, counted from its first, in the order of their
	// neighbours. It is absent if the rows are in that order.
	ByNeighbor Buf[int32]
	// Relations has a value for each entry, if any query has.
	Relations Buf[int32]
	Queries   []EntryQuery
	Out       List[int64]
	Needed    Cell
}

// EntryQuery matches the entries of row Src[i] whose neighbour is Dst[i] and, if Relations is
// present, whose relation is Relations[i].
type EntryQuery struct {
	Pairs
	Relations Buf[int32]
}

const (
	// AllNeighbors is the fan-out that takes every entry.
	AllNeighbors = -1
	// MaxFloyd is the largest fan-out that is drawn by Floyd's method, whose cost is quadratic.
	MaxFloyd = 64
)

// DrawNeighbors samples entries from each of Rows, and lists them row after row.
//
// A row's candidates are its entries less those that are Excluded or too late. It gives them
// all, in order, if its fan-out k is AllNeighbors, or if it has no more than k and not Replace.
// Otherwise row i uses item Lane×2^32+i at (Seed, Neighbors, step), and among n candidates its
// result j has the rank:
//
//   - Below(j, n) with Replace, if n is not 0;
//   - for k up to MaxFloyd, Below(j, n-k+j+1), or n-k+j if an earlier result has that;
//   - otherwise that at position j of the item's permutation.
//
// With Weights, result j is instead the candidate that covers Below(j, total) when the weights
// of those left are laid end to end. Unless Replace, the row's results are then sorted.
//
// Needed gets the number of results; if Out lacks room for them it stays empty.
type DrawNeighbors struct {
	Seed uint64
	Lane int
	Adjacency
	Rows List[int32]
	// Row i belongs to the node at position Owners[i], or if that is absent First+i.
	Owners Buf[int32]
	First  Cell
	// A row's fan-out is Fanout, or if Fanouts is present its value for the relation of the
	// row's entries.
	Fanout             int
	Fanouts, Relations Buf[int32]
	Replace            bool
	// Weights, if present, has each entry's positive weight plus those before it in its row.
	Weights Buf[int64]
	// Times, if present, ascends in each row. Row i may take the entries whose time is below
	// Limits[Trees[i]].
	Times, Limits Buf[float64]
	Trees         Buf[int32]
	// Excluded is absent, or entries in ascending order.
	Excluded List[int64]

	// Out gets each result's owner and neighbour, and OutEntries its entry. OutTrees gets its
	// row's tree, if there are Trees.
	Out        Pairs
	OutEntries Buf[int64]
	OutTrees   Buf[int32]
	Needed     Cell
}

// Reach numbers the nodes that a hop has found, after Unique has merged them with those found
// before into Union.
//
// Known has the positions in Union of the nodes that are numbered already, from 0 in that
// order, and First gets their count. The others go to Fresh and take the next numbers. Each
// position in Parts is replaced by its node's number.
type Reach struct {
	Union        List[int32]
	Known, Parts []List[int32]
	Fresh        List[int32]
	First        Cell
	// FreshTrees follows Fresh if UnionTrees is present.
	UnionTrees, FreshTrees Buf[int32]
}
