package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/sampler"
)

// negativeFlags say which negatives a batch has. Several kinds together make a mixture.
type negativeFlags struct {
	uniform, byDegree, weighted, twoHop, listed, global, shared, chunk int
	degreePower, sharedPower                                           float64
	nodeWeights, lists, side                                           string
	inBatch, logProbs                                                  bool
}

// mixableKinds are the flags that each add a kind of negative.
var mixableKinds = []string{"negatives", "two-hop-negatives", "list-negatives", "weighted-negatives", "degree-negatives", "shared-negatives", "in-batch"}

func (n *negativeFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&n.uniform, "negatives", 1, "uniform negatives for each positive; the default is 0 beside another kind")
	flags.IntVar(&n.byDegree, "degree-negatives", 0, "negatives for each positive, weighted by degree to the --degree-power")
	flags.Float64Var(&n.degreePower, "degree-power", 0.75, "the power for --degree-negatives")
	flags.IntVar(&n.weighted, "weighted-negatives", 0, "negatives for each positive, weighted by --node-weights")
	flags.StringVar(&n.nodeWeights, "node-weights", "", "the `NAME` of a node table's feature of one value")
	flags.IntVar(&n.twoHop, "two-hop-negatives", 0, "hard negatives for each positive, from two hops away")
	flags.IntVar(&n.listed, "list-negatives", 0, "hard negatives for each positive, from --lists")
	flags.StringVar(&n.lists, "lists", "", "an edge `FILE` of candidate negatives, or triples if SRC has relations")
	flags.IntVar(&n.shared, "shared-negatives", 0, "negatives that all positives share, weighted by degree to the --shared-power")
	flags.Float64Var(&n.sharedPower, "shared-power", 0, "the power for --shared-negatives; 0 is uniform")
	flags.BoolVar(&n.inBatch, "in-batch", false, "let the positives share their own ends as negatives")
	flags.IntVar(&n.chunk, "chunk", 0, "share negatives among so many positives (default: the batch)")
	flags.IntVar(&n.global, "global-negatives", 0, "instead of all those, so many pairs for each batch, from all the non-edges")
	flags.StringVar(&n.side, "side", "", "the `END` that negatives replace: tail, head or either (default: either for triples, otherwise tail)")
	flags.BoolVar(&n.logProbs, "log-probs", false, "give each negative's log-probability")
	cmd.MarkFlagsRequiredTogether("weighted-negatives", "node-weights")
	cmd.MarkFlagsRequiredTogether("list-negatives", "lists")
	for _, kind := range append(mixableKinds, "side", "log-probs") {
		cmd.MarkFlagsMutuallyExclusive(kind, "global-negatives")
	}
}

var sideOptions = map[string]sampler.Option{"": 0, "tail": sampler.Tails, "head": sampler.Heads, "either": sampler.Heads | sampler.Tails}

func (n *negativeFlags) validate() error {
	if _, known := sideOptions[n.side]; !known {
		return usagef("--side is %q, and must be tail, head or either", n.side)
	}
	return atLeast(0, map[string]int64{
		"--negatives": int64(n.uniform), "--degree-negatives": int64(n.byDegree), "--weighted-negatives": int64(n.weighted),
		"--two-hop-negatives": int64(n.twoHop), "--list-negatives": int64(n.listed), "--shared-negatives": int64(n.shared),
		"--global-negatives": int64(n.global), "--chunk": int64(n.chunk),
	})
}

// negatives puts the hard kinds first, which have the fewest nodes to choose from.
func (n *negativeFlags) negatives(cmd *cobra.Command, ds *datasets.Dataset, files *layoutFlags, options sampler.Option) (negatives sampler.Negatives, err error) {
	if options |= sideOptions[n.side]; n.logProbs {
		options |= sampler.LogProbs
	}
	changed := cmd.Flags().Changed
	if changed("global-negatives") {
		return sampler.Global(n.global, options), nil
	}
	var parts []sampler.Negatives
	add := func(wanted bool, part sampler.Negatives) {
		if wanted {
			parts = append(parts, part)
		}
	}
	weights, err := n.readWeights(ds)
	if err != nil {
		return negatives, err
	}
	lists, err := readCandidates(cmd.Context(), n.lists, files.options(cmd), ds)
	if err != nil {
		return negatives, err
	}
	add(changed("two-hop-negatives"), sampler.TwoHop(n.twoHop, options))
	add(changed("list-negatives"), sampler.FromLists(n.listed, lists, options))
	add(changed("weighted-negatives"), sampler.Weighted(n.weighted, weights, options))
	add(changed("degree-negatives"), sampler.ByDegree(n.byDegree, n.degreePower, options))
	add(n.inBatch, sampler.InBatch(options))
	add(changed("shared-negatives") && n.sharedPower == 0, sampler.Shared(sampler.Uniform(n.shared, options)))
	add(changed("shared-negatives") && n.sharedPower != 0, sampler.Shared(sampler.ByDegree(n.shared, n.sharedPower, options)))
	add(changed("negatives") || parts == nil, sampler.Uniform(n.uniform, options))
	if negatives = sampler.Mix(parts...); changed("chunk") {
		negatives = negatives.PerChunk(n.chunk)
	}
	return negatives, nil
}

func (n *negativeFlags) readWeights(ds *datasets.Dataset) (weights []float64, err error) {
	if n.nodeWeights == "" {
		return nil, nil
	}
	nodeType := ds.NodeTypes[ds.Target]
	if n.side == "head" {
		nodeType = ds.NodeTypes[ds.Source]
	}
	at := slices.IndexFunc(nodeType.Features, func(f datasets.Features) bool { return f.Name == n.nodeWeights && f.Width == 1 })
	if at < 0 {
		return nil, fmt.Errorf("the nodes %q have no feature %q of one value (--node-weights); info lists what they have", nodeType.Name, n.nodeWeights)
	}
	for _, weight := range nodeType.Features[at].Values {
		weights = append(weights, float64(weight))
	}
	return weights, nil
}
