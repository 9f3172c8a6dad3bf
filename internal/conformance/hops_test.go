package conformance

import (
	"cmp"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// randomRows has some empty rows, and one that is ten times the longest of the others.
func (b *bench) randomRows(n, longest, limit int) (rows [][]int32, firsts []int64) {
	firsts = []int64{0}
	for i := range n {
		length := b.IntN(longest+1) * min(1, b.IntN(5))
		if i == n/2 {
			length = 10 * longest
		}
		rows, firsts = append(rows, b.randomIDs(length, limit)), append(firsts, firsts[i]+int64(length))
	}
	return rows, firsts
}

func TestFindEntries(t *testing.T) {
	type params struct {
		queries, room int
		sorted        bool
	}
	eachCase(t, map[string]params{
		"sorted rows": {3000, 9000, true}, "rows in another order": {3000, 9000, false}, "no room": {3000, 20, true}, "no queries": {0, 5, true},
	}, func(b *bench, c params) {
		rows, firsts := b.randomRows(300, 40, 50)
		var byNeighbor []int32
		for _, row := range rows {
			if c.sorted {
				slices.Sort(row)
				continue
			}
			places := make([]int32, len(row))
			for i := range places {
				places[i] = int32(i)
			}
			slices.SortFunc(places, func(i, j int32) int { return cmp.Compare(row[i], row[j]) })
			byNeighbor = append(byNeighbor, places...)
		}
		relations := b.randomIDs(int(firsts[len(rows)]), 2)
		find := op.FindEntries{
			Adjacency: b.holdRows(rows), ByNeighbor: op.Hold(&b.resident, byNeighbor), Relations: op.Hold(&b.resident, relations),
			Out: op.AllocList[int64](b, c.room), Needed: op.NewCell(b),
		}
		var want []int64
		for _, byRelation := range []bool{false, true} {
			src, dst, wanted := b.randomIDs(c.queries, len(rows)), b.randomIDs(c.queries, 50), b.randomIDs(c.queries, 2)
			query := op.EntryQuery{Pairs: op.Pairs{Src: input(b, src, 1<<30), Dst: input(b, dst, 0)}}
			if byRelation {
				query.Relations = input(b, wanted, 0).Buf
			}
			find.Queries = append(find.Queries, query)
			for i, row := range src {
				for j, neighbor := range rows[row] {
					if entry := firsts[row] + int64(j); neighbor == dst[i] && (!byRelation || relations[entry] == wanted[i]) {
						want = append(want, entry)
					}
				}
			}
		}
		b.FindEntries(find)
		got, matches := op.Publish(b, find.Out), len(want)
		slices.Sort(want)
		if want = slices.Compact(want); matches > c.room {
			want = nil
		}
		b.run(someSteps[:2], func(op.Step) {
			equal(b, "entries", got.Values(), want)
			equal(b, "needed", []int64{find.Needed.Get()}, []int64{int64(matches)})
		})
	})
}

// drawEntries has a weight for each entry of the graph, or none.
func drawEntries(candidates, weights []int64, stream rng.Stream, k int, replace bool) (drawn []int64) {
	n := uint64(len(candidates))
	if k == op.AllNeighbors || n == 0 || (len(candidates) <= k && !replace) {
		return candidates
	}
	for j := range uint64(k) {
		switch order := stream.Permute(n); {
		case weights != nil:
			var line []int64
			for _, entry := range candidates {
				if replace || !slices.Contains(drawn, entry) {
					line = append(line, slices.Repeat([]int64{entry}, int(weights[entry]))...)
				}
			}
			drawn = append(drawn, line[stream.Below(j, uint64(len(line)))])
		case replace:
			drawn = append(drawn, candidates[stream.Below(j, n)])
		case k > op.MaxFloyd:
			drawn = append(drawn, candidates[order.At(j)])
		case slices.Contains(drawn, candidates[stream.Below(j, n-uint64(k)+j+1)]):
			drawn = append(drawn, candidates[n-uint64(k)+j])
		default:
			drawn = append(drawn, candidates[stream.Below(j, n-uint64(k)+j+1)])
		}
	}
	if weights != nil && !replace {
		slices.Sort(drawn)
	}
	return drawn
}

func TestDrawNeighbors(t *testing.T) {
	type params struct {
		rows, longest, fanout, room                          int
		replace, weighted, timed, excluding, grouped, noNode bool
	}
	eachCase(t, map[string]params{
		"fan-out 1": {rows: 900, longest: 9, fanout: 1}, "fan-out 15": {rows: 3000, longest: 40, fanout: 15},
		"fan-out 64": {rows: 200, longest: 100, fanout: 64}, "fan-out 65": {rows: 200, longest: 100, fanout: 65, excluding: true},
		"all":     {rows: 600, longest: 300, fanout: op.AllNeighbors, excluding: true},
		"entries": {rows: 600, longest: 3, fanout: op.AllNeighbors, noNode: true},
		"replace": {rows: 500, longest: 9, fanout: 7, replace: true, excluding: true}, "excluding": {rows: 900, longest: 20, fanout: 6, excluding: true},
		"weighted":          {rows: 500, longest: 20, fanout: 6, weighted: true, excluding: true},
		"weighted, replace": {rows: 500, longest: 20, fanout: 6, weighted: true, replace: true, timed: true, excluding: true},
		"timed":             {rows: 900, longest: 20, fanout: 4, timed: true, excluding: true},
		"by relation":       {rows: 900, longest: 20, grouped: true, timed: true, weighted: true, excluding: true},
		"no room":           {rows: 900, longest: 20, fanout: 4, room: 300}, "no rows": {longest: 20, fanout: 4},
	}, func(b *bench, c params) {
		adjacency, firsts := b.randomRows(100, c.longest, 1<<30)
		entries := int(firsts[100])
		weights, running, times, relations := make([]int64, entries), make([]int64, entries), make([]float64, entries), make([]int32, entries)
		excluded := []int64{}
		for row := range adjacency {
			for entry, sum, time := firsts[row], int64(0), 0.0; entry < firsts[row+1]; entry++ {
				weights[entry] = 1 + b.Int64N(9)
				sum, time = sum+weights[entry], time+float64(b.IntN(3))
				running[entry], times[entry], relations[entry] = sum, time, int32(row%4)
				if c.excluding && b.IntN(4) < row%5 {
					excluded = append(excluded, entry)
				}
			}
		}
		rows, owners, trees := b.randomIDs(c.rows, 100), b.randomIDs(c.rows, 1000), b.randomIDs(c.rows, 4)
		limits, fanouts := []float64{0, 5, 12, 1e9}, []int32{2, 0, op.AllNeighbors, 9}
		draw := op.DrawNeighbors{
			Seed: seed, Lane: 3, Adjacency: b.holdRows(adjacency), Rows: input(b, rows, 1<<30), Fanout: c.fanout, Replace: c.replace,
			First: op.Cell{Buf: op.Hold(&b.resident, []int64{70})}, Needed: op.NewCell(b),
		}
		room := cmp.Or(c.room, c.rows*(c.longest+c.fanout+1))
		draw.Out, draw.OutEntries = op.AllocPairs(b, room), op.Alloc[int64](b, room)
		if c.noNode {
			draw.Neighbors = op.Buf[int32]{}
		}
		if c.excluding {
			draw.Excluded = input(b, excluded, 0)
		}
		if c.weighted {
			draw.Weights = op.Hold(&b.resident, running)
		} else {
			weights = nil
		}
		if c.timed {
			draw.Times, draw.Limits, draw.Trees = op.Hold(&b.resident, times), op.Hold(&b.resident, limits), op.Hold(&b.resident, trees)
			draw.OutTrees = op.Alloc[int32](b, room)
		}
		if c.grouped {
			draw.Owners, draw.Fanouts, draw.Relations = op.Hold(&b.resident, owners), op.Hold(&b.resident, fanouts), op.Hold(&b.resident, relations)
		}
		b.DrawNeighbors(draw)
		got := b.publishPairs(draw.Out)
		gotEntries, gotTrees := op.Publish(b, op.Beside(draw.OutEntries, draw.Out.Src)), op.Publish(b, op.Beside(draw.OutTrees, draw.Out.Src))
		b.run(someSteps[:2], func(step op.Step) {
			var want []pair
			var wantEntries []int64
			var wantTrees []int32
			for i, row := range rows {
				var candidates []int64
				for entry := firsts[row]; entry < firsts[row+1]; entry++ {
					if _, gone := slices.BinarySearch(excluded, entry); !gone && (!c.timed || times[entry] < limits[trees[i]]) {
						candidates = append(candidates, entry)
					}
				}
				owner, fanout := int32(70+i), c.fanout
				if c.grouped {
					owner, fanout = owners[i], int(fanouts[row%4])
				}
				for _, entry := range drawEntries(candidates, weights, rng.At(seed, rng.Neighbors, step.Number).Item(uint64(3<<32|i)), fanout, c.replace) {
					neighbor := adjacency[row][entry-firsts[row]]
					if c.noNode {
						neighbor = int32(entry)
					}
					want, wantEntries, wantTrees = append(want, pair{owner, neighbor}), append(wantEntries, entry), append(wantTrees, trees[i])
				}
			}
			equal(b, "needed", []int64{draw.Needed.Get()}, []int64{int64(len(want))})
			if c.room > 0 {
				want, wantEntries = nil, nil
			}
			equal(b, "entries", gotEntries.Values(), wantEntries)
			equal(b, "edges", got(), want)
			if c.timed {
				equal(b, "trees", gotTrees.Values(), wantTrees)
			}
		})
	})
}

// TestReach holds Unique to its trees too, since Reach works on what that gives.
func TestReach(t *testing.T) {
	type params struct{ roots, found, limit, trees int }
	eachCase(t, map[string]params{
		"few": {5, 9, 10, 0}, "many tiles": {4000, 30_000, 50_000, 0}, "all known": {500, 500, 3, 0}, "none known": {0, 3000, 1000, 0},
		"none found": {50, 0, 1000, 0}, "nothing": {0, 0, 10, 0}, "trees": {3000, 9000, 16, 1000}, "trees of large ids": {300, 900, op.MaxLen, 100},
	}, func(b *bench, c params) {
		roots, found, foundTrees := b.randomIDs(c.roots, c.limit), b.randomIDs(c.found, c.limit), b.randomIDs(c.found, max(1, c.trees))
		unique := func(parts ...op.UniquePart) op.Unique {
			u := op.Unique{Parts: parts, Limit: c.limit, Trees: c.trees}
			for i, part := range parts {
				parts[i].Positions = op.Alloc[int32](b, part.IDs.Len())
			}
			u.Nodes, u.NodeTrees = op.AllocList[int32](b, u.Len()), op.AllocIf[int32](b, c.trees > 0, u.Len())
			b.Unique(u)
			return u
		}
		rootPart, foundPart := op.UniquePart{IDs: input(b, roots, 0)}, op.UniquePart{IDs: input(b, found, 0)}
		if c.trees > 0 {
			rootPart.PerTree, foundPart.Trees = 3, op.Hold(&b.resident, foundTrees)
		}
		known := unique(rootPart)
		union := unique(foundPart, op.UniquePart{IDs: known.Nodes, Trees: known.NodeTrees})
		reach := op.Reach{
			Union: union.Nodes, UnionTrees: union.NodeTrees, First: op.NewCell(b),
			Known: []op.List[int32]{op.Beside(union.Parts[1].Positions, known.Nodes)}, Parts: []op.List[int32]{op.Beside(union.Parts[0].Positions, foundPart.IDs)},
			Fresh: op.AllocList[int32](b, c.found), FreshTrees: op.AllocIf[int32](b, c.trees > 0, c.found),
		}
		b.Reach(reach)
		fresh, freshTrees, numbers := op.Publish(b, reach.Fresh), op.Publish(b, op.Beside(reach.FreshTrees, reach.Fresh)), all(b, reach.Parts[0].Slice(0, c.found))

		numberOf := map[pair]int32{}
		number := func(ids []int32, treeOf func(i int) int32) (added []pair) {
			for i, id := range ids {
				if _, old := numberOf[pair{treeOf(i), id}]; !old {
					added = append(added, pair{treeOf(i), id})
				}
			}
			slices.SortFunc(added, func(x, y pair) int { return cmp.Or(cmp.Compare(x.u, y.u), cmp.Compare(x.v, y.v)) })
			added = slices.Compact(added)
			for _, node := range added {
				numberOf[node] = int32(len(numberOf))
			}
			return added
		}
		first := len(number(roots, func(i int) int32 { return int32(min(1, c.trees) * i / 3) }))
		want := number(found, func(i int) int32 { return foundTrees[i] })
		b.run(someSteps[:2], func(op.Step) {
			got := make([]pair, fresh.Used())
			for i, id := range fresh.Values() {
				if got[i].v = id; c.trees > 0 {
					got[i].u = freshTrees.Values()[i]
				}
			}
			equal(b, "fresh nodes", got, want)
			equal(b, "first", []int64{reach.First.Get()}, []int64{int64(first)})
			for i, id := range found {
				equal(b, "number", numbers.Values()[i:i+1], []int32{numberOf[pair{foundTrees[i], id}]})
			}
		})
	})
}

func TestTakeAndJoin(t *testing.T) {
	eachCase(t, map[string][]int{"some": {700, 0, 3000}, "empty": {0, 0}}, func(b *bench, lengths []int) {
		values, wide := b.randomIDs(100, 1<<30), make([]float64, 100)
		for i := range wide {
			wide[i] = b.NormFloat64()
		}
		var parts []op.List[int32]
		var places []int32
		var places64 []int64
		var want []int32
		var wantWide []float64
		for _, n := range lengths {
			part := b.randomIDs(n, 100)
			parts, places = append(parts, input(b, part, 1<<30)), append(places, part...)
		}
		for _, place := range places {
			places64, want, wantWide = append(places64, int64(place)), append(want, values[place]), append(wantWide, wide[place])
		}
		joined := op.Joined(b, len(places), parts)
		taken, takenWide := op.Taken(b, op.Hold(&b.resident, values), joined), op.Taken(b, op.Hold(&b.resident, wide), input(b, places64, 1<<40))
		mask := op.Alloc[uint8](b, len(places)+5)
		padded, paddedWide := op.Padded(b, taken, mask.Len(), -7, mask), op.Padded(b, takenWide, mask.Len(), 0, op.Buf[uint8]{})
		paddedMask := op.Padded(b, op.Full(mask), mask.Len()+1, 9, op.Buf[uint8]{})
		joined, padded, paddedWide, paddedMask = op.Publish(b, joined), op.Publish(b, padded), op.Publish(b, paddedWide), op.Publish(b, paddedMask)
		b.run(someSteps[:2], func(op.Step) {
			equal(b, "joined", joined.Values(), places)
			equal(b, "padded", padded.Values(), append(want, -7, -7, -7, -7, -7))
			equal(b, "padded wide", paddedWide.Values(), append(wantWide, 0, 0, 0, 0, 0))
			equal(b, "mask", paddedMask.Values(), append(slices.Repeat([]uint8{1}, len(places)), 0, 0, 0, 0, 0, 9))
		})
	})
}
