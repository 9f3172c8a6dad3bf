//go:build cuda

package gpu

// #include "copies.h"
import "C"

import "github.com/edgefeed/edgefeed/internal/op"

func (r *recorder) CopyBytes(a op.CopyBytes) {
	launch(r, r.looping(threads(a.From.Len())), func() C.CopyBytes {
		return C.CopyBytes{from: ptr(a.From), to: ptr(a.To), size: C.int64_t(a.From.Len())}
	})
}

func (r *recorder) PickColumns(a op.PickColumns) {
	launch(r, threads(a.Out.Len()), func() C.PickColumns {
		return C.PickColumns{
			in: ptr(a.In.Buf), out: ptr(a.Out.Buf), written: ptr(a.Out.Count.Buf), columns: ptr(a.Columns),
			count: countArg(a.In), rowValues: C.int64_t(a.RowValues), columnCount: C.int64_t(a.Columns.Len()),
		}
	})
}
