package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// hopFlags say which neighbourhoods a batch has.
type hopFlags struct {
	neighbors          sampler.Neighborhood
	fanout, byRelation []string
}

func (h *hopFlags) register(cmd *cobra.Command) {
	flags, n := cmd.Flags(), &h.neighbors
	flags.StringSliceVar(&h.fanout, "fanout", nil, "the most `NEIGHBOURS` that a node takes from each relation, first hop first: 15,10 or all,5")
	flags.StringArrayVar(&h.byRelation, "relation-fanout", nil, "a relation's or edge set's own fan-out, as `NAME=5,0`; may be repeated")
	flags.TextVar(&n.Direction, "direction", sampler.Usual, "the `EDGES` that hops follow: in, out or both; usual is in, and both if bipartite")
	flags.BoolVar(&n.Weighted, "weighted-hops", false, "draw neighbours in proportion to the edges' weights")
	flags.BoolVar(&n.Replace, "replace-neighbors", false, "draw the whole fan-out, with replacement")
	flags.BoolVar(&n.EdgeIDs, "edge-ids", false, "give each sampled edge's number")
	flags.TextVar(&n.Time, "hop-time", sampler.AsSplit, "the `RULE` for time: temporal hops take only earlier edges, static ones any; as-split is temporal after a split by time")
}

func parseFanout(words []string) (fanout []int, err error) {
	for _, word := range words {
		count, err := strconv.Atoi(strings.TrimSpace(word))
		if strings.EqualFold(strings.TrimSpace(word), "all") {
			count, err = sampler.All, nil
		}
		if err != nil || count < sampler.All {
			return nil, usagef("a fan-out has a count or all for each hop, as in --fanout 15,10, and %q is neither", word)
		}
		fanout = append(fanout, count)
	}
	return fanout, nil
}

func (h *hopFlags) neighborhood(network datasets.Network) (n sampler.Neighborhood, err error) {
	n = h.neighbors
	if n.Fanout, err = parseFanout(h.fanout); err != nil {
		return n, err
	}
	for _, setting := range h.byRelation {
		at := strings.LastIndex(setting, "=")
		fanout, err := parseFanout(strings.Split(setting[at+1:], ","))
		if err != nil || at < 0 {
			return n, usagef("--relation-fanout is %q, and must be like cites=5,0", setting)
		}
		named := relationsNamed(network, setting[:at])
		if named == nil {
			return n, fmt.Errorf("there is no relation or edge set %q (--relation-fanout)", setting[:at])
		}
		if n.ByRelation == nil {
			n.ByRelation = map[sampler.Relation][]int{}
		}
		for _, relation := range named {
			n.ByRelation[relation] = fanout
		}
	}
	return n, nil
}

func relationsNamed(network datasets.Network, name string) (named []sampler.Relation) {
	for i, set := range network.Sets {
		own, _ := network.Relations[i].Find(name)
		for number := range max(1, set.Graph.Relations()) {
			if set.Name == name || number == int(own) {
				named = append(named, sampler.Relation{Set: i, Number: number})
			}
		}
	}
	return named
}

// seedFlags ask for batches of nodes instead of edges.
type seedFlags struct {
	wanted                  bool
	nodeType, classes, list string
}

func (s *seedFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&s.wanted, "seed-nodes", false, "make batches of nodes instead of edges; the next three imply it")
	flags.StringVar(&s.nodeType, "seed-type", "", "the `NAME` of the seeds' node type (default: the sources')")
	flags.StringVar(&s.classes, "seed-classes", "", "the `NAME` of a node table's classes; nodes without one are no seeds")
	flags.StringVar(&s.list, "seed-list", "", "a `FILE` with a seed's id on each line (default: every node)")
	for _, kind := range append(mixableKinds, "global-negatives", "side", "log-probs", "replace", "self-loops", "mask", "both-halves", "part") {
		for _, own := range []string{"seed-nodes", "seed-type", "seed-classes", "seed-list"} {
			cmd.MarkFlagsMutuallyExclusive(kind, own)
		}
	}
}

func (s *seedFlags) given() bool { return *s != seedFlags{} }

// seeds also returns the names of their classes, if they have any.
func (s *seedFlags) seeds(cmd *cobra.Command, network datasets.Network, files *layoutFlags) (seeds loader.Seeds, classes *datasets.Labels, err error) {
	seeds.NodeType = slices.IndexFunc(network.NodeTypes, func(t datasets.NodeType) bool { return t.Name == s.nodeType || s.nodeType == "" })
	if seeds.NodeType < 0 {
		return seeds, nil, fmt.Errorf("there is no node type %q (--seed-type); info lists them", s.nodeType)
	}
	nodeType := &network.NodeTypes[seeds.NodeType]
	if s.list != "" {
		if seeds.Nodes, err = readNodeList(s.list, files.options(cmd), nodeType.Labels); err != nil {
			return seeds, nil, err
		}
	}
	if s.classes == "" {
		return seeds, nil, nil
	}
	at := slices.IndexFunc(nodeType.Classes, func(c datasets.Classes) bool { return c.Name == s.classes })
	if at < 0 {
		return seeds, nil, fmt.Errorf("the nodes %q have no classes %q (--seed-classes); info lists what they have", nodeType.Name, s.classes)
	}
	all := nodeType.Classes[at].Values
	if seeds.Nodes == nil {
		seeds.Nodes = []int32{}
		for node, class := range all {
			if class >= 0 {
				seeds.Nodes = append(seeds.Nodes, int32(node))
			}
		}
	}
	for _, node := range seeds.Nodes {
		if all[node] < 0 {
			return seeds, nil, fmt.Errorf("%s lists the node %s, which has no class %q", s.list, nodeType.Labels.AppendText(nil, node), s.classes)
		}
		seeds.Classes = append(seeds.Classes, all[node])
	}
	return seeds, &nodeType.Classes[at].Vocabulary, nil
}
