package datasets

import (
	"cmp"
	"fmt"
	"os"
	"sync"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/mem"
)

// edges are parallel arrays. The columns that a set lacks are nil.
type edges struct {
	src, dst []int32
	graph.Columns
}

func makeEdges(has edgeFields, n int) edges {
	e := edges{src: mem.Make[int32](n), dst: mem.Make[int32](n)}
	if has.relation {
		e.Relation = mem.Make[int32](n)
	}
	if has.weight {
		e.Weight = mem.Make[float32](n)
	}
	if has.time {
		e.Time = mem.Make[float64](n)
	}
	return e
}

func (e edges) len() int { return len(e.src) }

// slice may reach into the arrays' spare capacity.
func (e edges) slice(from, to int) edges {
	return edges{e.src[from:to], e.dst[from:to], sliceColumns(e.Columns, from, to)}
}

func sliceColumns(c graph.Columns, from, to int) graph.Columns {
	return graph.Columns{Relation: sliceOrNil(c.Relation, from, to), Weight: sliceOrNil(c.Weight, from, to), Time: sliceOrNil(c.Time, from, to)}
}

func sliceOrNil[T any](column []T, from, to int) []T {
	if column == nil {
		return nil
	}
	return column[from:to]
}

const edgeArrays = 5

// bytes returns the memory of each array.
func (e edges) bytes() [edgeArrays][]byte {
	return [...][]byte{mem.Bytes(e.src), mem.Bytes(e.dst), mem.Bytes(e.Relation), mem.Bytes(e.Weight), mem.Bytes(e.Time)}
}

// edgeList collects edges in order of arrival: in memory and, in an import that
// outgrows its budget, on disk.
type edgeList struct {
	*task
	has   edgeFields
	count int64
	// room is how many entries of a graph can be built at once, and limit is how
	// many edges are held in memory.
	room, limit int
	held        edges
	spilled     *edgeFile
	renumber    func(edges)
}

func newEdgeList(t *task, has edgeFields, kind graph.Kind, sharers int) *edgeList {
	l := &edgeList{task: t, has: has, held: makeEdges(has, 0)}
	edgeSize := 0
	for _, array := range makeEdges(has, 1).bytes() {
		edgeSize += len(array)
	}
	if t.out == nil {
		// The list, its sort keys and the graph cannot take less than this.
		l.limit = int(memoryLimit() / int64(2*edgeSize))
		return l
	}
	// Building holds an entry as input, as a sort key with its scratch, and as
	// output. As much again is left for garbage and for the arrays of the nodes.
	entrySize := int64(2 * (3*edgeSize + 4))
	const fewestEntries = 1 << 10
	l.room = int(max(fewestEntries, cmp.Or(t.opt.Memory, memoryLimit()/2)/entrySize))
	if l.limit = l.room / sharers; kind == graph.Undirected {
		l.limit /= 2
	}
	return l
}

// extend adds n edges and returns them to be filled. share, unless it is 0, is
// how much of the input has been read.
func (l *edgeList) extend(n int, share float64) (edges, error) {
	if l.held.len()+n > l.limit {
		if err := l.spill(); err != nil {
			return edges{}, err
		}
	}
	held := l.held.len()
	if held+n > cap(l.held.src) {
		// Aiming at the final size saves most of the copying.
		want := 2 * (held + n)
		if share > 0 {
			want = min(int(1.25*float64(held+n)/min(share, 1)), 32*(held+n))
		}
		grown := makeEdges(l.has, max(held+n, min(want, l.limit))).slice(0, held)
		for i, array := range l.held.bytes() {
			copy(grown.bytes()[i], array)
		}
		l.held = grown
	}
	l.held, l.count = l.held.slice(0, held+n), l.count+int64(n)
	return l.held.slice(held, held+n), nil
}

func (l *edgeList) spill() error {
	if l.out == nil {
		return fmt.Errorf("%s: there are more than the %d edges that fit in memory; import builds a store of any size", l.path, l.limit)
	}
	if l.spilled == nil {
		l.spilled = &edgeFile{create: l.out.Scratch}
	}
	err := l.spilled.append(l.held)
	l.held = l.held.slice(0, 0)
	return err
}

// seal ends the list. renumber turns codes into numbers.
func (l *edgeList) seal(renumber func(edges)) error {
	if l.spilled == nil {
		renumber(l.held)
		return nil
	}
	err := l.spill()
	l.held, l.renumber = edges{}, renumber
	return err
}

// graphOf returns the graph of the edges [from, to).
func (l *edgeList) graphOf(from, to int64, shape graph.Options) *lazyGraph {
	if l.spilled != nil {
		return &lazyGraph{pieces: func(add func(piece) error) error { return l.buildInPieces(from, to, shape, add) }}
	}
	return wholeGraph(sync.OnceValues(func() (*graph.Graph, error) {
		if err := l.advance("building", 0, 0); err != nil {
			return nil, err
		}
		e := l.held.slice(int(from), int(to))
		shape.Columns = e.Columns
		return graph.FromEdges(e.src, e.dst, shape)
	}))
}

// edgeFile is edges on disk, in a file for each array.
type edgeFile struct {
	create func() (*os.File, error)
	files  [edgeArrays]*os.File
	count  int64
}

func (f *edgeFile) append(e edges) (err error) {
	for i, array := range e.bytes() {
		if len(array) == 0 {
			continue
		}
		if f.files[i] == nil {
			if f.files[i], err = f.create(); err != nil {
				return err
			}
		}
		if _, err := f.files[i].Write(array); err != nil {
			return err
		}
	}
	f.count += int64(e.len())
	return nil
}

// readAt fills e from the edge at a position on.
func (f *edgeFile) readAt(e edges, position int64) error {
	for i, array := range e.bytes() {
		if len(array) == 0 {
			continue
		}
		if _, err := f.files[i].ReadAt(array, position*int64(len(array)/e.len())); err != nil {
			return err
		}
	}
	return nil
}

// discard gives the disk space back ahead of the end of the import, which
// removes the files in any case.
func (f *edgeFile) discard() {
	for _, file := range f.files {
		if file != nil {
			_ = file.Truncate(0)
		}
	}
}
