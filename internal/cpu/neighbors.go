package cpu

import (
	"slices"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// rowSpan is a row's candidates, and where its results go.
type rowSpan struct {
	first int64
	// length counts entries from first on, of which some may be excluded.
	length, excluded int32
	// firstExcluded is the place of those in the list of all.
	firstExcluded int32
	// results is -1 for all of the candidates.
	results int32
	out     int64
}

func (s *rowSpan) count() int64 {
	if s.results == op.AllNeighbors {
		return int64(s.length - s.excluded)
	}
	return int64(s.results)
}

func (p *program) DrawNeighbors(a op.DrawNeighbors) {
	spansBuf := op.Alloc[rowSpan](p, a.Rows.Len())
	p.thenEach(a.Rows.Used, chunk, func(_, from, to int) { measureRows(&a, spansBuf.Host()[from:to], from) })
	p.then(func() {
		var total int64
		spans := spansBuf.Host()[:a.Rows.Used()]
		for i := range spans {
			spans[i].out = total
			total += spans[i].count()
		}
		if a.Needed.Set(total); total <= int64(a.Out.Src.Len()) {
			a.Out.Src.Count.Set(total)
		}
	})
	rowsThatFit := func() int { return a.Rows.Used() * min(1, a.Out.Src.Used()) }
	p.thenEach(rowsThatFit, chunk/4, func(_, from, to int) {
		drawRows(&a, rng.At(a.Seed, rng.Neighbors, p.step.Number), spansBuf.Host()[from:to], from)
	})
}

func measureRows(a *op.DrawNeighbors, spans []rowSpan, firstRow int) {
	offsets, rows := a.Offsets.Host(), a.Rows.Host()[firstRow:][:len(spans)]
	for i, row := range rows {
		spans[i] = rowSpan{first: offsets[row], length: int32(offsets[row+1] - offsets[row])}
	}
	if a.Times.Present() {
		times, limits, trees := a.Times.Host(), a.Limits.Host(), a.Trees.Host()[firstRow:]
		for i := range spans {
			earlier, _ := slices.BinarySearch(times[spans[i].first:][:spans[i].length], limits[trees[i]])
			spans[i].length = int32(earlier)
		}
	}
	if excluded := a.Excluded.Values(); len(excluded) > 0 {
		at := 0
		for i := range spans {
			s := &spans[i]
			// Rows mostly ascend, so the search can mostly be skipped.
			if (at > 0 && excluded[at-1] >= s.first) || (at < len(excluded) && excluded[at] < s.first) {
				at, _ = slices.BinarySearch(excluded, s.first)
			}
			for s.firstExcluded = int32(at); at < len(excluded) && excluded[at] < s.first+int64(s.length); at++ {
				s.excluded++
			}
		}
	}
	fanouts, relations := a.Fanouts.Host(), a.Relations.Host()
	for i := range spans {
		s, fanout := &spans[i], int32(a.Fanout)
		candidates := s.length - s.excluded
		if fanouts != nil && candidates > 0 {
			fanout = fanouts[relations[s.first]]
		}
		most := fanout
		if a.Replace {
			most = 0
		}
		if s.results = fanout; candidates <= most {
			s.results = op.AllNeighbors
		}
	}
}

func drawRows(a *op.DrawNeighbors, key rng.Key, spans []rowSpan, firstRow int) {
	allEntries, allExcluded, neighbors, weights := a.OutEntries.Host(), a.Excluded.Values(), a.Neighbors.Host(), a.Weights.Host()
	owners, allOwners, firstOwner := a.Owners.Host(), a.Out.Src.Host(), int32(a.First.Get())
	for i := range spans {
		s, row := &spans[i], firstRow+i
		entries := allEntries[s.out:][:s.count()]
		if len(entries) == 0 {
			continue
		}
		excluded := allExcluded[s.firstExcluded:][:s.excluded]
		stream := key.Item(uint64(a.Lane)<<32 | uint64(row))
		if s.results != op.AllNeighbors && weights != nil {
			weightedRow{s.first, weights[s.first:][:s.length], excluded}.draw(entries, stream, a.Replace)
		} else {
			drawEvenly(entries, s, stream, a.Replace)
			skipExcluded(entries, excluded)
		}
		mem.Prefetch(neighbors, entries[:min(len(entries), burst)])

		owner := firstOwner + int32(row)
		if owners != nil {
			owner = owners[row]
		}
		fill(allOwners[s.out:][:len(entries)], owner)
		if a.Trees.Present() {
			fill(a.OutTrees.Host()[s.out:][:len(entries)], a.Trees.Host()[row])
		}
	}

	from, last := spans[0].out, &spans[len(spans)-1]
	entries := allEntries[from : last.out+last.count()]
	out := a.Out.Dst.Host()[from:][:len(entries)]
	if !a.Neighbors.Present() {
		for i, entry := range entries {
			out[i] = int32(entry)
		}
		return
	}
	for i, entry := range entries {
		out[i] = neighbors[entry]
	}
}

// drawEvenly sets entries to the row's first entry plus ranks among its candidates.
func drawEvenly(entries []int64, s *rowSpan, stream rng.Stream, replace bool) {
	candidates := uint64(s.length - s.excluded)
	switch {
	case s.results == op.AllNeighbors:
		for j := range entries {
			entries[j] = s.first + int64(j)
		}
	case replace || len(entries) > op.MaxFloyd:
		drawRanks(mem.Cast[uint64](mem.Bytes(entries)), 0, int64(candidates), replace, stream, stream.Bits)
		for j := range entries {
			entries[j] += s.first
		}
	default:
		// Ranks with different low bits cannot be repeats, and below 64 those are all the bits.
		var lowBits uint64
		last := candidates - uint64(len(entries))
		for j := range entries {
			rank := rng.Reduce(stream.Bits(uint64(j)), last+1)
			if candidates <= 64 {
				rank ^= (rank ^ last) & -(lowBits >> (rank & 63) & 1)
			} else if lowBits>>(rank&63)&1 != 0 && slices.Contains(entries[:j], s.first+int64(rank)) {
				rank = last
			}
			entries[j], lowBits = s.first+int64(rank), lowBits|1<<(rank&63)
			last++
		}
	}
}

// skipExcluded moves each entry past the excluded ones that come before it.
func skipExcluded(entries, excluded []int64) {
	if len(excluded) == 0 {
		return
	}
	for i, entry := range entries {
		var skipped int64
		for n := int64(len(excluded)); n > 0; n /= 2 {
			j := skipped + (n-1)/2
			skipped += (n + 1) / 2 & ((excluded[j] - j - entry - 1) >> 63)
		}
		entries[i] = entry + skipped
	}
}

type weightedRow struct {
	first int64
	// running has the weight of each entry and those before it.
	running  []int64
	excluded []int64
}

// extent returns where an entry's weight starts, and that weight.
func (w weightedRow) extent(entry int64) (start, weight int64) {
	if entry > w.first {
		start = w.running[entry-w.first-1]
	}
	return start, w.running[entry-w.first] - start
}

func (w weightedRow) draw(entries []int64, stream rng.Stream, replace bool) {
	total := w.running[len(w.running)-1]
	for _, entry := range w.excluded {
		_, weight := w.extent(entry)
		total -= weight
	}
	for j := range entries {
		point := int64(stream.Below(uint64(j), uint64(total)))
		if replace {
			entries[j] = w.covering(point, nil)
			continue
		}
		entry := w.covering(point, entries[:j])
		at := j
		for ; at > 0 && entries[at-1] > entry; at-- {
			entries[at] = entries[at-1]
		}
		entries[at] = entry
		_, weight := w.extent(entry)
		total -= weight
	}
}

// covering returns the entry at a point among the weights of those neither excluded nor taken.
func (w weightedRow) covering(point int64, taken []int64) int64 {
	for excluded := w.excluded; len(excluded)+len(taken) > 0; {
		var gone int64
		if len(taken) == 0 || (len(excluded) > 0 && excluded[0] < taken[0]) {
			gone, excluded = excluded[0], excluded[1:]
		} else {
			gone, taken = taken[0], taken[1:]
		}
		start, weight := w.extent(gone)
		if start > point {
			break
		}
		point += weight
	}
	at, _ := slices.BinarySearch(w.running, point+1)
	return w.first + int64(at)
}
