package loader

import (
	"fmt"

	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
)

// heldDense is the features of one type of node, declared as resident.
type heldDense struct {
	nodeType, width int
	values          op.Buf[float32]
}

func holdDense(resident *op.Resident, all []embedding.Dense, nodeCounts []int) (held []heldDense, err error) {
	for _, dense := range all {
		switch {
		case dense.NodeType < 0 || dense.NodeType >= len(nodeCounts):
			err = fmt.Errorf("node type %d does not exist: the graph has %d", dense.NodeType, len(nodeCounts))
		case dense.Width < 1 || dense.Width > embedding.MaxWidth:
			err = fmt.Errorf("the width is %d, and must be from 1 to %d", dense.Width, embedding.MaxWidth)
		case len(dense.Values) != nodeCounts[dense.NodeType]*dense.Width:
			err = fmt.Errorf("there are %d values, which is not %d for each of %d nodes", len(dense.Values), dense.Width, nodeCounts[dense.NodeType])
		}
		if err != nil {
			return nil, fmt.Errorf("dense features %q: %w", dense.Name, err)
		}
		held = append(held, heldDense{dense.NodeType, dense.Width, op.Hold(resident, dense.Values)})
	}
	return held, nil
}

// record gathers the features of some nodes, given by type.
func (d heldDense) record(plan *pipeline.Plan, nodes []op.List[int32]) op.List[float32] {
	wanted := nodes[d.nodeType]
	out := op.AllocList[float32](plan, wanted.Len()*d.width)
	plan.GatherRows(op.GatherRows{Values: d.values, Width: d.width, Nodes: wanted, Out: out})
	return out
}

// describeTables adds the tables and the dense features to a token's settings.
func describeTables(settings map[string]string, config *Config) {
	describeBins(settings, config.Bins)
	if config.KeepPruned {
		settings["keep pruned"] = "true"
	}
	for i, table := range config.Tables {
		name := fmt.Sprint("table ", i)
		settings[name] = fmt.Sprintf("%s: %d rows, node type %d, policy %v, hash %016x",
			table.Name, table.Rows, table.NodeType, table.OnBad,
			hashArrays(mem.Bytes(table.Offsets), mem.Bytes(table.Indices), mem.Bytes(table.Weights)))
		if table.Reserved != nil {
			settings[name+" reserved row"] = fmt.Sprint(*table.Reserved)
		}
		if v := table.Vectors; v != nil {
			settings[name+" vectors"] = fmt.Sprintf("%d of %d %v values, pooled by %v, hash %016x",
				v.Rows(), v.Width, v.Storage, table.Pool, hashArrays(v.Data))
			if table.Padding != nil {
				settings[name+" padding"] = fmt.Sprint(*table.Padding)
			}
		}
	}
	for i, dense := range config.Dense {
		settings[fmt.Sprint("dense features ", i)] = fmt.Sprintf("%s: %d wide, node type %d, hash %016x",
			dense.Name, dense.Width, dense.NodeType, hashArrays(mem.Bytes(dense.Values)))
	}
}
