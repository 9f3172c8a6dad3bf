package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/graph"
)

func infoCommand() *cobra.Command {
	var source sourceFlags
	var asJSON bool
	var workers int
	cmd := &cobra.Command{
		Use:   "info SRC",
		Short: "Describe a data set",
		Long: `Describe a data set: its size, parts, tables, degrees and the memory that a loader
will need.

SRC is an edge file, a data set's folder, a description file, a store, or - for
standard input. Of a store only the manifest is read; verify checks the rest.`,
		Example: `  edgefeed info cora.cites --undirected
  edgefeed info ratings.csv --bipartite --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if datasets.IsSampleStore(args[0]) {
				return withSampleStore(args[0], func(t *datasets.SampleTable) error { return writeSampleInfo(cmd.OutOrStdout(), &t.Summary, asJSON) })
			}
			var summary *datasets.Summary
			if err := source.use(cmd, workers, func(opt datasets.Options) (err error) {
				summary, err = datasets.Describe(cmd.Context(), args[0], opt)
				return err
			}); err != nil {
				return err
			}
			return writeInfo(cmd.OutOrStdout(), summary, source.opt, asJSON)
		},
	}
	source.register(cmd)
	source.registerPart(cmd, datasets.All)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().IntVar(&workers, "workers", 0, "use `N` threads (default: one for each CPU)")
	return cmd
}

// infoReport is about one part of one edge set, and then about the whole.
type infoReport struct {
	Kind    string `json:"kind"`
	Nodes   int    `json:"nodes,omitempty"`
	Sources int    `json:"sources,omitempty"`
	Targets int    `json:"targets,omitempty"`
	datasets.Counts
	Relations   int                     `json:"relations"`
	Weighted    bool                    `json:"weighted"`
	Timed       bool                    `json:"timed"`
	Split       datasets.SplitMethod    `json:"split"`
	Parts       map[datasets.Part]int64 `json:"parts,omitempty"`
	Overlaps    []datasets.Overlap      `json:"overlaps,omitempty"`
	Memory      memoryReport            `json:"memory_bytes"`
	Fingerprint string                  `json:"fingerprint,omitempty"`
	NodeTypes   []datasets.NodeSummary  `json:"node_types"`
	EdgeSets    []edgeSetReport         `json:"edge_sets"`
}

type edgeSetReport struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	Target string `json:"target"`
	Edges  int64  `json:"edges"`
}

func writeInfo(w io.Writer, summary *datasets.Summary, opt datasets.Options, asJSON bool) error {
	set, counts, err := summary.Select(opt.EdgeSet, opt.Part)
	if err != nil {
		return err
	}
	r := infoReport{
		Kind: set.Kind, Nodes: set.Sources, Counts: counts, Relations: set.Relations.Count, Weighted: set.Weighted, Timed: set.Timed,
		Split: summary.Split, Parts: map[datasets.Part]int64{}, Overlaps: set.Overlaps, Fingerprint: summary.Fingerprint, NodeTypes: summary.NodeTypes,
	}
	if r.Memory, err = estimateMemory(summary, set, counts); err != nil {
		return err
	}
	if set.Kind == graph.Bipartite.String() {
		r.Nodes, r.Sources, r.Targets = 0, set.Sources, set.Targets
	}
	for part, counts := range set.Parts {
		if part != datasets.All {
			r.Parts[part] = counts.Edges
		}
	}
	for _, other := range summary.EdgeSets {
		r.EdgeSets = append(r.EdgeSets, edgeSetReport{
			other.Name, summary.NodeTypes[other.Source].Name, summary.NodeTypes[other.Target].Name, other.Parts[datasets.All].Edges,
		})
	}
	if asJSON {
		return json.NewEncoder(w).Encode(r)
	}
	var text bytes.Buffer
	r.writeFacts(&text)
	r.writeCharts(&text)
	_, err = text.WriteTo(w)
	return err
}

func (r *infoReport) writeFacts(w io.Writer) {
	fact := func(name, format string, args ...any) {
		for i, arg := range args {
			if count, ok := arg.(int64); ok {
				args[i] = humanize.Comma(count)
			}
		}
		fmt.Fprintf(w, "%-12s %s\n", name, fmt.Sprintf(format, args...))
	}
	fact("kind", "%s", r.Kind)
	if r.Nodes > 0 {
		fact("nodes", "%v", int64(r.Nodes))
	} else {
		fact("sources", "%v", int64(r.Sources))
		fact("targets", "%v", int64(r.Targets))
	}
	var values string
	if r.Weighted {
		values += ", weighted"
	}
	if r.Timed {
		values += ", timed"
	}
	fact("edges", "%v%s", r.Edges, values)
	if r.Nodes > 0 {
		fact("self-loops", "%v", r.SelfLoops)
	}
	if r.Relations > 0 {
		fact("relations", "%v", int64(r.Relations))
	}
	if len(r.Parts) > 0 {
		fact("split", "%s: %v train, %v valid, %v test", r.Split, r.Parts[datasets.Train], r.Parts[datasets.Valid], r.Parts[datasets.Test])
	}
	for _, o := range r.Overlaps {
		fact("overlap", "%s with %s: %v the same, %v mirrored", o.Part, o.Earlier, o.Same, o.Mirrored)
	}
	for _, t := range r.NodeTypes {
		for _, table := range t.Features {
			fact("features", "%q of each %q: %v values", table.Name, t.Name, table.Width)
		}
		for _, table := range t.Classes {
			fact("classes", "%q of each %q: one of %v", table.Name, t.Name, table.Width)
		}
		for _, table := range t.Bags {
			fact("bags", "%q of each %q: %v indices into %v rows", table.Name, t.Name, table.Values, table.Width)
		}
	}
	for _, set := range r.EdgeSets {
		if len(r.EdgeSets) > 1 {
			fact("edge set", "%q from %q to %q: %v edges", set.Name, set.Source, set.Target, set.Edges)
		}
	}
	fact("memory", "%s of data, and about %s for a loader of %d edges × %d negatives on the CPU",
		humanize.IBytes(uint64(r.Memory.Data)), humanize.IBytes(uint64(r.Memory.Loader)), typicalBatch, typicalNegatives)
	if r.Fingerprint != "" {
		fact("fingerprint", "%s", r.Fingerprint)
	}
}

func (r *infoReport) writeCharts(w io.Writer) {
	switch r.Kind {
	case graph.Undirected.String():
		writeDegrees(w, "degree", r.Out)
	case graph.Directed.String():
		writeDegrees(w, "out-degree", r.Out)
		writeDegrees(w, "in-degree", r.In)
	default:
		writeDegrees(w, "degree of sources", r.Out)
		writeDegrees(w, "degree of targets", r.In)
	}
}

// writeDegrees draws a bar for each power of two, from the first that has a node.
func writeDegrees(w io.Writer, title string, d datasets.Degrees) {
	const width = 32
	first := slices.IndexFunc(d.Histogram, func(count int64) bool { return count > 0 })
	if first < 0 {
		return
	}
	fmt.Fprintf(w, "\n%s, at most %s (node %s)\n", title, humanize.Comma(d.Max), d.MaxNode)
	tallest := slices.Max(d.Histogram)
	for bin := first; bin < len(d.Histogram); bin++ {
		span := strconv.Itoa(bin)
		if bin > 1 {
			span = fmt.Sprintf("%d-%d", 1<<(bin-1), 1<<bin-1)
		}
		bar := strings.Repeat("█", int(max(0, d.Histogram[bin]*width+tallest-1)/tallest))
		fmt.Fprintf(w, "%15s  %-*s %s\n", span, width, bar, humanize.Comma(d.Histogram[bin]))
	}
}
