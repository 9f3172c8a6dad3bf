package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/loader"
)

// batchNames is what it takes to print a batch in the input's terms.
type batchNames struct {
	// labels has an entry for each node type.
	labels []datasets.Labels
	tables []tableName
	// vocabularies name relations and classes, by column.
	vocabularies map[string]datasets.Labels
	// spelt is about the batch that is being printed, by node type.
	spelt []speltNodes
}

const classesColumn = "classes"

// relationsColumn names the relations of an edge set. Those of the first are the batch's own.
func relationsColumn(set int) string {
	if set == 0 {
		return "rel"
	}
	return "rel_" + strconv.Itoa(set)
}

// namesOf takes the names of a network's first node types and edge sets.
func namesOf(network datasets.Network, nodeTypes, sets int) batchNames {
	n := batchNames{vocabularies: map[string]datasets.Labels{}}
	for _, nodeType := range network.NodeTypes[:nodeTypes] {
		n.labels = append(n.labels, nodeType.Labels)
	}
	for set, relations := range network.Relations[:sets] {
		if relations.Count > 0 {
			n.vocabularies[relationsColumn(set)] = relations
		}
	}
	return n
}

type tableName struct {
	name     string
	rows     int64
	nodeType int
}

// formatFlag is --format, the way to print batches.
type formatFlag struct{ name string }

var formats = []string{"jsonl", "digest", "arrow"}

func (f *formatFlag) register(cmd *cobra.Command) {
	f.name = formats[0]
	cmd.Flags().Var(f, "format", "jsonl, digest or arrow")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

func (f *formatFlag) String() string { return f.name }
func (f *formatFlag) Type() string   { return "string" }

func (f *formatFlag) Set(name string) error {
	if !slices.Contains(formats, name) {
		return errors.New("must be jsonl, digest or arrow")
	}
	f.name = name
	return nil
}

// print writes every batch. Those before an error are written whole.
func (f *formatFlag) print(w io.Writer, names batchNames, batches iter.Seq2[*loader.Batch, error]) (err error) {
	out := bufio.NewWriterSize(w, 1<<16)
	defer func() { err = cmp.Or(err, out.Flush()) }()
	if f.name == "arrow" {
		return printArrow(out, names, batches)
	}
	var line []byte
	names.spelt = make([]speltNodes, len(names.labels))
	for b, err := range batches {
		if err != nil {
			return err
		}
		if f.name == "digest" {
			line = fmt.Appendf(line[:0], "%d\t%016x\n", b.Step, b.Digest())
		} else {
			line = append(names.appendJSON(line[:0], b), '\n')
		}
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func printArrow(w io.Writer, names batchNames, batches iter.Seq2[*loader.Batch, error]) error {
	var writer *ipc.Writer
	for b, err := range batches {
		if err != nil {
			return err
		}
		record := names.labelledRecord(b)
		if writer == nil {
			writer = ipc.NewWriter(w, ipc.WithSchema(record.Schema()))
		}
		if err := writer.Write(record); err != nil {
			return err
		}
	}
	if writer == nil {
		// No batch means no columns, but readers still need a stream.
		writer = ipc.NewWriter(w, ipc.WithSchema(arrow.NewSchema(nil, nil)))
	}
	return writer.Close()
}

// labelledRecord adds to a batch's record the labels of its nodes, as text.
func (n batchNames) labelledRecord(b *loader.Batch) arrow.Record {
	record := b.Record()
	fields, columns := record.Schema().Fields(), record.Columns()
	for t, nodes := range b.Nodes {
		list := array.NewListBuilder(memory.DefaultAllocator, arrow.BinaryTypes.String)
		list.Append(true)
		texts := list.ValueBuilder().(*array.StringBuilder)
		texts.Reserve(len(nodes))
		for _, node := range nodes {
			texts.Append(n.labels[t].Label(node))
		}
		fields = append(fields, arrow.Field{Name: "labels_" + strconv.Itoa(t), Type: list.Type()})
		columns = append(columns, list.NewArray())
	}
	return array.NewRecord(arrow.NewSchema(fields, nil), columns, 1)
}
