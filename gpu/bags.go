//go:build cuda

package gpu

// #include "bags.h"
import "C"

import (
	"math/bits"

	"github.com/edgefeed/edgefeed/internal/op"
)

func bagsArg(b *op.Bags) C.Bags {
	return C.Bags{
		features: C.int32_t(b.Starts.Len() - 1), starts: ptr(b.Starts),
		offsets: ptr(b.Offsets.Buf), offsetCount: countArg(b.Offsets),
		indices: ptr(b.Indices.Buf), weights: ptr(b.Weights.Buf), indexCount: countArg(b.Indices),
	}
}

func (r *recorder) GatherBags(a op.GatherBags) {
	sources := table(r, len(a.Features), func(f int) C.BagSource {
		source := a.Features[f]
		return C.BagSource{
			offsets: ptr(source.Offsets), indices: ptr(source.Indices), weights: ptr(source.Weights),
			nodes: ptr(source.Nodes.Buf), nodeCount: countArg(source.Nodes),
		}
	})
	launch(r, threads(1), func() C.StartFeatures { return C.StartFeatures{sources: ptr(sources), out: bagsArg(&a.Out)} })

	eachOffset := threads(a.Out.Offsets.Len())
	origins, measuring := op.Alloc[C.BagOrigin](r, a.Out.Offsets.Len()), r.newScan(eachOffset)
	launch(r, eachOffset, func() C.MeasureBags {
		return C.MeasureBags{
			sources: ptr(sources), scan: measuring.arg(), out: bagsArg(&a.Out), origins: ptr(origins), needed: ptr(a.Needed.Buf),
		}
	})
	launch(r, blocks(a.Out.Indices.Len(), tileItems), func() C.CopyBags {
		return C.CopyBags{sources: ptr(sources), origins: ptr(origins), out: bagsArg(&a.Out)}
	})
}

func (r *recorder) GatherRows(a op.GatherRows) {
	lanes := lanesFor(a.Width)
	launch(r, threads(a.Nodes.Len()*lanes), func() C.CopyRows {
		return C.CopyRows{
			values: ptr(a.Values), width: C.int32_t(a.Width), lanes: C.int32_t(lanes),
			nodes: ptr(a.Nodes.Buf), nodeCount: countArg(a.Nodes), out: ptr(a.Out.Buf), outCount: ptr(a.Out.Count.Buf),
		}
	})
}

// lanesFor returns the power of two of a warp's threads that share so many items.
func lanesFor(items int) int { return min(warpThreads, 1<<bits.Len(uint(max(items, 1)-1))) }

// Feed has the host fill pinned memory, from where a kernel copies what is in use.
func (r *recorder) Feed(a op.Feed) {
	staged := make([]op.RawList, len(a.Lists))
	var copies []publishedList
	for i, list := range a.Lists {
		count := op.Append[int64](&r.staging, 1)
		staged[i] = op.RawList{Bytes: op.Append[byte](&r.staging, list.Bytes.Len()), Count: op.Cell{Buf: count}, ElemSize: list.ElemSize}
		copies = append(copies, publishedList{staged[i], list}, publishedList{op.Raw(op.Full(count)), op.Raw(op.Full(list.Count.Buf))})
	}
	r.copyLists(copies)

	room, counts := make([][]byte, len(staged)), make([]int64, len(staged))
	r.feed = func(step op.Step) {
		for i, list := range staged {
			room[i] = list.Bytes.Host()
		}
		a.Fill(step, room, counts)
		for i, list := range staged {
			list.Count.Set(counts[i])
		}
	}
}
