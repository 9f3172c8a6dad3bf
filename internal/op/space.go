package op

import (
	"slices"
	"sort"
)

// Space says which targets each source may take as a negative.
//
// A source draws among the slots of its row, less the barred ones. Without
// pools a slot is simply a target. With pools, each source has its own sorted
// range of PoolNodes, and a slot is a position in that range.
type Space struct {
	Sources, Targets int
	// Source u may not take the sorted slots Barred[Offsets[u]:Offsets[u+1]].
	Offsets Buf[int64]
	Barred  Buf[int32]
	// Filter summarises Barred; see RowFilter.
	Filter Buf[uint64]
	// BarSelf also bars slot u in row u. It is never set with pools.
	BarSelf bool
	// Source u's pool is PoolNodes[PoolStart[u]:][:PoolSize[u]].
	PoolNodes, PoolStart, PoolSize Buf[int32]
}

// HostSpace is a Space in host memory.
type HostSpace struct {
	Sources, Targets               int
	Offsets                        []int64
	Barred                         []int32
	Filter                         []uint64
	BarSelf                        bool
	PoolNodes, PoolStart, PoolSize []int32
}

// Host returns the space as the host sees it.
func (s *Space) Host() HostSpace {
	return HostSpace{
		s.Sources, s.Targets, s.Offsets.Host(), s.Barred.Host(), s.Filter.Host(), s.BarSelf,
		s.PoolNodes.Host(), s.PoolStart.Host(), s.PoolSize.Host(),
	}
}

// Hold declares the space as resident data, with a filter in place of its own.
func (s *HostSpace) Hold(r *Resident, workers int) Space {
	filter := Derive(r, filterLen(len(s.Barred)), func(words []uint64) { s.fillFilter(words, workers) })
	return Space{
		s.Sources, s.Targets, Hold(r, s.Offsets), Hold(r, s.Barred), filter, s.BarSelf,
		Hold(r, s.PoolNodes), Hold(r, s.PoolStart), Hold(r, s.PoolSize),
	}
}

// Width returns the number of slots in a source's row.
func (s *HostSpace) Width(source int32) int64 {
	if s.PoolSize != nil {
		return int64(s.PoolSize[source])
	}
	return int64(s.Targets)
}

// Target returns the node that a slot of a source's row stands for.
func (s *HostSpace) Target(source, slot int32) int32 {
	if s.PoolSize != nil {
		return s.PoolNodes[s.PoolStart[source]+slot]
	}
	return slot
}

// SlotsBelow returns how many slots of a source's row stand for nodes below the
// given one.
func (s *HostSpace) SlotsBelow(source int32, node int64) int64 {
	if s.PoolSize == nil {
		return node
	}
	pool := s.PoolNodes[s.PoolStart[source]:][:s.PoolSize[source]]
	return int64(sort.Search(len(pool), func(slot int) bool { return int64(pool[slot]) >= node }))
}

// Slot returns the slot of a source's row that stands for a node, or Missing.
func (s *HostSpace) Slot(source, node int32) int32 {
	slot := int32(s.SlotsBelow(source, int64(node)))
	if s.PoolSize != nil && (slot == s.PoolSize[source] || s.Target(source, slot) != node) {
		return Missing
	}
	return slot
}

// AllowedSlot is Slot, but also gives Missing for a slot that is barred.
func (s *HostSpace) AllowedSlot(source, node int32) int32 {
	slot := s.Slot(source, node)
	if slot == Missing || (slot == source && s.BarSelf) || s.Listed(source, slot) {
		return Missing
	}
	return slot
}

// FirstSlot returns where a source's slots start among those of all pools.
func (s *HostSpace) FirstSlot(source int32) int64 {
	if s.PoolStart == nil {
		return 0
	}
	return int64(s.PoolStart[source])
}

// Row returns the slots of one source.
func (s *HostSpace) Row(source int32) Row {
	row := Row{Barred: s.Barred[s.Offsets[source]:s.Offsets[source+1]], Width: s.Width(source), Self: Missing}
	if s.BarSelf && !s.Listed(source, source) {
		row.Self = source
	}
	return row
}

// Listed reports whether a slot is in the source's row of Barred.
func (s *HostSpace) Listed(source, slot int32) bool {
	if s.Filter != nil {
		filter := s.RowFilter(source)
		word, pattern := filter.Probe(slot)
		if matches := s.Filter[word]&pattern == pattern; !matches || filter.Exact {
			return matches
		}
	}
	// Starting where the slot would be if the row were evenly spread often saves most of a
	// binary search's cache misses.
	row := s.Barred[s.Offsets[source]:s.Offsets[source+1]]
	guess := int(int64(slot) * int64(len(row)) / s.Width(source))
	for reach := 8; reach < len(row); reach *= 4 {
		low, high := max(0, guess-reach), min(len(row)-1, guess+reach)
		if below, above := row[low] <= slot, slot <= row[high]; (below || low == 0) && (above || high == len(row)-1) {
			row = row[low : high+1]
			break
		}
	}
	_, found := slices.BinarySearch(row, slot)
	return found
}

// Row is the slots [0, Width) less Barred and Self.
type Row struct {
	Barred []int32
	Width  int64
	// Self is one more barred slot that is not in Barred, or Missing.
	Self int32
}

// AllBarred yields Barred and Self together, in ascending order.
func (r Row) AllBarred(yield func(int32) bool) {
	self := r.Self
	for _, slot := range r.Barred {
		if self != Missing && self < slot {
			if !yield(self) {
				return
			}
			self = Missing
		}
		if !yield(slot) {
			return
		}
	}
	if self != Missing {
		yield(self)
	}
}

// Allowed returns the number of allowed slots.
func (r Row) Allowed() int64 { return r.AllowedBelow(r.Width) }

// AllowedBelow returns the number of allowed slots below the given one.
func (r Row) AllowedBelow(slot int64) int64 {
	barred := len(r.Barred)
	if slot < r.Width {
		barred, _ = slices.BinarySearch(r.Barred, int32(slot))
	}
	if r.Self != Missing && int64(r.Self) < slot {
		barred++
	}
	return slot - int64(barred)
}

// Crowded reports whether drawing by rejection could fail more than half of its
// trials, given the slots in all, those that are listed as barred, and the
// draws wanted. One more is reckoned for a barred self-loop.
func Crowded(slots, barred, wanted int64) bool {
	return barred+wanted+1 > slots/2
}
