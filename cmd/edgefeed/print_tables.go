package main

import (
	"fmt"
	"math"

	"github.com/edgefeed/edgefeed/internal/plaintext"
	"github.com/edgefeed/edgefeed/loader"
)

// appendSamples appends the fields of a batch of a sample table, apart from its bags.
func appendSamples(line []byte, b *loader.Batch) []byte {
	line = appendList(append(line, `,"rows":`...), b.Rows, appendInt)
	if len(b.Labels) == len(b.Rows) {
		line = appendField(line, "labels", b.Labels, appendFinite)
	} else {
		line = appendRows(line, "labels", b.Labels, len(b.Rows), appendFinite)
	}
	for _, values := range b.Dense {
		line = appendRows(line, "dense", values, len(b.Rows), appendFinite)
	}
	return line
}

// appendTables appends a batch's bags, and the features of its nodes.
func (n batchNames) appendTables(line []byte, b *loader.Batch) []byte {
	if len(b.Nodes) > 0 && len(b.Dense) > 0 {
		line = appendEach(append(line, `,"nodes":`...), len(b.Nodes), func(line []byte, t int) []byte { return n.appendNodes(line, b, t) })
		line = appendField(line, "dense", b.Dense, func(line []byte, values []float32) []byte { return appendList(line, values, appendFinite) })
	}
	if len(n.tables) == 0 {
		return line
	}
	return appendEach(append(line, `,"tables":`...), len(n.tables), func(line []byte, f int) []byte { return n.appendTable(line, b, f) })
}

func (n batchNames) appendNodes(line []byte, b *loader.Batch, nodeType int) []byte {
	return appendEach(line, len(b.Nodes[nodeType]), func(line []byte, i int) []byte { return n.spelt[nodeType].appendLabel(line, int32(i)) })
}

func (n batchNames) appendTable(line []byte, b *loader.Batch, f int) []byte {
	table, bags := n.tables[f], len(b.Rows)
	line = fmt.Appendf(line, `{"name":%s,"bad":%d`, plaintext.AppendJSON(nil, []byte(table.name)), b.Faults[f].Bad)
	if len(b.Nodes) > 0 {
		line, bags = n.appendNodes(append(line, `,"nodes":`...), b, table.nodeType), len(b.Nodes[table.nodeType])
	}
	line = appendEach(append(line, `,"bags":`...), bags, func(line []byte, i int) []byte { return appendList(line, b.Bags.Bag(f, i), appendInt) })
	if b.Bags.Weights != nil {
		line = appendEach(append(line, `,"weights":`...), bags, func(line []byte, i int) []byte {
			return appendList(line, b.Bags.BagWeights(f, i), appendFinite)
		})
	}
	if b.Pooled != nil && len(b.Pooled[f]) > 0 {
		line = appendRows(line, "pooled", b.Pooled[f], bags, appendFinite)
	}
	return append(line, '}')
}

// appendFinite appends null for a value that JSON has no number for.
func appendFinite(line []byte, value float32) []byte {
	if !(math.Abs(float64(value)) <= math.MaxFloat32) {
		return append(line, "null"...)
	}
	return appendFloat(line, value)
}
