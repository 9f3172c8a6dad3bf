//go:build cuda

package gpu

// #include "bags.h"
import "C"

import "github.com/edgefeed/edgefeed/internal/op"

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

func (r *recorder) Sanitize(a op.Sanitize) {
	rows := table(r, len(a.Rows), func(f int) int64 { return a.Rows[f] })
	firstFromEnd := zeroed[int64](r, len(a.Rows))
	in := func() C.Sanitizing {
		return C.Sanitizing{bags: bagsArg(&a.Bags), rows: ptr(rows), faults: ptr(a.Faults), firstFromEnd: ptr(firstFromEnd)}
	}
	tiles := blocks(a.Bags.Indices.Len(), tileItems)
	launch(r, tiles, func() C.FindFaults { return C.FindFaults{in: in()} })
	launch(r, tiles, func() C.RepairFaults { return C.RepairFaults{in: in()} })
}
