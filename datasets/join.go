package datasets

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/mem"
)

// join adds the table's columns to its node type, in the order of the nodes.
func (t *tableDraft) join(nodeType *NodeType, ids *dictionary) error {
	nodes, err := t.nodesOfRows(nodeType.Labels, ids)
	if err != nil {
		return err
	}
	if err := t.checkCoverage(nodes, nodeType.Labels); err != nil {
		return err
	}
	count := nodeType.Labels.Len()
	if t.width > 0 {
		values := mem.Make[float32](count * t.width)
		for row, node := range nodes {
			copy(values[int(node)*t.width:], t.features[row*t.width:][:t.width])
		}
		nodeType.Features = append(nodeType.Features, Features{t.Name, t.width, values})
	}
	for _, list := range t.classes {
		classes := Classes{list.name, slices.Repeat([]int32{-1}, count), list.finishVocabulary(t.opt.Workers)}
		for row, node := range nodes {
			if at := list.offsets[row]; at < list.offsets[row+1] {
				classes.Values[node] = list.codes[at]
			}
		}
		nodeType.Classes = append(nodeType.Classes, classes)
	}
	for _, list := range t.bags {
		if slices.ContainsFunc(nodeType.Bags, func(b Bags) bool { return b.Name == list.name }) {
			return fmt.Errorf("%s: the node type %q already has bags named %q", t.Path, nodeType.Name, list.name)
		}
		nodeType.Bags = append(nodeType.Bags, list.bagsOf(nodes, count, t.opt.Workers))
	}
	return nil
}

func (t *tableDraft) nodesOfRows(labels Labels, ids *dictionary) ([]int32, error) {
	if t.ID != "" {
		ids.renumber(t.codes, t.opt.Workers)
		return t.codes, nil
	}
	if renumbered := ids.stated.Count == 0 && labels.LabelSummary != rangeLabels(0, t.count).LabelSummary; renumbered {
		return nil, fmt.Errorf("%s: its %d rows cannot be attached by position, since the %d ids in the edges are labels and were renumbered; "+
			"name the table's id column, or make ids row numbers with --nodes %[2]d (count, in a description file)", t.Path, t.count, labels.Len())
	}
	if t.count != labels.Len() {
		return nil, fmt.Errorf("%s: it has %d rows, but %s gives %d nodes", t.Path, t.count, ids.statedBy, labels.Len())
	}
	nodes := make([]int32, t.count)
	for row := range nodes {
		nodes[row] = int32(row)
	}
	return nodes, nil
}

// checkCoverage looks for nodes that have no row, or more than they may.
func (t *tableDraft) checkCoverage(nodes []int32, labels Labels) error {
	rowOf := make([]int, labels.Len()) // counted from 1
	for row, node := range nodes {
		if rowOf[node] > 0 && (t.width > 0 || len(t.classes) > 0) {
			return fmt.Errorf("%s: rows %d and %d are both about the node %.60q, which can have only one row of features or classes",
				t.Path, rowOf[node], row+1, labels.Label(node))
		}
		rowOf[node] = row + 1
	}
	missing := 0
	for _, row := range rowOf {
		if row == 0 {
			missing++
		}
	}
	if missing == 0 {
		return nil
	}
	example := labels.Label(int32(slices.Index(rowOf, 0)))
	gap := fmt.Sprintf("%s: %d of the %d nodes have no row, such as %.60q", t.Path, missing, len(rowOf), example)
	if labels.Form == textForm {
		loose := looseSpelling(example)
		if at := slices.IndexFunc(nodes, func(node int32) bool { return looseSpelling(labels.Label(node)) == loose }); at >= 0 {
			gap += fmt.Sprintf(" (ids must match exactly, and row %d has %+.60q for %+.60q)", at+1, labels.Label(nodes[at]), example)
		}
	}
	if len(t.Features) > 0 && !t.ZeroMissing {
		return fmt.Errorf("%s; check the id column, or give them zeros with zero_missing", gap)
	}
	t.note("%s", gap)
	return nil
}

// looseSpelling drops the differences between ids that are hard to see.
func looseSpelling(label string) string {
	return strings.ToLower(norm.NFKC.String(strings.TrimLeft(strings.TrimSpace(label), "0")))
}

func (l *listDraft) finishVocabulary(workers int) Labels {
	labels := l.vocabulary.finish()
	l.vocabulary.renumber(l.codes, workers)
	return labels
}

// bagsOf gathers the rows' values by node, keeping their order.
func (l *listDraft) bagsOf(nodes []int32, count, workers int) Bags {
	vocabulary := rangeLabels(0, int(l.tableRows))
	if l.tableRows == 0 {
		vocabulary = l.finishVocabulary(workers)
		for _, word := range l.codes {
			l.indices = append(l.indices, int64(word))
		}
	}
	table := embedding.Table{Name: l.name, Rows: int64(vocabulary.Len()), Offsets: mem.Make[int64](count + 1), Indices: mem.Make[int64](len(l.indices))}
	if slices.ContainsFunc(l.weights, func(weight float32) bool { return weight != 1 }) {
		table.Weights = mem.Make[float32](len(l.weights))
	}
	for row, node := range nodes {
		table.Offsets[node+1] += l.offsets[row+1] - l.offsets[row]
	}
	for node := range count {
		table.Offsets[node+1] += table.Offsets[node]
	}
	cursors := slices.Clone(table.Offsets)
	for row, node := range nodes {
		from, to := l.offsets[row], l.offsets[row+1]
		if table.Weights != nil {
			copy(table.Weights[cursors[node]:], l.weights[from:to])
		}
		cursors[node] += int64(copy(table.Indices[cursors[node]:], l.indices[from:to]))
	}
	return Bags{table, vocabulary}
}
