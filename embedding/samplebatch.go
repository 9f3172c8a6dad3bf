package embedding

import (
	"slices"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
)

// RecordedSamples is a batch of a sample table as buffers. What the table lacks is absent.
type RecordedSamples struct {
	Recorded
	Rows          op.List[int64]
	Labels, Dense op.List[float32]
}

// The lists that the host fills, in their order.
const (
	fedRows = iota
	fedLabels
	fedDense
	fedStarts
	fedOffsets
	fedIndices
	fedWeights
)

// Record issues the primitives that gather, sanitize and pool up to batchSize rows, which
// pick chooses. faults and starts are as in Recipe.Record.
func (r *SampleRecipe) Record(plan *pipeline.Plan, batchSize int, pick func(step op.Step, rows []int64), faults *[]Faults, starts *[]int64) RecordedSamples {
	s, tables := r.samples, len(r.held)
	g := &sampleGatherer{SampleRecipe: r, pick: pick, labelWidth: len(s.Labels) / int(s.Len), denseWidth: len(s.Dense) / int(s.Len)}
	maxBags := slices.Repeat([]int{batchSize}, tables)
	capacity := plan.Capacity("bag indices", min(len(s.Indices), estimateIndices(len(s.Indices), len(s.Offsets)-1, batchSize*tables)))
	bags := r.allocBags(plan, maxBags, capacity.Len)
	rows := op.AllocList[int64](plan, batchSize)
	labels, dense := op.AllocList[float32](plan, batchSize*g.labelWidth), op.AllocList[float32](plan, batchSize*g.denseWidth)
	feed := op.Feed{Fill: g.fill, Lists: []op.RawList{
		fedRows: op.Raw(rows), fedLabels: op.Raw(labels), fedDense: op.Raw(dense),
		fedStarts:  op.Raw(op.List[int64]{Buf: bags.Starts, Count: op.NewCell(plan)}),
		fedOffsets: op.Raw(bags.Offsets), fedIndices: op.Raw(bags.Indices),
	}}
	if r.weighted {
		feed.Lists = append(feed.Lists, op.Raw(op.List[float32]{Buf: bags.Weights.Buf, Count: op.NewCell(plan)}))
	}
	plan.Feed(feed)
	plan.Then(func() error {
		if g.broken {
			return errSampleOffsets
		}
		return capacity.Require(g.needed)
	})

	recorded := RecordedSamples{Rows: rows, Dense: dense}
	if g.labelWidth > 0 {
		recorded.Labels = labels
	}
	if tables > 0 {
		g.starts = make([]int64, tables+1)
		*starts, recorded.Recorded = g.starts, r.record(plan, bags, maxBags, faults)
	}
	return recorded
}

// sampleGatherer turns rows of the table into one slot's lists, which run table by table.
type sampleGatherer struct {
	*SampleRecipe
	pick                   func(op.Step, []int64)
	labelWidth, denseWidth int

	// These describe the last run.
	starts []int64
	needed int64
	broken bool
}

// tileRows are gathered one table after another. They stay in the first cache meanwhile,
// and each table's output is written in runs.
const tileRows = 32

func (g *sampleGatherer) fill(step op.Step, room [][]byte, counts []int64) {
	clear(counts)
	rows := mem.Cast[int64](room[fedRows])[:step.Count]
	g.pick(step, rows)
	counts[fedRows] = step.Count
	counts[fedLabels] = gatherRows(mem.Cast[float32](room[fedLabels]), g.samples.Labels, g.labelWidth, rows)
	counts[fedDense] = gatherRows(mem.Cast[float32](room[fedDense]), g.samples.Dense, g.denseWidth, rows)
	if len(g.held) == 0 {
		return
	}

	for f := range g.starts {
		g.starts[f] = int64(f * len(rows))
	}
	counts[fedStarts] = int64(copy(mem.Cast[int64](room[fedStarts]), g.starts))
	offsets, indices := mem.Cast[int64](room[fedOffsets])[:len(g.held)*len(rows)+1], mem.Cast[int64](room[fedIndices])
	counts[fedOffsets] = int64(len(offsets))
	if g.measure(offsets, rows); g.broken || g.needed > int64(len(indices)) {
		return
	}
	var weights []float32
	if counts[fedIndices] = g.needed; g.weighted {
		weights, counts[fedWeights] = mem.Cast[float32](room[fedWeights]), g.needed
	}
	g.copyBags(indices, weights, offsets, rows)
}

// prefetchRuns starts reading n values of each row, from the position that start gives.
func prefetchRuns[T any](values []T, n int, rows []int64, start func(row int64) int64) {
	const cacheLine, mostLines = 64, 8
	var at [tileRows]int64
	rows = rows[:min(len(rows), tileRows)]
	for i, row := range rows {
		at[i] = start(row)
	}
	step := cacheLine / mem.SizeOf[T]()
	for skip := 0; skip < min(n+step-1, mostLines*step, len(values)); skip += step {
		mem.Prefetch(values[skip:], at[:len(rows)])
	}
}

func gatherRows(dst, src []float32, width int, rows []int64) int64 {
	if width == 0 {
		return 0
	}
	for i, row := range rows {
		if i%tileRows == 0 {
			prefetchRuns(src, width, rows[min(len(rows), i+tileRows):], func(row int64) int64 { return row * int64(width) })
		}
		copy(dst[i*width:][:width], src[row*int64(width):])
	}
	return int64(len(rows) * width)
}

// measure sets offsets and needed, unless the table's offsets are broken.
func (g *sampleGatherer) measure(offsets, rows []int64) {
	s, columns := g.samples, int64(len(g.samples.Tables))
	g.broken = false
	for first := 0; first < len(rows); first += tileRows {
		end := min(len(rows), first+tileRows)
		prefetchRuns(s.Offsets, int(columns)+1, rows[end:], func(row int64) int64 { return row * columns })
		for f, column := range g.columns {
			lengths, bounds, prune := offsets[1+f*len(rows)+first:], s.Offsets[column:], g.prune[f]
			for i, row := range rows[first:end] {
				from, to := bounds[row*columns], bounds[row*columns+1]
				if !s.sound(from, to) {
					g.broken = true
					continue
				}
				if lengths[i] = to - from; prune {
					lengths[i] -= countPruned(s.Indices[from:to])
				}
			}
		}
	}
	// Sanitizing must not take what is left of an earlier batch for sound offsets.
	if offsets[0] = 0; g.broken {
		offsets[0] = -1
		return
	}
	var total int64
	for i, length := range offsets {
		total += length
		offsets[i] = total
	}
	g.needed = total
}

func countPruned(indices []int64) (n int64) {
	for _, index := range indices {
		if index == Pruned {
			n++
		}
	}
	return n
}

func (g *sampleGatherer) copyBags(indices []int64, weights []float32, offsets, rows []int64) {
	s, columns := g.samples, int64(len(g.samples.Tables))
	perRow := len(s.Indices)/int(s.Len) + 1
	for first := 0; first < len(rows); first += tileRows {
		end := min(len(rows), first+tileRows)
		prefetchRuns(s.Offsets, int(columns)+1, rows[min(len(rows), end+tileRows):], func(row int64) int64 { return row * columns })
		prefetchRuns(s.Indices, perRow, rows[end:], func(row int64) int64 { return s.Offsets[row*columns] })
		for f, column := range g.columns {
			place, bounds, prune, source := offsets[f*len(rows)+first], s.Offsets[column:], g.prune[f], s.Indices
			for _, row := range rows[first:end] {
				for at, to := bounds[row*columns], bounds[row*columns+1]; at < to; at++ {
					if prune && source[at] == Pruned {
						continue
					}
					if indices[place] = source[at]; weights != nil {
						weights[place] = s.Weights[at]
					}
					place++
				}
			}
		}
	}
}
