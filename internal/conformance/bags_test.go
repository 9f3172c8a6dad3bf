package conformance

import (
	"math"
	"testing"

	"github.com/edgefeed/edgefeed/internal/op"
)

type bagParams struct {
	features, wanted, maxBag, hugeBag int
	weights, tooSmall                 bool
	badShare                          float64
}

const bagNodes, tableRows = 300, 1000

// plainBags is op.Bags on the host.
type plainBags struct {
	starts, offsets, indices []int64
	weights                  []float32
}

// randomFeature returns a bag for each node; the indices that are not in the table are
// of every sort.
func (b *bench) randomFeature(c bagParams, rows int64, weighted bool) plainBags {
	table := plainBags{offsets: []int64{0}, indices: []int64{}}
	for node := range bagNodes {
		n := b.IntN(c.maxBag + 1)
		if node == 0 {
			n += c.hugeBag
		}
		for range n {
			index := b.Int64N(rows+1) - 1
			if b.Float64() < c.badShare {
				index = []int64{rows, rows + 1<<32, -2, math.MaxInt64, math.MinInt64}[b.IntN(5)]
			}
			table.indices = append(table.indices, index)
			if weighted {
				table.weights = append(table.weights, b.Float32())
			}
		}
		table.offsets = append(table.offsets, int64(len(table.indices)))
	}
	return table
}

func (all *plainBags) gather(table plainBags, nodes []int32) {
	for _, node := range nodes {
		for at := table.offsets[node]; at < table.offsets[node+1]; at++ {
			weight := float32(1)
			if table.weights != nil {
				weight = table.weights[at]
			}
			all.indices, all.weights = append(all.indices, table.indices[at]), append(all.weights, weight)
		}
		all.offsets = append(all.offsets, int64(len(all.indices)))
	}
	all.starts = append(all.starts, int64(len(all.offsets)-1))
}

func TestGatherBagsAndSanitize(t *testing.T) {
	eachCase(t, map[string]bagParams{
		"clean":            {features: 3, wanted: 500, maxBag: 12},
		"a few bad":        {features: 3, wanted: 2000, maxBag: 12, badShare: 0.001, weights: true},
		"all bad":          {features: 2, wanted: 900, maxBag: 4, badShare: 1},
		"no nodes":         {features: 2, maxBag: 4},
		"empty bags":       {features: 2, wanted: 256},
		"one huge bag":     {features: 2, wanted: 40, maxBag: 2, hugeBag: 50_000, badShare: 0.01, weights: true},
		"many features":    {features: 300, wanted: 9, maxBag: 3, badShare: 0.05},
		"they do not fit":  {features: 2, wanted: 700, maxBag: 9, badShare: 0.1, tooSmall: true},
		"a block of nodes": {features: 1, wanted: 256, maxBag: 3},
	}, func(b *bench, c bagParams) {
		gather := op.GatherBags{Needed: op.NewCell(b)}
		sanitize := op.Sanitize{Faults: op.AllocHeader[op.Faults](b, c.features+1), Stop: op.NewCell(b)}
		want := plainBags{starts: []int64{0}, offsets: []int64{0}}
		room := 1
		for f := range c.features {
			rows := int64(tableRows >> (f % 11))
			table := b.randomFeature(c, rows, c.weights && f%2 == 0)
			nodes := b.randomIDs(c.wanted/(1+f%3*f%7), bagNodes)
			if c.hugeBag > 0 {
				nodes[len(nodes)/2] = 0
			}
			want.gather(table, nodes)
			source := op.BagSource{
				Offsets: op.Hold(&b.resident, table.offsets), Indices: op.Hold(&b.resident, table.indices),
				Weights: op.Hold(&b.resident, table.weights), Nodes: input(b, nodes, 1<<30),
			}
			gather.Features, room = append(gather.Features, source), room+source.Nodes.Len()
			sanitize.Rules = append(sanitize.Rules, op.Rule{Rows: rows, Policy: op.Zero, Padding: op.Missing})
		}
		needed := len(want.indices)
		wantFaults, _ := want.sanitize(sanitize)
		capacity := needed
		if c.tooSmall {
			capacity--
			want.indices, wantFaults = nil, make([]op.Faults, c.features)
		}

		gather.Out = op.Bags{Starts: op.Alloc[int64](b, c.features+1), Offsets: op.AllocList[int64](b, room), Indices: op.AllocList[int64](b, capacity)}
		if c.weights {
			gather.Out.Weights = op.List[float32]{Buf: op.Alloc[float32](b, capacity), Count: gather.Out.Indices.Count}
		} else {
			want.weights = nil
		}
		sanitize.Bags = gather.Out.Jagged()
		b.GatherBags(gather)
		b.Sanitize(sanitize)
		starts, offsets := op.Publish(b, op.Full(gather.Out.Starts)), op.Publish(b, gather.Out.Offsets)
		indices, weights := op.Publish(b, gather.Out.Indices), op.Publish(b, gather.Out.Weights)
		b.run(someSteps[:2], func(op.Step) {
			equal(b, "needed", []int64{gather.Needed.Get()}, []int64{int64(needed)})
			equal(b, "starts", starts.Values(), want.starts)
			equal(b, "offsets", offsets.Values(), want.offsets)
			equal(b, "indices", indices.Values(), want.indices)
			equal(b, "weights", weights.Values(), want.weights)
			equal(b, "faults", sanitize.Faults.Host()[:c.features], wantFaults[:c.features])
		})
	})
}
