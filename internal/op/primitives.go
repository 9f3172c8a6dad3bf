package op

import "math/bits"

// Primitives are the only operations with one body for each back end. Each has
// a plain loop in internal/conformance as its specification, and both bodies
// must give its bytes.
//
// A primitive sets the count of each list that it writes, and never writes past
// a buffer. Inputs and outputs must not overlap unless it says so.
type Primitives interface {
	StagePrimitives
	PickEdges(PickEdges)
	DrawTargets(DrawTargets)
	DrawPairs(DrawPairs)
	RankPairs(RankPairs)
	DistinctPairs(DistinctPairs)
	Unique(Unique)
	NegativePrimitives
	HopPrimitives
	ListPrimitives
	BagPrimitives
}

// Missing fills the slot of a negative that does not exist.
const Missing = -1

// MaxLen bounds every list, so that a position fits 31 bits.
const MaxLen = 1<<31 - 1

// Pairs are two lists of one length, which share their count.
type Pairs struct {
	Src, Dst List[int32]
}

// AllocPairs returns room for n pairs.
func AllocPairs(r Recorder, n int) Pairs {
	src := AllocList[int32](r, n)
	return Pairs{src, List[int32]{Alloc[int32](r, n), src.Count}}
}

// PickEdges copies the step's part of the epoch's shuffled edges to Out.
//
// The order is the permutation of item 0 at (Seed, EpochOrder, epoch). With
// Flip, edge e is reversed if the low bit of trial 0 of item e at (Seed,
// EdgeDirection, epoch) is set.
type PickEdges struct {
	Seed     uint64
	Src, Dst Buf[int32]
	Flip     bool
	Out      Pairs
	// Numbers, if present, gets each edge's place in Src and Dst.
	Numbers Buf[int64]
}

// DrawTargets draws K allowed targets for each source, into Out[i×K:(i+1)×K].
//
// Source i uses item i at (Seed, TargetNegatives, step). In a row that is not
// Crowded, trial t proposes slot Below(t, width), and the result is the first K
// proposals that are allowed and, unless Replace, new. In a crowded row, result
// j is the allowed slot whose rank is position j of the item's permutation, or
// Below(j, allowed) with Replace. Results that cannot exist are Missing, and
// are counted in Short.
type DrawTargets struct {
	Seed    uint64
	Space   Space
	Sources List[int32]
	K       int
	Replace bool
	Out     List[int32]
	Short   Cell
}

// DrawPairs fills Out with independent, uniform allowed pairs, by rejection. The
// space must have no pools, and must not be Crowded as a whole.
//
// Pair i uses item i at (Seed, PairNegatives, step): attempt a proposes the
// source Below(2a, sources) and the target Below(2a+1, targets). If Unordered
// and self-loops are allowed, the target is Below(2a+1, targets+1) and the extra
// value stands for the source, since a loop can be drawn in one direction only
// and other pairs in two.
type DrawPairs struct {
	Seed      uint64
	Space     Space
	Unordered bool
	Out       Pairs
}

// RankPairs fills Out with uniform allowed pairs without rejecting any.
//
// Pairs are ranked by source, then target. Before[u] is the rank of source u's
// first pair and Before[sources] is Total. Source u's pairs are the last
// Before[u+1]-Before[u] allowed slots of its row, which lets the caller leave out
// those below the diagonal.
//
// Pair i has the rank at position i of the permutation of item 0 at (Seed,
// PairOrder, step), or with Replace the rank Below(0, Total) of item i at (Seed,
// PairNegatives, step). If Unordered, it is reversed when the low bit of that
// item's trial 1 is set. Pairs that cannot exist are Missing, and are counted in
// Short.
type RankPairs struct {
	Seed      uint64
	Space     Space
	Before    Buf[int64]
	Total     int64
	Replace   bool
	Unordered bool
	Out       Pairs
	Short     Cell
}

// DistinctPairs copies the first occurrence of each pair to Out, in order, until
// Out is full. Sources are below Sources and targets below Targets. If
// Unordered, a pair repeats its mirror, and the two bounds must be equal.
type DistinctPairs struct {
	In               Pairs
	Sources, Targets int
	Unordered        bool
	Out              Pairs
}

// KeyBits returns the significant bits of a pair packed as source<<targetBits|target.
func (d DistinctPairs) KeyBits() (keyBits, targetBits int) {
	targetBits = bits.Len(uint(d.Targets - 1))
	return bits.Len(uint(d.Sources-1)) + targetBits, targetBits
}

// Unique lists the distinct ids of all its parts in Nodes, in ascending order,
// and replaces each id by its position there. Ids are below Limit or are
// Missing, which stays as it is. Nodes needs room for min(Limit, Len()) ids.
type Unique struct {
	Parts []UniquePart
	Limit int
	Nodes List[int32]
	// With Trees above 0 each id belongs to one of so many trees, and is distinct from the
	// same id in another. Nodes is then ordered by tree first and needs room for Len() ids,
	// and NodeTrees gets their trees.
	Trees     int
	NodeTrees Buf[int32]
}

// UniquePart is some ids and the place for their positions, which may be the
// same buffer.
type UniquePart struct {
	IDs       List[int32]
	Positions Buf[int32]
	// Id i is in tree Trees[i], or if that is absent in tree i/PerTree.
	Trees   Buf[int32]
	PerTree int
}

// Len returns how many ids the parts have room for.
func (u Unique) Len() int {
	n := 0
	for _, part := range u.Parts {
		n += part.IDs.Len()
	}
	return n
}
