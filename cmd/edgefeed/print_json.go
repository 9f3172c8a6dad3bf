package main

import (
	"fmt"
	"strconv"

	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// appendJSON appends a batch as one object. It is written by hand because encoding/json
// would take many times longer than making the batch.
func (n batchNames) appendJSON(line []byte, b *loader.Batch) []byte {
	n.spell(b)
	line = fmt.Appendf(line, `{"epoch":%d,"step":%d`, b.Epoch, b.Step)
	switch {
	case len(b.Nodes) == 0:
		line = appendSamples(line, b)
	case b.Seeds != nil:
		line = appendField(line, "seeds", b.Seeds, n.labelAt(b.SourceType()))
		line = appendField(line, "classes", b.Classes, n.words(classesColumn))
	default:
		line = n.appendLinks(line, b)
	}
	line = appendField(line, "time", b.Time, appendTime)
	line = appendField(line, "mask", b.Mask, appendInt)
	if b.Edges != nil {
		line = n.appendHops(line, b)
	}
	if b.Missing > 0 {
		line = fmt.Appendf(line, `,"missing":%d`, b.Missing)
	}
	return append(n.appendTables(line, b), '}')
}

func (n batchNames) appendLinks(line []byte, b *loader.Batch) []byte {
	source, negative := n.labelAt(b.SourceType()), n.labelAt(b.NegativeType())
	line = appendList(append(line, `,"src":`...), b.Src, source)
	line = appendList(append(line, `,"dst":`...), b.Dst, n.labelAt(b.TargetType()))
	line = appendField(line, "rel", b.Rel, n.words(relationsColumn(0)))
	line = appendField(line, "side", b.Side, func(line []byte, side uint8) []byte {
		return append(line, []string{sampler.Tail: `"tail"`, sampler.Head: `"head"`}[side]...)
	})
	if b.NegSrc != nil {
		return appendField(appendField(line, "neg_src", b.NegSrc, source), "neg_dst", b.Neg, negative)
	}
	positives := len(b.Src)
	line = appendRows(line, "neg", b.Neg, positives, negative)
	line = appendRows(line, "neg_origin", b.NegOrigin, positives, appendInt)
	line = appendRows(line, "neg_log_prob", b.NegLogProb, positives, appendFloat)
	if b.Chunk == 0 {
		return line
	}
	sets := (positives + int(b.Chunk) - 1) / int(b.Chunk)
	line = appendRows(fmt.Appendf(line, `,"chunk":%d`, b.Chunk), "shared", b.Shared, sets, negative)
	line = appendRows(line, "shared_log_prob", b.SharedLogProb, sets, appendFloat)
	return appendRows(line, "hits", b.Hits, positives, appendInt)
}

// speltNodes is the JSON of the labels of a batch's nodes of one type, end to end.
type speltNodes struct {
	text   []byte
	bounds []int
}

// spell takes each node once and in order, which is much faster than at every mention.
func (n batchNames) spell(b *loader.Batch) {
	for t, nodes := range b.Nodes {
		s := &n.spelt[t]
		s.text, s.bounds = s.text[:0], append(s.bounds[:0], 0)
		for position, node := range nodes {
			if b.NodeMask != nil && b.NodeMask[t][position] == 0 {
				node = sampler.Missing
			}
			s.text = n.labels[t].AppendJSON(s.text, node)
			s.bounds = append(s.bounds, len(s.text))
		}
	}
}

// labelAt returns a function that appends the label of the node at a position of the batch, or
// null for a gap or filler.
func (n batchNames) labelAt(nodeType int) func([]byte, int32) []byte {
	return n.spelt[nodeType].appendLabel
}

func (s *speltNodes) appendLabel(line []byte, position int32) []byte {
	if position == sampler.Missing {
		return append(line, "null"...)
	}
	return append(line, s.text[s.bounds[position]:s.bounds[position+1]]...)
}

// words returns a function that appends a column's values by name, if they have names.
func (n batchNames) words(column string) func([]byte, int32) []byte {
	vocabulary, named := n.vocabularies[column]
	return func(line []byte, value int32) []byte {
		if !named || value < 0 {
			return appendInt(line, value)
		}
		return vocabulary.AppendJSON(line, value)
	}
}

func appendInt[T int | int8 | uint8 | int32 | int64](line []byte, value T) []byte {
	return strconv.AppendInt(line, int64(value), 10)
}

func appendFloat(line []byte, value float32) []byte {
	return strconv.AppendFloat(line, float64(value), 'g', -1, 32)
}

// appendField leaves out a list that is nil.
func appendField[T any](line []byte, name string, values []T, appendValue func([]byte, T) []byte) []byte {
	if values == nil {
		return line
	}
	return appendList(fmt.Appendf(line, `,"%s":`, name), values, appendValue)
}

// appendRows is appendField for so many lists of equal length, laid end to end.
func appendRows[T any](line []byte, name string, values []T, rows int, appendValue func([]byte, T) []byte) []byte {
	if values == nil {
		return line
	}
	return appendEach(fmt.Appendf(line, `,"%s":`, name), rows, func(line []byte, row int) []byte {
		width := len(values) / rows
		return appendList(line, values[row*width:][:width], appendValue)
	})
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
