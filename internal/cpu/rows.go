package cpu

import (
	"math/bits"

	"github.com/edgefeed/edgefeed/internal/op"
)

func (p *program) DistinctRows(a op.DistinctRows) {
	if a.Bags.Indices.ElemSize == 8 {
		(&rowLister[int64]{DistinctRows: a}).record(p)
	} else {
		(&rowLister[int32]{DistinctRows: a}).record(p)
	}
}

// rowLister sorts each table's rows on their own, which keeps the keys short and a
// worker's share of them in its cache.
type rowLister[I integer] struct {
	op.DistinctRows
	jagged[I]
	sorter sorter
	tables []tableRows
}

type tableRows struct {
	features []int
	// first is where the table's part of the sorter starts.
	first     int
	keys      []uint64
	positions []int32
}

func (s *rowLister[I]) record(p *program) {
	s.sorter, s.tables = newSorter(p, s.Bags.Indices.Len()), make([]tableRows, s.Starts.Len()-1)
	for f, t := range s.Tables {
		s.tables[t].features = append(s.tables[t].features, f)
	}
	count := func() int {
		if s.Stop.Get() != 0 {
			return 0
		}
		return len(s.tables)
	}
	p.then(func() {
		s.jagged = jaggedOf[I](&s.Bags)
		first := 0
		for t := range count() {
			s.tables[t].first = first
			for _, f := range s.tables[t].features {
				first += s.firstIndex(f+1) - s.firstIndex(f)
			}
		}
	})
	p.thenEach(count, 1, s.sortTable)
	p.then(func() {
		starts := s.Starts.Host()
		for t := range s.tables {
			starts[t+1] += starts[t]
		}
	})
	p.thenEach(count, 1, s.listTable)
}

// sortTable leaves the table's number of distinct rows in Starts[t+1].
func (s *rowLister[I]) sortTable(_, t, _ int) {
	table := &s.tables[t]
	part := s.sorter.from(table.first)
	keys, positions := part.input()
	inverse, n, allBits := s.Inverse.Host(), 0, uint64(0)
	for _, f := range table.features {
		rule, first := s.Rules[f], s.firstIndex(f)
		for i, index := range s.indices[first:s.firstIndex(f+1)] {
			if row := rule.Row(int64(index)); row == op.Missing {
				inverse[first+i] = op.Missing
			} else {
				keys[n], positions[n], allBits = uint64(row), int32(first+i), allBits|uint64(row)
				n++
			}
		}
	}
	table.keys, table.positions = part.sort(n, bits.Len64(allBits))

	distinct, previous := int64(0), ^uint64(0)
	for _, key := range table.keys {
		if key != previous {
			distinct++
		}
		previous = key
	}
	s.Starts.Host()[t+1] = distinct
}

func (s *rowLister[I]) listTable(_, t, _ int) {
	table := &s.tables[t]
	rows, counts, inverse := s.Rows.Host(), s.Counts.Host(), s.Inverse.Host()
	position, count, previous := int32(s.Starts.Host()[t])-1, int32(0), ^uint64(0)
	for i, key := range table.keys {
		if key != previous {
			position++
		}
		if key != previous { // apart, so that neither becomes a branch
			count = 0
		}
		count++
		rows[position], counts[position], inverse[table.positions[i]], previous = int64(key), count, position, key
	}
}
