package sketch

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/stage"
)

// CSR is a sparse matrix: row r has the values Values[Offsets[r]:Offsets[r+1]], in the
// same places of Columns, which may be in any order. As in XGBoost, a value that is not
// stored is missing, not 0.
type CSR struct {
	Offsets []int64
	Columns []int32
	Values  []float32
}

func (m *CSR) rows() int { return max(0, len(m.Offsets)-1) }

func (m *CSR) check(columns int) error {
	if len(m.Columns) != len(m.Values) {
		return fmt.Errorf("the sparse matrix has %d columns for %d values", len(m.Columns), len(m.Values))
	}
	var end int64
	for row, offset := range m.Offsets {
		if offset < end || offset > int64(len(m.Values)) || row == 0 && offset != 0 {
			return fmt.Errorf("the sparse matrix's offsets must rise from 0 to %d, but offset %d is %d", len(m.Values), row, offset)
		}
		for _, column := range m.Columns[end:offset] {
			if column < 0 || int(column) >= columns {
				return fmt.Errorf("row %d has a value in column %d, but there are %d columns", row-1, column, columns)
			}
		}
		end = offset
	}
	if end != int64(len(m.Values)) {
		return fmt.Errorf("the sparse matrix's offsets end at %d, but it has %d values", end, len(m.Values))
	}
	return nil
}

// sparseWindow gathers entries on the host, so that its size follows theirs rather than
// the number of columns.
type sparseWindow struct {
	entries []entry
	// lastVisit has, for each column, the number of the last visit to a row with a value in it.
	lastVisit []int64
	visits    int64
}

type entry struct {
	column int32
	key    uint32
	weight float32
}

// AddCSR is Add for a sparse matrix.
func (s *Sketch) AddCSR(m CSR, weights Weights) error {
	if err := m.check(s.config.Columns); err != nil {
		return err
	}
	weights, err := weights.byRow(m.rows())
	if err != nil {
		return err
	}
	w, room := &s.sparse, s.config.sparseEntries()
	if w.lastVisit == nil {
		if err := s.flush(); err != nil {
			return err
		}
		s.closeDense()
		w.lastVisit = make([]int64, s.config.Columns)
	}
	for row := range m.rows() {
		weight, ok := op.RowWeight(weights.Rows, weights.Hessians, row)
		if !ok {
			return weights.arrays().flaw(s.runner, row)
		}
		from, to := m.Offsets[row], m.Offsets[row+1]
		if len(w.entries)+int(to-from) > room {
			if err := s.flushSparse(); err != nil {
				return err
			}
		}
		if err := s.addSparseRow(m.Columns[from:to], m.Values[from:to], weight); err != nil {
			err.Row = row
			return err
		}
	}
	return nil
}

func (s *Sketch) addSparseRow(columns []int32, values []float32, weight float32) *ValueError {
	w := &s.sparse
	entries := w.entries
	w.visits++
	for i, column := range columns {
		key, ok := op.CheckedKey(values[i], s.missing, s.categorical[column])
		switch {
		case !ok:
			return &ValueError{Column: int(column), Value: values[i], Rule: stage.Rule(op.FeatureFlaw(s.categorical[column]))}
		case w.lastVisit[column] == w.visits:
			return &ValueError{Column: int(column), Value: values[i], Rule: "a row may have only one value in a column"}
		case key != op.MissingKey && weight != 0:
			entries = append(entries, entry{column, key, weight})
		}
		w.lastVisit[column] = w.visits
	}
	w.entries, s.rows = entries, s.rows+1
	return nil
}

// flushSparse summarizes columns of like length together, as a dense window that pads each
// to the same power of two.
func (s *Sketch) flushSparse() error {
	entries := s.sparse.entries
	if len(entries) == 0 {
		return nil
	}
	// next first counts each column's entries, and then has the place for its next one.
	next := make([]int32, s.config.Columns)
	for _, e := range entries {
		next[e.column]++
	}
	var byLength [32][]int
	for column, count := range next {
		if count > 0 {
			class := bits.Len32(uint32(count - 1))
			byLength[class] = append(byLength[class], column)
		}
	}
	size := 0
	for class, columns := range byLength {
		for _, column := range columns {
			next[column], size = int32(size), size+1<<class
		}
	}
	keys, weights := slices.Repeat([]uint32{op.MissingKey}, size), []float32(nil)
	if slices.ContainsFunc(entries, func(e entry) bool { return e.weight != 1 }) {
		weights = make([]float32, size)
	}
	for _, e := range entries {
		at := next[e.column]
		if keys[at], next[e.column] = e.key, at+1; weights != nil {
			weights[at] = e.weight
		}
	}

	s.windows++
	s.sparse.entries = entries[:0]
	together, at := max(1, int(s.config.MemoryBudget/8/s.config.columnBytes())), 0
	for class, alike := range byLength {
		for columns := range slices.Chunk(alike, together) {
			end := at + len(columns)<<class
			err := s.summarize(len(columns), 1<<class, func(i int) int { return columns[i] }, func(c op.Call) op.Window {
				return op.Window{Keys: op.Lend(c, keys[at:end], op.Read), Weights: stage.OnHost(weights).Part(at, end).In(c), Stride: 1 << class}
			})
			if err != nil {
				return err
			}
			at = end
		}
	}
	return nil
}
