package main

import (
	"github.com/gomlx/gomlx/pkg/core/dtypes"
	ops "github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"
	"github.com/gomlx/gomlx/pkg/core/tensors"
	ml "github.com/gomlx/gomlx/pkg/ml/context"
	"github.com/gomlx/gomlx/pkg/ml/layers"
	"github.com/gomlx/gomlx/pkg/ml/layers/activations"
	"github.com/gomlx/gomlx/pkg/ml/train/optimizers"

	"github.com/edgefeed/edgefeed/loader"
)

// The inputs of the model, each a column. Those from src on are for training only.
const (
	nodes = iota
	words
	wordOwners
	edgeNodes
	edgeNeighbors
	src
	dst
	neg
	mask
	inputCount
)

// inputs copies a batch of fixed shapes into tensors. Its filler edges join its last node to
// itself, and that node gets the filler words too, so only the loss needs a mask.
func inputs(b *loader.Batch) []any {
	owners, owner := make([]int32, len(b.Bags.Indices)), 0
	for at := range owners {
		for owner < len(b.Nodes[0])-1 && b.Bags.Offsets[owner+1] <= int64(at) {
			owner++
		}
		owners[at] = int32(owner)
	}
	in := [inputCount]any{
		nodes: column(b.Nodes[0]), words: column(b.Bags.Indices), wordOwners: column(owners),
		edgeNodes: column(b.Edges[0].Node), edgeNeighbors: column(b.Edges[0].Neighbor),
	}
	if b.Seeds != nil {
		return in[:src]
	}
	in[src], in[dst], in[neg], in[mask] = column(b.Src), column(b.Dst), column(b.Neg), column(b.Mask)
	return in[:]
}

func column[T uint8 | int32 | int64](values []T) *tensors.Tensor {
	return tensors.FromFlatDataAndDimensions(values, len(values), 1)
}

// model is GraphSAGE (Hamilton et al. 2017) with the mean aggregator, over the sums of the
// nodes' word vectors. Its methods build GoMLX graphs, once for each shape of their inputs.
type model struct {
	settings
	vocabulary int
}

// embed returns a vector of length 1 for each node of a batch.
func (m model) embed(vars *ml.Context, in []*ops.Node) *ops.Node {
	g, rows := in[nodes].Graph(), in[nodes].Shape().Dim(0)
	sumBy := func(owners, values *ops.Node) *ops.Node {
		return ops.ScatterSum(ops.Zeros(g, shapes.Make(dtypes.Float32, rows, values.Shape().Dim(1))), owners, values, false, false)
	}

	owners := in[wordOwners]
	if vars.IsTraining(g) { // a word is dropped by giving it to the filler node
		coins := vars.RandomUniform(g, shapes.Make(dtypes.Float32, owners.Shape().Dimensions...))
		owners = ops.Where(ops.LessThan(coins, ops.Scalar(g, dtypes.Float32, m.dropout)), ops.Scalar(g, dtypes.Int32, rows-1), owners)
	}
	vectors := vars.VariableWithShape("words", shapes.Make(dtypes.Float32, m.vocabulary, m.width)).ValueGraph(g)
	h := sumBy(owners, ops.Gather(vectors, in[words]))

	degrees := ops.MaxScalar(sumBy(in[edgeNodes], ops.Ones(g, shapes.Make(dtypes.Float32, in[edgeNodes].Shape().Dimensions...))), 1)
	for layer := range hops {
		if layer > 0 {
			h = activations.Relu(h)
		}
		mean := ops.Div(sumBy(in[edgeNodes], ops.Gather(h, in[edgeNeighbors])), degrees)
		h = layers.Dense(vars.Inf("layer%d", layer), ops.Concatenate([]*ops.Node{h, mean}, 1), false, m.width)
	}
	// GoMLX's L2NormalizeWithEpsilon has a gradient of NaN at a row of zeros.
	return ops.Div(h, ops.Sqrt(ops.AddScalar(dots(h, h), 1e-6)))
}

// learn takes a step towards a higher cosine for each positive than for its negative, and
// returns the loss.
func (m model) learn(vars *ml.Context, in []*ops.Node) *ops.Node {
	const sharpness = 5
	g := in[nodes].Graph()
	vars.SetTraining(g, true)
	h := m.embed(vars, in)
	excess := dots(ops.Gather(h, in[src]), ops.Sub(ops.Gather(h, in[neg]), ops.Gather(h, in[dst])))
	counted := ops.ConvertDType(in[mask], dtypes.Float32)
	loss := ops.Div(ops.ReduceAllSum(ops.Mul(counted, ops.Softplus(ops.MulScalar(excess, sharpness)))), ops.ReduceAllSum(counted))
	optimizers.Adam().LearningRate(m.rate).Done().UpdateGraph(vars, g, loss)
	return loss
}

// dots returns the dot products of two matrices' rows, as a column.
func dots(a, b *ops.Node) *ops.Node { return ops.ReduceAndKeep(ops.Mul(a, b), ops.ReduceSum, 1) }
