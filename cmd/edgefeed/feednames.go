package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/loader/feed"
)

func nodesColumn(nodeType int) string { return "nodes_" + strconv.Itoa(nodeType) }

// layout adds the data set's names to what the loader's settings say.
func (s *stream) layout() feed.Layout {
	layout := feed.LayoutOf(s.config)
	if s.Dataset == nil {
		return layout
	}
	for _, nodeType := range s.Network().NodeTypes[:len(s.naming.labels)] {
		layout.NodeTypes = append(layout.NodeTypes, nodeType.Name)
	}
	if layout.EdgeSets == nil {
		layout.EdgeSets = []string{s.Name}
	}
	return layout
}

// toFeed returns the labels as a feed stores them, so that read can print as sample does.
func (n batchNames) toFeed() (labels []feed.Labels) {
	byColumn := maps.Collect(maps.All(n.vocabularies))
	for nodeType, l := range n.labels {
		byColumn[nodesColumn(nodeType)] = l
	}
	for _, column := range slices.Sorted(maps.Keys(byColumn)) {
		l := byColumn[column]
		stored := feed.Labels{LabelInfo: feed.LabelInfo{Name: column, Count: l.Count, Form: l.Form, First: l.First}}
		stored.Integers, stored.Offsets, stored.Text = l.Arrays()
		labels = append(labels, stored)
	}
	return labels
}

// namesFromFeed is the inverse of layout and toFeed.
func namesFromFeed(reader *feed.Reader) (n batchNames, err error) {
	stored, err := reader.Labels()
	if err != nil {
		return n, err
	}
	byColumn := map[string]datasets.Labels{}
	for _, l := range stored {
		summary := datasets.LabelSummary{Count: l.Count, Form: l.Form, First: l.First}
		if byColumn[l.Name], err = datasets.LabelsFromArrays(summary, l.Integers, l.Offsets, l.Text); err != nil {
			return n, fmt.Errorf("the labels of %s: %w", l.Name, err)
		}
	}
	n.vocabularies = byColumn
	for _, column := range reader.Manifest().Schema {
		if column.Name != nodesColumn(len(n.labels)) {
			continue
		}
		labels, ok := byColumn[column.Name]
		if !ok {
			// A Go program may serve without labels, and then the numbers are the ids.
			labels.Form, labels.Count = "range", graph.MaxNodes
		}
		n.labels = append(n.labels, labels)
	}
	for _, table := range reader.Manifest().Tables {
		n.tables = append(n.tables, tableName{name: table.Name, rows: table.Rows, nodeType: table.NodeType})
	}
	return n, nil
}
