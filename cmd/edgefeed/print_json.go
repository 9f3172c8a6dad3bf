package main

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// appendJSON appends a batch as one object. It is written by hand because encoding/json
// would take many times longer than making the batch.
func (n batchNames) appendJSON(line []byte, b *loader.Batch) []byte {
	source, target := n.labelAt(b, 0), n.labelAt(b, len(b.Nodes)-1)
	line = fmt.Appendf(line, `{"epoch":%d,"step":%d`, b.Epoch, b.Step)
	line = appendList(append(line, `,"src":`...), b.Src, source)
	line = appendList(append(line, `,"dst":`...), b.Dst, target)
	if b.NegSrc != nil {
		line = appendList(append(line, `,"neg_src":`...), b.NegSrc, source)
		line = appendList(append(line, `,"neg_dst":`...), b.Neg, target)
	} else {
		line = appendEach(append(line, `,"neg":`...), len(b.Src), func(line []byte, i int) []byte {
			k := len(b.Neg) / len(b.Src)
			return appendList(line, b.Neg[i*k:][:k], target)
		})
	}
	if b.Missing > 0 {
		line = fmt.Appendf(line, `,"missing":%d`, b.Missing)
	}
	if len(n.tables) > 0 {
		line = appendEach(append(line, `,"tables":`...), len(n.tables), func(line []byte, f int) []byte { return n.appendTable(line, b, f) })
	}
	return append(line, '}')
}

func (n batchNames) appendTable(line []byte, b *loader.Batch, f int) []byte {
	table := n.tables[f]
	nodes := b.Nodes[table.nodeType]
	name, _ := json.Marshal(table.name) // a string cannot fail
	line = fmt.Appendf(line, `{"name":%s,"bad":%d,"nodes":`, name, b.Faults[f].Bad)
	line = appendList(line, nodes, n.labels[table.nodeType].AppendJSON)
	line = appendEach(append(line, `,"bags":`...), len(nodes), func(line []byte, i int) []byte {
		return appendList(line, b.Bags.Bag(f, i), func(line []byte, index int64) []byte { return strconv.AppendInt(line, index, 10) })
	})
	return append(line, '}')
}

// labelAt returns a function that appends the label of the node at a position of the batch.
func (n batchNames) labelAt(b *loader.Batch, nodeType int) func([]byte, int32) []byte {
	labels, nodes := &n.labels[nodeType], b.Nodes[nodeType]
	return func(line []byte, position int32) []byte {
		if position == sampler.Missing {
			return append(line, "null"...)
		}
		return labels.AppendJSON(line, nodes[position])
	}
}

func appendList[T any](line []byte, values []T, appendValue func([]byte, T) []byte) []byte {
	return appendEach(line, len(values), func(line []byte, i int) []byte { return appendValue(line, values[i]) })
}

func appendEach(line []byte, n int, appendItem func(line []byte, i int) []byte) []byte {
	line = append(line, '[')
	for i := range n {
		if i > 0 {
			line = append(line, ',')
		}
		line = appendItem(line, i)
	}
	return append(line, ']')
}
