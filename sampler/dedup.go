package sampler

import (
	"context"
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
)

// UniqueNodes returns the distinct ids in ascending order, and for each id its
// position among them: nodes[inverse[i]] is ids[i]. Ids are node numbers, from 0 up
// to 2^31-2; an id that is Missing has the position Missing.
func UniqueNodes[I graph.Index](ctx context.Context, ids []I, options Options) (nodes, inverse []int32, err error) {
	config, err := options.pipeline()
	if err != nil {
		return nil, nil, err
	}
	input := new(op.Resident)
	held, limit, err := holdIDs(input, "ids", ids, Missing)
	if err != nil {
		return nil, nil, err
	}
	lists, err := runOnce(ctx, config, input, 0, func(plan *pipeline.Plan) []op.List[int32] {
		unique := op.Unique{
			Parts: []op.UniquePart{{IDs: held, Positions: op.Alloc[int32](plan, len(ids))}},
			Limit: limit,
			Nodes: op.AllocList[int32](plan, min(limit, len(ids))),
		}
		plan.Unique(unique)
		return []op.List[int32]{unique.Nodes, op.Full(unique.Parts[0].Positions)}
	})
	if err != nil {
		return nil, nil, err
	}
	return lists[0], lists[1], nil
}

// UniquePairs returns the first occurrence of each pair (src[i], dst[i]), in the
// order given. If kind is graph.Undirected, a pair repeats its mirror too.
func UniquePairs[I graph.Index](ctx context.Context, src, dst []I, kind graph.Kind, options Options) (Pairs, error) {
	config, err := options.pipeline()
	if err != nil {
		return Pairs{}, err
	}
	if len(src) != len(dst) {
		return Pairs{}, fmt.Errorf("src has %d ids and dst has %d", len(src), len(dst))
	}
	input := new(op.Resident)
	distinct := op.DistinctPairs{Unordered: kind == graph.Undirected}
	if distinct.In.Src, distinct.Sources, err = holdIDs(input, "src", src, 0); err != nil {
		return Pairs{}, err
	}
	if distinct.In.Dst, distinct.Targets, err = holdIDs(input, "dst", dst, 0); err != nil {
		return Pairs{}, err
	}
	if distinct.Unordered {
		distinct.Sources = max(distinct.Sources, distinct.Targets)
		distinct.Targets = distinct.Sources
	}
	lists, err := runOnce(ctx, config, input, 0, func(plan *pipeline.Plan) []op.List[int32] {
		distinct.Out = op.AllocPairs(plan, len(src))
		plan.DistinctPairs(distinct)
		return []op.List[int32]{distinct.Out.Src, distinct.Out.Dst}
	})
	if err != nil {
		return Pairs{}, err
	}
	return Pairs{Src: lists[0], Dst: lists[1]}, nil
}

// holdIDs declares node numbers as input, and returns a positive bound on them.
func holdIDs[I graph.Index](input *op.Resident, name string, ids []I, lowest I) (held op.List[int32], limit int, err error) {
	if len(ids) > op.MaxLen {
		return held, 0, fmt.Errorf("%s has %d ids; the most in one call is %d", name, len(ids), op.MaxLen)
	}
	var largest I
	for i, id := range ids {
		if id < lowest || id >= op.MaxLen {
			return held, 0, fmt.Errorf("%s[%d] is %d, which is not a node number", name, i, id)
		}
		largest = max(largest, id)
	}
	if narrow, ok := any(ids).([]int32); ok {
		return op.Full(op.Hold(input, narrow)), int(largest) + 1, nil
	}
	return op.Full(op.Derive(input, len(ids), func(narrow []int32) {
		for i, id := range ids {
			narrow[i] = int32(id)
		}
	})), int(largest) + 1, nil
}

// runOnce runs a recipe for one step and returns its lists, to keep.
func runOnce(ctx context.Context, config pipeline.Config, input *op.Resident, step int64,
	recipe pipeline.Recipe[[]op.List[int32]],
) (kept [][]int32, err error) {
	deliver := func(plan *pipeline.Plan) [][]int32 {
		lists := recipe(plan)
		delivered := make([][]int32, len(lists))
		for i, list := range lists {
			pipeline.Deliver(plan, list, &delivered[i], new(device.Array[int32]))
		}
		return delivered
	}
	err = pipeline.Once(ctx, config, input, deliver, op.Step{Number: step}, func(delivered [][]int32) {
		for _, values := range delivered {
			if !config.Device.OnHost() {
				values = slices.Clone(values) // staging memory goes with the slot
			}
			kept = append(kept, values)
		}
	})
	return kept, err
}
