package embedding

import (
	"fmt"

	"github.com/edgefeed/edgefeed/device"
)

// Bags are the bags of several features in FBGEMM's and TorchRec's layout: one
// array of indices, and offsets that run feature after feature. In a loader's
// batch, feature f is Tables[f] and has a bag for each of the batch's nodes of that
// table's type.
type Bags struct {
	// Starts has an entry for each feature and one more: feature f has the bags
	// Starts[f] up to Starts[f+1].
	Starts []int64
	// Offsets has an entry for each bag and one more.
	Offsets []int64
	Indices []int64
	// Weights is nil if no table has any. Otherwise it has one for each index, which
	// is 1 in the tables without.
	Weights []float32
}

// Bag returns the indices of a feature's i-th bag.
func (b *Bags) Bag(feature, i int) []int64 {
	from, to := b.span(feature, i)
	return b.Indices[from:to:to]
}

// BagWeights returns the weights of a feature's i-th bag, or nil if there are no
// weights.
func (b *Bags) BagWeights(feature, i int) []float32 {
	if b.Weights == nil {
		return nil
	}
	from, to := b.span(feature, i)
	return b.Weights[from:to:to]
}

func (b *Bags) span(feature, i int) (from, to int64) {
	offsets := b.Offsets[b.Starts[feature] : b.Starts[feature+1]+1]
	return offsets[i], offsets[i+1]
}

// DeviceBags are Bags in a GPU's memory.
type DeviceBags struct {
	Starts, Offsets, Indices device.Array[int64]
	Weights                  device.Array[float32]
}

// Faults counts one feature's indices that were outside its table, and describes
// the first. All of it is 0 when there was none.
type Faults struct {
	Bad int64
	// Bag counts from the feature's first bag, and Position from the bag's start.
	Bag, Position int64
	// Value is the index before it was sanitized.
	Value int64
}

// IndexError is an index outside a table whose policy is Error.
type IndexError struct {
	Table string
	Rows  int64
	// Faults.Bag is the node's number if the error came from checking a Table, and
	// its position in the batch if it came from a batch.
	Faults
}

func (e *IndexError) Error() string {
	return fmt.Sprintf("table %q has %d rows, but bag %d has index %d at position %d (bad indices in all: %d): fix the data or set the table's OnBad policy",
		e.Table, e.Rows, e.Bag, e.Value, e.Position, e.Bad)
}
