package feed

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/edgefeed/edgefeed/internal/shareddata"
	"github.com/edgefeed/edgefeed/loader"
)

func TestOnlyFilesThatNobodyHoldsAreWrittenOver(t *testing.T) {
	f := newFixture(t, nil)
	if !strings.HasPrefix(f.dir, "/dev/shm") {
		shareddata.Missing(t, "tmpfs")
	}
	const files = 30
	f.config.Span, f.config.Ahead = loader.Span{To: 3 * files}, 8
	// The daemon finishes each file only after the reader is done with the one before, as a slow one would.
	var written, read, created atomic.Int64
	d := f.start(func(op, _ string) error {
		switch {
		case isMissing(filepath.Join(f.dir, manifestName)):
		case op == "create":
			created.Add(1)
		case op == "sync":
			n := written.Add(1)
			eventually(t, "the reader has caught up", func() bool { return read.Load() >= n-1 })
		}
		return nil
	})

	var unchanged []func() bool
	reader := f.open(ReadOptions{})
	for i := range int64(files) {
		f.read(3*i, 2)
		file := batchFile{from: 3 * i, to: 3*i + 3}
		content, err := os.ReadFile(f.path(file.name()))
		check(t, err)
		switch i % 5 {
		case 1:
			mapped, err := mapArrow(reader.folder, file.name(), batchTag(reader.manifest, 0, file.from))
			check(t, err)
			defer mapped.close()
			unchanged = append(unchanged, func() bool { return bytes.Equal(mapped.data, content) })
		case 3:
			link := fmt.Sprint(f.dir, "-kept-", i)
			check(t, os.Link(f.path(file.name()), link))
			unchanged = append(unchanged, func() bool { now, _ := os.ReadFile(link); return bytes.Equal(now, content) })
		}
		f.read(3*i+2, 1)
		read.Add(1)
	}
	check(t, d.wait())
	for i, same := range unchanged {
		if !same() {
			t.Errorf("held file %d has changed", i)
		}
	}
	if created.Load() > files*2/3 {
		t.Errorf("%d of %d files were new", created.Load(), files)
	}
	if left, _ := f.usage(); left != 0 {
		t.Errorf("%d files are left", left)
	}
}
