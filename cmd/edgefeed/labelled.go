package main

import (
	"context"
	"fmt"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/plainint"
)

// readCandidates reads an edge list, if there is a path, and numbers it as another data set does.
func readCandidates(ctx context.Context, path string, layout rows.Options, like *datasets.Dataset) (*graph.Graph, error) {
	if path == "" {
		return nil, nil
	}
	g := like.Graph
	triples := g.Relations() > 0
	own, err := datasets.OpenContext(ctx, path, datasets.Options{Bipartite: !triples, Triples: triples, Rows: layout, Note: layout.Note, Part: datasets.All})
	if err != nil {
		return nil, err
	}
	defer func() { _ = own.Close() }() // it was only read
	number := func(from, to datasets.Labels, node int32) int32 {
		number, found := to.Find(from.Label(node))
		if !found && err == nil {
			err = fmt.Errorf("%s: the data set has no id %q", path, from.Label(node))
		}
		return number
	}
	var src, dst []int32
	opt := graph.Options{Kind: graph.Bipartite, Nodes: g.Sources(), Targets: g.Targets(), Relations: g.Relations()}
	for _, edge := range own.Graph.All {
		src = append(src, number(own.SourceLabels(), like.SourceLabels(), edge.Source))
		dst = append(dst, number(own.TargetLabels(), like.TargetLabels(), edge.Target))
		if triples {
			opt.Columns.Relation = append(opt.Columns.Relation, number(own.Relations, like.Relations, own.Graph.Relation(edge.Entry)))
		}
	}
	if err != nil {
		return nil, err
	}
	return graph.FromEdges(src, dst, opt)
}

// readNodeList returns the nodes that a file's first column names. A first row that names none is
// a header.
func readNodeList(path string, layout rows.Options, labels datasets.Labels) (nodes []int32, err error) {
	reader, err := rows.Open(path, rows.Options{Header: rows.HeaderAbsent, Encoding: layout.Encoding, Stdin: layout.Stdin, Note: layout.Note})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	field, err := reader.Field("0", rows.Text)
	if err != nil {
		return nil, err
	}
	first := !reader.HasHeader()
	for chunk, err := range reader.Chunks(field) {
		if err != nil {
			return nil, err
		}
		for row := range chunk.Rows {
			label := string(chunk.Columns[0].Text(row))
			switch node, found := labels.Find(label); {
			case found:
				nodes = append(nodes, node)
			case first && !plainint.Is(label):
				layout.Note(fmt.Sprintf("%s: taking %q for a header", chunk.Where(row), label))
			default:
				return nil, fmt.Errorf("%s: the data set has no id %q", chunk.Where(row), label)
			}
			first = false
		}
	}
	if nodes == nil {
		return nil, fmt.Errorf("%s lists no nodes", path)
	}
	return nodes, nil
}
