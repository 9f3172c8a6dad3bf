package embedding

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
)

// Recipe is tables made ready for a loader. It is how package loader reaches the
// logic here, and is of no use outside edgefeed.
type Recipe struct {
	tables   []Table
	sources  []op.BagSource
	weighted bool
}

// NewRecipe checks the tables against the number of nodes of each type, and
// declares what they keep in memory.
func NewRecipe(resident *op.Resident, tables []Table, nodeCounts []int, keepPruned bool) (*Recipe, error) {
	r := &Recipe{tables: slices.Clone(tables)}
	for i := range r.tables {
		table := &r.tables[i]
		if slices.ContainsFunc(tables[:i], func(other Table) bool { return other.Name == table.Name }) {
			return nil, fmt.Errorf("two tables are named %q", table.Name)
		}
		if err := table.checkShape(nodeCounts); err != nil {
			return nil, fmt.Errorf("table %q: %w", table.Name, err)
		}
		// The bags never change, so a bad index is known now rather than mid-epoch.
		if table.OnBad == Error {
			if faults := table.faults(); faults.Bad > 0 {
				return nil, &IndexError{table.Name, table.Rows, faults}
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

func (t *Table) checkShape(nodeCounts []int) error {
	switch {
	case int(t.OnBad) >= len(policyNames):
		return fmt.Errorf("unknown %v", t.OnBad)
	case t.Rows < 0:
		return fmt.Errorf("the number of rows is %d", t.Rows)
	case t.Rows == 0 && t.OnBad == Zero:
		return errors.New("the policy Zero needs a row 0, but the table has no rows")
	case t.NodeType < 0 || t.NodeType >= len(nodeCounts):
		return fmt.Errorf("node type %d does not exist: the graph has %d", t.NodeType, len(nodeCounts))
	case len(t.Offsets) != nodeCounts[t.NodeType]+1:
		return fmt.Errorf("%d nodes need %d offsets, not %d", nodeCounts[t.NodeType], nodeCounts[t.NodeType]+1, len(t.Offsets))
	case t.Weights != nil && len(t.Weights) != len(t.Indices):
		return fmt.Errorf("there are %d weights for %d indices", len(t.Weights), len(t.Indices))
	case t.Offsets[0] != 0:
		return fmt.Errorf("the first offset is %d, not 0", t.Offsets[0])
	}
	for i, offset := range t.Offsets[1:] {
		if offset < t.Offsets[i] {
			return fmt.Errorf("offsets fall from %d to %d at position %d", t.Offsets[i], offset, i+1)
		}
	}
	if last := t.Offsets[len(t.Offsets)-1]; last != int64(len(t.Indices)) {
		return fmt.Errorf("the last offset is %d, but there are %d indices", last, len(t.Indices))
	}
	return nil
}

func (t *Table) faults() Faults {
	var faults op.Faults
	op.FindFaults(&faults, t.Offsets, t.Indices, t.Rows, func(int64) {})
	return Faults(faults)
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

// Record issues the primitives that gather and sanitize the bags of some nodes,
// given by type. After each run *faults describes what was sanitized.
func (r *Recipe) Record(plan *pipeline.Plan, nodes []op.List[int32], faults *[]Faults) op.Bags {
	if len(r.tables) == 0 {
		return op.Bags{}
	}
	gather := op.GatherBags{Features: slices.Clone(r.sources), Needed: op.NewCell(plan)}
	sanitize := op.Sanitize{Faults: op.AllocHeader[op.Faults](plan, len(r.tables))}
	bags, estimate := 0, 0
	for f, table := range r.tables {
		wanted := nodes[table.NodeType]
		gather.Features[f].Nodes = wanted
		sanitize.Rows = append(sanitize.Rows, table.Rows)
		bags += wanted.Len()
		estimate += table.estimateIndices(wanted.Len())
	}
	capacity := plan.Capacity("bag indices", estimate)
	gather.Out = op.Bags{
		Starts:  op.Alloc[int64](plan, len(r.tables)+1),
		Offsets: op.AllocList[int64](plan, bags+1),
		Indices: op.AllocList[int64](plan, capacity.Len),
	}
	if r.weighted {
		gather.Out.Weights = op.List[float32]{Buf: op.Alloc[float32](plan, capacity.Len), Count: gather.Out.Indices.Count}
	}
	sanitize.Bags = gather.Out
	plan.GatherBags(gather)
	plan.Sanitize(sanitize)

	*faults = make([]Faults, len(r.tables))
	plan.Then(func() error {
		copy(mem.Bytes(*faults), mem.Bytes(sanitize.Faults.Host()))
		for f, found := range *faults {
			if table := &r.tables[f]; found.Bad > 0 && table.OnBad == Error {
				return &IndexError{table.Name, table.Rows, found}
			}
		}
		return capacity.Require(gather.Needed.Get())
	})
	return gather.Out
}

// estimateIndices guesses the indices in the bags of so many distinct nodes.
func (t *Table) estimateIndices(nodes int) int {
	mean := float64(len(t.Indices)) / float64(max(1, len(t.Offsets)-1))
	return min(len(t.Indices), int(math.Ceil(1.25*mean*float64(nodes)))+256)
}
