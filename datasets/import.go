package datasets

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/store"
)

// storeFormat is the layout that docs/datasets.md describes.
//
// Version 1 is the first.
var storeFormat = store.Format{Name: "edgefeed-dataset", Version: 1}

// The names of a store's arrays start with these.

func nodesArray(nodeType int, what string) string { return fmt.Sprintf("nodes%d.%s", nodeType, what) }
func edgesArray(set int, what string) string      { return fmt.Sprintf("edges%d.%s", set, what) }
func tableArray(nodeType int, kind string, table int) string {
	return nodesArray(nodeType, fmt.Sprint(kind, table))
}

// Import reads the data set at path, splits it as opt says and writes it as a
// store in the folder destination, which may hold an earlier store. If it fails
// or is killed, destination stays as it was. Edges beyond opt.Memory are spilled
// to the destination's disk.
func Import(ctx context.Context, path, destination string, opt Options) (summary *Summary, err error) {
	if err := opt.check(); err != nil {
		return nil, err
	}
	t := &task{ctx: ctx, path: path, opt: opt}
	if t.out, err = store.Create(destination); err != nil {
		return nil, err
	}
	// What cannot be cleared away now is cleared by the next import.
	defer func() { _ = t.out.Close() }()
	c, err := t.open()
	if err != nil {
		return nil, err
	}
	summary, err = t.save(c)
	if err := errors.Join(err, c.close(), ctx.Err()); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if err := t.out.Commit(storeFormat, summary); err != nil {
		return nil, err
	}
	summary.Fingerprint = t.out.Fingerprint
	return summary, nil
}

func (t *task) save(c *contents) (*Summary, error) {
	// A split reads the whole graph, which may exist only once it is written.
	for i := range c.sets {
		if err := t.saveGraph(c, i, All); err != nil {
			return nil, err
		}
	}
	if err := t.split(c); err != nil {
		return nil, err
	}
	s := saver{out: t.out}
	for i, set := range c.sets {
		s.labels(edgesArray(i, "relations"), set.relations)
		for part := range All {
			if err := t.saveGraph(c, i, part); err != nil {
				return nil, err
			}
		}
		if set.trained != nil {
			trained, err := set.trained()
			if err != nil {
				return nil, err
			}
			for side, nodes := range trained {
				put(&s, edgesArray(i, fmt.Sprint("trained", side)), nodes)
			}
		}
	}
	for i := range c.nodeTypes {
		s.nodeType(i, &c.nodeTypes[i])
	}
	if s.err != nil {
		return nil, s.err
	}
	return c.summarize()
}

// saveGraph writes a part, if the set has it, and makes the written one stand
// for it from then on.
func (t *task) saveGraph(c *contents, index int, part Part) error {
	set := c.sets[index]
	if set.parts[part] == nil {
		return nil
	}
	prefix, has := edgesArray(index, part.String()), set.fields()
	offsets := store.NewArray[int64](t.out, prefix+".offsets")
	writers := []pieceWriter{newPieceWriter(t.out, prefix+".targets", func(p piece) []int32 { return p.targets })}
	if has.relation {
		writers = append(writers, newPieceWriter(t.out, prefix+".relation", func(p piece) []int32 { return p.Relation }))
	}
	if has.weight {
		writers = append(writers, newPieceWriter(t.out, prefix+".weight", func(p piece) []float32 { return p.Weight }))
	}
	if has.time {
		writers = append(writers, newPieceWriter(t.out, prefix+".time", func(p piece) []float64 { return p.Time }))
	}
	starts, tally := rowStarts{emit: offsets.Append}, newTally(&set.EdgeSummary)
	err := set.parts[part].pieces(func(p piece) error {
		tally.add(p)
		err := starts.add(p)
		for _, w := range writers {
			err = cmp.Or(err, w.add(p))
		}
		return err
	})
	if err != nil {
		return err
	}
	err = cmp.Or(starts.finish(set.Sources), offsets.Finish())
	for _, w := range writers {
		err = cmp.Or(err, w.finish())
	}
	counts := tally.counts(c.nodeTypes)
	set.parts[part] = storedGraph(t.out.Reader, prefix, &set.EdgeSummary, *counts, t.opt.Workers)
	if counts.Edges == 0 {
		t.note("%s: the %s part has no edges", c.path, part)
	}
	return err
}

// pieceWriter writes one array of a graph.
type pieceWriter struct {
	add    func(piece) error
	finish func() error
}

func newPieceWriter[T mem.Scalar](out *store.Writer, name string, values func(piece) []T) pieceWriter {
	array := store.NewArray[T](out, name)
	return pieceWriter{func(p piece) error { return array.Append(values(p)) }, array.Finish}
}

// saver writes whole arrays and keeps the first error.
type saver struct {
	out *store.Writer
	err error
}

func put[T mem.Scalar](s *saver, name string, values []T, rowShape ...int) {
	if s.err == nil {
		s.err = store.Put(s.out, name, values, rowShape...)
	}
}

func (s *saver) labels(name string, l Labels) {
	switch l.Form {
	case integersForm:
		put(s, name, l.ints)
	case longForm, textForm:
		put(s, name+".offsets", l.offsets)
		put(s, name+".text", l.text)
	}
}

func (s *saver) nodeType(index int, t *NodeType) {
	s.labels(nodesArray(index, "labels"), t.Labels)
	for i, features := range t.Features {
		put(s, tableArray(index, "features", i), features.Values, features.Width)
	}
	for i, classes := range t.Classes {
		name := tableArray(index, "classes", i)
		put(s, name, classes.Values)
		s.labels(name+".vocabulary", classes.Vocabulary)
	}
	for i, bags := range t.Bags {
		name := tableArray(index, "bags", i)
		put(s, name+".offsets", bags.Offsets)
		put(s, name+".indices", bags.Indices)
		if bags.Weights != nil {
			put(s, name+".weights", bags.Weights)
		}
		s.labels(name+".vocabulary", bags.Vocabulary)
	}
}
