package cpu

import (
	"sync"

	"github.com/edgefeed/edgefeed/internal/op"
)

// unsigned is the type of bins and of leaves.
type unsigned interface{ uint8 | uint16 | uint32 }

// thenInspect is thenEach for a body that may find a flaw, of which cell gets the first.
func (p *program) thenInspect(cell op.Cell, count func() int, grain int, body func(from, to int) op.Flaw) {
	var mu sync.Mutex
	p.thenEach(count, grain, func(_, from, to int) {
		if flaw := body(from, to); flaw != 0 {
			mu.Lock()
			defer mu.Unlock()
			cell.Set(max(cell.Get(), int64(flaw)))
		}
	})
}

func (p *program) CopyBytes(a op.CopyBytes) { p.then(func() { copy(a.To.Host(), a.From.Host()) }) }

func (p *program) PickColumns(a op.PickColumns) {
	rows := func() int { return a.In.Used() / a.RowValues }
	if a.Out.Count.Present() {
		p.then(func() { a.Out.Count.Set(int64(rows() * a.Columns.Len())) })
	}
	p.thenEach(rows, 1<<14, func(_, from, to int) {
		in, out, columns := a.In.Host(), a.Out.Host(), a.Columns.Host()
		for row := from; row < to; row++ {
			for i, column := range columns {
				out[row*len(columns)+i] = in[row*a.RowValues+int(column)]
			}
		}
	})
}
