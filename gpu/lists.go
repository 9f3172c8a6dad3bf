//go:build cuda

package gpu

// #include "lists.h"
import "C"

import "github.com/edgefeed/edgefeed/internal/op"

func rawCountArg(list op.RawList) C.Count {
	return C.Count{cell: ptr(list.Count.Buf), capacity: C.int64_t(list.Len())}
}

func (r *recorder) Take(a op.Take) {
	launch(r, r.striding(a.At.Len()), func() C.TakeValues {
		return C.TakeValues{
			values: ptr(a.Values.Bytes), at: ptr(a.At.Bytes), count: rawCountArg(a.At),
			valueSize: C.int32_t(a.Values.ElemSize), atSize: C.int32_t(a.At.ElemSize), out: ptr(a.Out.Bytes),
		}
	})
}

func (r *recorder) Join(a op.Join) {
	parts := table(r, len(a.Parts), func(i int) C.JoinedPart {
		return C.JoinedPart{values: ptr(a.Parts[i].Bytes), count: rawCountArg(a.Parts[i])}
	})
	launch(r, r.striding(a.Out.Len()), func() C.JoinLists {
		return C.JoinLists{
			parts: ptr(parts), partCount: C.int32_t(parts.Len()), valueSize: C.int32_t(a.Out.ElemSize),
			out: ptr(a.Out.Bytes), outCount: rawCountArg(a.Out), filler: C.int64_t(a.Filler), mask: ptr(a.Mask),
		}
	})
}
