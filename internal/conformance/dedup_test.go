package conformance

import (
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/internal/op"
)

func TestDistinctPairs(t *testing.T) {
	type params struct {
		n, sources, targets, room int
		unordered                 bool
	}
	eachCase(t, map[string]params{
		"none": {0, 5, 5, 5, false}, "one": {1, 1, 1, 1, false}, "all equal": {5000, 1, 1, 5000, false},
		"mostly repeats": {50_000, 30, 70, 50_000, false}, "mirrors": {9000, 100, 100, 9000, true},
		"few repeats": {100_000, 3000, 5000, 100_000, false}, "out fills up": {10_000, 200, 200, 4097, false},
		"exactly a tile": {2048, 50, 50, 2048, false}, "widest keys": {30_000, op.MaxLen, op.MaxLen, 30_000, true},
		"many tiles of suspects": {200_000, 400, 400, 200_000, false},
	}, func(b *bench, c params) {
		src, dst := b.randomIDs(c.n, c.sources), b.randomIDs(c.n, c.targets)
		for range c.n / 100 {
			from, to := b.IntN(c.n), b.IntN(c.n)
			src[to], dst[to] = src[from], dst[from]
		}
		out := op.AllocPairs(b, c.room)
		b.DistinctPairs(op.DistinctPairs{
			In: op.Pairs{Src: input(b, src, 0), Dst: input(b, dst, 0)}, Sources: c.sources, Targets: c.targets, Unordered: c.unordered, Out: out,
		})
		got := b.publishPairs(out)

		var want []pair
		seen := map[pair]bool{}
		for i, u := range src {
			if p := (pair{u, dst[i]}); !seen[p] && len(want) < c.room {
				want = append(want, p)
				seen[p] = true
				if c.unordered {
					seen[pair{p.v, p.u}] = true
				}
			}
		}
		b.run(someSteps[:2], func(op.Step) { equal(b, "pairs", got(), want) })
	})
}

func TestUnique(t *testing.T) {
	type params struct {
		parts []int
		limit int
	}
	// Both back ends use a bitmap for the small limits and sort for the large ones.
	eachCase(t, map[string]params{
		"no parts": {nil, 10}, "empty parts": {[]int{0, 0}, 10}, "empty parts, sorted": {[]int{0, 0}, 1 << 30},
		"one id": {[]int{1}, 1}, "small graph": {[]int{3000, 3000, 15_000}, 65}, "several tiles": {[]int{8000, 0, 40_000}, 1 << 21},
		"limit on a word's edge": {[]int{70_000}, 1 << 15}, "sorted": {[]int{700, 700, 3500}, 1 << 26},
		"sorted, many tiles": {[]int{100_000, 5}, 1 << 28}, "largest ids": {[]int{2045}, op.MaxLen},
	}, func(b *bench, c params) {
		unique := op.Unique{Limit: c.limit}
		var parts [][]int32
		var want []int32
		for _, n := range c.parts {
			ids := b.randomIDs(n, c.limit)
			for range n / 10 {
				ids[b.IntN(n)] = []int32{op.Missing, 0, int32(c.limit - 1), ids[b.IntN(n)]}[b.IntN(4)]
			}
			list := input(b, ids, int32(c.limit/2))
			unique.Parts = append(unique.Parts, op.UniquePart{IDs: list, Positions: op.Alloc[int32](b, list.Len())})
			parts, want = append(parts, ids), append(want, ids...)
		}
		slices.Sort(want)
		want = slices.DeleteFunc(slices.Compact(want), func(id int32) bool { return id == op.Missing })

		unique.Nodes = op.AllocList[int32](b, min(c.limit, unique.Len()))
		b.Unique(unique)
		nodes := op.Publish(b, unique.Nodes)
		var positions []op.List[int32]
		for i, part := range unique.Parts {
			positions = append(positions, op.Publish(b, op.List[int32]{Buf: part.Positions, Count: part.IDs.Count}))
			positions[i].Count = op.Cell{} // the host cannot read an input's count on a GPU
		}
		b.run(someSteps[:2], func(op.Step) {
			equal(b, "nodes", nodes.Values(), want)
			for i, ids := range parts {
				wantPositions := make([]int32, len(ids))
				for j, id := range ids {
					at, _ := slices.BinarySearch(want, id)
					wantPositions[j] = int32(at)
					if id == op.Missing {
						wantPositions[j] = op.Missing
					}
				}
				equal(b, "positions", positions[i].Values()[:len(ids)], wantPositions)
			}
		})
	})
}
