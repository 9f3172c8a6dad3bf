package datasets

import (
	"context"
	"errors"
	"math/bits"
	"slices"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/store"
)

// Summary describes a data set without holding it. As JSON it is the
// description in a store's manifest, so its field names are part of that format.
type Summary struct {
	// Fingerprint identifies a store's content. It is empty for other files.
	Fingerprint string        `json:"-"`
	Split       SplitMethod   `json:"split"`
	NodeTypes   []NodeSummary `json:"node_types"`
	EdgeSets    []EdgeSummary `json:"edge_sets"`
}

// NodeSummary describes a node type.
type NodeSummary struct {
	Name     string         `json:"name"`
	Labels   LabelSummary   `json:"labels"`
	Features []TableSummary `json:"features,omitempty"`
	Classes  []TableSummary `json:"classes,omitempty"`
	Bags     []TableSummary `json:"bags,omitempty"`
}

// TableSummary describes a node type's features, classes or bags.
type TableSummary struct {
	Name string `json:"name"`
	// Width is the number of features, of classes, or of rows in the bags' table.
	Width      int64        `json:"width"`
	Values     int64        `json:"values"`
	Vocabulary LabelSummary `json:"vocabulary,omitzero"`
}

// EdgeSummary describes an edge set.
type EdgeSummary struct {
	Name string `json:"name"`
	// Kind is as graph.Kind prints.
	Kind string `json:"kind"`
	// Source and Target are positions in Summary.NodeTypes, and Sources and
	// Targets are the sizes of those types.
	Source    int          `json:"source"`
	Target    int          `json:"target"`
	Sources   int          `json:"sources"`
	Targets   int          `json:"targets"`
	Relations LabelSummary `json:"relations"`
	Weighted  bool         `json:"weighted"`
	Timed     bool         `json:"timed"`
	// Parts has All and, if the set is split, the other three.
	Parts map[Part]Counts `json:"parts"`
	// Overlaps is set for a supplied split, with an entry for each pair of parts.
	Overlaps []Overlap `json:"overlaps,omitempty"`
}

// Counts describe a graph.
type Counts struct {
	Edges     int64 `json:"edges"`
	SelfLoops int64 `json:"self_loops"`
	// Out has the degrees of the sources and In those of the targets. In an
	// undirected graph they are the same, and a self-loop counts once.
	Out Degrees `json:"out_degrees"`
	In  Degrees `json:"in_degrees"`
}

// Degrees is a distribution of degrees.
type Degrees struct {
	// Histogram counts the nodes of degree 0, 1, 2 to 3, 4 to 7, and so on.
	Histogram []int64 `json:"histogram"`
	Max       int64   `json:"max"`
	// MaxNode is the label of the first node of that degree, as AppendText has it.
	MaxNode string `json:"max_node"`
}

// Overlap counts the edges of a held-out part that an earlier part gives away.
type Overlap struct {
	Part    Part `json:"part"`
	Earlier Part `json:"earlier"`
	// Same edges are in both. Mirrored ones are in the earlier part only with
	// their ends swapped.
	Same     int64 `json:"same"`
	Mirrored int64 `json:"mirrored"`
}

// Describe summarises the data set at path. Of a store it reads only the
// manifest, so it takes the same time at any size and checks no checksum.
func Describe(ctx context.Context, path string, opt Options) (*Summary, error) {
	t := &task{ctx: ctx, path: path, opt: opt}
	if store.Exists(path) && opt.Split.method() == Unsplit {
		_, summary, err := t.openManifest()
		return summary, errors.Join(opt.check(), err)
	}
	c, err := t.openSplit()
	if err != nil {
		return nil, err
	}
	summary, err := c.summarize()
	return summary, errors.Join(err, c.close())
}

// Select returns the edge set and the part that Open would, given
// Options.EdgeSet and Options.Part.
func (s *Summary) Select(edgeSet string, part Part) (*EdgeSummary, Counts, error) {
	const whole = "the data set"
	var names []string
	for _, set := range s.EdgeSets {
		names = append(names, set.Name)
	}
	at, err := findName(whole, edgeSet, names)
	if err != nil {
		return nil, Counts{}, err
	}
	set := &s.EdgeSets[at]
	if counts, split := set.Parts[part]; split {
		return set, counts, nil
	}
	return set, set.Parts[All], checkPart(whole, part, false)
}

// kind returns a value that is no kind if the name is not known.
func (s *EdgeSummary) kind() graph.Kind {
	kind := graph.Directed
	for kind <= graph.Bipartite && kind.String() != s.Kind {
		kind++
	}
	return kind
}

func (s *EdgeSummary) fields() edgeFields {
	return edgeFields{s.Relations.Count > 0, s.Weighted, s.Timed}
}

func (s *EdgeSummary) graphOptions(workers int) graph.Options {
	shape := graph.Options{Kind: s.kind(), Nodes: s.Sources, Relations: s.Relations.Count, Workers: workers}
	if shape.Kind == graph.Bipartite {
		shape.Targets = s.Targets
	}
	return shape
}

func (c *contents) summarize() (*Summary, error) {
	s := &Summary{Split: c.split}
	for _, nodeType := range c.nodeTypes {
		s.NodeTypes = append(s.NodeTypes, nodeType.summarize())
	}
	for _, set := range c.sets {
		summary := set.EdgeSummary
		summary.Parts, summary.Overlaps = map[Part]Counts{}, nil
		for part, g := range set.parts {
			if g == nil {
				continue
			}
			if g.counts == nil {
				tally := newTally(&summary)
				if err := g.pieces(func(p piece) error { tally.add(p); return nil }); err != nil {
					return nil, err
				}
				g.counts = tally.counts(c.nodeTypes)
			}
			summary.Parts[Part(part)] = *g.counts
		}
		if c.split == Supplied && set.parts[Train] != nil {
			for _, pair := range [][2]Part{{Valid, Train}, {Test, Train}, {Test, Valid}} {
				overlap, err := set.overlap(pair[0], pair[1])
				if err != nil {
					return nil, err
				}
				summary.Overlaps = append(summary.Overlaps, overlap)
			}
		}
		s.EdgeSets = append(s.EdgeSets, summary)
	}
	return s, nil
}

func (t *NodeType) summarize() NodeSummary {
	s := NodeSummary{Name: t.Name, Labels: t.Labels.LabelSummary}
	for _, f := range t.Features {
		s.Features = append(s.Features, TableSummary{Name: f.Name, Width: int64(f.Width), Values: int64(len(f.Values))})
	}
	for _, c := range t.Classes {
		s.Classes = append(s.Classes, TableSummary{c.Name, int64(c.Vocabulary.Len()), int64(len(c.Values)), c.Vocabulary.LabelSummary})
	}
	for _, b := range t.Bags {
		s.Bags = append(s.Bags, TableSummary{b.Name, b.Rows, int64(len(b.Indices)), b.Vocabulary.LabelSummary})
	}
	return s
}

func (s *edgeSet) overlap(part, earlier Part) (Overlap, error) {
	overlap := Overlap{Part: part, Earlier: earlier}
	g, err := s.parts[part].load()
	if err != nil {
		return overlap, err
	}
	other, err := s.parts[earlier].load()
	if err != nil {
		return overlap, err
	}
	for e := range eachEdge(g) {
		switch {
		case findEntry(other, e.src, e.relation, e.dst) >= 0:
			overlap.Same++
		case g.Kind() == graph.Directed && findEntry(other, e.dst, e.relation, e.src) >= 0:
			overlap.Mirrored++
		}
	}
	return overlap, nil
}

// tally counts a graph's pieces.
type tally struct {
	set     *EdgeSummary
	out, in []int64
	loops   int64
}

func newTally(set *EdgeSummary) *tally {
	t := &tally{set: set, out: make([]int64, set.Sources)}
	if set.kind() != graph.Undirected {
		t.in = make([]int64, set.Targets)
	}
	return t
}

func (t *tally) add(p piece) {
	oneSet := t.set.kind() != graph.Bipartite
	for i := range len(p.offsets) - 1 {
		u, row := p.firstRow+i, p.targets[p.offsets[i]:p.offsets[i+1]]
		t.out[u] += int64(len(row))
		for _, v := range row {
			if int(v) == u && oneSet {
				t.loops++
			}
		}
	}
	if t.in != nil {
		for _, v := range p.targets {
			t.in[v]++
		}
	}
}

func (t *tally) counts(nodeTypes []NodeType) *Counts {
	c := &Counts{SelfLoops: t.loops, Out: distribution(t.out, nodeTypes[t.set.Source].Labels)}
	for _, degree := range t.out {
		c.Edges += degree
	}
	if t.in == nil {
		c.Edges, c.In = (c.Edges+t.loops)/2, c.Out
	} else {
		c.In = distribution(t.in, nodeTypes[t.set.Target].Labels)
	}
	return c
}

func distribution(degrees []int64, labels Labels) Degrees {
	d := Degrees{Max: slices.Max(degrees)}
	d.MaxNode = string(labels.AppendText(nil, int32(slices.Index(degrees, d.Max))))
	d.Histogram = make([]int64, bits.Len64(uint64(d.Max))+1)
	for _, degree := range degrees {
		d.Histogram[bits.Len64(uint64(degree))]++
	}
	return d
}
