package datasets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/store"
)

// samplesFormat is the layout that docs/tables.md describes.
//
// Version 1 is the first.
var samplesFormat = store.Format{Name: "edgefeed-samples", Version: 1}

func vocabularyArray(column int) string { return fmt.Sprint("vocabulary", column) }

// SampleSummary describes a sample table.
type SampleSummary struct {
	Rows int64 `json:"rows"`
	// Labels and Dense name the columns, and the widths count their values in a row.
	Labels     []string    `json:"labels"`
	LabelWidth int         `json:"label_width"`
	Dense      []string    `json:"dense"`
	DenseWidth int         `json:"dense_width"`
	Tables     []IDSummary `json:"tables"`
	// Fingerprint is the same for two stores exactly when their content is.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// IDSummary describes one id column of a sample table.
type IDSummary struct {
	Name string `json:"name"`
	// Rows is the size of the embedding table.
	Rows     int64      `json:"rows"`
	Encoding IDEncoding `json:"encoding"`
	Weighted bool       `json:"weighted"`
	// Indices counts the ids in all bags. Least and Greatest are as in embedding.Range.
	Indices    int64         `json:"indices"`
	Least      int64         `json:"least"`
	Greatest   int64         `json:"greatest"`
	Vocabulary *LabelSummary `json:"vocabulary,omitempty"`
}

// SampleTable is a mapped store of samples. Nothing in it may be written to, or used after
// Close.
type SampleTable struct {
	// Samples is for loader.NewSamples.
	Samples *embedding.Samples
	Summary SampleSummary

	store *store.Reader
	// temporary is a folder to remove at Close.
	temporary string
}

// IsSampleStore reports whether path is a store that ImportSamples made.
func IsSampleStore(path string) bool { return samplesFormat.Has(path) }

// OpenSamples maps a store that ImportSamples made. It checks the arrays' sizes but reads
// none of them, since they may be larger than memory; Verify does.
func OpenSamples(path string) (*SampleTable, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	if !store.Exists(path) {
		return nil, fmt.Errorf("%s is not a store; import makes one", path)
	}
	t := new(SampleTable)
	var err error
	if t.store, err = store.Open(path, samplesFormat, &t.Summary); err != nil {
		return nil, err
	}
	if err := t.mapArrays(); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// ReadSamples is ImportSamples into the system's temporary folder, and then OpenSamples.
func ReadSamples(ctx context.Context, path string, opt SampleOptions) (t *SampleTable, err error) {
	folder, err := os.MkdirTemp("", "edgefeed-samples-*")
	if err != nil {
		return nil, err
	}
	// Where mapped files can be removed, not even a kill leaves them behind.
	defer func() {
		if os.RemoveAll(folder) != nil && t != nil {
			t.temporary = folder
		}
	}()
	destination := filepath.Join(folder, "store")
	if _, err := ImportSamples(ctx, path, destination, opt); err != nil {
		return nil, err
	}
	if t, err = OpenSamples(destination); err != nil {
		return nil, err
	}
	// The vocabularies too must be mapped before their files go.
	if err := t.store.Load(opt.Workers, t.store.Names()...); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// sampleMapper maps arrays and keeps the first error.
type sampleMapper struct {
	arrayLoader
	releases []func()
}

// stream maps an array of so many rows of a width.
func stream[T mem.Scalar](m *sampleMapper, name string, rows int64, width int) (values []T) {
	if m.err == nil && width != 0 {
		var release func()
		values, release, m.err = store.Stream[T](m.store, name)
		m.releases = append(m.releases, release)
		m.require(len(values)%width == 0 && int64(len(values)/width) == rows, name)
	}
	return values
}

func (t *SampleTable) mapArrays() error {
	summary, m := &t.Summary, &sampleMapper{arrayLoader: arrayLoader{store: t.store}}
	summary.Fingerprint = t.store.Fingerprint
	s := &embedding.Samples{
		Len: summary.Rows, Fingerprint: summary.Fingerprint,
		Labels: stream[float32](m, "labels", summary.Rows, summary.LabelWidth),
		Dense:  stream[float32](m, "dense", summary.Rows, summary.DenseWidth),
	}
	var indices int64
	for _, table := range summary.Tables {
		indices += table.Indices
		s.Tables = append(s.Tables, embedding.Table{Name: table.Name, Rows: table.Rows})
		s.Ranges = append(s.Ranges, embedding.Range{Least: table.Least, Greatest: table.Greatest})
		if !table.Weighted {
			s.Unweighted = append(s.Unweighted, table.Name)
		}
	}
	if len(s.Tables) > 0 {
		s.Offsets, s.Indices = stream[int64](m, "offsets", summary.Rows*int64(len(s.Tables))+1, 1), stream[int64](m, "indices", indices, 1)
	}
	if len(s.Unweighted) < len(s.Tables) {
		s.Weights = stream[float32](m, "weights", indices, 1)
	}
	s.Release = func() {
		for _, release := range m.releases {
			release()
		}
	}
	t.Samples = s
	return m.err
}

// Vocabulary returns the ids that an id column's rows stand for. It is not safe for
// concurrent use.
func (t *SampleTable) Vocabulary(name string) (Labels, error) {
	column := slices.IndexFunc(t.Summary.Tables, func(table IDSummary) bool { return table.Name == name })
	if column < 0 || t.Summary.Tables[column].Vocabulary == nil {
		return Labels{}, fmt.Errorf("the sample table has no vocabulary for a column %q", name)
	}
	l := arrayLoader{store: t.store}
	labels := l.labels(vocabularyArray(column), *t.Summary.Tables[column].Vocabulary)
	return labels, l.err
}

// Verify reads the whole store and checks its checksums.
func (t *SampleTable) Verify(ctx context.Context) error {
	for _, name := range t.store.Names() {
		if err := cmp.Or(ctx.Err(), t.store.Check(name)); err != nil {
			return err
		}
	}
	return nil
}

// Close releases the store's files. Close its loaders first.
func (t *SampleTable) Close() error { return errors.Join(t.store.Close(), os.RemoveAll(t.temporary)) }
