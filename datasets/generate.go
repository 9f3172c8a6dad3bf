package datasets

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/par"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// Synthetic describes a data set for Generate.
type Synthetic struct {
	// Nodes is the number of nodes, or of sources in a bipartite graph.
	Nodes int
	// Targets is the number of targets in a bipartite graph; 0 means Nodes.
	Targets int
	// Edges is the number of draws. Self-loops and repeats are dropped, so the
	// graph has somewhat fewer.
	Edges  int
	Kind   graph.Kind
	Seed   uint64
	Tables []SyntheticTable
	// Workers limits the goroutines used; 0 means one for each CPU. It never
	// changes the result.
	Workers int
}

// SyntheticTable describes bags of uniformly drawn rows of an embedding table.
type SyntheticTable struct {
	Name string
	Rows int64
	// MeanBag is the mean size of a bag. Sizes are uniform from 0 to twice that.
	MeanBag int
	// NodeType is 1 for the targets of a bipartite graph, and otherwise 0.
	NodeType int
}

// Generate makes an R-MAT graph with the probabilities (0.57, 0.19, 0.19, 0.05)
// on shuffled node ids, whose degrees are as uneven as a real graph's. Its
// labels are the node numbers.
func Generate(s Synthetic) (*Dataset, error) {
	sizes := []int{s.Nodes}
	if s.Kind == graph.Bipartite {
		s.Targets = cmp.Or(s.Targets, s.Nodes)
		sizes = append(sizes, s.Targets)
	}
	if err := s.check(sizes); err != nil {
		return nil, err
	}
	s.Workers = par.Workers(s.Workers)
	src, dst := s.drawEdges(sizes)
	g, err := graph.FromEdges(src, dst, graph.Options{Kind: s.Kind, Nodes: s.Nodes, Targets: s.Targets, Workers: s.Workers})
	if err != nil {
		return nil, err
	}
	set := &edgeSet{EdgeSummary: EdgeSummary{Name: "edges", Target: len(sizes) - 1}, relations: rangeLabels(0, 0)}
	set.parts[All] = wholeGraph(func() (*graph.Graph, error) { return g, nil })
	c := &contents{sets: []*edgeSet{set}}
	for side, name := range defaultTypeNames(s.Kind) {
		c.nodeTypes = append(c.nodeTypes, NodeType{Name: name, Labels: rangeLabels(0, sizes[side])})
	}
	var tables []embedding.Table
	for i, table := range s.Tables {
		bags := Bags{s.drawBags(i, sizes[table.NodeType]), rangeLabels(0, int(table.Rows))}
		c.nodeTypes[table.NodeType].Bags, tables = append(c.nodeTypes[table.NodeType].Bags, bags), append(tables, bags.Table)
	}
	ds, err := c.view("", Train)
	if err == nil {
		ds.Tables = tables // in the order that they were asked for
	}
	return ds, err
}

func (s *Synthetic) check(sizes []int) error {
	for _, size := range sizes {
		if size < 1 || size > graph.MaxNodes {
			return fmt.Errorf("datasets: cannot generate %d nodes; there must be 1 to %d", size, graph.MaxNodes)
		}
	}
	if s.Edges < 0 {
		return fmt.Errorf("datasets: cannot generate %d edges", s.Edges)
	}
	// Draws, sort keys and the graph; offsets and the shuffle.
	need := 20*float64(s.Edges) + 12*float64(s.Nodes+s.Targets)
	for _, table := range s.Tables {
		if table.Rows < 1 || table.MeanBag < 0 || table.NodeType < 0 || table.NodeType >= len(sizes) {
			return fmt.Errorf("datasets: table %q needs Rows above 0, a MeanBag not below 0 and a NodeType below %d", table.Name, len(sizes))
		}
		need += 8 * float64(sizes[table.NodeType]) * (float64(table.MeanBag) + 1)
	}
	if limit := float64(mem.Limit()); need > limit {
		return fmt.Errorf("datasets: generating %d edges on %d nodes takes %.1f GiB, and there are %.1f; ask for fewer", s.Edges, s.Nodes, need/(1<<30), limit/(1<<30))
	}
	return nil
}

const drawGrain = 1 << 16

func (s *Synthetic) drawEdges(sizes []int) (src, dst []int32) {
	shuffles := make([][]int32, len(sizes))
	for side, size := range sizes {
		order := rng.At(s.Seed, rng.GeneratedGraph, 1).Item(uint64(side)).Permute(uint64(size))
		shuffles[side] = mem.Make[int32](size)
		par.For(s.Workers, size, drawGrain, func(_, from, to int) {
			for i := from; i < to; i++ {
				shuffles[side][i] = int32(order.At(uint64(i)))
			}
		})
	}
	sources, targets := shuffles[0], shuffles[len(sizes)-1]
	key, cells := rng.At(s.Seed, rng.GeneratedGraph, 0), newRMAT()
	src, dst = mem.Make[int32](s.Edges), mem.Make[int32](s.Edges)
	par.For(s.Workers, s.Edges, drawGrain, func(_, from, to int) {
		for i := from; i < to; i++ {
			src[i], dst[i] = cells.draw(key.Item(uint64(i)), len(sources), len(targets))
		}
		// On their own, these reads from random places overlap.
		for i := from; i < to; i++ {
			src[i], dst[i] = sources[src[i]], targets[dst[i]]
		}
	})
	kept := 0
	for i, u := range src {
		if u != dst[i] || s.Kind == graph.Bipartite {
			src[kept], dst[kept] = u, dst[i]
			kept++
		}
	}
	return src[:kept], dst[:kept]
}

// rmatLevels is how many levels of R-MAT's recursion one table look-up draws.
const rmatLevels = 6

// rmat is Walker's alias table for the cells of a 64 × 64 grid. A cell's number
// is its row above its column.
type rmat [1 << (2 * rmatLevels)]struct{ keep, alias uint32 }

// rmatCoinBits is what is left of 32 random bits after choosing a cell.
const rmatCoinBits = 32 - 2*rmatLevels

func newRMAT() *rmat {
	const full = 1e12 // 100^rmatLevels, so the arithmetic is exact
	percent := [2][2]uint64{{57, 19}, {19, 5}}
	table := new(rmat)
	mass := make([]uint64, len(table))
	var light, heavy []int
	for cell := range table {
		mass[cell] = uint64(len(table))
		for level := range rmatLevels {
			mass[cell] *= percent[cell>>(rmatLevels+level)&1][cell>>level&1]
		}
		if table[cell].alias = uint32(cell); mass[cell] < full {
			light = append(light, cell)
		} else {
			heavy = append(heavy, cell)
		}
	}
	for ; len(light) > 0; light = light[1:] {
		cell, donor := light[0], heavy[0]
		table[cell].keep, table[cell].alias = uint32(mass[cell]<<rmatCoinBits/full), uint32(donor)
		if mass[donor] -= full - mass[cell]; mass[donor] < full {
			light, heavy = append(light, donor), heavy[1:]
		}
	}
	return table
}

// draw returns a cell of a rows × columns grid, trying again if it falls in the
// part of the enclosing power of two that is not there.
func (t *rmat) draw(stream rng.Stream, rows, columns int) (int32, int32) {
	rowBits, columnBits := bits.Len(uint(rows-1)), bits.Len(uint(columns-1))
	for trial := uint64(0); ; {
		var row, column uint64
		levels := 0
		for ; levels < max(rowBits, columnBits); levels, trial = levels+2*rmatLevels, trial+1 {
			random := stream.Bits(trial)
			a, b := t.cell(uint32(random)), t.cell(uint32(random>>32))
			const mask = 1<<rmatLevels - 1
			row = row<<(2*rmatLevels) | a&^mask | b>>rmatLevels
			column = column<<(2*rmatLevels) | a&mask<<rmatLevels | b&mask
		}
		row, column = row>>((levels-rowBits)&63), column>>((levels-columnBits)&63)
		if row < uint64(rows) && column < uint64(columns) {
			return int32(row), int32(column)
		}
	}
}

func (t *rmat) cell(random uint32) uint64 {
	cell := random >> rmatCoinBits
	// All ones if the coin is below keep; a branch here could not be predicted.
	kept := uint32(int32(random&(1<<rmatCoinBits-1)-t[cell].keep) >> 31)
	return uint64(cell&kept | t[cell].alias&^kept)
}

func (s *Synthetic) drawBags(index, nodes int) embedding.Table {
	spec, key := s.Tables[index], rng.At(s.Seed, rng.GeneratedBags, int64(index))
	table := embedding.Table{Name: spec.Name, Rows: spec.Rows, NodeType: spec.NodeType, Offsets: mem.Make[int64](nodes + 1)}
	for v := range nodes {
		table.Offsets[v+1] = table.Offsets[v] + int64(key.Item(uint64(v)).Below(0, uint64(2*spec.MeanBag+1)))
	}
	table.Indices = mem.Make[int64](int(table.Offsets[nodes]))
	par.For(s.Workers, nodes, drawGrain/16, func(_, from, to int) {
		for v := from; v < to; v++ {
			stream, bag := key.Item(uint64(v)), table.Indices[table.Offsets[v]:table.Offsets[v+1]]
			for i := range bag {
				bag[i] = int64(stream.Below(uint64(i+1), uint64(spec.Rows)))
			}
		}
	})
	return table
}
