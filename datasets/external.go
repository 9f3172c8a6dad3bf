package datasets

import (
	"cmp"
	"math"
	"math/bits"
	"runtime"
	"slices"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// entryKey is an entry's place in a graph: by source, relation and target.
type entryKey struct {
	row    uint64 // the source above the relation
	target int32
}

func (e *edges) key(i int) entryKey {
	key := entryKey{uint64(e.src[i]) << 32, e.dst[i]}
	if e.Relation != nil {
		key.row |= uint64(e.Relation[i])
	}
	return key
}

// segment is a run of entries in a file.
type segment struct {
	start int64
	count int
}

// external builds a graph that is larger than memory by a sample sort. Keys
// drawn at random cut the graph's order into ranges that each fit, whatever the
// degrees; one pass deals the entries out to the ranges, and each range is then
// built in memory. Every entry is written and read twice, at any size.
type external struct {
	*edgeList
	from, to int64
	shape    graph.Options
	bounds   []entryKey // range i+1 starts at bounds[i]
	dealt    edgeFile
	ranges   [][]segment
}

func (l *edgeList) buildInPieces(from, to int64, shape graph.Options, add func(piece) error) error {
	x := &external{edgeList: l, from: from, to: to, shape: shape, dealt: edgeFile{create: l.out.Scratch}}
	defer x.dealt.discard()
	if err := x.chooseBounds(); err != nil {
		return err
	}
	if err := x.deal(); err != nil {
		return err
	}
	return x.buildRanges(add)
}

// readEntries returns, in buffer, the entries of n edges from a position on: for
// an undirected graph, their mirrors too.
func (x *external) readEntries(buffer edges, position int64, n int) (edges, error) {
	e := buffer.slice(0, n)
	if err := x.spilled.readAt(e, position); err != nil {
		return e, err
	}
	if x.renumber(e); x.shape.Kind != graph.Undirected {
		return e, nil
	}
	entries := n
	for i := range n {
		if buffer.src[i] != buffer.dst[i] {
			buffer.copyEntry(entries, &buffer, i)
			buffer.src[entries], buffer.dst[entries] = buffer.dst[i], buffer.src[i]
			entries++
		}
	}
	return buffer.slice(0, entries), nil
}

func (e *edges) copyEntry(to int, source *edges, from int) {
	e.src[to], e.dst[to] = source.src[from], source.dst[from]
	if e.Relation != nil {
		e.Relation[to] = source.Relation[from]
	}
	if e.Weight != nil {
		e.Weight[to] = source.Weight[from]
	}
	if e.Time != nil {
		e.Time[to] = source.Time[from]
	}
}

// chooseBounds affects only how the work is divided, never the graph.
func (x *external) chooseBounds() error {
	// With 256 samples a range's size varies by 6%, well within the slack.
	const samplesPerRange, fullness = 256, 0.8
	count := x.to - x.from
	entries := float64(count)
	if x.shape.Kind == graph.Undirected {
		entries *= 2
	}
	ranges := int(math.Ceil(entries / (fullness * float64(x.room))))
	var keys []entryKey
	buffer := makeEdges(x.has, 2)
	for trial := range uint64(ranges * samplesPerRange) {
		e, err := x.readEntries(buffer, x.from+int64(rng.Stream(0).Below(trial, uint64(count))), 1)
		if err != nil {
			return err
		}
		for i := range e.len() {
			keys = append(keys, e.key(i))
		}
	}
	slices.SortFunc(keys, func(a, b entryKey) int { return cmp.Or(cmp.Compare(a.row, b.row), cmp.Compare(a.target, b.target)) })
	for i := 1; i < ranges; i++ {
		x.bounds = append(x.bounds, keys[i*len(keys)/ranges])
	}
	x.ranges = make([][]segment, len(x.bounds)+1)
	return nil
}

// rangeOf counts the bounds that are not above key. Shuffled edges would make a
// branch wrong half of the time, so the search has none.
func (x *external) rangeOf(key entryKey) int {
	low := 0
	for n := len(x.bounds); n > 0; n /= 2 {
		bound := x.bounds[low+n/2]
		_, borrow := bits.Sub64(uint64(key.target), uint64(bound.target), 0)
		_, below := bits.Sub64(key.row, bound.row, borrow)
		low += (n - n/2) & (int(below) - 1)
	}
	return low
}

func (x *external) deal() error {
	// A load is kept within the caches, unless that would leave tiny segments.
	load := min(x.room/4, max(1<<18, len(x.ranges)<<12))
	buffer, sorted := makeEdges(x.has, 2*load), makeEdges(x.has, 2*load)
	rangeOf, cursors := make([]int32, 2*load), make([]int, len(x.ranges))
	for position := x.from; position < x.to; position += int64(load) {
		e, err := x.readEntries(buffer, position, int(min(int64(load), x.to-position)))
		if err := cmp.Or(err, x.advance("sorting", position-x.from, x.to-x.from)); err != nil {
			return err
		}
		clear(cursors)
		for i := range e.len() {
			rangeOf[i] = int32(x.rangeOf(e.key(i)))
			cursors[rangeOf[i]]++
		}
		start := 0
		for r, count := range cursors {
			if count > 0 {
				x.ranges[r] = append(x.ranges[r], segment{x.dealt.count + int64(start), count})
			}
			cursors[r], start = start, start+count
		}
		for i, r := range rangeOf[:e.len()] {
			sorted.copyEntry(cursors[r], &e, i)
			cursors[r]++
		}
		if err := x.dealt.append(sorted.slice(0, e.len())); err != nil {
			return err
		}
	}
	return nil
}

func (x *external) buildRanges(add func(piece) error) error {
	sizes := make([]int, len(x.ranges))
	for r, segments := range x.ranges {
		for _, s := range segments {
			sizes[r] += s.count
		}
	}
	buffer := makeEdges(x.has, slices.Max(sizes))
	for r, segments := range x.ranges {
		if err := x.advance("building", int64(r), int64(len(x.ranges))); err != nil {
			return err
		}
		// Otherwise the garbage of earlier ranges grows as large as all that is live.
		runtime.GC()
		filled := 0
		for _, s := range segments {
			if err := x.dealt.readAt(buffer.slice(filled, filled+s.count), s.start); err != nil {
				return err
			}
			filled += s.count
		}
		if filled == 0 {
			continue
		}
		// The range's rows are built as a graph of their own, counted from the first.
		e := buffer.slice(0, filled)
		firstRow := slices.Min(e.src)
		for i := range e.src {
			e.src[i] -= firstRow
		}
		g, err := graph.FromEdges(e.src, e.dst, graph.Options{
			Kind: graph.Bipartite, Relations: x.shape.Relations, Columns: e.Columns, Workers: x.shape.Workers,
		})
		if err != nil {
			return err
		}
		if err := add(pieceOf(g, int(firstRow))); err != nil {
			return err
		}
	}
	return nil
}
