package feed

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/zeebo/xxh3"

	"github.com/edgefeed/edgefeed/internal/mem"
)

// Labels are the ids that the input gave to the things that a batch numbers from 0.
type Labels struct {
	LabelInfo
	// Integers has the labels of the form "integers".
	Integers []int64
	// Label i of the forms "text" and "long integers" is Text[Offsets[i]:Offsets[i+1]].
	Offsets []int64
	Text    []byte
}

// LabelInfo is what the manifest says of one list of labels.
type LabelInfo struct {
	// Name is the column that they label, such as "nodes_0".
	Name  string `json:"name"`
	Count int    `json:"count"`
	// Form is "range" for the integers from First up, which need no file; "integers";
	// "text"; or "long integers" for integers held as text.
	Form  string `json:"form"`
	First int64  `json:"first"`
	// Hash is set by the daemon.
	Hash string `json:"hash"`
}

const (
	rangeForm    = "range"
	integersForm = "integers"
)

// fileName does not end in .arrow, so that those files are batches and nothing else.
func (l *LabelInfo) fileName() string { return "labels-" + l.Name + ".feather" }

func (l *Labels) hash() string {
	hash := xxh3.HashString(fmt.Sprint(l.Form, " ", l.First))
	for _, data := range [][]byte{mem.Bytes(l.Integers), mem.Bytes(l.Offsets), l.Text} {
		hash = xxh3.HashSeed(data, hash)
	}
	return fmt.Sprintf("%016x", hash)
}

func (l *Labels) check() error {
	var sound bool
	switch l.Form {
	case rangeForm:
		sound = true
	case integersForm:
		sound = len(l.Integers) == l.Count
	case "text", "long integers":
		n := len(l.Offsets) - 1
		sound = n >= 0 && n == l.Count && l.Offsets[0] == 0 && l.Offsets[n] == int64(len(l.Text)) && slices.IsSorted(l.Offsets)
	}
	if !sound {
		return fmt.Errorf("the %d labels of %q in the form %q do not fit their arrays", l.Count, l.Name, l.Form)
	}
	return nil
}

func (l *Labels) write(file *tempFile, feedID string) error {
	kind, buffers := arrow.PrimitiveTypes.Int64, []*memory.Buffer{nil, memory.NewBufferBytes(mem.Bytes(l.Integers))}
	if l.Form != integersForm {
		kind = arrow.BinaryTypes.LargeString
		buffers = []*memory.Buffer{nil, memory.NewBufferBytes(mem.Bytes(l.Offsets)), memory.NewBufferBytes(l.Text)}
	}
	w, err := newArrowWriter(file, []arrow.Field{{Name: "label", Type: kind}}, feedID, false)
	if err != nil {
		return err
	}
	if err := w.write([]arrow.Array{array.MakeFromData(array.NewData(kind, l.Count, buffers, nil, 0, 0))}); err != nil {
		return err
	}
	return w.file.Close()
}

func readLabels(feed folder, info LabelInfo, feedID string) (Labels, error) {
	l := Labels{LabelInfo: info}
	if l.Form == rangeForm {
		return l, nil
	}
	file, err := mapArrow(feed, l.fileName(), feedID)
	if err != nil {
		return l, err
	}
	defer file.close()
	_, buffers, err := file.buffers(0)
	switch {
	case err != nil:
	case l.Form == integersForm && len(buffers) == 2:
		l.Integers = slices.Clone(mem.Cast[int64](buffers[1]))
	case len(buffers) == 3:
		l.Offsets, l.Text = slices.Clone(mem.Cast[int64](buffers[1])), slices.Clone(buffers[2])
	}
	if err = errors.Join(err, l.check()); err == nil && l.hash() != l.Hash {
		err = errors.New("its hash is not the manifest's")
	}
	if err != nil {
		return l, foreignFile(feed.join(l.fileName()), err)
	}
	return l, nil
}
