package datasets

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
	"strconv"

	"github.com/edgefeed/edgefeed/internal/plainint"
	"github.com/edgefeed/edgefeed/internal/plaintext"
)

// Labels are the ids of nodes, relations or a vocabulary's words as the input
// spelt them, in sorted order. A number outside [0, Len), such as the -1 of a
// masked slot, has an empty label, which is null in JSON.
type Labels struct {
	LabelSummary
	ints    []int64
	offsets []int64 // into text
	text    []byte
}

// LabelSummary says how many labels there are and what they are like.
type LabelSummary struct {
	Count int `json:"count"`
	// Form is "range" for the integers from First up, "integers" for others,
	// "long integers" if some do not fit in 64 bits, or "text".
	Form  string `json:"form"`
	First int64  `json:"first,omitempty"`
}

const (
	rangeForm    = "range"
	integersForm = "integers"
	longForm     = "long integers"
	textForm     = "text"
)

func rangeLabels(first int64, count int) Labels {
	return Labels{LabelSummary: LabelSummary{Count: count, Form: rangeForm, First: first}}
}

// integerLabels keeps sorted, which has no repeats.
func integerLabels(sorted []int64) Labels {
	n := len(sorted)
	if n == 0 {
		return rangeLabels(0, 0)
	}
	if sorted[n-1]-sorted[0] == int64(n-1) {
		return rangeLabels(sorted[0], n)
	}
	return Labels{LabelSummary: LabelSummary{Count: n, Form: integersForm}, ints: sorted}
}

// Len returns the number of labels.
func (l Labels) Len() int { return l.Count }

func (l *Labels) has(node int32) bool { return node >= 0 && int(node) < l.Count }

func (l *Labels) textOf(node int32) []byte { return l.text[l.offsets[node]:l.offsets[node+1]] }

func (l *Labels) appendRaw(dst []byte, node int32) []byte {
	switch {
	case !l.has(node):
		return dst
	case l.offsets != nil:
		return append(dst, l.textOf(node)...)
	case l.ints != nil:
		return strconv.AppendInt(dst, l.ints[node], 10)
	}
	return strconv.AppendInt(dst, l.First+int64(node), 10)
}

// Label returns a node's label.
func (l Labels) Label(node int32) string {
	var short [64]byte
	return string(l.appendRaw(short[:0], node))
}

// AppendText appends a node's label for a TSV cell or a terminal: control
// characters and the marks that reorder text become \t, \n, \r or \u001b, and
// nothing else changes.
func (l Labels) AppendText(dst []byte, node int32) []byte {
	if l.Form != textForm || !l.has(node) {
		return l.appendRaw(dst, node)
	}
	return plaintext.Append(dst, l.textOf(node))
}

// AppendJSON appends a node's label as a number if every label is a plain
// integer, and otherwise as a string.
func (l Labels) AppendJSON(dst []byte, node int32) []byte {
	switch {
	case !l.has(node):
		return append(dst, "null"...)
	case l.Form != textForm:
		return l.appendRaw(dst, node)
	}
	return plaintext.AppendJSON(dst, l.textOf(node))
}

// Find returns the node that has a label.
func (l Labels) Find(label string) (node int32, found bool) {
	value, plain := plainint.Parse(label)
	at := 0
	switch {
	case l.Form == textForm:
		at, found = sort.Find(l.Count, func(i int) int { return bytes.Compare([]byte(label), l.textOf(int32(i))) })
	case l.Form == longForm && plainint.Is(label):
		at, found = sort.Find(l.Count, func(i int) int { return compareIntegers([]byte(label), l.textOf(int32(i))) })
	case l.Form == integersForm && plain:
		at, found = slices.BinarySearch(l.ints, value)
	case l.Form == rangeForm && plain:
		at, found = int(value-l.First), uint64(value-l.First) < uint64(l.Count)
	}
	if !found {
		return -1, false
	}
	return int32(at), true
}

// compareIntegers orders plain integers of any length by value.
func compareIntegers(a, b []byte) int {
	order := cmp.Or(cmp.Compare(len(a), len(b)), bytes.Compare(a, b))
	switch negativeA, negativeB := a[0] == '-', b[0] == '-'; {
	case negativeA && negativeB:
		return -order
	case negativeA:
		return -1
	case negativeB:
		return 1
	}
	return order
}

func soundOffsets(offsets []int64, rows, values int) bool {
	return rows >= 0 && len(offsets) == rows+1 && offsets[0] == 0 && offsets[rows] == int64(values) && slices.IsSorted(offsets)
}
