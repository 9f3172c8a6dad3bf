package graph

import (
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/par"
)

const (
	// bucketEntries is the mean size of a bucket that sorts within the L2 cache.
	bucketEntries = 1 << 14
	// maxBucketBits keeps the cache line that each bucket is filling in L2 too.
	maxBucketBits = 12
)

// layout packs an edge into a bucket number, the high bits of its source, and a
// key: the source's low bits, the relation and the target, in that order.
type layout struct{ rowBits, relationBits, targetBits uint }

func (l layout) keyBits() uint { return l.rowBits + l.relationBits + l.targetBits }

func bitsFor(count int) uint { return uint(bits.Len(uint(max(count, 1) - 1))) }

// build makes one pass over memory to scatter the edges into buckets of
// consecutive rows, then sorts and merges each bucket while it is in cache.
func build[I Index](src, dst []I, columns Columns, size shape, workers int) *Graph {
	entries := len(src)
	if size.kind == Undirected {
		entries *= 2
	}
	sourceBits := bitsFor(size.sources)
	packing := layout{relationBits: bitsFor(size.relations), targetBits: bitsFor(size.targets)}
	bucketBits := min(bitsFor(entries/bucketEntries), maxBucketBits, sourceBits)
	packing.rowBits = min(sourceBits-bucketBits, 64-packing.relationBits-packing.targetBits)

	g := &Graph{shape: size, workers: workers, offsets: mem.Make[int64](size.sources + 1)}
	if packing.keyBits() <= 32 {
		scatter[uint32](g, packing, src, dst, columns).collect()
	} else {
		scatter[uint64](g, packing, src, dst, columns).collect()
	}
	return g
}

// buckets holds the edges of a graph under construction.
type buckets[K sortKey] struct {
	layout
	graph   *Graph
	starts  []int // bucket b is [starts[b], starts[b+1]) of the arrays below
	keys    []K
	weights []float32
	times   []float64
}

func scatter[K sortKey, I Index](g *Graph, packing layout, src, dst []I, columns Columns) *buckets[K] {
	count := g.sources>>packing.rowBits + 1
	share := max(grain, (len(src)+g.workers-1)/g.workers)
	mirrored := g.kind == Undirected
	shift := packing.rowBits & 63

	// Each share of the input gets a range of its own in every bucket.
	cursors := make([][]int, (len(src)+share-1)/share)
	par.For(g.workers, len(src), share, func(_, from, to int) {
		sizes := make([]int, count)
		for i := from; i < to; i++ {
			sizes[src[i]>>shift]++
			if mirrored && src[i] != dst[i] {
				sizes[dst[i]>>shift]++
			}
		}
		cursors[from/share] = sizes
	})
	b := &buckets[K]{layout: packing, graph: g, starts: make([]int, count+1)}
	total := 0
	for bucket := range count {
		for _, cursor := range cursors {
			cursor[bucket], total = total, total+cursor[bucket]
		}
		b.starts[bucket+1] = total
	}

	b.keys, b.weights, b.times = mem.Make[K](total), makeLike(columns.Weight, total), makeLike(columns.Time, total)
	par.For(g.workers, len(src), share, func(_, from, to int) {
		place(b, cursors[from/share], src[from:to], dst[from:to], columns, from, false)
		if mirrored {
			place(b, cursors[from/share], dst[from:to], src[from:to], columns, from, true)
		}
	})
	return b
}

// place puts edges into their buckets. Their values start at columns[first].
func place[K sortKey, I Index](b *buckets[K], cursor []int, src, dst []I, columns Columns, first int, skipLoops bool) {
	keys, dst := b.keys, dst[:len(src)]
	bucketShift, rowShift, rowMask := b.rowBits&63, (b.relationBits+b.targetBits)&63, uint64(1)<<b.rowBits-1
	plain := columns.Relation == nil && columns.Weight == nil && columns.Time == nil
	for i, u := range src {
		if skipLoops && u == dst[i] {
			continue
		}
		at := cursor[u>>bucketShift]
		cursor[u>>bucketShift] = at + 1
		keys[at] = K(uint64(u)&rowMask<<rowShift | uint64(dst[i]))
		if !plain {
			b.placeValues(at, &columns, first+i)
		}
	}
}

func (b *buckets[K]) placeValues(at int, columns *Columns, edge int) {
	if columns.Relation != nil {
		b.keys[at] |= K(columns.Relation[edge]) << b.targetBits
	}
	if columns.Weight != nil {
		b.weights[at] = columns.Weight[edge]
	}
	if columns.Time != nil {
		b.times[at] = columns.Time[edge]
	}
}

// collect merges every bucket and writes the graph's arrays at their exact size.
func (b *buckets[K]) collect() {
	g, count := b.graph, len(b.starts)-1
	sorters := make([]sorter[K], g.workers)
	firsts := make([]int, count+1)
	par.For(g.workers, count, 1, func(worker, bucket, _ int) {
		firsts[bucket+1] = b.merge(&sorters[worker], b.starts[bucket], b.starts[bucket+1])
	})
	for bucket := range count {
		firsts[bucket+1] += firsts[bucket]
	}
	total := firsts[count]
	if total == len(b.keys) && mem.SizeOf[K]() == 4 && g.relations == 0 {
		// Nothing merged, so each key can turn into its neighbour where it is.
		g.neighbors = mem.Cast[int32](mem.Bytes(b.keys))
	} else {
		g.neighbors = mem.Make[int32](total)
	}
	g.columns = Columns{Weight: makeLike(b.weights, total), Time: makeLike(b.times, total)}
	if g.relations > 0 {
		g.columns.Relation = mem.Make[int32](total)
	}
	var loops atomic.Int64
	par.For(g.workers, count, 1, func(_, bucket, _ int) {
		loops.Add(b.unpack(bucket, firsts[bucket], firsts[bucket+1]))
	})
	if g.kind != Bipartite {
		g.selfLoops = loops.Load()
	}
}

// merge sorts the entries [from, to), moves the distinct ones to the front and
// returns how many they are.
func (b *buckets[K]) merge(s *sorter[K], from, to int) int {
	keys := b.keys[from:to]
	if b.weights == nil && b.times == nil {
		s.sort(keys, b.keyBits(), false)
		return len(slices.Compact(keys))
	}
	order := s.sort(keys, b.keyBits(), true)
	if b.weights != nil {
		mergeRuns(b.weights[from:to], keys, order, sumAscending)
	}
	if b.times != nil {
		// Adding 0 turns -0 into 0, so that equal times have equal bytes.
		mergeRuns(b.times[from:to], keys, order, func(run []float64) float64 { return slices.Min(run) + 0 })
	}
	return len(slices.Compact(keys))
}

// mergeRuns puts one value for each run of equal keys at the front of values.
// The value of keys[i] is values[order[i]].
func mergeRuns[T any, K sortKey](values []T, keys []K, order []int, combine func(run []T) T) {
	sorted := make([]T, len(values))
	for i, at := range order {
		sorted[i] = values[at]
	}
	for from, runs := 0, 0; from < len(keys); runs++ {
		to := from + 1
		for to < len(keys) && keys[to] == keys[from] {
			to++
		}
		values[runs], from = combine(sorted[from:to]), to
	}
}

// sumAscending does not depend on the order of run, and saturates rather than
// become infinite.
func sumAscending(run []float32) float32 {
	if len(run) > 1 {
		slices.Sort(run)
	}
	sum := 0.0
	for _, weight := range run {
		sum += float64(weight)
	}
	return float32(max(-math.MaxFloat32, min(sum, math.MaxFloat32)))
}

// unpack writes a merged bucket to the entries [from, to) of the graph, and
// returns how many of them have equal ends.
func (b *buckets[K]) unpack(bucket, from, to int) (loops int64) {
	g, start := b.graph, b.starts[bucket]
	keys, neighbors := b.keys[start:][:to-from], g.neighbors[from:to]
	firstRow := bucket << b.rowBits
	ends := g.offsets[firstRow+1 : min(firstRow+1<<b.rowBits, g.sources)+1]
	rowShift, targetMask := (b.relationBits+b.targetBits)&63, uint64(1)<<b.targetBits-1
	for i, key := range keys {
		row, target := int(uint64(key)>>rowShift), int(uint64(key)&targetMask)
		neighbors[i] = int32(target)
		ends[row] = int64(from + i + 1)
		if firstRow+row == target {
			loops++
		}
	}
	// An empty row ends where the one before it does.
	end := int64(from)
	for row := range ends {
		end = max(end, ends[row])
		ends[row] = end
	}
	if g.relations > 0 {
		for i, key := range keys {
			g.columns.Relation[from+i] = int32(uint64(key) >> b.targetBits & (1<<b.relationBits - 1))
		}
	}
	if b.weights != nil {
		copy(g.columns.Weight[from:to], b.weights[start:])
	}
	if b.times != nil {
		copy(g.columns.Time[from:to], b.times[start:])
	}
	return loops
}
