package embedding

import (
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/internal/op"
)

// KeyedJagged is bags as the fields of TorchRec's KeyedJaggedTensor.
type KeyedJagged[I, O Integer] struct {
	Keys []string
	// Values, Weights and Offsets share the memory of the bags.
	Values  []I
	Weights []float32
	Offsets []O
	// Lengths has the length of each bag.
	Lengths []O
	// StridePerKey has each key's number of bags. Where they are all equal, that number is
	// TorchRec's stride.
	StridePerKey []int64
	// Key k's values are Values[OffsetPerKey[k]:][:LengthPerKey[k]].
	LengthPerKey, OffsetPerKey []int64
}

// Keyed returns the bags under a name for each feature.
func (b *BagsOf[I, O]) Keyed(keys []string) (*KeyedJagged[I, O], error) {
	shape, err := b.shape()
	if err == nil {
		err = shape.settle(len(keys))
	}
	if err != nil {
		return nil, err
	}
	k := &KeyedJagged[I, O]{Keys: slices.Clone(keys), Values: b.Indices, Weights: b.Weights, Offsets: b.Offsets, OffsetPerKey: []int64{0}}
	if len(k.Offsets) == 0 {
		k.Offsets = []O{0}
	}
	if err := checkOffsets(k.Offsets, len(b.Indices)); err != nil {
		return nil, err
	}
	k.Lengths = make([]O, len(k.Offsets)-1)
	for bag := range k.Lengths {
		k.Lengths[bag] = k.Offsets[bag+1] - k.Offsets[bag]
	}
	for f := range keys {
		end := int64(k.Offsets[shape.starts[f+1]])
		k.StridePerKey = append(k.StridePerKey, shape.starts[f+1]-shape.starts[f])
		k.LengthPerKey, k.OffsetPerKey = append(k.LengthPerKey, end-k.OffsetPerKey[f]), append(k.OffsetPerKey, end)
	}
	return k, nil
}

// OffsetsOf returns the offsets of bags that have the given lengths.
func OffsetsOf[O Integer](lengths []O) ([]O, error) {
	offsets := make([]O, len(lengths)+1)
	for bag, length := range lengths {
		if length < 0 || length > op.MaxLen-offsets[bag] {
			return nil, fmt.Errorf("bag %d has the length %d, after %d indices in the bags before it", bag, length, offsets[bag])
		}
		offsets[bag+1] = offsets[bag] + length
	}
	return offsets, nil
}

// checkOffsets is for offsets that are not the argument of a primitive.
func checkOffsets[O Integer](offsets []O, indices int) error {
	if offsets[0] != 0 {
		return fmt.Errorf("the first offset is %d, not 0", offsets[0])
	}
	for i, offset := range offsets[1:] {
		if offset < offsets[i] {
			return fmt.Errorf("offsets fall from %d to %d at position %d", offsets[i], offset, i+1)
		}
	}
	if last := offsets[len(offsets)-1]; int64(last) != int64(indices) {
		return fmt.Errorf("the last offset is %d, but there are %d indices", last, indices)
	}
	return nil
}
