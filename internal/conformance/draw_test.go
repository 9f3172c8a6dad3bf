package conformance

import (
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

const seed = 0xfeedface12345678

func TestPickEdges(t *testing.T) {
	type params struct {
		edges, batch int
		flip         bool
	}
	eachCase(t, map[string]params{
		"one edge": {1, 1, true}, "tiny": {5, 3, false}, "flipped": {1000, 700, true}, "large": {300_000, 5000, false},
	}, func(b *bench, c params) {
		src, dst := b.randomIDs(c.edges, 1<<30), b.randomIDs(c.edges, 1<<30)
		out := op.AllocPairs(b, c.batch)
		numbers := op.Beside(op.Alloc[int64](b, c.batch), out.Src)
		b.PickEdges(op.PickEdges{Seed: seed, Src: op.Hold(&b.resident, src), Dst: op.Hold(&b.resident, dst), Flip: c.flip, Out: out, Numbers: numbers.Buf})
		got, numbers := b.publishPairs(out), op.Publish(b, numbers)
		batch, edges := int64(c.batch), int64(c.edges)
		b.run([]op.Step{{Count: batch}, {Epoch: 3, First: edges - batch/2, Count: batch / 2}, {Number: -1}}, func(step op.Step) {
			order := rng.At(seed, rng.EpochOrder, step.Epoch).Item(0).Permute(uint64(edges))
			var want []pair
			for i := range step.Count {
				e := order.At(uint64(step.First + i))
				equal(b, "number", numbers.Values()[i:i+1], []int64{int64(e)})
				edge := pair{src[e], dst[e]}
				if c.flip {
					edge = edge.reversedIf(rng.At(seed, rng.EdgeDirection, step.Epoch).Item(e).Bits(0))
				}
				want = append(want, edge)
			}
			equal(b, "edges", got(), want)
		})
	})
}

// spaceShape describes a random space. Each row's density is uniform up to maxDensity.
type spaceShape struct {
	sources, targets int
	maxDensity       float64
	barSelf, pools   bool
}

// plainSpace is a space spelt out.
type plainSpace struct {
	op.Space
	// nodes[u][slot] is the target that the slot stands for.
	nodes  [][]int32
	listed []int
	// firstSlots has where each row's slots start among the slots of all pools.
	firstSlots []int
	slots      int
	barred     map[pair]bool
}

func (b *bench) randomSpace(shape spaceShape) plainSpace {
	host := op.HostSpace{Sources: shape.sources, Targets: shape.targets, BarSelf: shape.barSelf, Offsets: []int64{0}, Barred: []int32{}}
	all := make([]int32, shape.targets)
	for i := range all {
		all[i] = int32(i)
	}
	if shape.pools {
		all = slices.DeleteFunc(all, func(v int32) bool { return v%3 == 1 })
		host.PoolNodes = all
	}
	plain := plainSpace{barred: map[pair]bool{}, firstSlots: make([]int, shape.sources), slots: len(all)}
	for u := range int32(shape.sources) {
		nodes := all
		if shape.pools {
			start := b.IntN(len(all))
			nodes, plain.firstSlots[u] = all[start:start+b.IntN(len(all)-start+1)], start
			host.PoolStart, host.PoolSize = append(host.PoolStart, int32(start)), append(host.PoolSize, int32(len(nodes)))
		}
		density := b.Float64() * shape.maxDensity
		for slot := range int32(len(nodes)) {
			if b.Float64() < density {
				host.Barred = append(host.Barred, slot)
				plain.barred[pair{u, slot}] = true
			}
		}
		plain.barred[pair{u, u}] = plain.barred[pair{u, u}] || shape.barSelf
		plain.nodes, plain.listed = append(plain.nodes, nodes), append(plain.listed, len(host.Barred)-int(host.Offsets[u]))
		host.Offsets = append(host.Offsets, int64(len(host.Barred)))
	}
	plain.Space = host.Hold(&b.resident, 2)
	return plain
}

func (s *plainSpace) allowed(u int32) (targets []int32) {
	for slot, v := range s.nodes[u] {
		if !s.barred[pair{u, int32(slot)}] {
			targets = append(targets, v)
		}
	}
	return targets
}

func (s *plainSpace) drawTargets(u int32, stream rng.Stream, k int, replace bool) (drawn []int32) {
	if width := len(s.nodes[u]); s.listed[u]+k+1 <= width/2 {
		for trial := uint64(0); len(drawn) < k; trial++ {
			slot := int32(stream.Below(trial, uint64(width)))
			if v := s.nodes[u][slot]; !s.barred[pair{u, slot}] && (replace || !slices.Contains(drawn, v)) {
				drawn = append(drawn, v)
			}
		}
		return drawn
	}
	allowed := s.allowed(u)
	for j := range uint64(k) {
		switch total := uint64(len(allowed)); {
		case replace && total > 0:
			drawn = append(drawn, allowed[stream.Below(j, total)])
		case j < total:
			order := stream.Permute(total)
			drawn = append(drawn, allowed[order.At(j)])
		default:
			drawn = append(drawn, op.Missing)
		}
	}
	return drawn
}

func TestDrawTargets(t *testing.T) {
	type params struct {
		shape      spaceShape
		sources, k int
		replace    bool
	}
	sparse, mixed := spaceShape{500, 500, 0.05, true, false}, spaceShape{120, 120, 1.1, true, false}
	wide, pooled := spaceShape{20, 4000, 0.7, false, false}, spaceShape{200, 300, 0.8, false, true}
	eachCase(t, map[string]params{
		"k=1": {sparse, 1500, 1, false}, "k=5": {sparse, 1500, 5, false}, "k=16": {sparse, 301, 16, false},
		"k=32": {sparse, 99, 32, false}, "k=33": {sparse, 99, 33, false}, "k=700": {wide, 30, 700, false},
		"more sources than warps": {sparse, 5000, 40, false},
		"dense and full rows":     {mixed, 700, 7, false}, "dense with replacement": {mixed, 300, 7, true},
		"many with replacement": {wide, 30, 700, true}, "more than exist": {mixed, 50, 130, false},
		"pools": {pooled, 600, 3, false}, "pools, many": {pooled, 200, 35, false},
		"no sources": {sparse, 0, 5, false}, "one node": {spaceShape{1, 1, 0, true, false}, 3, 2, false},
	}, func(b *bench, c params) {
		space, sources := b.randomSpace(c.shape), b.randomIDs(c.sources, c.shape.sources)
		draw := op.DrawTargets{Seed: seed, Space: space.Space, Sources: input(b, sources, 1<<30), K: c.k, Replace: c.replace, Short: op.NewCell(b)}
		draw.Out = op.AllocList[int32](b, draw.Sources.Len()*c.k)
		b.DrawTargets(draw)
		got := op.Publish(b, draw.Out)
		b.run(someSteps[:2], func(step op.Step) {
			var want []int32
			for i, u := range sources {
				want = append(want, space.drawTargets(u, rng.At(seed, rng.TargetNegatives, step.Number).Item(uint64(i)), c.k, c.replace)...)
			}
			equal(b, "targets", got.Values(), want)
			equal(b, "missing", []int64{draw.Short.Get()}, []int64{count(want, op.Missing)})
		})
	})
}

func count[T comparable](values []T, wanted T) (n int64) {
	for _, value := range values {
		if value == wanted {
			n++
		}
	}
	return n
}

func TestDrawPairs(t *testing.T) {
	type params struct {
		shape     spaceShape
		n         int
		unordered bool
	}
	eachCase(t, map[string]params{
		"square": {spaceShape{300, 300, 0.6, true, false}, 5000, false}, "rectangular": {spaceShape{7, 900, 0.5, false, false}, 1025, false},
		"unordered":            {spaceShape{40, 40, 0.3, true, false}, 999, true},
		"unordered with loops": {spaceShape{6, 6, 0.3, false, false}, 999, true}, "one": {spaceShape{9, 9, 0, true, false}, 1, false},
	}, func(b *bench, c params) {
		space, out := b.randomSpace(c.shape), op.AllocPairs(b, c.n)
		b.DrawPairs(op.DrawPairs{Seed: seed, Space: space.Space, Unordered: c.unordered, Out: out})
		got := b.publishPairs(out)
		targets := uint64(c.shape.targets)
		if c.unordered && !c.shape.barSelf {
			targets++
		}
		b.run(someSteps, func(step op.Step) {
			var want []pair
			for i := 0; i < c.n && !step.Padding(); i++ {
				stream := rng.At(seed, rng.PairNegatives, step.Number).Item(uint64(i))
				for attempt := uint64(0); len(want) == i; attempt++ {
					p := pair{int32(stream.Below(2*attempt, uint64(c.shape.sources))), int32(stream.Below(2*attempt+1, targets))}
					if int(p.v) == c.shape.targets {
						p.v = p.u
					}
					if !space.barred[p] {
						want = append(want, p)
					}
				}
			}
			equal(b, "pairs", got(), want)
		})
	})
}

func TestRankPairs(t *testing.T) {
	type params struct {
		shape              spaceShape
		n                  int
		replace, unordered bool
	}
	dense := spaceShape{80, 80, 1.2, true, false}
	eachCase(t, map[string]params{
		"some": {dense, 600, false, false}, "more than exist": {dense, 7000, false, false}, "replace": {dense, 7000, true, false},
		"unordered": {dense, 900, false, true}, "pools": {spaceShape{50, 90, 1, false, true}, 400, false, true},
		"none exist": {spaceShape{1, 1, 0, true, false}, 4, true, false},
	}, func(b *bench, c params) {
		space, before := b.randomSpace(c.shape), []int64{0}
		var all []pair
		for u := range int32(c.shape.sources) {
			for _, v := range space.allowed(u) {
				if !c.unordered || v >= u {
					all = append(all, pair{u, v})
				}
			}
			before = append(before, int64(len(all)))
		}
		rank := op.RankPairs{
			Seed: seed, Space: space.Space, Before: op.Hold(&b.resident, before), Total: int64(len(all)),
			Replace: c.replace, Unordered: c.unordered, Out: op.AllocPairs(b, c.n), Short: op.NewCell(b),
		}
		b.RankPairs(rank)
		got := b.publishPairs(rank.Out)
		b.run(someSteps, func(step op.Step) {
			var want []pair
			for i, total := uint64(0), uint64(len(all)); i < uint64(c.n) && !step.Padding(); i++ {
				stream, p := rng.At(seed, rng.PairNegatives, step.Number).Item(i), pair{op.Missing, op.Missing}
				if c.replace && total > 0 {
					p = all[stream.Below(0, total)]
				} else if i < total {
					order := rng.At(seed, rng.PairOrder, step.Number).Item(0).Permute(total)
					p = all[order.At(i)]
				}
				if c.unordered {
					p = p.reversedIf(stream.Bits(1))
				}
				want = append(want, p)
			}
			equal(b, "pairs", got(), want)
			equal(b, "missing", []int64{rank.Short.Get()}, []int64{count(want, pair{op.Missing, op.Missing})})
		})
	})
}
