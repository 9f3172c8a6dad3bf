package loader

import (
	"errors"
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/op"
)

// Field names one of a batch's matrices, or some of its columns, for a Stage or a Binning.
// The zero Field is none.
type Field struct {
	kind  fieldKind
	index int
	// picks has the arguments of each call of Columns.
	picks [][]int
}

type fieldKind uint8

const (
	noField fieldKind = iota
	denseField
	pooledField
	labelField
)

// DenseField is Batch.Dense[i]. A sample table's dense columns are DenseField(0).
func DenseField(i int) Field { return Field{kind: denseField, index: i} }

// PooledField is Batch.Pooled[table].
func PooledField(table int) Field { return Field{kind: pooledField, index: table} }

// LabelField is Batch.Labels.
func LabelField() Field { return Field{kind: labelField} }

// Columns returns some of the field's columns, in the given order.
func (f Field) Columns(columns ...int) Field {
	f.picks = append(slices.Clip(f.picks), slices.Clone(columns))
	return f
}

// String returns the field as Go would spell it, such as Dense[0].
func (f Field) String() string {
	name := [...]string{"none", fmt.Sprintf("Dense[%d]", f.index), fmt.Sprintf("Pooled[%d]", f.index), "Labels"}[f.kind]
	for _, columns := range f.picks {
		name += fmt.Sprint(" columns ", columns)
	}
	return name
}

// foundField is a field that the loader's batches have.
type foundField struct {
	Field
	// width is that of the whole matrix, and columns are the wanted ones.
	width   int
	columns []int32
}

// find checks a field against a loader's settings and its sample table, which may be nil.
func (f Field) find(config *Config, samples *embedding.Samples) (foundField, error) {
	found := foundField{Field: f, width: f.wholeWidth(config, samples)}
	if f.kind == noField {
		return found, errors.New("no field is given")
	}
	if found.width == 0 {
		return found, fmt.Errorf("the batches have no %v", Field{kind: f.kind, index: f.index})
	}
	for column := range int32(found.width) {
		found.columns = append(found.columns, column)
	}
	for _, pick := range f.picks {
		among := found.columns
		if len(pick) == 0 || slices.Min(pick) < 0 || slices.Max(pick) >= len(among) {
			return found, fmt.Errorf("%v: there are %d columns to choose from, counted from 0", f, len(among))
		}
		found.columns = nil
		for _, column := range pick {
			found.columns = append(found.columns, among[column])
		}
	}
	return found, nil
}

func (f Field) wholeWidth(config *Config, samples *embedding.Samples) int {
	switch {
	case f.index < 0:
	case f.kind == pooledField && f.index < len(config.Tables) && config.Tables[f.index].Vectors != nil:
		return config.Tables[f.index].Vectors.Width
	case f.kind == denseField && f.index < len(config.Dense):
		return config.Dense[f.index].Width
	case f.kind == denseField && f.index == 0 && samples != nil:
		return len(samples.Dense) / int(samples.Len)
	case f.kind == labelField && samples != nil:
		return len(samples.Labels) / int(samples.Len)
	}
	return 0
}

// in returns the three forms of the whole matrix.
func (f *foundField) in(s *slot) (op.List[float32], *[]float32, *device.Array[float32]) {
	switch f.kind {
	case denseField:
		return s.made.dense[f.index], &s.host.Dense[f.index], &s.onDevice.Dense[f.index]
	case pooledField:
		return s.made.bags.Pooled[f.index], &s.host.Pooled[f.index], &s.onDevice.Pooled[f.index]
	}
	return s.made.labels, &s.host.Labels, &s.onDevice.Labels
}

// room returns the most values that the wanted columns of a matrix can have.
func (f *foundField) room(matrix op.List[float32]) int {
	return matrix.Len() / f.width * len(f.columns)
}
