package embedding_test

import (
	"testing"

	"github.com/edgefeed/edgefeed/embedding"
)

func TestKeyedHasTheFieldsOfAKeyedJaggedTensor(t *testing.T) {
	bags := &embedding.BagsOf[int64, int32]{Offsets: must(embedding.OffsetsOf([]int32{2, 0, 1, 1, 1, 3})), Indices: []int64{0, 1, 2, 3, 4, 5, 6, 7}}
	keyed := must(bags.Keyed([]string{"Feature0", "Feature1"}))
	wantEqual(t, "offsets", keyed.Offsets, 0, 2, 2, 3, 4, 5, 8)
	wantEqual(t, "lengths", keyed.Lengths, 2, 0, 1, 1, 1, 3)
	wantEqual(t, "strides", keyed.StridePerKey, 3, 3)
	wantEqual(t, "length per key", keyed.LengthPerKey, 3, 5)
	wantEqual(t, "offset per key", keyed.OffsetPerKey, 0, 3, 8)

	bags.Starts = []int64{0, 1, 6}
	keyed = must(bags.Keyed([]string{"a", "b"}))
	wantEqual(t, "strides", keyed.StridePerKey, 1, 5)
	wantEqual(t, "length per key", keyed.LengthPerKey, 2, 6)

	bags.Offsets[2] = 1
	_, err := bags.Keyed([]string{"a", "b"})
	wantError(t, err, "offsets fall")
	_, err = embedding.OffsetsOf([]int32{1, -1})
	wantError(t, err, "bag 1 has the length -1")
}
