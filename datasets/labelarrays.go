package datasets

import (
	"fmt"

	"github.com/edgefeed/edgefeed/internal/plainint"
)

// Arrays returns the memory of the labels, for storing them elsewhere: integers
// in the form "integers", nothing in "range", and otherwise text, in which label i
// is text[offsets[i]:offsets[i+1]].
func (l Labels) Arrays() (integers, offsets []int64, text []byte) { return l.ints, l.offsets, l.text }

// LabelsFromArrays is the inverse of Labels.Arrays.
func LabelsFromArrays(summary LabelSummary, integers, offsets []int64, text []byte) (Labels, error) {
	switch form := summary.Form; {
	case form == rangeForm && summary.Count >= 0:
		return Labels{LabelSummary: summary}, nil
	case form == integersForm && len(integers) == summary.Count:
		return Labels{LabelSummary: summary, ints: integers}, nil
	case (form == textForm || form == longForm) && soundOffsets(offsets, summary.Count, len(text)) && (form == textForm || areIntegers(offsets, text)):
		return Labels{LabelSummary: summary, offsets: offsets, text: text}, nil
	}
	return Labels{}, fmt.Errorf("%d labels of the form %q do not fit their arrays", summary.Count, summary.Form)
}

// areIntegers matters because integers are printed without escaping.
func areIntegers(offsets []int64, text []byte) bool {
	for i := range len(offsets) - 1 {
		if !plainint.Is(text[offsets[i]:offsets[i+1]]) {
			return false
		}
	}
	return true
}
