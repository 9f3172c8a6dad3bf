package conformance

import (
	"math"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

func TestPickRows(t *testing.T) {
	type params struct {
		side, chunk int
		flip        bool
	}
	eachCase(t, map[string]params{
		"tails": {op.Tail, 1, false}, "heads": {op.Head, 1, false}, "either": {op.EitherSide, 1, false}, "chunks, flipped": {op.EitherSide, 7, true},
	}, func(b *bench, c params) {
		const n = 1300
		triples, numbers, src, dst := make([]op.Triple, 50), make([]int64, n), b.randomIDs(n, 1000), b.randomIDs(n, 1000)
		for i := range triples {
			triples[i] = op.Triple{Relation: b.Int32(), Rows: [2]int32{b.Int32(), b.Int32()}}
		}
		for i := range numbers {
			numbers[i] = b.Int64N(50)
		}
		pick := op.PickRows{
			Seed: seed, Flip: c.flip, Edges: op.Pairs{Src: input(b, src, 0), Dst: input(b, dst, 0)}, Numbers: input(b, numbers, 1<<40),
			Triples: op.Hold(&b.resident, triples), Side: c.side, Chunk: c.chunk,
			Rows: op.Alloc[int32](b, n), Relations: op.Alloc[int32](b, n), Replaced: op.Alloc[int32](b, n), Sides: op.Alloc[uint8](b, n),
		}
		b.PickRows(pick)
		rows, relations, replaced, sides := all(b, pick.Rows), all(b, pick.Relations), all(b, pick.Replaced), all(b, pick.Sides)
		b.run([]op.Step{{}, {Number: 9, Epoch: 2}}, func(step op.Step) {
			for i, edge := range numbers {
				side := uint64(c.side)
				if c.side == op.EitherSide {
					side = rng.At(seed, rng.CorruptedSide, step.Number).Item(uint64(i/c.chunk)).Bits(0) & 1
				}
				stored := side
				if c.flip && rng.At(seed, rng.EdgeDirection, step.Epoch).Item(uint64(edge)).Bits(0)&1 == 1 {
					stored = 1 - side
				}
				equal(b, "row, relation, node and side",
					[]int32{rows.Values()[i], relations.Values()[i], replaced.Values()[i], int32(sides.Values()[i])},
					[]int32{triples[edge].Rows[stored], triples[edge].Relation, []int32{dst[i], src[i]}[side], int32(side)})
			}
		})
	})
}

// all publishes the whole of a buffer.
func all[T any](b *bench, buf op.Buf[T]) op.List[T] { return op.Publish(b, op.Full(buf)) }

func (b *bench) holdRows(rows [][]int32) op.Adjacency {
	offsets, entries := []int64{0}, []int32{}
	for _, row := range rows {
		entries = append(entries, row...)
		offsets = append(offsets, int64(len(entries)))
	}
	return op.Adjacency{Offsets: op.Hold(&b.resident, offsets), Neighbors: op.Hold(&b.resident, entries)}
}

// plainProposal is a proposal spelt out.
type plainProposal struct {
	op.Proposal
	buckets []op.Bucket
	// candidates has each row's slots, in the order of trials, with Missing for a path that leaves
	// the pool. weights follows it.
	candidates [][]int32
	weights    [][]int64
}

// randomProposal lets each row start its paths at the node of its own number.
func (b *bench) randomProposal(s *plainSpace, kind op.ProposalKind, until, longest int) plainProposal {
	p := plainProposal{Proposal: op.Proposal{Kind: kind, Until: until, Origin: int8(until % 100)}}
	weights, before := make([]int64, s.slots), []int64{0}
	for slot := range weights {
		weights[slot] = b.Int64N(3) * b.Int64N(1<<31)
		before = append(before, before[slot]+weights[slot])
		// Any table that gives only slots with weight will do. This one fails often, which brings on exact draws.
		p.buckets = append(p.buckets, op.Bucket{Threshold: b.Uint32N(1<<31) >> b.IntN(6) * uint32(min(1, weights[slot])), Alias: op.Missing})
		if alias := b.IntN(slot + 1); !s.PoolNodes.Present() && weights[alias] > 0 {
			p.buckets[slot].Alias = int32(alias)
		}
	}
	first, second := make([][]int32, s.Sources), make([][]int32, 40)
	for middle := range second {
		second[middle] = slices.Compact(slices.Sorted(slices.Values(b.randomIDs(b.IntN(longest), s.Targets))))
	}
	pathsBefore, totals := []int64{0}, make([]int64, s.Sources)
	for u, nodes := range s.nodes {
		var slots []int32
		for slot := range int32(len(nodes)) {
			allowed := !s.barred[pair{int32(u), slot}]
			if kind == op.Evenly || kind == op.ByWeight || (kind == op.FromList && allowed && len(slots) < longest && b.IntN(8) == 0) {
				slots = append(slots, slot)
			}
			if allowed {
				totals[u] += weights[s.firstSlots[u]+int(slot)]
			}
		}
		if first[u] = slots; kind == op.ByPath {
			first[u] = b.randomIDs(b.IntN(longest/4+2), len(second))
			for _, middle := range first[u] {
				pathsBefore = append(pathsBefore, pathsBefore[len(pathsBefore)-1]+int64(len(second[middle])))
				for _, end := range second[middle] {
					slots = append(slots, int32(slices.Index(nodes, end)))
				}
			}
		}
		p.candidates, p.weights = append(p.candidates, slots), append(p.weights, slices.Repeat([]int64{1}, len(slots)))
		if kind == op.ByWeight {
			p.weights[u] = weights[s.firstSlots[u]:][:len(slots)]
		}
	}
	if kind == op.ByPath {
		before = pathsBefore
	}
	p.Buckets, p.Before, p.Totals = op.Hold(&b.resident, p.buckets), op.Hold(&b.resident, before), op.Hold(&b.resident, totals)
	p.First, p.Second = b.holdRows(first), b.holdRows(second)
	return p
}

// draw adds to the slots that are taken, and returns the log-probabilities of those it adds.
func (p *plainProposal) draw(s *plainSpace, u int32, stream rng.Stream, taken []int32, replace bool) (_ []int32, logProbs []float32) {
	candidates, before := p.candidates[u], len(taken)
	allowed := func(slot int32) bool { return slot != op.Missing && !s.barred[pair{u, slot}] }
	free := func(slot int32) bool { return allowed(slot) && (replace || !slices.Contains(taken, slot)) }
	weigh := func(counts func(int32) bool) (sum int64) {
		for i, slot := range candidates {
			if counts(slot) {
				sum += p.weights[u][i]
			}
		}
		return sum
	}
	for trial, n := uint64(0), uint64(len(candidates)); n > 0 && trial < op.Trials(p.Until-before) && len(taken) < p.Until; trial++ {
		slot := candidates[stream.Below(trial, n)]
		if p.Kind == op.ByWeight {
			slot = int32(stream.Below(2*trial, n))
			if bucket := p.buckets[s.firstSlots[u]+int(slot)]; stream.Bits(2*trial+1)>>33 >= uint64(bucket.Threshold) {
				slot = bucket.Alias
			}
		}
		if free(slot) {
			taken = append(taken, slot)
		}
	}
	for len(taken) < p.Until && weigh(free) > 0 && (p.Kind != op.ByPath || len(candidates) <= op.MaxPaths) {
		point := int64(stream.Below(op.ExactTrial+uint64(len(taken)), uint64(weigh(free))))
		for i := 0; point >= 0; i++ {
			if !free(candidates[i]) {
				continue
			}
			if point -= p.weights[u][i]; point < 0 {
				taken = append(taken, candidates[i])
			}
		}
	}
	total := weigh(func(slot int32) bool { return p.Kind == op.ByPath || allowed(slot) })
	for _, slot := range taken[before:] {
		logProbs = append(logProbs, op.LogRatio(weigh(func(other int32) bool { return other == slot }), total))
	}
	return taken, logProbs
}

func TestDrawMixed(t *testing.T) {
	type params struct {
		shape                 spaceShape
		kinds                 []op.ProposalKind
		each, items, longest  int
		replace, sharedChunks bool
	}
	sparse, dense, pooled := spaceShape{200, 200, 0.05, true, false}, spaceShape{60, 60, 1.1, true, false}, spaceShape{90, 150, 0.8, false, true}
	weight, path := []op.ProposalKind{op.ByWeight}, []op.ProposalKind{op.ByPath}
	every := []op.ProposalKind{op.ByWeight, op.ByPath, op.FromList, op.Evenly}
	cases := map[string]params{
		"weighted": {sparse, weight, 5, 700, 9, false, false}, "weighted, one": {sparse, weight, 1, 700, 9, false, false},
		"weighted, dense": {dense, weight, 9, 200, 9, false, false}, "weighted, many": {spaceShape{5, 1500, 0.3, false, false}, weight, 600, 3, 9, false, false},
		"every kind": {sparse, every, 3, 300, 12, false, false}, "every kind, dense": {dense, every, 6, 200, 12, false, false},
		"every kind, pools": {pooled, every, 4, 200, 20, false, false}, "every kind, many": {sparse, every, 11, 60, 12, false, false},
		"every kind, replace": {dense, every, 10, 100, 12, true, false}, "even first": {dense, every[3:], 20, 200, 9, false, false},
		"too many paths": {spaceShape{6, 900, 1.5, false, false}, path, 4, 6, 900, false, false},
		"chunks":         {sparse, every[:1], 40, 50, 9, false, true}, "no items": {sparse, every, 2, 0, 9, false, false},
	}
	if testing.Short() {
		// One lane makes their long exact draws, which takes minutes under a sanitizer.
		delete(cases, "weighted, many")
		delete(cases, "too many paths")
	}
	eachCase(t, cases, func(b *bench, c params) {
		space, rows := b.randomSpace(c.shape), b.randomIDs(c.items, c.shape.sources)
		draw := op.DrawMixed{Seed: seed, Stage: rng.MixedNegatives, Space: space.Space, Rows: input(b, rows, 1<<30), Replace: c.replace, Short: op.NewCell(b)}
		var proposals []plainProposal
		for i, kind := range c.kinds {
			proposals = append(proposals, b.randomProposal(&space, kind, (i+1)*c.each, c.longest))
			draw.Proposals = append(draw.Proposals, proposals[i].Proposal)
		}
		if c.sharedChunks {
			draw.Chunk, rows = 8, make([]int32, (c.items+7)/8)
		}
		k := draw.K()
		room := draw.Items(draw.Rows.Len()) * k
		draw.Starts, draw.Out = draw.Rows.Buf, op.AllocList[int32](b, room)
		bare := draw
		bare.Out, bare.Short = op.AllocList[int32](b, room), op.NewCell(b)
		draw.Origins, draw.LogProbs = op.Alloc[int8](b, room), op.Alloc[float32](b, room)
		b.DrawMixed(draw)
		b.DrawMixed(bare)
		got, gotBare := op.Publish(b, draw.Out), op.Publish(b, bare.Out)
		origins, logProbs := op.Publish(b, op.Beside(draw.Origins, draw.Out)), op.Publish(b, op.Beside(draw.LogProbs, draw.Out))
		b.run(someSteps[:2], func(step op.Step) {
			want := slices.Repeat([]int32{op.Missing}, len(rows)*k)
			wantOrigins, wantLogProbs := slices.Repeat([]int8{op.Missing}, len(want)), make([]float32, len(want))
			for i, u := range rows {
				var taken []int32
				for p, proposal := range proposals {
					var added []float32
					stream := rng.At(seed, rng.MixedNegatives, step.Number).Item(uint64(p<<32 | i))
					taken, added = proposal.draw(&space, u, stream, taken, c.replace)
					for j := len(taken) - len(added); j < len(taken); j++ {
						want[i*k+j], wantOrigins[i*k+j], wantLogProbs[i*k+j] = space.nodes[u][taken[j]], proposal.Origin, added[j-len(taken)+len(added)]
					}
				}
			}
			equal(b, "negatives", got.Values(), want)
			equal(b, "negatives alone", gotBare.Values(), want)
			equal(b, "origins", origins.Values(), wantOrigins)
			equal(b, "log-probabilities", logProbs.Values(), wantLogProbs)
			equal(b, "missing", []int64{draw.Short.Get()}, []int64{count(want, op.Missing)})
		})
	})
}

func TestLogRatioIsTheLogarithm(t *testing.T) {
	for part := int64(1); part < 1<<61; part += part/3 + 1 {
		for _, whole := range []int64{part, part + 1, 3 * part, 1 << 62} {
			if got, want := float64(op.LogRatio(part, whole)), math.Log(float64(part)/float64(whole)); math.Abs(got-want) > 1e-7*-want {
				t.Fatalf("log(%d/%d) = %v, want %v", part, whole, got, want)
			}
		}
	}
}

func TestShareNegatives(t *testing.T) {
	type params struct {
		shape                   spaceShape
		positives, chunk, drawn int
		inBatch, sides          bool
	}
	sparse, dense := spaceShape{200, 200, 0.05, true, false}, spaceShape{80, 80, 1, true, false}
	eachCase(t, map[string]params{
		"in batch": {sparse, 300, 300, 0, true, false}, "drawn": {sparse, 300, 64, 50, false, false}, "both, short chunk": {dense, 100, 16, 9, true, true},
		"pools": {spaceShape{50, 90, 0.5, false, true}, 70, 10, 30, true, false}, "none": {sparse, 0, 4, 4, true, false},
	}, func(b *bench, c params) {
		space, nodes := b.randomSpace(c.shape), c.shape.targets
		rows, ends, sets := b.randomIDs(c.positives, c.shape.sources), b.randomIDs(c.positives+3, nodes), (c.positives+3+c.chunk-1)/c.chunk
		drawn, sides := b.randomIDs(sets*c.drawn, nodes), make([]uint8, len(ends))
		endLogProbs, drawnLogProbs := make([]float32, 2*nodes), make([]float32, len(drawn))
		for i := range endLogProbs {
			endLogProbs[i] = b.Float32()
		}
		for i := range drawn {
			if drawnLogProbs[i] = b.Float32(); i%11 == 0 {
				drawn[i] = op.Missing
			}
		}
		share := op.ShareNegatives{
			Space: space.Space, Rows: input(b, rows, 1<<30), Chunk: c.chunk, Drawn: op.Hold(&b.resident, drawn),
			EndLogProbs: op.Hold(&b.resident, endLogProbs), DrawnLogProbs: op.Hold(&b.resident, drawnLogProbs),
		}
		if c.inBatch {
			share.Ends = op.Hold(&b.resident, ends)
		}
		if c.sides {
			for i := range sides {
				sides[i] = uint8(b.IntN(2))
			}
			share.Sides = op.Hold(&b.resident, sides)
		}
		share.Width = share.InBatch() + c.drawn
		share.Out, share.Hits = op.AllocList[int32](b, sets*share.Width), op.AllocList[uint8](b, share.Rows.Len()*share.Width)
		share.LogProbs = op.Alloc[float32](b, share.Out.Len())
		b.ShareNegatives(share)
		got, hits, logProbs := op.Publish(b, share.Out), op.Publish(b, share.Hits), op.Publish(b, op.Beside(share.LogProbs, share.Out))

		var want []int32
		var wantHits []uint8
		var wantLogProbs []float32
		for first := 0; first < c.positives; first += c.chunk {
			for i := first; i < first+share.InBatch(); i++ {
				owner := map[bool]int{true: i, false: first}[i < c.positives]
				want, wantLogProbs = append(want, ends[owner]), append(wantLogProbs, endLogProbs[int(sides[owner])*nodes+int(ends[owner])])
			}
			want, wantLogProbs = append(want, drawn[first/c.chunk*c.drawn:][:c.drawn]...), append(wantLogProbs, drawnLogProbs[first/c.chunk*c.drawn:][:c.drawn]...)
			for _, u := range rows[first:min(first+c.chunk, c.positives)] {
				allowed := space.allowed(u)
				for column, node := range want[len(want)-share.Width:] {
					repeat := column < share.InBatch() && first+column >= c.positives
					wantHits = append(wantHits, map[bool]uint8{true: 1}[repeat || !slices.Contains(allowed, node)])
				}
			}
		}
		b.run(someSteps[:2], func(op.Step) {
			equal(b, "sets", got.Values(), want)
			equal(b, "hits", hits.Values(), wantHits)
			equal(b, "log-probabilities", logProbs.Values(), wantLogProbs)
		})
	})
}
