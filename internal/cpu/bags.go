package cpu

import (
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

// bagsAhead is how many bags' reads are started together, so many before they are needed.
const bagsAhead = 16

func (p *program) GatherBags(a op.GatherBags) {
	// Where each bag starts in its source, so that the source's offsets are read
	// once, in a loop without branches.
	originsBuf := op.Alloc[int64](p, a.Out.Offsets.Len())
	p.then(func() {
		starts, offsets, origins := a.Out.Starts.Host(), a.Out.Offsets.Host(), originsBuf.Host()
		var bag, total int64
		for f, feature := range a.Features {
			starts[f] = bag
			from := feature.Offsets.Host()
			nodes := feature.Nodes.Values()
			// Until its own turn, each of origins has its node, for prefetching.
			wanted := origins[bag:][:len(nodes)]
			for i, node := range nodes {
				wanted[i] = int64(node)
			}
			for i, node := range nodes {
				if i%bagsAhead == 0 {
					mem.Prefetch(from, nextBags(wanted, i))
				}
				offsets[bag], origins[bag] = total, from[node]
				total += from[node+1] - from[node]
				bag++
			}
		}
		starts[len(a.Features)], offsets[bag] = bag, total
		a.Out.Offsets.Count.Set(bag + 1)
		a.Needed.Set(total)
		if total > int64(a.Out.Indices.Len()) {
			return
		}
		a.Out.Indices.Count.Set(total)

		for f, feature := range a.Features {
			bounds, from := offsets[starts[f]:starts[f+1]+1], origins[starts[f]:starts[f+1]]
			copyBags(a.Out.Indices.Host(), feature.Indices.Host(), bounds, from)
			if feature.Weights.Present() {
				copyBags(a.Out.Weights.Host(), feature.Weights.Host(), bounds, from)
			} else if a.Out.Weights.Present() {
				weights := a.Out.Weights.Host()[bounds[0]:bounds[len(from)]]
				for i := range weights {
					weights[i] = 1
				}
			}
		}
	})
}

// nextBags returns the entries to prefetch on reaching bag b.
func nextBags(all []int64, b int) []int64 {
	return all[min(len(all), b+2*bagsAhead):min(len(all), b+3*bagsAhead)]
}

// copyBags fills dst[bounds[b]:bounds[b+1]] from src[origins[b]:], for each b.
// It may also overwrite values of dst after the last bag.
func copyBags[T int64 | float32](dst, src []T, bounds, origins []int64) {
	// Most bags are short. Copying a fixed run, which the next bag overwrites,
	// avoids a branch on the length that would stall behind each cache miss.
	const run = 8
	runEnds := src[min(len(src), run-1):]
	for b, origin := range origins {
		if b%bagsAhead == 0 {
			mem.Prefetch(src, nextBags(origins, b))
			mem.Prefetch(runEnds, nextBags(origins, b))
		}
		to, from := dst[bounds[b]:], src[origin:]
		if n := bounds[b+1] - bounds[b]; n > run || len(to) < run || len(from) < run {
			copy(to[:n], from)
		} else {
			values := [run]T(from)
			*(*[run]T)(to) = values
		}
	}
}

func (p *program) GatherRows(a op.GatherRows) {
	p.then(func() { a.Out.Count.Set(int64(a.Nodes.Used() * a.Width)) })
	p.thenEach(a.Nodes.Used, chunk, func(_, from, to int) {
		values, out := a.Values.Host(), a.Out.Host()[from*a.Width:]
		for i, node := range a.Nodes.Values()[from:to] {
			copy(out[i*a.Width:][:a.Width], values[int(node)*a.Width:])
		}
	})
}

func (p *program) Feed(a op.Feed) {
	room, counts := make([][]byte, len(a.Lists)), make([]int64, len(a.Lists))
	p.then(func() {
		for i, list := range a.Lists {
			room[i] = list.Bytes.Host()
		}
		a.Fill(p.step, room, counts)
		for i, list := range a.Lists {
			list.Count.Set(counts[i])
		}
	})
}
