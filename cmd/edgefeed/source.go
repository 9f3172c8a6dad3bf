package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/plaintext"
)

// layoutFlags settle what a text file leaves ambiguous. Every command that takes
// SRC or ROWS has them.
type layoutFlags struct {
	layout           rows.Options
	header, noHeader bool
}

func (l *layoutFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&l.header, "header", false, "the first row names the columns")
	flags.BoolVar(&l.noHeader, "no-header", false, "the first row is data")
	flags.IntVar(&l.layout.Skip, "skip", 0, "ignore the first `N` lines of each file")
	flags.StringVar(&l.layout.Delimiter, "delimiter", "", "the `TEXT` between cells, or tab or space (default: worked out)")
	flags.StringVar(&l.layout.Comments, "comments", "", "the `CHARS` that start a comment line, or none (default: # and %)")
	flags.TextVar(&l.layout.Decimal, "decimal", rows.Decimal(0), "the decimal `MARK`: point or comma")
	flags.TextVar(&l.layout.DateOrder, "date-order", rows.DateOrder(0), "the `ORDER` of 01/02/2024: dmy or mdy")
	flags.StringVar(&l.layout.Encoding, "encoding", "", "the `NAME` of the text's encoding, such as windows-1252 (default: UTF-8)")
	cmd.MarkFlagsMutuallyExclusive("header", "no-header")
}

// options returns the layout, reading "-" from the command's input and sending
// notes to its standard error.
func (l *layoutFlags) options(cmd *cobra.Command) rows.Options {
	layout := l.layout
	if spelt, isWord := map[string]string{"tab": "\t", `\t`: "\t", "space": " "}[layout.Delimiter]; isWord {
		layout.Delimiter = spelt
	}
	switch {
	case l.header:
		layout.Header = rows.HeaderPresent
	case l.noHeader:
		layout.Header = rows.HeaderAbsent
	}
	layout.Stdin = cmd.InOrStdin()
	layout.Note = func(message string) { fmt.Fprintln(cmd.ErrOrStderr(), "edgefeed: note:", plaintext.Message(message)) }
	return layout
}

// sourceFlags say how to read SRC.
type sourceFlags struct {
	layoutFlags
	opt   datasets.Options
	nodes []int
}

func (s *sourceFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&s.opt.Directed, "directed", false, "edges have a direction, within one set of nodes (the default)")
	flags.BoolVar(&s.opt.Undirected, "undirected", false, "edges have no direction")
	flags.BoolVar(&s.opt.Bipartite, "bipartite", false, "sources and targets are two sets of nodes")
	flags.BoolVar(&s.opt.Triples, "triples", false, "rows are head, relation and tail")
	flags.IntSliceVar(&s.nodes, "nodes", nil, "ids are row numbers below `N`, not labels (bipartite: SOURCES,TARGETS)")
	flags.StringVar(&s.opt.Src, "src", "", "the `COL` of the sources, by name or position from 0")
	flags.StringVar(&s.opt.Dst, "dst", "", "the `COL` of the targets")
	flags.StringVar(&s.opt.Relation, "relation", "", "the `COL` of the relation types, or none")
	flags.StringVar(&s.opt.Weight, "weight", "", "the `COL` of the weights, or none (default: one named weight or rating)")
	flags.StringVar(&s.opt.Time, "time", "", "the `COL` of the times, or none (default: one named time, timestamp or date)")
	flags.StringVar(&s.opt.EdgeSet, "edge-set", "", "the `NAME` of one of a description's edge sets (default: the first)")
	cmd.MarkFlagsMutuallyExclusive("directed", "undirected", "bipartite")
	cmd.MarkFlagsRequiredTogether("src", "dst")
	s.layoutFlags.register(cmd)
}

func (s *sourceFlags) registerPart(cmd *cobra.Command, defaultPart datasets.Part) {
	cmd.Flags().TextVar(&s.opt.Part, "part", defaultPart, "the `PART` of a split: train, valid, test or all")
}

// use calls job with the options that the flags give, and shows its progress.
func (s *sourceFlags) use(cmd *cobra.Command, workers int, job func(datasets.Options) error) error {
	opt := s.opt
	for _, count := range s.nodes {
		if count < 1 || count > graph.MaxNodes || len(s.nodes) > 2 {
			return usagef("--nodes takes N or SOURCES,TARGETS, each from 1 to %d", graph.MaxNodes)
		}
	}
	if len(s.nodes) > 0 {
		opt.Nodes = s.nodes[0]
	}
	if len(s.nodes) > 1 {
		opt.Targets = s.nodes[1]
	}
	bar := newProgress(cmd.ErrOrStderr())
	defer bar.clear()
	opt.Rows, opt.Workers, opt.Progress = s.options(cmd), workers, bar.show
	opt.Note = func(message string) {
		bar.clear()
		opt.Rows.Note(message)
	}
	return job(opt)
}

func (s *sourceFlags) open(cmd *cobra.Command, path string, workers int) (ds *datasets.Dataset, err error) {
	err = s.use(cmd, workers, func(opt datasets.Options) error {
		ds, err = datasets.OpenContext(cmd.Context(), path, opt)
		return err
	})
	return ds, err
}
