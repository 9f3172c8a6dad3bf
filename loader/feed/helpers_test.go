package feed

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

const testNodes = 60

var quickly = timing{heartbeat: 5 * time.Millisecond, lockPatience: 20 * time.Millisecond}

// fixture is a loader and a feed for it.
type fixture struct {
	tb     testing.TB
	dir    string
	loader *loader.Loader
	rank   int
	config Config
}

// newFixture has 100 edges, and a weighted table with some bad indices. Unless change says
// otherwise, that makes 10 steps an epoch; the feed has two epochs in files of 3 batches.
func newFixture(tb testing.TB, change func(*loader.Config)) *fixture {
	tb.Helper()
	var src, dst []int
	for i := range 100 {
		src, dst = append(src, i%testNodes), append(dst, (i*7+i/testNodes+1)%testNodes)
	}
	g, err := graph.FromEdges(src, dst, graph.Options{Nodes: testNodes})
	check(tb, err)
	table := embedding.Table{Name: "tags", Rows: 50, OnBad: embedding.Zero, Offsets: []int64{0}}
	random := rand.New(rand.NewPCG(1, 2))
	for range testNodes {
		for range random.IntN(4) {
			table.Indices, table.Weights = append(table.Indices, random.Int64N(55)), append(table.Weights, random.Float32())
		}
		table.Offsets = append(table.Offsets, int64(len(table.Indices)))
	}
	config := loader.Config{BatchSize: 10, Negatives: sampler.Uniform(2), Tables: []embedding.Table{table}, Seed: 1}
	if change != nil {
		change(&config)
	}
	f := &fixture{tb: tb, dir: filepath.Join(memoryDir(tb), "feed"), rank: config.Rank}
	f.loader, err = loader.New(g, config)
	check(tb, err)
	tb.Cleanup(f.loader.Close)
	f.config = Config{Span: f.loader.Epochs(0, 2), Ahead: 2, BatchesPerFile: 3, Layout: LayoutOf(config), Labels: testLabels()}
	return f
}

func testLabels() []Labels {
	return []Labels{
		{LabelInfo: LabelInfo{Name: "nodes_0", Count: testNodes, Form: "range", First: 1}},
		{LabelInfo: LabelInfo{Name: "words", Count: 3, Form: "text"}, Offsets: []int64{0, 0, 3, 8}, Text: []byte("a\tbcafé")},
		{LabelInfo: LabelInfo{Name: "numbers", Count: 2, Form: "integers"}, Integers: []int64{-5, 1 << 60}},
	}
}

// memoryDir is on tmpfs if there is one, where the tests' thousands of syncs are free.
func memoryDir(tb testing.TB) string {
	dir, err := os.MkdirTemp("/dev/shm", "edgefeed-test-")
	if err != nil {
		return tb.TempDir()
	}
	tb.Cleanup(func() { check(tb, os.RemoveAll(dir)) })
	return dir
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantError(tb testing.TB, err error, phrases ...string) {
	tb.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			tb.Errorf("got %v, want an error with %q", err, phrase)
		}
	}
}

func (f *fixture) path(name string) string { return filepath.Join(rankFolder(f.dir, f.rank), name) }

// serve is a daemon's whole life.
func (f *fixture) serve(ctx context.Context, inject func(op, path string) error) error {
	d, err := claim(folder{f.dir, inject}, f.rank, quickly)
	if err != nil {
		return err
	}
	return errors.Join(d.Serve(ctx, f.loader, f.config), d.Close())
}

func (f *fixture) archive() {
	f.tb.Helper()
	f.config.Archive = true
	check(f.tb, f.serve(f.tb.Context(), nil))
	f.config.Archive = false
}

// running is a daemon in the background.
type running struct {
	*Daemon
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

func (f *fixture) start(inject func(op, path string) error) *running {
	f.tb.Helper()
	d, err := claim(folder{f.dir, inject}, f.rank, quickly)
	check(f.tb, err)
	ctx, cancel := context.WithCancel(f.tb.Context())
	r, config := &running{Daemon: d, cancel: cancel, done: make(chan struct{})}, f.config
	go func() {
		defer close(r.done)
		r.err = errors.Join(d.Serve(ctx, f.loader, config), d.Close())
	}()
	f.tb.Cleanup(func() { _ = r.stop() })
	return r
}

func (r *running) wait() error {
	<-r.done
	return r.err
}

func (r *running) stop() error {
	r.cancel()
	return r.wait()
}

func eventually(tb testing.TB, what string, condition func() bool) {
	tb.Helper()
	for start := time.Now(); !condition(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			tb.Fatal("gave up waiting until " + what)
		}
	}
}

func (f *fixture) open(options ReadOptions) *Reader {
	f.tb.Helper()
	options.Rank = f.rank
	if options.MaxWait == 0 {
		options.MaxWait = 20 * time.Second
	}
	r, err := Open(f.tb.Context(), f.dir, options)
	check(f.tb, err)
	return r
}

// take collects at most so many batches; -1 is all.
func take(batches iter.Seq2[*loader.Batch, error], most int) (taken []*loader.Batch, err error) {
	for b, err := range batches {
		if err != nil {
			return taken, err
		}
		if taken = append(taken, b); len(taken) == most {
			break
		}
	}
	return taken, nil
}

// read reads some batches from a position and compares them with the iterator's.
func (f *fixture) read(position int64, most int) []*loader.Batch {
	f.tb.Helper()
	got, err := take(f.open(ReadOptions{}).Batches(f.tb.Context(), position), most)
	check(f.tb, err)
	f.compare(got, position, most)
	return got
}

func (f *fixture) compare(got []*loader.Batch, position int64, most int) {
	f.tb.Helper()
	want, err := take(f.loader.Batches(f.tb.Context(), loader.Span{From: position, To: f.config.Span.To}), most)
	check(f.tb, err)
	if len(got) != len(want) {
		f.tb.Fatalf("read %d batches from step %d, and the iterator has %d", len(got), position, len(want))
	}
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			f.tb.Fatalf("batch %d from step %d:\ngot  %+v\nwant %+v", i, position, got[i], want[i])
		}
	}
}

// usage counts the rank's batch files, the unfinished one included.
func (f *fixture) usage() (files int, bytes int64) {
	entries, _ := os.ReadDir(f.path(""))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && (batchFileName.MatchString(entry.Name()) || entry.Name() == tempName) {
			files, bytes = files+1, bytes+info.Size()
		}
	}
	return files, bytes
}

// snapshot returns the content of every file below a folder.
func snapshot(tb testing.TB, dir string) map[string]string {
	tb.Helper()
	files := map[string]string{}
	check(tb, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(filepath.Join(dir, name))
			files[name] = string(content)
		}
		return err
	}))
	return files
}
