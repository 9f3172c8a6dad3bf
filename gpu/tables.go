//go:build cuda

package gpu

// #include "pool.h"
// #include "rows.h"
// #include "sanitize.h"
import "C"

import (
	"math/bits"

	"github.com/edgefeed/edgefeed/internal/op"
)

func intsArg(list op.RawList) C.Ints {
	return C.Ints{
		data: ptr(list.Bytes), wide: flag(list.ElemSize == 8),
		count: C.Count{cell: ptr(list.Count.Buf), capacity: C.int64_t(list.Len())},
	}
}

func jaggedArg(b *op.Jagged) C.Jagged {
	return C.Jagged{
		features: C.int32_t(b.Starts.Len() - 1), starts: ptr(b.Starts),
		offsets: intsArg(b.Offsets), indices: intsArg(b.Indices), weights: ptr(b.Weights),
	}
}

func ruleArg(rule *op.Rule) C.Rule {
	return C.Rule{rows: C.int64_t(rule.Rows), reserved: C.int64_t(rule.Reserved), padding: C.int64_t(rule.Padding), policy: C.int64_t(rule.Policy)}
}

func (r *recorder) Sanitize(a op.Sanitize) {
	rules := table(r, len(a.Rules), func(f int) C.Rule { return ruleArg(&a.Rules[f]) })
	verdict, firstFromEnd := zeroed[C.Verdict](r, 1), zeroed[int64](r, a.Faults.Len())
	in := func() C.Sanitizing {
		return C.Sanitizing{bags: jaggedArg(&a.Bags), rules: ptr(rules), faults: ptr(a.Faults), verdict: ptr(verdict)}
	}
	const bytesPerBlock = 32 << 10
	shares := r.looping(blocks(a.Bags.Indices.Bytes.Len()+a.Bags.Offsets.Bytes.Len(), bytesPerBlock))
	launch(r, shares, func() C.FindFaults {
		return C.FindFaults{in: in(), firstFromEnd: ptr(firstFromEnd), repairOffsets: flag(a.RepairOffsets), stop: ptr(a.Stop.Buf)}
	})
	if a.Uses(op.Zero, op.Reserve, op.Hash) {
		launch(r, shares, func() C.ReplaceFaults { return C.ReplaceFaults{in: in()} })
	}
	if !a.Uses(op.Drop) {
		return
	}
	n := a.Bags.Indices.Len()
	tiles := blocks(n, tileItems)
	placing := r.newScan(tiles)
	indices, weights, before := op.Alloc[int64](r, n), op.Alloc[float32](r, a.Bags.Weights.Len()), op.Alloc[int32](r, n+1)
	kept := func() C.Kept { return C.Kept{indices: ptr(indices), weights: ptr(weights), before: ptr(before)} }
	launch(r, r.looping(tiles), func() C.ListKept { return C.ListKept{in: in(), scan: placing.arg(), kept: kept()} })
	launch(r, shares, func() C.CopyKept { return C.CopyKept{in: in(), kept: kept()} })
}

// poolLanes returns how many lanes share a bag of the feature.
func poolLanes(f *op.PoolFeature) int {
	loads := f.Width
	if f.Width%C.WIDE_COLUMNS == 0 {
		loads /= C.WIDE_COLUMNS
	}
	return lanesFor(max(loads, C.ROWS_IN_FLIGHT))
}

func poolFeatureArg(f *op.PoolFeature, unpooled bool) C.PoolFeature {
	arg := C.PoolFeature{
		rule: ruleArg(&f.Rule), vectors: ptr(f.Vectors), storedRows: C.int64_t(f.StoredRows()),
		first: C.int64_t(f.First), stride: C.int64_t(f.Stride), written: ptr(f.Written.Buf),
		storage: C.int32_t(f.Storage), pooling: C.int32_t(f.Pooling), width: C.int32_t(f.Width), rowBytes: C.int32_t(f.Storage.RowBytes(f.Width)),
		lanes: C.int32_t(poolLanes(f)), wide: flag(f.Width%C.WIDE_COLUMNS == 0 && f.Vectors.Addr()%unit == 0),
	}
	if unpooled {
		arg.pooling = C.POOLING_MAX
	}
	return arg
}

func (r *recorder) Pool(a op.Pool) {
	if len(a.Features) == 0 {
		return
	}
	features := table(r, len(a.Features), func(f int) C.PoolFeature { return poolFeatureArg(&a.Features[f], a.Unpooled) })
	// With fewer indices, even one bag of them all is over in a millisecond or two.
	const fewestToSetAside = 1 << 14
	var (
		longBags op.Buf[C.LongBag]
		chunks   op.Buf[C.Chunk]
		counts   op.Buf[int32]
		partials op.Buf[float32]
	)
	partialWidth := (a.Widest() + C.WIDE_COLUMNS - 1) / C.WIDE_COLUMNS * C.WIDE_COLUMNS
	if !a.Unpooled && a.Bags.Indices.Len() >= fewestToSetAside {
		longBags, chunks = op.Alloc[C.LongBag](r, a.MaxChunks()/2), op.Alloc[C.Chunk](r, a.MaxChunks())
		counts, partials = zeroed[int32](r, 2), op.Alloc[float32](r, a.MaxChunks()*partialWidth)
	}
	in := func() C.Pooling {
		return C.Pooling{
			bags: jaggedArg(&a.Bags), features: ptr(features), out: ptr(a.Out), longBags: ptr(longBags), chunks: ptr(chunks),
			counts: ptr(counts), partials: ptr(partials), partialWidth: C.int32_t(partialWidth),
		}
	}
	const mostGridRows = 1<<16 - 1
	columns := r.poolBlocks(&a)
	for first := 0; first < len(a.Features); first += mostGridRows {
		launch(r, grid{columns, min(len(a.Features)-first, mostGridRows)}, func() C.PoolBags {
			return C.PoolBags{in: in(), firstFeature: C.int32_t(first), unpooled: flag(a.Unpooled), stop: ptr(a.Stop.Buf)}
		})
	}
	if longBags.Present() {
		g := r.looping(threads(a.MaxChunks() * warpThreads))
		launch(r, g, func() C.PoolChunks { return C.PoolChunks{in: in()} })
		launch(r, g, func() C.JoinChunks { return C.JoinChunks{in: in()} })
	}
}

// poolBlocks returns the blocks that each feature gets: enough for the average one, or to
// fill the GPU with the largest. A feature with more bags than that loops over them.
func (r *recorder) poolBlocks(a *op.Pool) int {
	var all, most int
	for i := range a.Features {
		f := &a.Features[i]
		items := f.MaxBags
		if a.Unpooled {
			items = a.Bags.Indices.Len()
		}
		needed := threads(items * poolLanes(f)).x
		all, most = all+needed, max(most, needed)
	}
	if a.Unpooled {
		all = most // the features share the indices
	}
	const mostWaves = 8
	resident := r.looping(grid{most, 1}).x
	return max(resident, min(all/len(a.Features), mostWaves*resident))
}

func (r *recorder) DistinctRows(a op.DistinctRows) {
	n, tables := a.Bags.Indices.Len(), a.Starts.Len()-1
	if n == 0 {
		return
	}
	firstKeys := make([]uint64, tables+1)
	for f, t := range a.Tables {
		firstKeys[t+1] = uint64(a.Rules[f].Rows) + 1
	}
	for t := range tables {
		firstKeys[t+1] += firstKeys[t]
	}
	noRow := C.uint64_t(firstKeys[tables])
	firsts := table(r, len(firstKeys), func(t int) uint64 { return firstKeys[t] })
	features := table(r, len(a.Rules), func(f int) C.KeyedFeature {
		return C.KeyedFeature{rule: ruleArg(&a.Rules[f]), firstKey: C.uint64_t(firstKeys[a.Tables[f]])}
	})
	listed := r.newKeyed(n, op.Cell{})
	launch(r, threads(n), func() C.KeyRows {
		return C.KeyRows{bags: jaggedArg(&a.Bags), features: ptr(features), noRow: noRow, stop: ptr(a.Stop.Buf), out: listed.arg()}
	})
	sorted := r.sort(listed, bits.Len64(uint64(noRow)))

	tiles := blocks(n, tileItems)
	numbering, keys, bounds := r.newScan(tiles), op.AllocList[uint64](r, n), op.Alloc[int32](r, n+1)
	runs := func() C.Runs { return C.Runs{keys: ptr(keys.Buf), bounds: ptr(bounds), count: ptr(keys.Count.Buf)} }
	launch(r, tiles, func() C.NumberRows {
		return C.NumberRows{sorted: sorted.arg(), n: C.int64_t(n), noRow: noRow, scan: numbering.arg(), runs: runs(), inverse: ptr(a.Inverse)}
	})
	launch(r, threads(max(n, tables+1)), func() C.CountRows {
		return C.CountRows{
			runs: runs(), tables: C.int32_t(tables), firstKeys: ptr(firsts), starts: ptr(a.Starts), rows: ptr(a.Rows), counts: ptr(a.Counts),
		}
	})
}
