package conformance

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/x448/float16"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

// rowOf returns the row that a lookup reads for an index, or -1.
func rowOf(rule op.Rule, index int64) int64 {
	if row := mended(rule, index); row != rule.Padding {
		return row
	}
	return -1
}

// randomVectors returns a table as it is stored, and the values that this stands for.
func (b *bench) randomVectors(storage op.Storage, rows int64, width int, special bool) (stored []byte, values [][]float32) {
	put32 := func(value float32) { stored = binary.LittleEndian.AppendUint32(stored, math.Float32bits(value)) }
	random := func() float32 {
		if special && b.IntN(3) > 0 {
			return float32([]float64{0, math.Copysign(0, -1), -1e-42, 1e-7, -3e38, 3e38, math.Inf(1), math.Inf(-1), math.NaN()}[b.IntN(1+b.IntN(9))])
		}
		return float32(b.NormFloat64())
	}
	for range rows {
		row, scale, bias := make([]float32, width), random(), random()
		for i := range row {
			switch row[i] = random(); storage {
			case op.StoredFloat32:
				put32(row[i])
			case op.StoredFloat16:
				half := float16.Fromfloat32(row[i])
				stored, row[i] = binary.LittleEndian.AppendUint16(stored, half.Bits()), half.Float32()
			case op.StoredBFloat16:
				top := math.Float32bits(row[i]) >> 16
				stored, row[i] = binary.LittleEndian.AppendUint16(stored, uint16(top)), math.Float32frombits(top<<16)
			case op.StoredInt8:
				level := uint8(b.IntN(256))
				stored, row[i] = append(stored, level), float32(float32(level)*scale)+bias
			}
		}
		if values = append(values, row); storage == op.StoredInt8 {
			put32(scale)
			put32(bias)
		}
	}
	return stored, values
}

// poolColumn pools one column of the positions [from, to).
func (all *plainBags) poolColumn(rule op.Rule, pooling op.Pooling, table [][]float32, column int, from, to int64) float32 {
	var total, largest, terms float32
	for chunk := from; chunk < to; chunk += op.PoolChunk {
		var sum float32
		for at := chunk; at < min(to, chunk+op.PoolChunk); at++ {
			row, term := rowOf(rule, all.indices[at]), float32(0)
			if row < 0 {
				continue
			}
			if row < int64(len(table)) {
				term = table[row][column]
			}
			if terms++; terms == 1 || term > largest || term != term {
				largest = term
			}
			if pooling == op.Sum && all.weights != nil {
				term = float32(term * all.weights[at])
			}
			sum += term
		}
		total += sum
	}
	if total = []float32{op.Sum: total, op.Mean: total / max(terms, 1), op.Max: largest}[pooling]; total != total {
		return math.Float32frombits(op.PooledNaN)
	}
	return total
}

func TestPool(t *testing.T) {
	type params struct {
		jaggedParams
		widths            []int
		special, unpooled bool
	}
	// Twelve features have every storage with every pooling, but the seventh has no bags.
	const features = 19
	short := jaggedParams{features: features, bags: 40, maxBag: 9, badShare: 0.05, policies: lenient}
	weighted, long, some := short, short, []int{32, 7, 12, 1, 136}
	weighted.weights, weighted.narrow, long.hugeBag, long.bags = true, true, 3*op.PoolChunk-7, 5
	cases := map[string]params{
		"weighted":             {jaggedParams: weighted, widths: some},
		"special values":       {jaggedParams: weighted, widths: []int{172}, special: true},
		"long bags":            {jaggedParams: long, widths: some},
		"long special bags":    {jaggedParams: long, widths: []int{12}, special: true},
		"about a chunk":        {jaggedParams: jaggedParams{features: 6, bags: 3, maxBag: 2, hugeBag: op.PoolChunk - 2, weights: true}, widths: some},
		"only long bags":       {jaggedParams: jaggedParams{features: 3, bags: 20, maxBag: 3 * op.PoolChunk, weights: true}, widths: []int{16, 5}},
		"one huge bag":         {jaggedParams: jaggedParams{features: 3, bags: 9, maxBag: 2, hugeBag: 30_000, narrow: true}, widths: []int{8, 36}},
		"long, all skipped":    {jaggedParams: jaggedParams{features: 3, bags: 2, hugeBag: 9000, badShare: 1, policies: lenient[:1]}, widths: some},
		"many bags":            {jaggedParams: jaggedParams{features: 2, bags: 9000, maxBag: 3}, widths: []int{16, 3}},
		"no features":          {},
		"no bags":              {jaggedParams: jaggedParams{features: 3}, widths: some},
		"no indices":           {jaggedParams: jaggedParams{features: 3, bags: 50}, widths: some},
		"unpooled":             {jaggedParams: weighted, widths: some, unpooled: true},
		"unpooled and special": {jaggedParams: short, widths: []int{12}, special: true, unpooled: true},
	}
	for _, width := range []int{1, 4, 9, 16, 40, 64, 128, 251, 260} {
		cases[fmt.Sprint("width ", width)] = params{jaggedParams: short, widths: []int{width}}
	}
	eachCase(t, cases, func(b *bench, c params) {
		rules := c.rules()
		all := b.randomJagged(c.jaggedParams, rules)
		pool := op.Pool{Bags: b.feed(all, c.narrow, 5), Unpooled: c.unpooled, Stop: op.NewCell(b)}
		var want []float32
		for f, rule := range rules {
			feature := op.PoolFeature{
				Rule: rule, Storage: op.Storage(f % 4), Pooling: op.Pooling(f % 3), Width: c.widths[f%len(c.widths)],
				MaxBags: int(all.starts[f+1]-all.starts[f]) + 2, Written: op.NewCell(b),
			}
			stored, table := b.randomVectors(feature.Storage, rule.Rows, feature.Width, c.special)
			feature.Vectors, feature.First, feature.Stride = op.Hold(&b.resident, stored), len(want), feature.Width
			bounds, pooling := all.offsets[all.starts[f]:all.starts[f+1]+1], feature.Pooling
			if c.unpooled {
				feature.First, feature.Stride, pooling = 0, slices.Max(c.widths), op.Max
				end := bounds[len(bounds)-1]
				for bounds = bounds[:1:1]; bounds[len(bounds)-1] < end; {
					bounds = append(bounds, bounds[len(bounds)-1]+1)
				}
			}
			for bag := range len(bounds) - 1 {
				for column := range feature.Width {
					want = append(want, all.poolColumn(rule, pooling, table, column, bounds[bag], bounds[bag+1]))
				}
				want = append(want, make([]float32, feature.Stride-feature.Width)...)
			}
			pool.Features = append(pool.Features, feature)
		}
		pool.Out = op.Alloc[float32](b, len(want))
		b.Pool(pool)
		out := op.Publish(b, op.Full(pool.Out))
		bits := func(values []float32) []uint32 { return mem.Cast[uint32](mem.Bytes(values)) }
		b.run(someSteps[:2], func(op.Step) {
			equal(b, "bits", bits(out.Values()), bits(want))
			for _, feature := range pool.Features {
				equal(b, "written", []int64{feature.Written.Get()}, []int64{int64((feature.MaxBags - 2) * feature.Width)})
			}
		})
	})
}

func TestDistinctRows(t *testing.T) {
	type params struct {
		jaggedParams
		tables int
		rows   int64
	}
	eachCase(t, map[string]params{
		"a table each":    {jaggedParams{features: 8, bags: 900, maxBag: 5, badShare: 0.05, policies: lenient}, 8, 0},
		"shared tables":   {jaggedParams{features: 11, bags: 900, maxBag: 5, badShare: 0.05, narrow: true, policies: lenient}, 4, 0},
		"unused tables":   {jaggedParams{features: 2, bags: 100, maxBag: 5}, 300, 0},
		"one large table": {jaggedParams{features: 3, bags: 40_000, maxBag: 3, narrow: true}, 1, 1 << 20},
		"sparse rows":     {jaggedParams{features: 3, bags: 3000, maxBag: 3}, 2, 1 << 61},
		"all skipped":     {jaggedParams{features: 2, bags: 3000, maxBag: 3, badShare: 1, policies: lenient[:1]}, 2, 0},
		"no indices":      {jaggedParams{features: 2, bags: 30}, 2, 0},
	}, func(b *bench, c params) {
		distinct := op.DistinctRows{Starts: op.AllocHeader[int64](b, c.tables+1), Stop: op.NewCell(b)}
		for f, rules := 0, c.rules(); f < c.features; f++ {
			rule := rules[f%c.tables]
			rule.Rows = max(rule.Rows, c.rows)
			distinct.Rules, distinct.Tables = append(distinct.Rules, rule), append(distinct.Tables, c.tables-1-f%c.tables)
		}
		all := b.randomJagged(c.jaggedParams, distinct.Rules)
		places := make([]map[int64][]int64, c.tables)
		for t := range places {
			places[t] = map[int64][]int64{}
		}
		all.eachIndex(func(f int, _, at int64) {
			if row := rowOf(distinct.Rules[f], all.indices[at]); row >= 0 {
				places[distinct.Tables[f]][row] = append(places[distinct.Tables[f]][row], at)
			}
		})
		n := len(all.indices)
		wantStarts, wantRows, wantCounts, wantInverse := []int64{0}, []int64{}, []int32{}, slices.Repeat([]int32{-1}, n)
		for _, table := range places {
			for _, row := range slices.Sorted(maps.Keys(table)) {
				for _, at := range table[row] {
					wantInverse[at] = int32(len(wantRows))
				}
				wantRows, wantCounts = append(wantRows, row), append(wantCounts, int32(len(table[row])))
			}
			wantStarts = append(wantStarts, int64(len(wantRows)))
		}

		distinct.Bags = b.feed(all, c.narrow, 0)
		distinct.Rows, distinct.Counts, distinct.Inverse = op.Alloc[int64](b, n), op.Alloc[int32](b, n), op.Alloc[int32](b, n)
		b.DistinctRows(distinct)
		rows, counts := op.Publish(b, op.Full(distinct.Rows.Slice(0, len(wantRows)))), op.Publish(b, op.Full(distinct.Counts.Slice(0, len(wantRows))))
		inverse := op.Publish(b, op.Full(distinct.Inverse))
		b.run(someSteps[:2], func(op.Step) {
			equal(b, "starts", distinct.Starts.Host(), wantStarts)
			equal(b, "rows", rows.Values(), wantRows)
			equal(b, "counts", counts.Values(), wantCounts)
			equal(b, "inverse", inverse.Values(), wantInverse)
		})
	})
}

func TestGatherRows(t *testing.T) {
	type params struct{ nodes, width int }
	eachCase(t, map[string]params{"narrow": {5000, 1}, "odd": {700, 13}, "wide": {90, 1433}, "no nodes": {0, 8}}, func(b *bench, c params) {
		stored, table := b.randomVectors(op.StoredFloat32, bagNodes, c.width, false)
		nodes, want := b.randomIDs(c.nodes, bagNodes), []float32{}
		for _, node := range nodes {
			want = append(want, table[node]...)
		}
		gather := op.GatherRows{Values: op.Hold(&b.resident, mem.Cast[float32](stored)), Width: c.width, Nodes: input(b, nodes, 1<<30)}
		gather.Out = op.AllocList[float32](b, gather.Nodes.Len()*c.width)
		b.GatherRows(gather)
		out := op.Publish(b, gather.Out)
		b.run(someSteps[:2], func(op.Step) { equal(b, "values", out.Values(), want) })
	})
}
