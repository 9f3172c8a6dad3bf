package op

import (
	"math"

	"github.com/edgefeed/edgefeed/internal/rng"
)

// NegativePrimitives draw the negatives that DrawTargets alone cannot.
type NegativePrimitives interface {
	PickRows(PickRows)
	DrawMixed(DrawMixed)
	ShareNegatives(ShareNegatives)
}

// The end of a positive that its negatives replace.
const (
	Tail = iota
	Head
	EitherSide
)

// Triple is what is known of an edge beside its ends.
type Triple struct {
	Relation int32
	// Rows are the rows of a Space for replacing its tail and its head.
	Rows [2]int32
}

// PickRows decides which end of each edge from PickEdges is replaced, and looks up its row.
//
// With EitherSide, edge i's side is the low bit of trial 0 of item i/Chunk at (Seed,
// CorruptedSide, step). An edge that PickEdges reversed takes the other side's row.
type PickRows struct {
	Seed    uint64
	Flip    bool
	Edges   Pairs
	Numbers List[int64]
	Triples Buf[Triple]
	Side    int
	Chunk   int
	// These get a value for each edge. Replaced is the node at its side.
	Rows, Relations, Replaced Buf[int32]
	Sides                     Buf[uint8]
}

// DrawMixed draws K negatives for each item, into Out[i×K:(i+1)×K], from several
// proposals in turn. K is the last proposal's Until.
//
// Proposal p of item i uses item p×2^32+i at (Seed, Stage, step), and adds to the results
// until there are Until of them. It keeps those of its first Trials that are allowed and,
// unless Replace, new. It then draws exactly among what is left: result j is the candidate
// that covers Below(ExactTrial+j, total) when their weights are laid end to end. Results
// that no proposal could give are Missing, and are counted in Short.
type DrawMixed struct {
	Seed  uint64
	Stage rng.Stage
	Space Space
	// Item i draws from row Rows[i]. With Chunk above 0 there is instead an item for every
	// so many of Rows, and all draw from row 0.
	Rows  List[int32]
	Chunk int
	// Starts has the node at which each item's paths begin, if a proposal is ByPath.
	Starts    Buf[int32]
	Proposals []Proposal
	Replace   bool
	Out       List[int32]
	// Origins, if present, gets the Origin of each result's proposal, or Missing.
	Origins Buf[int8]
	// LogProbs, if present, gets the LogRatio of each result's weight to that of all the
	// candidates its row allows, or for ByPath to all the paths. It is 0 for Missing.
	LogProbs Buf[float32]
	Short    Cell
}

// K returns the results of one item.
func (d *DrawMixed) K() int { return d.Proposals[len(d.Proposals)-1].Until }

// Items returns the number of items of so many rows.
func (d *DrawMixed) Items(rows int) int { return (rows + max(d.Chunk, 1) - 1) / max(d.Chunk, 1) }

// Trials returns the trials that a proposal makes for so many results.
func Trials(wanted int) uint64 { return 4*uint64(wanted) + 32 }

const (
	// ExactTrial is the first trial of exact draws.
	ExactTrial = 1 << 40
	// MaxPaths is the most paths that are listed for an exact draw. With more, a proposal
	// ends after its trials.
	MaxPaths = 1 << 14
	// AliasBits is the bits of the coin that chooses within a bucket of an alias table.
	AliasBits = 31
)

// ProposalKind says what a Proposal's candidates are.
type ProposalKind int32

const (
	// Evenly has the row's slots, each of weight 1. Trial t is slot Below(t, width).
	Evenly ProposalKind = iota
	// ByWeight has the row's slots with their weights. Trial t looks at the bucket Below(2t,
	// width), with the top AliasBits of trial 2t+1 as the coin.
	ByWeight
	// FromList has the row's list of allowed slots. Trial t is its entry Below(t, length).
	FromList
	// ByPath has the end of each path of two hops from the item's start. Trial t is path
	// Below(t, paths).
	ByPath
)

// Proposal is one source of negatives.
type Proposal struct {
	Kind   ProposalKind
	Until  int
	Origin int8
	// Buckets and, for ByWeight, Before are indexed by FirstSlot plus slot. Before sums
	// the weights of earlier slots, or for ByPath the paths through earlier entries of First.
	Buckets Buf[Bucket]
	Before  Buf[int64]
	// Totals has each row's allowed weight. ByWeight needs it for LogProbs.
	Totals Buf[int64]
	// First has the lists of FromList, or the first hop. Second's rows ascend.
	First, Second Adjacency
}

// Bucket is an entry of an alias table: a coin below Threshold gives the bucket's own slot,
// and any other gives Alias, which is Missing for a failed trial.
type Bucket struct {
	Threshold uint32
	Alias     int32
}

// LogRatio returns the natural logarithm of part/whole. math.Log differs between machines;
// this series, with every product rounded on its own, does not.
func LogRatio(part, whole int64) float32 {
	mantissa, exponent := math.Frexp(float64(part) / float64(whole))
	if mantissa < math.Sqrt2/2 {
		mantissa, exponent = mantissa*2, exponent-1
	}
	z := (mantissa - 1) / (mantissa + 1)
	square, sum := float64(z*z), 1.0/11
	for _, coefficient := range [...]float64{1.0 / 9, 1.0 / 7, 1.0 / 5, 1.0 / 3, 1} {
		sum = float64(sum*square) + coefficient
	}
	return float32(float64(2*z*sum) + float64(float64(exponent)*math.Ln2))
}

// ShareNegatives gives each Chunk of positives one set of Width nodes, in Out, and each
// positive a mark for every node of its set, in Hits: 1 unless its row allows that node.
//
// If Ends is present, the first Chunk nodes of a set are its positives' own ends. A last
// chunk that is short repeats its first end, and marks the repeats. The rest of a set is the
// chunk's part of Drawn.
type ShareNegatives struct {
	Space        Space
	Rows         List[int32]
	Chunk, Width int
	Ends, Drawn  Buf[int32]
	Out          List[int32]
	Hits         List[uint8]
	// LogProbs, if present, follows Out. It takes an end's value from EndLogProbs by its
	// node, after skipping half of that if Sides is present and the end is a Head.
	LogProbs, EndLogProbs, DrawnLogProbs Buf[float32]
	Sides                                Buf[uint8]
}

// InBatch returns how many nodes of a set are ends.
func (s *ShareNegatives) InBatch() int {
	if s.Ends.Present() {
		return s.Chunk
	}
	return 0
}
