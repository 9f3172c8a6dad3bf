package op

import (
	"math/bits"

	"github.com/edgefeed/edgefeed/internal/rng"
)

// Policy is what becomes of a bad index: one that is outside its table and not Missing.
type Policy uint8

// The policies, in the order of package embedding and kernels/jagged.h.
const (
	Refuse Policy = iota
	Zero
	Drop
	Reserve
	Hash
)

// Rule says how one feature's indices become rows.
type Rule struct {
	Rows   int64
	Policy Policy
	// Reserved is the row of the policy Reserve, from 0 to Rows.
	Reserved int64
	// Padding is a row that lookups skip, or Missing.
	Padding int64
}

// Bad reports whether an index is bad. Adding 1 makes Missing the smallest unsigned
// value, so one comparison is enough.
func (r *Rule) Bad(index int64) bool { return uint64(index)+1 > uint64(r.Rows) }

// Replace returns what stands for a bad index, or Missing if nothing does.
func (r *Rule) Replace(index int64) int64 {
	switch r.Policy {
	case Zero:
		return 0
	case Reserve:
		return r.Reserved
	case Hash:
		row, _ := bits.Mul64(rng.Mix(uint64(index)), uint64(r.Rows))
		return int64(row)
	}
	return Missing
}

// Row returns the row that a lookup reads for an index, or Missing if it reads none.
func (r *Rule) Row(index int64) int64 {
	if r.Bad(index) {
		index = r.Replace(index)
	}
	if index == r.Padding {
		return Missing
	}
	return index
}

// Sanitize finds broken offsets and bad indices, and mends them in place.
//
// An offset is broken if it is outside [0, n] for n indices or is below the one before,
// or is the first and not 0, or the last and not n. Unless they are repaired, broken
// offsets set Stop and no index is looked at. A bad index under Refuse sets Stop too,
// and then no index changes.
type Sanitize struct {
	// Bags must have no indices if it has no bags. Dropping lowers the count of Indices,
	// if that has one.
	Bags  Jagged
	Rules []Rule
	// RepairOffsets clamps them, takes the running maximum, then sets the two ends.
	RepairOffsets bool
	// KeepIndices only finds the bad ones.
	KeepIndices bool
	// Faults has an entry for each feature, then one for the offsets, whose Bag is the
	// first broken one's position. It must be in the header.
	Faults Buf[Faults]
	Stop   Cell
}

// Uses reports whether some feature's indices may be changed by one of the policies.
func (s *Sanitize) Uses(policies ...Policy) bool {
	for i := range s.Rules {
		for _, policy := range policies {
			if s.Rules[i].Policy == policy {
				return !s.KeepIndices
			}
		}
	}
	return false
}

// Faults counts one feature's bad indices and describes the first. All of it is
// 0 when there is none. kernels/args.h mirrors it.
type Faults struct {
	Bad int64
	// Bag counts from the feature's first bag, and Position from the bag's start.
	Bag, Position int64
	Value         int64
}

// Storage is how a table's values are kept.
type Storage uint8

// The storages, in the order of package embedding and kernels/pool.h. A row of int8 is a
// uint8 q for each column, then a float32 scale and bias; its values are q×scale+bias,
// rounded after each operation.
const (
	StoredFloat32 Storage = iota
	StoredFloat16
	StoredBFloat16
	StoredInt8
)

// RowBytes returns the size of a row of so many columns.
func (s Storage) RowBytes(width int) int {
	switch s {
	case StoredFloat32:
		return 4 * width
	case StoredInt8:
		return width + 8
	}
	return 2 * width
}

// Pooling is how a bag's rows become one.
type Pooling uint8

// The poolings, in the order of package embedding and kernels/pool.h.
const (
	Sum Pooling = iota
	Mean
	Max
)

// PoolChunk is the number of a bag's positions that are added up on their own. Pooled
// values depend on it, so it is part of the sampling version.
const PoolChunk = 512

// PooledNaN is the bits of every NaN that Pool writes; processors differ in the NaNs that
// they make.
const PooledNaN = 0x7fc00000

// Pool reduces each bag's rows to one, unless Stop is set. The offsets must be sound.
//
// The terms are the rows that Rule.Row gives, under Sum times their weights, if any. Each
// chunk of a bag adds its terms to 0 in order, and the chunks are then added in order,
// all in float32 and without fused operations. Mean divides by the number of terms. Max
// keeps the earlier of equal terms, and NaN spreads. Without terms the result is 0.
type Pool struct {
	Bags     Jagged
	Features []PoolFeature
	// Unpooled treats each index as a bag under Max, and writes it to the row of Out at
	// its position, filled with zeros up to the Stride that all features must share.
	Unpooled bool
	Out      Buf[float32]
	Stop     Cell
}

// PoolFeature is one feature's table and its place in the output.
type PoolFeature struct {
	Rule
	// Vectors is absent if the feature is not looked up. A row that it lacks is zeros.
	Vectors Buf[byte]
	Storage Storage
	Width   int
	Pooling Pooling
	// The feature has at most MaxBags bags, and bag b goes to Out[First+b×Stride:].
	MaxBags, First, Stride int
	// Written is absent, or is set to the number of bags times Width.
	Written Cell
}

// StoredRows returns the number of rows in Vectors.
func (f *PoolFeature) StoredRows() int64 {
	if !f.Vectors.Present() {
		return 0
	}
	return int64(f.Vectors.Len() / f.Storage.RowBytes(f.Width))
}

// Widest returns the largest width of the features.
func (p *Pool) Widest() (width int) {
	for i := range p.Features {
		width = max(width, p.Features[i].Width)
	}
	return width
}

// MaxChunks bounds the chunks of all bags that have more than one.
func (p *Pool) MaxChunks() int { return 2 * p.Bags.Indices.Len() / PoolChunk }

// DistinctRows lists the rows that Rule.Row gives for each table, unless Stop is set. The
// offsets must be sound, and the indices must fill their buffer.
//
// Table t's rows are Rows[Starts[t]:Starts[t+1]], in ascending order, and Counts says how
// often each occurs. Inverse has each index's position in Rows, or Missing.
type DistinctRows struct {
	Bags  Jagged
	Rules []Rule
	// Tables has each feature's table. Features of one table have the same rule.
	Tables []int
	// Starts has an entry for each table and one more, and must be in the header.
	Starts Buf[int64]
	// These three have room for every index. The tables' rows, with one more for each,
	// must add up to less than 2^63.
	Rows            Buf[int64]
	Counts, Inverse Buf[int32]
	Stop            Cell
}
