package datasets

import (
	"sync"

	"github.com/edgefeed/edgefeed/graph"
)

// piece is consecutive entries of a graph. Its first row may have begun in the
// piece before it, and rows without entries may be left out between pieces.
type piece struct {
	firstRow int
	offsets  []int64 // from 0, for each row and one more
	targets  []int32
	graph.Columns
}

func pieceOf(g *graph.Graph, firstRow int) piece {
	offsets, targets := g.CSR()
	return piece{firstRow, offsets, targets, g.Columns()}
}

// lazyGraph is a graph that can be had whole or, by an import that has no room
// for it, in pieces.
type lazyGraph struct {
	// load is nil for a graph that does not fit in memory.
	load   func() (*graph.Graph, error)
	pieces func(add func(piece) error) error
	// counts is nil until they are known.
	counts *Counts
}

// wholeGraph returns the graph that load gives, which must cache it.
func wholeGraph(load func() (*graph.Graph, error)) *lazyGraph {
	return &lazyGraph{load: load, pieces: func(add func(piece) error) error {
		g, err := load()
		if err != nil {
			return err
		}
		return add(pieceOf(g, 0))
	}}
}

// piecedGraph returns the graph that is made of pieces.
func piecedGraph(set *EdgeSummary, workers int, pieces func(add func(piece) error) error) *lazyGraph {
	return &lazyGraph{pieces: pieces, load: sync.OnceValues(func() (*graph.Graph, error) {
		var offsets []int64
		joined := makeEdges(set.fields(), 0)
		rows := rowStarts{emit: func(starts []int64) error { offsets = append(offsets, starts...); return nil }}
		if err := pieces(func(p piece) error {
			joined.dst, joined.Relation = append(joined.dst, p.targets...), append(joined.Relation, p.Relation...)
			joined.Weight, joined.Time = append(joined.Weight, p.Weight...), append(joined.Time, p.Time...)
			return rows.add(p)
		}); err != nil {
			return nil, err
		}
		if err := rows.finish(set.Sources); err != nil {
			return nil, err
		}
		shape := set.graphOptions(workers)
		shape.Columns = joined.Columns
		return graph.View(offsets, joined.dst, shape)
	})}
}

// rowStarts turns the offsets of a graph's pieces into those of the whole.
type rowStarts struct {
	emit    func(starts []int64) error
	rows    int   // whose start is known
	entries int64 // in the pieces so far
	buffer  []int64
}

func (r *rowStarts) add(p piece) error {
	const bufferSize = 1 << 16
	for end := p.firstRow + len(p.offsets) - 1; r.rows < end; {
		r.buffer = r.buffer[:0]
		for ; r.rows < end && len(r.buffer) < bufferSize; r.rows++ {
			r.buffer = append(r.buffer, r.entries+p.offsets[max(0, r.rows-p.firstRow)])
		}
		if err := r.emit(r.buffer); err != nil {
			return err
		}
	}
	r.entries += int64(len(p.targets))
	return nil
}

// finish adds the empty rows at the end, and the end of the last row.
func (r *rowStarts) finish(rows int) error {
	return r.add(piece{firstRow: rows, offsets: []int64{0, 0}})
}
