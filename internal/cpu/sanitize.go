package cpu

import (
	"math"
	"sort"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/edgefeed/edgefeed/internal/op"
)

const (
	// scanGrain is the values in a task, and scanRun those that are read again one by one
	// if a vector loop finds a fault among them.
	scanGrain = 1 << 16
	scanRun   = 1 << 11
)

func (p *program) Sanitize(a op.Sanitize) {
	if a.Bags.Indices.ElemSize == 8 {
		(&sanitizer[int64]{Sanitize: a}).record(p)
	} else {
		(&sanitizer[int32]{Sanitize: a}).record(p)
	}
}

type sanitizer[I integer] struct {
	op.Sanitize
	jagged[I]
	offsetsFall atomic.Bool
	// mu guards faults, whose Position counts from the start of all indices until judge.
	mu     sync.Mutex
	faults []op.Faults
	// mend is set if indices are to change.
	mend bool
}

func (s *sanitizer[I]) record(p *program) {
	p.then(func() {
		s.jagged, s.faults = jaggedOf[I](&s.Bags), s.Faults.Host()
		s.offsetsFall.Store(false)
	})
	p.thenEach(func() int { return s.offsets.len() - 1 }, scanGrain, func(_, from, to int) {
		if o := &s.offsets; o.wide != nil && falls(o.wide[from:to+1]) || o.wide == nil && falls(o.narrow[from:to+1]) {
			s.offsetsFall.Store(true)
		}
	})
	p.then(s.judgeOffsets)
	indicesIf := func(wanted bool) int {
		if wanted {
			return len(s.indices)
		}
		return 0
	}
	p.thenEach(func() int { return indicesIf(s.Stop.Get() == 0) }, scanGrain, func(_, from, to int) {
		eachPart(s.features(), s.firstIndex, from, to, s.find)
	})
	p.then(s.judge)
	if s.Uses(op.Zero, op.Reserve, op.Hash) {
		p.thenEach(func() int { return indicesIf(s.mend) }, scanGrain, func(_, from, to int) {
			eachPart(s.features(), s.firstIndex, from, to, s.replace)
		})
	}
	if s.Uses(op.Drop) {
		p.then(s.drop)
	}
}

func falls[I integer](offsets []I) bool {
	for i := skipRising(offsets) + 1; i < len(offsets); i++ {
		if offsets[i] < offsets[i-1] {
			return true
		}
	}
	return false
}

func (s *sanitizer[I]) judgeOffsets() {
	n, last := int64(len(s.indices)), s.offsets.len()-1
	if !s.offsetsFall.Load() && s.offsets.at(0) == 0 && s.offsets.at(last) == n {
		return
	}
	faults := &s.faults[s.features()]
	var before, highest int64
	for i := range last + 1 {
		offset := s.offsets.at(i)
		if offset < max(0, before) || offset > n || i == 0 && offset != 0 || i == last && offset != n {
			if faults.Bad++; faults.Bad == 1 {
				faults.Bag, faults.Value = int64(i), offset
			}
		}
		before, highest = offset, max(highest, min(offset, n))
		if s.RepairOffsets {
			s.offsets.set(i, highest)
		}
	}
	if !s.RepairOffsets {
		s.Stop.Set(1)
		return
	}
	s.offsets.set(0, 0)
	s.offsets.set(last, n)
}

// eachBad calls visit with the position of each of a feature's bad indices in [from, to).
func (s *sanitizer[I]) eachBad(f, from, to int, visit func(at int)) {
	rule := s.Rules[f]
	last := rule.Rows - 1
	if unsafe.Sizeof(I(0)) == 4 {
		last = min(last, math.MaxInt32)
	}
	for ; from < to; from += scanRun {
		run := s.indices[from:min(to, from+scanRun)]
		for i := skipClean(run, I(last)); i < len(run); i++ {
			if rule.Bad(int64(run[i])) {
				visit(from + i)
			}
		}
	}
}

func (s *sanitizer[I]) find(f, from, to int) {
	var bad, first int64
	s.eachBad(f, from, to, func(at int) {
		if bad++; bad == 1 {
			first = int64(at)
		}
	})
	if bad == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	faults := &s.faults[f]
	if faults.Bad == 0 || first < faults.Position {
		faults.Position = first
	}
	faults.Bad += bad
}

// judge describes each feature's first fault, and decides whether to mend them.
func (s *sanitizer[I]) judge() {
	found := false
	for f := range s.features() {
		faults := &s.faults[f]
		if faults.Bad == 0 {
			continue
		}
		found = true
		at, first := faults.Position, s.firstBag(f)
		bag := sort.Search(s.firstBag(f+1)-first, func(b int) bool { return s.offsets.at(first+b+1) > at })
		faults.Bag, faults.Position, faults.Value = int64(bag), at-s.offsets.at(first+bag), int64(s.indices[at])
		if s.Rules[f].Policy == op.Refuse {
			s.Stop.Set(1)
		}
	}
	s.mend = found && s.Stop.Get() == 0
}

func (s *sanitizer[I]) drops(f int) bool { return s.faults[f].Bad > 0 && s.Rules[f].Policy == op.Drop }

func (s *sanitizer[I]) replace(f, from, to int) {
	if rule := &s.Rules[f]; s.faults[f].Bad > 0 && !s.drops(f) {
		s.eachBad(f, from, to, func(at int) { s.indices[at] = I(rule.Replace(int64(s.indices[at]))) })
	}
}

func (s *sanitizer[I]) drop() {
	if !s.mend {
		return
	}
	// Indices before read have been looked at, and those kept end at write.
	var read, write int
	keepUpTo := func(end int) {
		if write != read {
			copy(s.indices[write:], s.indices[read:end])
			if s.weights != nil {
				copy(s.weights[write:], s.weights[read:end])
			}
		}
		read, write = end, write+end-read
	}
	for f := range s.features() {
		// Each offset falls by the number of indices dropped before it.
		next, end := s.firstBag(f)+1, s.firstBag(f+1)
		from, to := s.firstIndex(f)+read-write, s.firstIndex(f+1)
		lowerOffsets := func(upTo int) {
			for ; next <= end && s.offsets.at(next) <= int64(upTo); next++ {
				s.offsets.set(next, s.offsets.at(next)-int64(read-write))
			}
		}
		if s.drops(f) && next <= end {
			s.eachBad(f, from, to, func(at int) {
				lowerOffsets(at)
				keepUpTo(at)
				read++
			})
		}
		if read != write {
			lowerOffsets(to)
		}
	}
	keepUpTo(len(s.indices))
	if count := s.Bags.Indices.Count; count.Present() {
		count.Set(int64(write))
	}
}
