package datasets

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/rowfile"
	"github.com/edgefeed/edgefeed/internal/store"
)

// ImportSamples reads a table of samples, from anything that package rows reads, and writes
// it as a store in the folder destination. Rows keep their order, repeated ones stay, and an
// empty cell is an empty bag. Only vocabularies are held in memory. If it fails or is
// killed, destination stays as it was.
func ImportSamples(ctx context.Context, path, destination string, opt SampleOptions) (summary *SampleSummary, err error) {
	if err := opt.Check(); err != nil {
		return nil, err
	}
	if store.Exists(path) {
		return nil, fmt.Errorf("%s is a store, whose columns were chosen when it was imported", path)
	}
	t := &task{ctx: ctx, path: path, opt: Options{Workers: opt.Workers, Progress: opt.Progress, Note: opt.Note}}
	if t.out, err = store.Create(destination); err != nil {
		return nil, err
	}
	defer func() { _ = t.out.Close() }() // the next import clears away what is left
	im := &sampleImport{draft: &draft{task: t}}
	if err := im.read(&opt); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if summary, err = im.finish(); err != nil {
		return nil, err
	}
	if err := t.out.Commit(samplesFormat, summary); err != nil {
		return nil, err
	}
	summary.Fingerprint = t.out.Fingerprint
	return summary, nil
}

// sampleImport is one call of ImportSamples. A chunk's columns are the labels, the dense
// values, the ids and then their weights.
type sampleImport struct {
	*draft
	labels, dense numberColumns
	ids           []*idColumn
	rows, total   int64

	offsets, indices *store.Array[int64]
	weights          *store.Array[float32]
	// spool keeps the bags, if they have codes that are to be renumbered.
	spool *os.File
	// These hold one chunk.
	chunkEnds, chunkIndices []int64
	chunkWeights            []float32
}

// numberColumns are the labels or the dense values.
type numberColumns struct {
	tableDraft
	names []string
	array *store.Array[float32]
}

func (c *numberColumns) choose(table *rows.Reader, columns []string) ([]rows.Field, error) {
	fields, err := table.Select(columns...)
	for i := range fields {
		field := &fields[i]
		field.List = field.List || field.Type == rows.Text && len(fields) == 1
		field.Type, field.Nullable, c.names = rows.Float, c.ZeroMissing, append(c.names, field.Name)
	}
	return fields, err
}

func (c *numberColumns) add(out *store.Writer, chunk *rows.Chunk, columns []rows.Column) error {
	c.features = c.features[:0]
	if err := c.addFeatures(chunk, columns); err != nil || len(columns) == 0 {
		return err
	}
	if c.array == nil {
		c.array = store.NewArray[float32](out, c.Name, c.width)
	}
	return c.array.Append(c.features)
}

func (im *sampleImport) read(opt *SampleOptions) error {
	table, err := rows.Open(im.path, im.rowOptions(opt.Rows, rows.Naming(opt.names()...)))
	if err != nil {
		return err
	}
	defer table.Close()
	fields, err := im.chooseFields(table, opt)
	if err == nil {
		err = im.start()
	}
	if err == nil {
		err = im.eachChunk(table, fields, im.add)
	}
	if fault, ok := errors.AsType[*rows.FieldError](err); ok {
		switch field := fault.Field; {
		case field.Type == rows.Int:
			return fmt.Errorf("%w; ids that are not row numbers need --hash or --vocabulary", err)
		case !opt.ZeroMissing && slices.Contains(im.dense.names, field.Name):
			return fmt.Errorf("%w; --zero-missing reads a missing dense value as 0", err)
		}
	}
	if rowfile.NoteBlank(table, opt.Note); err == nil && im.rows == 0 {
		return fmt.Errorf("%s has no rows", table.Name())
	}
	return err
}

func (im *sampleImport) chooseFields(table *rows.Reader, opt *SampleOptions) ([]rows.Field, error) {
	im.labels.Name, im.dense.Name, im.dense.ZeroMissing = "labels", "dense", opt.ZeroMissing
	labels, labelErr := im.labels.choose(table, opt.Labels)
	dense, denseErr := im.dense.choose(table, opt.Dense)
	ids, err := opt.chooseIDs(table)
	if err := cmp.Or(labelErr, denseErr, err); err != nil {
		return nil, err
	}
	im.ids = ids
	fields := slices.Concat(labels, dense)
	for _, c := range ids {
		fields = append(fields, c.field)
	}
	for _, label := range labels {
		if slices.ContainsFunc(fields[len(labels):], func(f rows.Field) bool { return f.Position == label.Position }) {
			return nil, fmt.Errorf("%s: the label %q is also among the features, which would give it away", table.Name(), label.Name)
		}
	}
	for _, column := range slices.Sorted(maps.Keys(opt.Weights)) {
		weighed, idErr := table.Field(column, rows.ID)
		weights, err := table.Field(opt.Weights[column], rows.Float)
		if err := cmp.Or(idErr, err); err != nil {
			return nil, err
		}
		at := slices.IndexFunc(ids, func(c *idColumn) bool { return c.field.Position == weighed.Position })
		if at < 0 {
			return nil, fmt.Errorf("--weights names %q, which is not one of the id columns", column)
		}
		weights.List, weights.Separator = true, opt.Separator
		ids[at].Weighted, ids[at].weights, fields = true, len(fields), append(fields, weights)
	}
	return fields, nil
}

func (im *sampleImport) start() (err error) {
	if len(im.ids) == 0 {
		return nil
	}
	im.offsets, im.indices = store.NewArray[int64](im.out, "offsets"), store.NewArray[int64](im.out, "indices")
	if slices.ContainsFunc(im.ids, func(c *idColumn) bool { return c.Weighted }) {
		im.weights = store.NewArray[float32](im.out, "weights")
	}
	if slices.ContainsFunc(im.ids, func(c *idColumn) bool { return c.learnt != nil }) {
		im.spool, err = im.out.Scratch()
	}
	return cmp.Or(err, im.offsets.Append([]int64{0}))
}

func (im *sampleImport) add(chunk *rows.Chunk) error {
	im.rows += int64(chunk.Rows)
	labels, numbers := len(im.labels.names), len(im.labels.names)+len(im.dense.names)
	err := cmp.Or(im.labels.add(im.out, chunk, chunk.Columns[:labels]), im.dense.add(im.out, chunk, chunk.Columns[labels:numbers]))
	if err != nil || len(im.ids) == 0 {
		return err
	}
	columns := chunk.Columns[numbers:]
	for i, c := range im.ids {
		if err = c.encode(chunk, &columns[i]); err == nil && c.Weighted {
			err = rowfile.CheckWeights(chunk, c.Name, &columns[i], &chunk.Columns[c.weights])
		}
		if err != nil {
			return err
		}
	}
	im.interleave(chunk, columns)
	if im.total += int64(len(im.chunkIndices)); im.weights != nil {
		err = im.weights.Append(im.chunkWeights)
	}
	if err := cmp.Or(err, im.offsets.Append(im.chunkEnds)); err != nil || im.spool == nil {
		return cmp.Or(err, im.indices.Append(im.chunkIndices))
	}
	for _, part := range [][]int64{{int64(len(im.chunkEnds)), int64(len(im.chunkIndices))}, im.chunkEnds, im.chunkIndices} {
		if _, err := im.spool.Write(mem.Bytes(part)); err != nil {
			return err
		}
	}
	return nil
}

// interleave puts a chunk's bags in the store's order, row after row.
func (im *sampleImport) interleave(chunk *rows.Chunk, columns []rows.Column) {
	ends, indices, weights := im.chunkEnds[:0], im.chunkIndices[:0], im.chunkWeights[:0]
	for row := range chunk.Rows {
		for i, c := range im.ids {
			for at, to := rowfile.Span(&columns[i], row); at < to; at++ {
				if indices = append(indices, c.indices[at]); c.Weighted {
					weights = append(weights, float32(chunk.Columns[c.weights].Floats[at]))
				} else if im.weights != nil {
					weights = append(weights, 1)
				}
			}
			ends = append(ends, im.total+int64(len(indices)))
		}
	}
	im.chunkEnds, im.chunkIndices, im.chunkWeights = ends, indices, weights
}

func (im *sampleImport) finish() (*SampleSummary, error) {
	summary := &SampleSummary{Rows: im.rows, Labels: im.labels.names, LabelWidth: im.labels.width, Dense: im.dense.names, DenseWidth: im.dense.width}
	s := saver{out: im.out}
	for i, c := range im.ids {
		if c.learnt != nil {
			if err := c.learnt.checkStrays(im.note); err != nil {
				return nil, err
			}
			labels := c.learnt.finish()
			c.given, c.Rows, c.Greatest = &labels, int64(labels.Count), int64(labels.Count)-1
		}
		if c.given != nil {
			c.Vocabulary = &c.given.LabelSummary
			s.labels(vocabularyArray(i), *c.given)
		} else if c.Rows == 0 {
			c.Rows = min(c.Greatest, math.MaxInt64-1) + 1
		}
		summary.Tables = append(summary.Tables, c.IDSummary)
	}
	err := s.err
	if im.spool != nil {
		err = cmp.Or(err, im.renumber())
	}
	for _, array := range []*store.Array[float32]{im.labels.array, im.dense.array, im.weights} {
		if array != nil {
			err = cmp.Or(err, array.Finish())
		}
	}
	if len(im.ids) > 0 {
		err = cmp.Or(err, im.offsets.Finish(), im.indices.Finish())
	}
	return summary, cmp.Or(err, im.ctx.Err())
}

// renumber copies the spooled indices to the store, with rows in place of codes.
func (im *sampleImport) renumber() error {
	spool := bufio.NewReader(io.NewSectionReader(im.spool, 0, math.MaxInt64))
	var part []int64
	for done := int64(0); done < im.total; {
		var sizes [2]int64
		if _, err := io.ReadFull(spool, mem.Bytes(sizes[:])); err != nil {
			return err
		}
		part = slices.Grow(part[:0], int(1+sizes[0]+sizes[1]))[:1+sizes[0]+sizes[1]]
		if _, err := io.ReadFull(spool, mem.Bytes(part[1:])); err != nil {
			return err
		}
		part[0] = done
		offsets, indices := part[:1+sizes[0]], part[1+sizes[0]:]
		for i, c := range im.ids {
			if c.learnt == nil {
				continue
			}
			var places []int64
			c.codes = c.codes[:0]
			for bag := i; bag < len(offsets)-1; bag += len(im.ids) {
				for at := offsets[bag] - done; at < offsets[bag+1]-done; at++ {
					places, c.codes = append(places, at), append(c.codes, int32(indices[at]))
				}
			}
			c.learnt.renumber(c.codes, 1)
			for j, at := range places {
				indices[at] = int64(c.codes[j])
			}
		}
		done += sizes[1]
		if err := cmp.Or(im.indices.Append(indices), im.advance("numbering", done, im.total)); err != nil {
			return err
		}
	}
	return nil
}
