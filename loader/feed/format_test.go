package feed

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The feed in testdata/format1 was written once, and every later version must read it.
func TestFormat1StillOpens(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	r, err := Open(t.Context(), dir, ReadOptions{Rank: 1})
	check(t, err)
	batches, err := take(r.Batches(t.Context(), 0), -1)
	check(t, err)
	var lines []string
	for _, b := range batches {
		lines = append(lines, fmt.Sprintln(b.Epoch, b.Step, b.Next, b.Nodes, b.Src, b.Dst, b.Neg, b.Bags.Offsets, b.Bags.Indices, b.Bags.Weights))
	}
	want, err := os.ReadFile("testdata/format1.txt")
	check(t, err)
	if got := strings.Join(lines, ""); got != string(want) {
		t.Errorf("got\n%s", got)
	}
	labels, err := r.Labels()
	if err != nil || string(labels[1].Text) != "a\tbcafé" {
		t.Errorf("got %+v, %v", labels, err)
	}
}

func TestBadManifestsAreRefused(t *testing.T) {
	good, err := os.ReadFile("testdata/format1/manifest.json")
	check(t, err)
	for _, c := range []struct{ old, new, want string }{
		{`"edgefeed_feed": 1`, `"edgefeed_feed": 2, "world": "new"`, "has format 2"},
		{`"edgefeed_feed": 1`, `"name": "a web app"`, "not a feed's manifest"},
		{`"world": 2`, `"world": 0`, "not a feed's manifest"},
		{`"world": 2`, `"world" 2`, "not a feed's manifest"},
		{`"words"`, `"../../words"`, "only letters"},
		{`"int32"`, `"utf8"`, "cannot hold"},
	} {
		_, err := parseManifest(bytes.Replace(good, []byte(c.old), []byte(c.new), 1))
		wantError(t, err, c.want)
	}
}

func FuzzManifest(f *testing.F) {
	good, err := os.ReadFile("testdata/format1/manifest.json")
	check(f, err)
	f.Add(good, int64(3))
	f.Fuzz(func(t *testing.T, text []byte, position int64) {
		m, err := parseManifest(text)
		if err != nil {
			return
		}
		if position >= 0 && !m.reaches(position, position) {
			t.Errorf("step %d does not reach itself", position)
		}
		for _, l := range m.Labels {
			if name := l.fileName(); filepath.Base(name) != name {
				t.Errorf("the labels %q are outside the folder", name)
			}
		}
	})
}

// readAll decodes a batch file as a reader would, and touches all that it finds.
func readAll(content []byte, m *Manifest) (digests []uint64, err error) {
	a := &mappedArrow{data: slices.Clip(content)}
	if err := a.readFooter(batchTag(m, 0, 0)); err != nil {
		return nil, err
	}
	schema, _ := m.arrowSchema()
	for i := range a.records() {
		b, err := a.batch(i, schema)
		if err != nil {
			return nil, err
		}
		digests = append(digests, b.Digest())
	}
	return digests, nil
}

func FuzzBatchFile(f *testing.F) {
	var m *Manifest
	for _, zstd := range []bool{false, true} {
		feed := newFixture(f, nil)
		feed.config.Zstd, feed.config.BatchesPerFile = zstd, 1
		feed.archive()
		m = feed.open(ReadOptions{}).Manifest()
		content, err := os.ReadFile(feed.path(batchFile{from: 0, to: 1}.name()))
		check(f, err)
		f.Add(content)
		if digests, err := readAll(content, m); err != nil || len(digests) != 1 {
			f.Fatal(digests, err)
		}
		for at := range content {
			if _, err := readAll(content[:at], m); err == nil {
				f.Errorf("a file cut to %d bytes was read", at)
			}
			content[at] ^= 0xff
			_, _ = readAll(content, m) // it may succeed, and must not crash
			content[at] ^= 0xff
		}
	}
	f.Fuzz(func(_ *testing.T, content []byte) { _, _ = readAll(content, m) })
}

func TestAFileInTheWrongPlaceIsRefused(t *testing.T) {
	for _, c := range []struct {
		from, to batchFile
		want     string
	}{
		{batchFile{from: 6, to: 9}, batchFile{from: 3, to: 6}, "lacks the tag"},
		{batchFile{from: 3, to: 6}, batchFile{from: 3, to: 9}, "no batch at step 6"},
	} {
		f := newFixture(t, nil)
		f.archive()
		check(t, os.Rename(f.path(c.from.name()), f.path(c.to.name())))
		_, err := take(f.open(ReadOptions{}).Batches(t.Context(), 0), -1)
		wantError(t, err, c.to.name(), c.want)
	}
}
