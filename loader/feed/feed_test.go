package feed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

func TestAReaderGetsTheIteratorsBatches(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for name, change := range map[string]func(*loader.Config){
			"tables":      func(*loader.Config) {},
			"bare":        func(c *loader.Config) { c.Tables, c.Negatives = nil, sampler.Negatives{} },
			"global":      func(c *loader.Config) { c.Negatives = sampler.Global(7) },
			"masked":      func(c *loader.Config) { c.Negatives = sampler.Uniform(testNodes, sampler.Mask) },
			"rank 2 of 3": func(c *loader.Config) { c.Rank, c.World = 2, 3 },
			"hops": func(c *loader.Config) {
				c.Neighbors = sampler.Neighborhood{Fanout: []int{3, 2}, Direction: sampler.Both, EdgeIDs: true}
				c.Rank, c.World = 2, 3
			},
			"mixed and shared, in fixed shapes": func(c *loader.Config) {
				const options = sampler.LogProbs | sampler.Heads | sampler.Tails
				c.Negatives = sampler.Mix(sampler.ByDegree(1, 1, options), sampler.InBatch(options), sampler.Uniform(2, options)).PerChunk(4)
				c.Neighbors.Fanout, c.FixedShapes, c.Rank, c.World = []int{2}, true, 2, 3
			},
			"features": func(c *loader.Config) {
				c.Dense = []embedding.Dense{{Name: "ramp", Width: 1, Values: make([]float32, testNodes)}}
				for node := range testNodes {
					c.Dense[0].Values[node] = float32(node)
				}
				c.Bins = []loader.Binning{{Field: loader.DenseField(0), Cuts: [][]float32{{10, 30}}}}
			},
			"only padding": func(c *loader.Config) { c.BatchSize, c.Rank, c.World = 100, 1, 2 },
		} {
			for _, zstd := range []bool{false, true} {
				t.Run(fmt.Sprint(name, " zstd=", zstd), func(t *testing.T) {
					f := newFixture(t, func(c *loader.Config) { change(c); c.Device = dev })
					f.config.Zstd = zstd
					d := f.start(nil)
					onCPU := newFixture(t, change)
					onCPU.dir = f.dir
					onCPU.read(0, -1)
					check(t, d.wait())
				})
			}
		}
	})
}

func TestArrowsOwnReaderOpensTheFiles(t *testing.T) {
	for _, zstd := range []bool{false, true} {
		f := newFixture(t, nil)
		f.config.Zstd = zstd
		f.archive()
		paths, err := filepath.Glob(f.path("*.arrow"))
		check(t, err)
		if want := f.path("000000000003-000000000006.arrow"); len(paths) != 7 || paths[1] != want {
			t.Fatalf("got %v, want 7 files of which the second is %s", paths, want)
		}
		var got []*loader.Batch
		for _, path := range paths {
			content, err := os.ReadFile(path)
			check(t, err)
			file, err := ipc.NewFileReader(strings.NewReader(string(content)))
			check(t, err)
			for i := range file.NumRecords() {
				record, err := file.RecordAt(i)
				check(t, err)
				b, err := loader.FromRecord(record)
				check(t, err)
				got = append(got, b)
			}
		}
		f.compare(got, 0, -1)
	}
}

func TestRanksMakeEqualNumbersOfSteps(t *testing.T) {
	for _, c := range []struct{ batch, world, want int }{{10, 3, 8}, {50, 4, 2}, {100, 3, 2}} {
		dir, edges := memoryDir(t), 0
		for rank := range c.world {
			f := newFixture(t, func(config *loader.Config) { config.BatchSize, config.Rank, config.World = c.batch, rank, c.world })
			f.dir = dir
			f.start(nil)
			got := f.read(0, -1)
			if len(got) != c.want {
				t.Errorf("%+v: rank %d makes %d steps", c, rank, len(got))
			}
			for _, b := range got {
				edges += len(b.Src)
			}
		}
		if edges != 200 {
			t.Errorf("%+v: two epochs have %d edges, want 200", c, edges)
		}
	}
}

func TestTheCheckpointIsTheTruth(t *testing.T) {
	f := newFixture(t, func(c *loader.Config) { c.Rank, c.World = 1, 3 })
	f.config.Stay, f.config.Span.From, f.config.BatchesPerFile = true, 3, 2
	d := f.start(nil)
	// Back to freed files, into the middle of one, between two rounds as after a change of
	// world size, far ahead, before the feed's start, and at its end.
	for _, position := range []int64{3, 3, 6, 4, 5, 17, 0, 10, 20, 25, 9} {
		f.read(position, 3)
		f.read(position, -1)
	}
	if stats := d.Stats(); stats.Rewinds == 0 {
		t.Errorf("no rewind in %+v", stats)
	}
	if err := d.stop(); !errors.Is(err, context.Canceled) {
		t.Errorf("a daemon that stays ended with %v", err)
	}
}

func TestAnOlderReaderCannotFreeFiles(t *testing.T) {
	f := newFixture(t, nil)
	d := f.start(nil)
	older, stopOlder := iter.Pull2(f.open(ReadOptions{}).Batches(t.Context(), 0))
	defer stopOlder()
	_, err, _ := older()
	check(t, err)
	newer, stopNewer := iter.Pull2(f.open(ReadOptions{}).Batches(t.Context(), 0))
	defer stopNewer()
	_, err, _ = newer()
	check(t, err)

	for more := true; err == nil && more; {
		_, err, more = older()
	}
	if !errors.Is(err, ErrSuperseded) {
		t.Errorf("the older reader ended with %v", err)
	}
	eventually(t, "the daemon sees the newer reader", func() bool { return d.Stats().Generation == 2 })
	if _, err := os.Stat(f.path(batchFile{from: 0, to: 3}.name())); err != nil || d.Stats().Position != 0 {
		t.Errorf("the older reader's progress counted: %v, %+v", err, d.Stats())
	}
}

func TestTheDaemonKeepsWithinItsLimits(t *testing.T) {
	for _, c := range []struct {
		ahead, perFile int
		budget         int64
		zstd           bool
	}{{1, 1, 1 << 30, false}, {3, 2, 1 << 30, false}, {4, 1, 1 << 30, false}, {100, 100, 40_000, false}, {100, 100, 40_000, true}, {1, 100, 25_000, false}, {5, 5, 15_000, false}} {
		f := newFixture(t, nil)
		f.config.Span = f.loader.Epochs(0, 5)
		f.config.Ahead, f.config.BatchesPerFile, f.config.Budget, f.config.Zstd, f.config.Stay = c.ahead, c.perFile, c.budget, c.zstd, true
		var mostFiles int
		var mostBytes int64
		d := f.start(func(op, _ string) error {
			if op == "sync" {
				files, bytes := f.usage()
				mostFiles, mostBytes = max(mostFiles, files), max(mostBytes, bytes)
			}
			return nil
		})
		eventually(t, "there is a file", func() bool { return d.Stats().LeadFiles > 0 })
		time.Sleep(20 * time.Millisecond) // time to overshoot
		f.read(0, 20)
		f.read(1, -1)
		eventually(t, "all is freed", func() bool { files, _ := f.usage(); return files == 0 })
		_ = d.stop()
		if mostFiles > c.ahead || mostBytes > c.budget || mostBytes == 0 {
			t.Errorf("%+v: the folder had %d files and %d bytes", c, mostFiles, mostBytes)
		}
	}
}

func TestABudgetBelowOneBatchIsRefusedAtOnce(t *testing.T) {
	f := newFixture(t, nil)
	f.config.Budget = 1000
	wantError(t, f.serve(t.Context(), nil), "--budget", "1000 B")
	if _, err := os.Stat(f.dir); err == nil {
		t.Error("a daemon that never served left its folder")
	}
}

func TestARestartedDaemonCarriesOn(t *testing.T) {
	f := newFixture(t, nil)
	first := f.start(nil)
	f.read(0, 6)
	eventually(t, "two more files are written", func() bool { return first.Stats().Batches == 12 })
	_ = first.stop()

	f.config.BatchesPerFile = 4
	second := f.start(nil)
	f.read(6, -1)
	check(t, second.wait())
	if stats := second.Stats(); stats.Batches != 8 || stats.Rewinds != 0 {
		t.Errorf("the second daemon should write only the last 8 batches: %+v", stats)
	}
}

func TestAnArchiveIsKeptAndItsGapsAreFilled(t *testing.T) {
	f := newFixture(t, nil)
	f.archive()
	f.read(0, -1)
	for _, gone := range []batchFile{{from: 0, to: 3}, {from: 9, to: 12}} {
		check(t, os.Remove(f.path(gone.name())))
	}
	f.config.Archive, f.config.BatchesPerFile = true, 2
	d := f.start(nil)
	check(t, d.wait())
	if files, _ := f.usage(); files != 9 || d.Stats().Batches != 6 {
		t.Errorf("got %d files after %+v, want 9 after 6 batches", files, d.Stats())
	}
	f.read(0, -1)
	f.read(7, -1)
}

func TestAFileDeletedByHandIsWrittenAgain(t *testing.T) {
	f := newFixture(t, nil)
	d := f.start(nil)
	eventually(t, "the daemon is ahead", func() bool { return d.Stats().LeadFiles == 2 })
	check(t, os.Remove(f.path(batchFile{from: 3, to: 6}.name())))
	f.read(0, -1)
}

func TestOtherDaemonsAreRefused(t *testing.T) {
	f := newFixture(t, nil)
	d := f.start(nil)
	if err := f.serve(t.Context(), nil); !errors.Is(err, ErrBusy) {
		t.Errorf("a second daemon got %v", err)
	}
	f.read(0, 4)
	_ = d.stop()
	before := snapshot(t, f.dir)

	refused := func(want string, changeLoader func(*loader.Config), change func(*Config)) {
		other := newFixture(t, changeLoader)
		if other.dir = f.dir; change != nil {
			change(&other.config)
		}
		wantError(t, other.serve(t.Context(), nil), "other data or settings", want)
	}
	refused(`seed was "1" and is "2"`, func(c *loader.Config) { c.Seed = 2 }, nil)
	refused("table 0", func(c *loader.Config) { c.Tables[0].Indices[0]++ }, nil)
	refused(`world size was "1" and is "2"`, func(c *loader.Config) { c.Rank, c.World = 1, 2 }, nil)
	refused("end step", nil, func(c *Config) { c.Span.To = 10 })
	refused("labels of words", nil, func(c *Config) { c.Labels[1].Text[0] = 'z' })
	if after := snapshot(t, f.dir); !maps.Equal(before, after) {
		t.Error("a refused daemon changed the feed")
	}
}

func TestOtherPeoplesFilesAreLeftAlone(t *testing.T) {
	put := func(f *fixture, name string) {
		check(t, os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
		check(t, os.WriteFile(f.path(name), []byte("mine"), 0o666))
	}
	intact := func(f *fixture, name string) {
		if content, err := os.ReadFile(f.path(name)); string(content) != "mine" {
			t.Errorf("%s is now %q, %v", name, content, err)
		}
	}
	f := newFixture(t, nil)
	bystanders := []string{"notes.txt", "0-3.arrow", "0000000000000-000000000003.arrow", "x.tmp", "reader/notes", "../000000000000-000000000003.arrow"}
	for _, name := range bystanders {
		put(f, name)
	}
	d := f.start(nil)
	f.read(0, -1)
	check(t, d.wait())
	for _, name := range bystanders {
		intact(f, name)
	}

	for _, name := range []string{"000000000000-000000000003.arrow", "../manifest.json", "../labels-words.feather", endName, tempName, heartbeatName} {
		f := newFixture(t, nil)
		put(f, name)
		wantError(t, f.serve(t.Context(), nil), filepath.Base(name))
		intact(f, name)
	}

	f = newFixture(t, nil)
	d = f.start(nil)
	eventually(t, "the daemon is ahead", func() bool { return d.Stats().LeadFiles == 2 })
	put(f, "000000000006-000000000009.arrow")
	f.read(0, 3)
	wantError(t, d.wait(), "in the way")
	intact(f, "000000000006-000000000009.arrow")
}

func TestStatsCountWhatWasServed(t *testing.T) {
	f := newFixture(t, nil)
	f.config.Stay = true
	d := f.start(func(op, _ string) error {
		if op == "sync" {
			time.Sleep(10 * time.Millisecond)
		}
		return nil
	})
	var bad int64
	for _, b := range f.read(0, -1) {
		bad += b.Faults[0].Bad
	}
	eventually(t, "the end is acknowledged", func() bool { return d.Stats().Position == 20 })
	s := d.Stats()
	if s.Batches != 20 || s.Files != 7 || s.BadIndices["tags"] != bad || bad == 0 || s.LeadBatches != 0 || s.ReaderWaited == 0 {
		t.Errorf("got %+v, with %d bad indices read", s, bad)
	}
}

func TestATablesRowsCoverEveryIndex(t *testing.T) {
	for _, reserved := range []*int64{nil, new(int64(7)), new(int64(50))} {
		f := newFixture(t, func(c *loader.Config) { c.Tables[0].OnBad, c.Tables[0].Reserved = embedding.Reserve, reserved })
		f.archive()
		highest := int64(49)
		for _, b := range f.read(0, -1) {
			highest = max(highest, slices.Max(b.Bags.Indices))
		}
		if got := f.open(ReadOptions{}).Manifest().Tables[0].Rows; got != highest+1 {
			t.Errorf("the table has %d rows, and its highest is %d", got, highest)
		}
	}
}

func TestLabelsComeBack(t *testing.T) {
	f := newFixture(t, nil)
	f.archive()
	got, err := f.open(ReadOptions{}).Labels()
	check(t, err)
	for i := range got {
		got[i].Hash = ""
	}
	if !reflect.DeepEqual(got, testLabels()) {
		t.Errorf("got %+v", got)
	}
}

func TestLaunched(t *testing.T) {
	// The Python reader is held to the same cases.
	var cases []struct {
		Env   map[string]string
		Place Place
		Error string
	}
	text, err := os.ReadFile("testdata/launchers.json")
	check(t, err)
	check(t, json.Unmarshal(text, &cases))
	for _, c := range cases {
		t.Run(fmt.Sprint(c.Env), func(t *testing.T) {
			for _, other := range cases {
				for name := range other.Env {
					t.Setenv(name, c.Env[name])
				}
			}
			got, err := Launched()
			if c.Error != "" {
				wantError(t, err, c.Error)
			} else if err != nil || got != c.Place {
				t.Errorf("got %+v, %v, want %+v", got, err, c.Place)
			}
		})
	}
}
