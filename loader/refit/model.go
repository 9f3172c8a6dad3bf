package refit

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

// Model is a LightGBM model. It never changes, and is safe for concurrent use.
type Model struct {
	// head is the text before the trees, less tree_sizes, and tail that from their end on.
	head, tail string
	// header and parameters are the entries of those two.
	header, parameters map[string]string
	features           []string
	classes            int
	trees              []tree

	// These make an op.Forest.
	splits  []op.Split
	starts  []int32
	bitsets []uint32
}

type tree struct {
	Tree
	// before and after are the tree's text around its leaf values.
	before, after string
}

// Tree is what leaf values depend on, apart from the rows.
type Tree struct {
	// Values has a value for each leaf.
	Values []float64
	// Shrinkage scales the tree's steps. It is usually the learning rate.
	Shrinkage float64
	// Left and Right have the children of each split: a later split, or ^leaf. The first
	// split is the root. Only path smoothing needs them.
	Left, Right []int32
}

// Trees returns the number of trees. Tree t is for class t mod Classes.
func (m *Model) Trees() int { return len(m.trees) }

// Classes returns the number of scores of a row, which is 1 unless the model is multiclass.
func (m *Model) Classes() int { return m.classes }

// Tree returns a copy of tree t, which must be below Trees.
func (m *Model) Tree(t int) Tree {
	own := &m.trees[t]
	return Tree{slices.Clone(own.Values), own.Shrinkage, slices.Clone(own.Left), slices.Clone(own.Right)}
}

// WithLeafValues returns a model with the same splits and other values for each tree's
// leaves.
func (m *Model) WithLeafValues(values [][]float64) (*Model, error) {
	if len(values) != len(m.trees) {
		return nil, fmt.Errorf("there are values for %d trees, and the model has %d", len(values), len(m.trees))
	}
	changed := *m
	changed.trees = slices.Clone(m.trees)
	for t, leaves := range values {
		if len(leaves) != len(m.trees[t].Values) {
			return nil, fmt.Errorf("there are %d values for the %d leaves of tree %d", len(leaves), len(m.trees[t].Values), t)
		}
		if leaf := slices.IndexFunc(leaves, notFinite); leaf >= 0 {
			return nil, fmt.Errorf("leaf %d of tree %d would have the value %v", leaf, t, leaves[leaf])
		}
		changed.trees[t].Values = slices.Clone(leaves)
	}
	return &changed, nil
}

func notFinite(value float64) bool { return math.IsNaN(value) || math.IsInf(value, 0) }

// WriteTo writes the model as LightGBM's text. It differs from what was read only in the
// leaf values and the trees' sizes.
func (m *Model) WriteTo(w io.Writer) (int64, error) {
	var sizes, trees []byte
	for t, tree := range m.trees {
		start := len(trees)
		trees = append(trees, tree.before...)
		for leaf, value := range tree.Values {
			if leaf > 0 {
				trees = append(trees, ' ')
			}
			trees = strconv.AppendFloat(trees, value, 'g', 17, 64)
		}
		if trees = append(trees, tree.after...); t > 0 {
			sizes = append(sizes, ' ')
		}
		sizes = strconv.AppendInt(sizes, int64(len(trees)-start), 10)
	}
	return bytes.NewBuffer(fmt.Appendf(nil, "%s\ntree_sizes=%s\n\n%s%s", m.head, sizes, trees, m.tail)).WriteTo(w)
}

func (m *Model) mostLeaves() (most int) {
	for _, tree := range m.trees {
		most = max(most, len(tree.Values))
	}
	return most
}

// structure identifies all that decides a row's leaves.
func (m *Model) structure() (hash uint64) {
	hash = uint64(m.classes)<<32 | uint64(len(m.features))
	for _, data := range [][]byte{mem.Bytes(m.splits), mem.Bytes(m.starts), mem.Bytes(m.bitsets)} {
		hash = xxh3.HashSeed(data, hash)
	}
	return hash
}
