package embedding

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/edgefeed/edgefeed/internal/op"
)

// Dense is features for every node of one type: node v has Values[v×Width:][:Width].
type Dense struct {
	// Name identifies the features in errors and resume tokens.
	Name string
	// NodeType is as in Table.
	NodeType int
	Width    int
	Values   []float32
}

// Samples is a table of training samples, such as a click log, for loader.NewSamples.
// Everything is stored row after row, so that a block of rows is a few runs of memory.
// Package datasets imports one from files, and maps it.
type Samples struct {
	// Len is the number of rows.
	Len int64
	// Labels and Dense have equally many values for each row, which may be none.
	Labels, Dense []float32
	// Tables has the name and size of each id column.
	Tables []Table
	// Offsets has an entry for each bag and one more, or is nil without Tables. Row r's bag
	// of column c is bag r×len(Tables)+c.
	Offsets []int64
	Indices []int64
	// Weights is nil or has a weight for each index.
	Weights []float32
	// Unweighted names the id columns whose weights are all 1, which any pooling can then use.
	Unweighted []string

	// The rest is optional, and spares a loader from reading a large table to the end.

	// Fingerprint identifies the whole content, for resume tokens.
	Fingerprint string
	// Ranges has an entry for each id column.
	Ranges []Range
	// Release lets the system take back the memory of what has been read, which stays valid.
	Release func()
}

// Range bounds the indices of one id column: Least is at most 0, and Greatest at least -1.
type Range struct{ Least, Greatest int64 }

func (s *Samples) check() error {
	bags := s.Len * int64(len(s.Tables))
	switch {
	case int64(len(s.Labels))%s.Len != 0 || int64(len(s.Dense))%s.Len != 0:
		return fmt.Errorf("%d rows cannot share %d labels and %d dense values equally", s.Len, len(s.Labels), len(s.Dense))
	case len(s.Tables) == 0:
		return nil
	case s.Len > math.MaxInt64/int64(len(s.Tables)) || int64(len(s.Offsets))-1 != bags:
		return fmt.Errorf("there are %d offsets, and %d rows of %d id columns need one for each bag and one more", len(s.Offsets), s.Len, len(s.Tables))
	case s.Weights != nil && len(s.Weights) != len(s.Indices):
		return fmt.Errorf("there are %d weights for %d indices", len(s.Weights), len(s.Indices))
	case s.Ranges == nil:
		return checkOffsets(s.Offsets, len(s.Indices))
	case len(s.Ranges) != len(s.Tables):
		return fmt.Errorf("there are %d ranges for %d id columns", len(s.Ranges), len(s.Tables))
	}
	return nil
}

var errSampleOffsets = errors.New("the sample table's offsets are broken")

// sound reports whether [from, to) is a range of the indices.
func (s *Samples) sound(from, to int64) bool {
	return 0 <= from && from <= to && to <= int64(len(s.Indices))
}

// eachBag visits every row's bags of some id columns.
func (s *Samples) eachBag(columns []int, visit func(i int, row int64, indices []int64)) error {
	const rowsPerRelease = 1 << 16
	for row := range s.Len {
		for i, column := range columns {
			bounds := s.Offsets[row*int64(len(s.Tables))+int64(column):]
			if !s.sound(bounds[0], bounds[1]) {
				return errSampleOffsets
			}
			visit(i, row, s.Indices[bounds[0]:bounds[1]])
		}
		if (row+1)%rowsPerRelease == 0 && s.Release != nil {
			s.Release()
		}
	}
	return nil
}

// SampleRecipe is a sample table made ready for a loader. Like Recipe, it is of no use
// outside edgefeed.
type SampleRecipe struct {
	batchTables
	samples *Samples
	// columns has each table's id column, and prune whether that may have indices to leave out.
	columns []int
	prune   []bool
}

// NewSampleRecipe finds each table's id column by name, and declares the tables' vectors.
// The samples must have a row.
func NewSampleRecipe(resident *op.Resident, samples *Samples, tables []Table, keepPruned bool) (*SampleRecipe, error) {
	if err := samples.check(); err != nil {
		return nil, fmt.Errorf("the sample table: %w", err)
	}
	r := &SampleRecipe{samples: samples}
	if err := r.hold(resident, tables); err != nil {
		return nil, err
	}
	r.weighted = samples.Weights != nil && len(tables) > 0
	columns := map[string]int{}
	for column, table := range slices.Backward(samples.Tables) {
		columns[table.Name] = column
	}
	for _, table := range tables {
		column, found := columns[table.Name]
		switch {
		case !found:
			return nil, fmt.Errorf("the sample table has no id column %q; it has %.300q", table.Name, Names(samples.Tables))
		case table.Name == "" && len(tables) > 1:
			return nil, errors.New("the sample table's id columns need names")
		case table.Offsets != nil || table.Indices != nil || table.Weights != nil:
			return nil, fmt.Errorf("table %q has bags for nodes, but here they come from the sample table", table.Name)
		case r.weighted && table.Vectors != nil && table.Pool != Sum && !slices.Contains(samples.Unweighted, table.Name):
			return nil, fmt.Errorf("table %q: its bags have weights, which the pooling %v cannot use", table.Name, table.Pool)
		}
		r.columns = append(r.columns, column)
	}
	ranges, err := r.checkIndices()
	for _, bounds := range ranges {
		r.prune = append(r.prune, !keepPruned && bounds.Least <= Pruned)
	}
	return r, err
}

// Names returns the names of tables, such as for Keyed.
func Names(tables []Table) []string {
	names := make([]string, len(tables))
	for i := range tables {
		names[i] = tables[i].Name
	}
	return names
}

// checkIndices returns each table's range, or the first index that a table refuses.
func (r *SampleRecipe) checkIndices() ([]Range, error) {
	ranges, known := make([]Range, len(r.held)), true
	for f := range r.held {
		if known = known && r.samples.Ranges != nil; known {
			ranges[f] = r.samples.Ranges[r.columns[f]]
			known = r.held[f].Policy != op.Refuse || ranges[f].Least >= Pruned && ranges[f].Greatest < r.held[f].Rows
		}
	}
	if known {
		return ranges, nil
	}
	faults := make([]Faults, len(r.held))
	err := r.samples.eachBag(r.columns, func(f int, row int64, indices []int64) {
		faults[f].add(&r.held[f].Rule, row, indices)
		for _, index := range indices {
			ranges[f].Least = min(ranges[f].Least, index)
		}
	})
	for f := 0; err == nil && f < len(faults); f++ {
		err = r.held[f].indexError(faults[f])
	}
	return ranges, err
}
