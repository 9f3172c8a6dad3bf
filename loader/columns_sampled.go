package loader

import (
	"strconv"

	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/sampler"
)

// madeEdges is Edges as buffers.
type madeEdges struct {
	sampler.SampledEdges
	mask op.List[uint8]
}

// appendSampled is the part of columns that only some samplers fill.
func (s *slot) appendSampled(columns []column) []column {
	m, n, b, d := &s.made, &s.made.negatives, s.host, &s.onDevice
	for t := range b.NodesPerHop {
		columns = append(columns, headerColumn("nodes_per_hop_"+strconv.Itoa(t), i64, &b.NodesPerHop[t]))
	}
	for t := range b.Tree {
		columns = append(columns, listColumn("tree_"+strconv.Itoa(t), i32, m.trees[t], &b.Tree[t], &d.Tree[t]))
	}
	for t := range b.NodeMask {
		columns = append(columns, listColumn("node_mask_"+strconv.Itoa(t), u8, m.nodeMasks[t], &b.NodeMask[t], &d.NodeMask[t]))
	}
	for route := range b.Edges {
		columns = appendEdges(columns, strconv.Itoa(route), &m.edges[route], &b.Edges[route], &d.Edges[route])
	}
	return append(columns,
		column{name: "chunk", elem: i64, values: scalar{&b.Chunk, true}},
		headerColumn("end_types", i64, &b.EndTypes),
		listColumn("rel", i32, n.Relations, &b.Rel, &d.Rel),
		listColumn("side", u8, n.Sides, &b.Side, &d.Side),
		listColumn("time", f64, m.time, &b.Time, &d.Time),
		listColumn("mask", u8, m.mask, &b.Mask, &d.Mask),
		listColumn("neg_origin", i8, n.Origins, &b.NegOrigin, &d.NegOrigin),
		listColumn("neg_log_prob", f32, n.LogProbs, &b.NegLogProb, &d.NegLogProb),
		listColumn("shared", i32, n.Shared, &b.Shared, &d.Shared),
		listColumn("shared_log_prob", f32, n.SharedLogProbs, &b.SharedLogProb, &d.SharedLogProb),
		listColumn("hits", u8, n.Hits, &b.Hits, &d.Hits),
		listColumn("seeds", i32, m.seeds, &b.Seeds, &d.Seeds),
		listColumn("classes", i32, m.classes, &b.Classes, &d.Classes),
	)
}

func appendEdges(columns []column, route string, m *madeEdges, e *Edges, d *DeviceEdges) []column {
	return append(columns,
		column{name: "edge_set_" + route, elem: i64, values: scalar{value: &e.Set}},
		column{name: "edge_node_type_" + route, elem: i64, values: scalar{value: &e.NodeType}},
		column{name: "edge_neighbor_type_" + route, elem: i64, values: scalar{value: &e.NeighborType}},
		column{name: "edge_outward_" + route, elem: i64, values: scalar{value: &e.Outward}},
		headerColumn("edges_per_hop_"+route, i64, &e.PerHop),
		listColumn("edge_node_"+route, i32, m.Node, &e.Node, &d.Node),
		listColumn("edge_neighbor_"+route, i32, m.Neighbor, &e.Neighbor, &d.Neighbor),
		listColumn("edge_rel_"+route, i32, m.Relation, &e.Rel, &d.Rel),
		listColumn("edge_id_"+route, i64, m.ID, &e.ID, &d.ID),
		listColumn("edge_time_"+route, f64, m.Time, &e.Time, &d.Time),
		listColumn("edge_mask_"+route, u8, m.mask, &e.Mask, &d.Mask),
	)
}
