// Package datasets turns files into graphs with labels and node tables, splits
// them, and keeps them in stores that open without parsing.
//
// Open reads an edge list (text, JSON Lines, Parquet, Arrow or .npy), a matrix
// (Matrix Market or SciPy's .npz), an OGB folder, a folder of shards or of
// train, valid and test files, a description file or a store. docs/datasets.md
// has the rules. Messages name an option by its command-line flag.
package datasets

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/graph"
)

// Dataset is one part of one set of edges, with what is known of its nodes.
// Nothing in it may be written to, or used after Close.
type Dataset struct {
	// EdgeSet is the set that Options.EdgeSet chose.
	EdgeSet
	// Part is the part that was opened.
	Part Part
	// Labels has an entry for each node type of Graph: one, or the sources and
	// then the targets.
	Labels []Labels
	// Tables are the bags of those node types.
	Tables []embedding.Table

	// NodeTypes and EdgeSets are all that the data set has.
	NodeTypes []NodeType
	EdgeSets  []EdgeSet

	close func() error
}

// EdgeSet is the edges from one type of node to the same or another.
type EdgeSet struct {
	Name string
	// Source and Target are positions in Dataset.NodeTypes.
	Source, Target int
	// Graph has the edges of the part that was opened. All parts have the same
	// nodes and relations. It knows the next three fields, so a loader needs only it.
	Graph *graph.Graph
	// Train has the training edges, which neighbourhoods follow in every part.
	Train *graph.Graph
	// Known is what negatives must avoid, if that is more than Graph: every
	// part's edges, when Graph is for validation or test. Otherwise it is nil.
	Known *graph.Graph
	// Candidates lists, for each node type of Graph, the nodes that negatives may
	// be drawn from. It is nil, meaning all, except in the training part of a
	// split by time.
	Candidates [][]int32
	// Relations names the relations of Graph, if it has any.
	Relations Labels
}

// NodeType is one set of nodes, numbered from 0.
type NodeType struct {
	Name     string
	Labels   Labels
	Features []Features
	Classes  []Classes
	Bags     []Bags
}

// Features are dense values: node v has Values[v*Width:][:Width].
type Features struct {
	Name   string
	Width  int
	Values []float32
}

// Classes give each node a class, such as the topic to predict.
type Classes struct {
	Name string
	// Values are positions in Vocabulary, or -1 for a node without a class.
	Values     []int32
	Vocabulary Labels
}

// Bags give each node some rows of an embedding table.
type Bags struct {
	embedding.Table
	// Vocabulary names the table's rows.
	Vocabulary Labels
}

// SourceLabels returns the labels of Graph's sources.
func (ds *Dataset) SourceLabels() Labels { return ds.Labels[0] }

// TargetLabels returns the labels of Graph's targets.
func (ds *Dataset) TargetLabels() Labels { return ds.Labels[len(ds.Labels)-1] }

// Close releases the files of a store. Close its loaders first.
func (ds *Dataset) Close() error {
	if ds.close == nil {
		return nil
	}
	return ds.close()
}

// Open reads the data set at path, or from standard input if path is "-". A
// store is mapped rather than read, and its checksums are checked.
func Open(path string, opt Options) (*Dataset, error) {
	return OpenContext(context.Background(), path, opt)
}

// OpenContext is Open, stopping early if ctx ends.
func OpenContext(ctx context.Context, path string, opt Options) (*Dataset, error) {
	t := &task{ctx: ctx, path: path, opt: opt}
	c, err := t.openSplit()
	if err != nil {
		return nil, err
	}
	ds, err := c.view(opt.EdgeSet, opt.Part)
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return ds, nil
}

// contents is a whole data set, whose graphs are built or mapped when first used.
type contents struct {
	path      string
	nodeTypes []NodeType
	sets      []*edgeSet
	split     SplitMethod
	close     func() error
}

type edgeSet struct {
	EdgeSummary
	relations Labels
	// parts has only All unless the set is split.
	parts [All + 1]*lazyGraph
	// trained lists the nodes with a training edge, after a split by time.
	trained func() ([][]int32, error)
}

// nodeTypes returns the one or two node types of the set's graphs.
func (s *EdgeSummary) nodeTypes() []int { return slices.Compact([]int{s.Source, s.Target}) }

func (c *contents) view(name string, part Part) (*Dataset, error) {
	chosen, err := c.findSet(name)
	if err != nil {
		return nil, err
	}
	if err := checkPart(c.path, part, c.sets[chosen].parts[Train] != nil); err != nil {
		return nil, err
	}
	ds := &Dataset{Part: part, NodeTypes: c.nodeTypes, close: c.close}
	for _, set := range c.sets {
		view, err := set.view(part)
		if err == nil && set.parts[Train] == nil {
			view.Train, err = c.withoutHeldOutMirrors(set, view.Train)
		}
		if err != nil {
			return nil, err
		}
		ds.EdgeSets = append(ds.EdgeSets, view)
	}
	ds.EdgeSet = ds.EdgeSets[chosen]
	for side, nodeType := range c.sets[chosen].nodeTypes() {
		ds.Labels = append(ds.Labels, c.nodeTypes[nodeType].Labels)
		for _, bags := range c.nodeTypes[nodeType].Bags {
			bags.NodeType = side
			ds.Tables = append(ds.Tables, bags.Table)
		}
	}
	return ds, nil
}

func (c *contents) findSet(name string) (int, error) {
	var names []string
	for _, set := range c.sets {
		names = append(names, set.Name)
	}
	return findName(c.path, name, names)
}

// findName returns the position of an edge set's name, or 0 for no name.
func findName(path, name string, names []string) (int, error) {
	if at := slices.Index(names, name); at >= 0 || name == "" {
		return max(at, 0), nil
	}
	return 0, fmt.Errorf("%s: there is no edge set %q (--edge-set); there are %q", path, name, names)
}

func checkPart(path string, part Part, split bool) error {
	if !split && (part == Valid || part == Test) {
		return fmt.Errorf("%s has no %s part, since it is not split; make a store with import --split", path, part)
	}
	return nil
}

func (s *edgeSet) view(part Part) (view EdgeSet, err error) {
	view = EdgeSet{Name: s.Name, Source: s.Source, Target: s.Target, Relations: s.relations}
	if s.parts[Train] == nil {
		view.Graph, err = s.parts[All].load()
		view.Train = view.Graph
		return view, err
	}
	train := graph.Split{ByTime: s.trained != nil}
	if view.Train, err = s.parts[Train].load(); err == nil && train.ByTime {
		train.Candidates, err = s.trained()
	}
	if err != nil {
		return view, err
	}
	if view.Train = view.Train.InSplit(train); part == Train {
		view.Graph, view.Candidates = view.Train, train.Candidates
		return view, nil
	}
	own := graph.Split{Train: view.Train, ByTime: train.ByTime, Half: map[Part]int{Valid: 1, Test: 2}[part]}
	if view.Graph, err = s.parts[part].load(); err == nil && part != All {
		own.Known, err = s.parts[All].load()
	}
	if err != nil {
		return view, err
	}
	view.Graph, view.Known = view.Graph.InSplit(own), own.Known
	return view, nil
}
