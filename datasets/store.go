package datasets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"slices"
	"sync"

	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/plaintext"
	"github.com/edgefeed/edgefeed/internal/store"
)

// Verify checks everything in the store at path: each checksum, and that each
// graph and table is sound. Of opt it uses Workers and Progress.
func Verify(ctx context.Context, path string, opt Options) (*Summary, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	if !store.Exists(path) {
		return nil, fmt.Errorf("%s is not a store; import makes one", path)
	}
	t := &task{ctx: ctx, path: path, opt: Options{Workers: opt.Workers, Progress: opt.Progress}}
	r, summary, err := t.openManifest()
	if err != nil {
		return nil, err
	}
	return summary, errors.Join(t.verify(r, summary), r.Close())
}

func (t *task) verify(r *store.Reader, summary *Summary) error {
	names := r.Names()
	for i, name := range names {
		if err := cmp.Or(t.advance("verifying", int64(i), int64(len(names))), r.Load(1, name)); err != nil {
			return err
		}
	}
	c, err := t.loadContents(r, summary)
	if err != nil {
		return err
	}
	for _, set := range c.sets {
		for part := range All + 1 {
			if _, err := set.view(part); err != nil {
				return err
			}
		}
	}
	return nil
}

// openManifest opens the store without reading its arrays.
func (t *task) openManifest() (*store.Reader, *Summary, error) {
	summary := new(Summary)
	r, err := store.Open(t.path, storeFormat, summary)
	if err != nil {
		return nil, nil, err
	}
	if summary.Fingerprint = r.Fingerprint; !summary.sound() {
		return nil, nil, r.Damaged(errors.New("the manifest contradicts itself"))
	}
	set, _, err := summary.Select(t.opt.EdgeSet, All)
	if err == nil {
		err = t.checkRemembered(set)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", t.path, err)
	}
	return r, summary, nil
}

func (s *Summary) sound() bool {
	sized := func(nodeType, count int) bool {
		return nodeType >= 0 && nodeType < len(s.NodeTypes) && s.NodeTypes[nodeType].Labels.Count == count && count > 0 && count <= graph.MaxNodes
	}
	return len(s.EdgeSets) > 0 && !slices.ContainsFunc(s.EdgeSets, func(set EdgeSummary) bool {
		for _, counts := range set.Parts {
			if counts.SelfLoops < 0 || counts.Edges < counts.SelfLoops || !counts.Out.sound(set.Sources) || !counts.In.sound(set.Targets) {
				return true
			}
		}
		_, whole := set.Parts[All]
		return !sized(set.Source, set.Sources) || !sized(set.Target, set.Targets) ||
			set.kind() > graph.Bipartite || (set.kind() == graph.Bipartite) != (set.Source != set.Target) ||
			!whole || len(set.Parts) != 1 && len(set.Parts) != len(partNames)
	})
}

// sound reports whether d is safe to draw and to print.
func (d Degrees) sound(nodes int) bool {
	return len(d.Histogram) == bits.Len64(uint64(d.Max))+1 && within(d.Histogram, 0, nodes+1) && string(plaintext.Append(nil, []byte(d.MaxNode))) == d.MaxNode
}

// checkRemembered lets options repeat what a store was made with, but not differ.
func (t *task) checkRemembered(set *EdgeSummary) error {
	opt := &t.opt
	const remedy = "a store keeps the flags that it was made with, so import the files again"
	switch kind, stated := opt.statedKind(); {
	case stated && kind != set.kind():
		return fmt.Errorf("the store is %s, not %s; %s", set.Kind, kind, remedy)
	case opt.Triples && set.Relations.Count == 0:
		return errors.New("the store has no triples; " + remedy)
	case cmp.Or(opt.Nodes, set.Sources) != set.Sources || cmp.Or(opt.Targets, set.Targets) != set.Targets:
		return fmt.Errorf("the store's size, %d × %d, is not that of --nodes; %s", set.Sources, set.Targets, remedy)
	case len(opt.NodeTables) > 0:
		return errors.New("node tables cannot be added to a store; import them with the edges")
	case opt.choosesColumns():
		t.note("%s: the flags that choose columns do nothing here; %s to change them", t.path, remedy)
	}
	return nil
}

func (t *task) openStore() (*contents, error) {
	r, summary, err := t.openManifest()
	if err != nil {
		return nil, err
	}
	c, err := t.loadContents(r, summary)
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return c, nil
}

func (t *task) loadContents(r *store.Reader, summary *Summary) (*contents, error) {
	c := &contents{path: t.path, split: summary.Split, close: r.Close}
	l := &arrayLoader{store: r}
	for i, nodes := range summary.NodeTypes {
		c.nodeTypes = append(c.nodeTypes, l.nodeType(i, nodes))
	}
	for i, described := range summary.EdgeSets {
		set := &edgeSet{EdgeSummary: described, relations: l.labels(edgesArray(i, "relations"), described.Relations)}
		for part, counts := range described.Parts {
			set.parts[part] = storedGraph(r, edgesArray(i, part.String()), &set.EdgeSummary, counts, t.opt.Workers)
		}
		if summary.Split == ByTime && set.parts[Train] != nil {
			set.trained = func() ([][]int32, error) { return l.trained(i, set), l.err }
		}
		c.sets = append(c.sets, set)
	}
	return c, l.err
}

// storedGraph returns the graph whose arrays' names start with prefix.
func storedGraph(r *store.Reader, prefix string, set *EdgeSummary, counts Counts, workers int) *lazyGraph {
	g := wholeGraph(sync.OnceValues(func() (*graph.Graph, error) {
		l := &arrayLoader{store: r, err: r.Load(workers, prefix+".targets", prefix+".time", prefix+".offsets", prefix+".weight", prefix+".relation")}
		offsets, targets := get[int64](l, prefix+".offsets"), get[int32](l, prefix+".targets")
		shape, has := set.graphOptions(workers), set.fields()
		if has.relation {
			shape.Columns.Relation = get[int32](l, prefix+".relation")
		}
		if has.weight {
			shape.Columns.Weight = get[float32](l, prefix+".weight")
		}
		if has.time {
			shape.Columns.Time = get[float64](l, prefix+".time")
		}
		if l.err != nil {
			return nil, l.err
		}
		g, err := graph.View(offsets, targets, shape)
		if err != nil {
			return nil, r.Damaged(fmt.Errorf("%s: %w", prefix, err))
		}
		l.require(g.Edges() == counts.Edges && g.SelfLoops() == counts.SelfLoops && g.Relations() == set.Relations.Count, prefix)
		return g, l.err
	}))
	g.counts = &counts
	return g
}

// arrayLoader maps arrays and keeps the first error. Checksums show that a store is
// as it was written, and require that it was written soundly.
type arrayLoader struct {
	store *store.Reader
	err   error
}

func get[T mem.Scalar](l *arrayLoader, name string) (values []T) {
	if l.err == nil {
		values, l.err = store.Get[T](l.store, name)
	}
	return values
}

func (l *arrayLoader) require(sound bool, name string) {
	if l.err == nil && !sound {
		l.err = l.store.Damaged(fmt.Errorf("%s does not agree with the manifest", name))
	}
}

func (l *arrayLoader) labels(name string, summary LabelSummary) Labels {
	var integers, offsets []int64
	var text []byte
	switch summary.Form {
	case integersForm:
		integers = get[int64](l, name)
	case longForm, textForm:
		offsets, text = get[int64](l, name+".offsets"), get[uint8](l, name+".text")
	}
	labels, err := LabelsFromArrays(summary, integers, offsets, text)
	l.require(err == nil, name)
	return labels
}

func (l *arrayLoader) nodeType(index int, s NodeSummary) NodeType {
	t, nodes := NodeType{Name: s.Name, Labels: l.labels(nodesArray(index, "labels"), s.Labels)}, s.Labels.Count
	for i, table := range s.Features {
		name := tableArray(index, "features", i)
		features := Features{table.Name, int(table.Width), get[float32](l, name)}
		l.require(features.Width > 0 && len(features.Values)%features.Width == 0 && len(features.Values)/features.Width == nodes, name)
		t.Features = append(t.Features, features)
	}
	for i, table := range s.Classes {
		name := tableArray(index, "classes", i)
		classes := Classes{table.Name, get[int32](l, name), l.labels(name+".vocabulary", table.Vocabulary)}
		l.require(len(classes.Values) == nodes && within(classes.Values, -1, classes.Vocabulary.Len()), name)
		t.Classes = append(t.Classes, classes)
	}
	for i, table := range s.Bags {
		name := tableArray(index, "bags", i)
		bags := embedding.Table{Name: table.Name, Rows: table.Width, Offsets: get[int64](l, name+".offsets"), Indices: get[int64](l, name+".indices")}
		if l.store.Has(name + ".weights") {
			bags.Weights = get[float32](l, name+".weights")
		}
		l.require(soundOffsets(bags.Offsets, nodes, len(bags.Indices)) && (bags.Weights == nil || len(bags.Weights) == len(bags.Indices)), name)
		t.Bags = append(t.Bags, Bags{bags, l.labels(name+".vocabulary", table.Vocabulary)})
	}
	return t
}

func (l *arrayLoader) trained(index int, set *edgeSet) (trained [][]int32) {
	for side := range set.nodeTypes() {
		name := edgesArray(index, fmt.Sprint("trained", side))
		nodes := get[int32](l, name)
		l.require(increasing(nodes) && within(nodes, 0, []int{set.Sources, set.Targets}[side]), name)
		trained = append(trained, nodes)
	}
	return trained
}

// within reports whether all values are in [low, high).
func within[T int32 | int64](values []T, low, high int) bool {
	return len(values) == 0 || int(slices.Min(values)) >= low && int(slices.Max(values)) < high
}

func increasing[T int32 | int64](values []T) bool {
	for i := 1; i < len(values); i++ {
		if values[i] <= values[i-1] {
			return false
		}
	}
	return true
}
