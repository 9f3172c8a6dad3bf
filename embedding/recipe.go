package embedding

import (
	"fmt"
	"math"
	"slices"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
)

// Recipe is the tables of a graph's nodes made ready for a loader. It is how package
// loader reaches the logic here, and is of no use outside edgefeed.
type Recipe struct {
	batchTables
	tables  []Table
	sources []op.BagSource
}

// batchTables is what a loader does with its bags, wherever they come from.
type batchTables struct {
	held     []heldTable
	weighted bool
}

// Recorded is a batch's bags as buffers.
type Recorded struct {
	op.Bags
	// Pooled is nil if no table has vectors, and otherwise has a list for each table.
	Pooled []op.List[float32]
}

// NewRecipe checks the tables against the number of nodes of each type, and
// declares what they keep in memory.
func NewRecipe(resident *op.Resident, tables []Table, nodeCounts []int, keepPruned bool) (*Recipe, error) {
	r := &Recipe{tables: slices.Clone(tables)}
	if err := r.hold(resident, tables); err != nil {
		return nil, err
	}
	for i := range r.tables {
		table, held := &r.tables[i], &r.held[i]
		if err := table.checkBags(nodeCounts); err != nil {
			return nil, fmt.Errorf("table %q: %w", held.name, err)
		}
		// The bags never change, so a bad index is known now rather than mid-epoch.
		if table.OnBad == Error {
			var faults Faults
			for node := range len(table.Offsets) - 1 {
				faults.add(&held.Rule, int64(node), table.Indices[table.Offsets[node]:table.Offsets[node+1]])
			}
			if err := held.indexError(faults); err != nil {
				return nil, err
			}
		}
		if !keepPruned && slices.Contains(table.Indices, Pruned) {
			table.dropPruned()
		}
		r.weighted = r.weighted || table.Weights != nil
		r.sources = append(r.sources, op.BagSource{
			Offsets: op.Hold(resident, table.Offsets),
			Indices: op.Hold(resident, table.Indices),
			Weights: op.Hold(resident, table.Weights),
		})
	}
	return r, nil
}

func (b *batchTables) hold(resident *op.Resident, tables []Table) (err error) {
	for t := range tables {
		if v := tables[t].Vectors; v != nil && v.OnDevice.Ptr != 0 {
			return fmt.Errorf("table %q: a loader looks ahead, so its vectors must be fixed and on the host; "+
				"look up a table that is being trained with a Collection", tables[t].Name)
		}
	}
	b.held, err = holdTables(resident, tables)
	return err
}

func (t *Table) checkBags(nodeCounts []int) error {
	switch {
	case t.NodeType < 0 || t.NodeType >= len(nodeCounts):
		return fmt.Errorf("node type %d does not exist: the graph has %d", t.NodeType, len(nodeCounts))
	case len(t.Offsets) != nodeCounts[t.NodeType]+1:
		return fmt.Errorf("%d nodes need %d offsets, not %d", nodeCounts[t.NodeType], nodeCounts[t.NodeType]+1, len(t.Offsets))
	case t.Weights != nil && len(t.Weights) != len(t.Indices):
		return fmt.Errorf("there are %d weights for %d indices", len(t.Weights), len(t.Indices))
	case t.Weights != nil && t.Vectors != nil && t.Pool != Sum:
		return fmt.Errorf("its bags have weights, which the pooling %v cannot use", t.Pool)
	}
	return checkOffsets(t.Offsets, len(t.Indices))
}

// add counts the bad indices of one more bag.
func (f *Faults) add(rule *op.Rule, bag int64, indices []int64) {
	for position, index := range indices {
		if !rule.Bad(index) {
			continue
		}
		if f.Bad++; f.Bad == 1 {
			f.Bag, f.Position, f.Value = bag, int64(position), index
		}
	}
}

// dropPruned replaces the table's arrays by copies without the pruned indices.
func (t *Table) dropPruned() {
	offsets := make([]int64, len(t.Offsets))
	indices := make([]int64, 0, len(t.Indices))
	weights := slices.Grow(t.Weights[:0:0], len(t.Weights))
	for node := range len(offsets) - 1 {
		for at := t.Offsets[node]; at < t.Offsets[node+1]; at++ {
			if t.Indices[at] != Pruned {
				indices = append(indices, t.Indices[at])
				if t.Weights != nil {
					weights = append(weights, t.Weights[at])
				}
			}
		}
		offsets[node+1] = int64(len(indices))
	}
	t.Offsets, t.Indices, t.Weights = offsets, indices, weights
}

// Record issues the primitives that gather, sanitize and pool the bags of some nodes,
// given by type. After each run *faults describes what was sanitized, and *starts is the
// host's copy of the bags' Starts.
func (r *Recipe) Record(plan *pipeline.Plan, nodes []op.List[int32], faults *[]Faults, starts *[]int64) Recorded {
	if len(r.tables) == 0 {
		return Recorded{}
	}
	gather := op.GatherBags{Features: slices.Clone(r.sources), Needed: op.NewCell(plan)}
	maxBags, estimate := make([]int, len(r.tables)), 0
	for f, table := range r.tables {
		wanted := nodes[table.NodeType]
		gather.Features[f].Nodes, maxBags[f] = wanted, wanted.Len()
		estimate += table.estimateIndices(wanted.Len())
	}
	capacity := plan.Capacity("bag indices", estimate)
	gather.Out = r.allocBags(plan, maxBags, capacity.Len)
	plan.GatherBags(gather)
	*starts = make([]int64, len(r.tables)+1)
	plan.Then(func() error {
		for f := range gather.Features {
			(*starts)[f+1] = (*starts)[f] + int64(gather.Features[f].Nodes.Used())
		}
		return capacity.Require(gather.Needed.Get())
	})
	return r.record(plan, gather.Out, maxBags, faults)
}

// estimateIndices guesses the indices in the bags of so many distinct nodes.
func (t *Table) estimateIndices(nodes int) int {
	return min(len(t.Indices), estimateIndices(len(t.Indices), len(t.Offsets)-1, nodes))
}

// estimateIndices guesses how many of all indices are in some of all bags.
func estimateIndices(indices, bags, wanted int) int {
	return int(math.Ceil(1.25*float64(indices)/float64(max(1, bags))*float64(wanted))) + 256
}

// Pools returns the number of lists in Recorded.Pooled.
func (b *batchTables) Pools() int {
	if slices.ContainsFunc(b.held, func(t heldTable) bool { return t.Vectors.Present() }) {
		return len(b.held)
	}
	return 0
}

func (b *batchTables) allocBags(plan *pipeline.Plan, maxBags []int, indices int) op.Bags {
	offsets := 1
	for _, n := range maxBags {
		offsets += n
	}
	bags := op.Bags{
		Starts:  op.Alloc[int64](plan, len(maxBags)+1),
		Offsets: op.AllocList[int64](plan, offsets),
		Indices: op.AllocList[int64](plan, indices),
	}
	if b.weighted {
		bags.Weights = op.List[float32]{Buf: op.Alloc[float32](plan, indices), Count: bags.Indices.Count}
	}
	return bags
}

// record sanitizes and pools bags. Those that outgrew their buffer have broken offsets,
// which stop the primitives; the caller must have the step made again.
func (b *batchTables) record(plan *pipeline.Plan, bags op.Bags, maxBags []int, faults *[]Faults) Recorded {
	sanitize := op.Sanitize{Bags: bags.Jagged(), Faults: op.AllocHeader[op.Faults](plan, len(b.held)+1), Stop: op.NewCell(plan)}
	pool, size := op.Pool{Bags: sanitize.Bags, Stop: sanitize.Stop}, 0
	for f := range b.held {
		feature := b.held[f].PoolFeature
		feature.MaxBags, feature.First, feature.Stride = maxBags[f], size, feature.Width
		// Each table's output is published on its own, in units of four values.
		size = (size + feature.MaxBags*feature.Width + 3) &^ 3
		sanitize.Rules, pool.Features = append(sanitize.Rules, feature.Rule), append(pool.Features, feature)
	}
	plan.Sanitize(sanitize)
	*faults = make([]Faults, len(b.held))
	plan.Then(func() error {
		copy(mem.Bytes(*faults), mem.Bytes(sanitize.Faults.Host()))
		for f, found := range *faults {
			if err := b.held[f].indexError(found); err != nil {
				return err
			}
		}
		return nil
	})

	recorded := Recorded{Bags: bags}
	if b.Pools() > 0 {
		pool.Out = op.Alloc[float32](plan, size)
		for f := range pool.Features {
			feature := &pool.Features[f]
			feature.Written = op.NewCell(plan)
			recorded.Pooled = append(recorded.Pooled, op.List[float32]{Buf: pool.Out.Slice(feature.First, feature.MaxBags*feature.Width), Count: feature.Written})
		}
		plan.Pool(pool)
	}
	return recorded
}
