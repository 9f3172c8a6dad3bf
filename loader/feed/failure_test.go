package feed

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/edgefeed/edgefeed/loader"
)

type injector = func(op, path string) error

// failing fails the nth operation, or with crash every one from there on, which leaves the
// folder as a kill would.
func failing(n int64, err error, crash bool, fired *atomic.Value) injector {
	var count atomic.Int64
	return func(op, _ string) error {
		at := count.Add(1)
		if at == n {
			fired.Store(op)
		}
		if at == n || (crash && at > n) {
			return err
		}
		return nil
	}
}

// trainThroughFailures restarts both sides until a trainer has finished, as a supervisor
// would. The trainer saves a checkpoint after every fourth batch, and loses the rest when
// it fails. Each start asks for its failures anew.
func (f *fixture) trainThroughFailures(daemonFailures, readerFailures func() injector) {
	ctx, cancel := context.WithCancel(f.tb.Context())
	var supervisor sync.WaitGroup
	defer supervisor.Wait()
	defer cancel()
	f.config.Stay = true
	supervisor.Go(func() {
		for ctx.Err() == nil {
			_ = f.serve(ctx, daemonFailures())
		}
	})

	var trained []*loader.Batch
	train := func() error {
		trained = trained[:len(trained)/4*4]
		position := f.config.Span.From
		if len(trained) > 0 {
			position = trained[len(trained)-1].Next
		}
		r, err := Open(ctx, f.dir, ReadOptions{Rank: f.rank, MaxWait: 20 * time.Second, inject: readerFailures()})
		if err != nil {
			return err
		}
		more, err := take(r.Batches(ctx, position), -1)
		trained = append(trained, more...)
		return err
	}
	for err := train(); err != nil; err = train() {
		if !errors.Is(err, ErrFailed) && !errors.Is(err, syscall.EIO) && !errors.Is(err, syscall.ENOSPC) {
			f.tb.Fatal(err)
		}
	}
	f.compare(trained, f.config.Span.From, -1)
}

func TestFailingEachFileOperationInTurn(t *testing.T) {
	const daemonOps, readerOps = "mkdir list lock put read stat remove create write truncate sync close rename", "list read rename"
	for name, c := range map[string]struct {
		err           error
		crash, reader bool
		ops           string
	}{
		"daemon":           {err: syscall.EIO, ops: daemonOps},
		"daemon disk full": {err: syscall.ENOSPC, ops: daemonOps},
		"daemon crash":     {err: syscall.EIO, crash: true, ops: daemonOps},
		"reader":           {err: syscall.EIO, reader: true, ops: readerOps},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, nil)
			f.config.Span.To = 10
			hit := map[any]bool{}
			// Waiting makes the number of operations vary, so one miss is not the end.
			for n, misses := int64(1), 0; misses < 3; n++ {
				check(t, os.RemoveAll(f.dir))
				var fired atomic.Value
				first := failing(n, c.err, c.crash, &fired)
				once := func() (inject injector) {
					inject, first = first, nil
					return inject
				}
				if never := func() injector { return nil }; c.reader {
					f.trainThroughFailures(never, once)
				} else {
					f.trainThroughFailures(once, never)
				}
				if misses++; fired.Load() != nil {
					hit[fired.Load()], misses = true, 0
				}
			}
			for op := range strings.FieldsSeq(c.ops) {
				if !hit[op] {
					t.Errorf("no %s was failed", op)
				}
			}
		})
	}
}

func TestCrashingBothSidesAtRandom(t *testing.T) {
	for seed := range uint64(20) {
		f := newFixture(t, func(c *loader.Config) { c.Rank, c.World = int(seed%3), 3 })
		f.config.Span, f.config.Ahead, f.config.BatchesPerFile = f.loader.Epochs(0, 20), 1+int(seed%4), 1+int(seed%5)
		var fired atomic.Value
		crashes := func(stream uint64) func() injector {
			random := rand.New(rand.NewPCG(seed, stream))
			return func() injector { return failing(1+random.Int64N(150), syscall.EIO, true, &fired) }
		}
		if f.trainThroughFailures(crashes(1), crashes(2)); fired.Load() == nil {
			t.Errorf("seed %d: nothing crashed", seed)
		}
	}
}

// diskOf fails writes once the batch files take so many bytes.
func (f *fixture) diskOf(bytes int64) injector {
	return func(op, _ string) error {
		if _, used := f.usage(); op == "sync" && used > bytes {
			return syscall.ENOSPC
		}
		return nil
	}
}

func TestAFullDiskWaitsForTheReader(t *testing.T) {
	f := newFixture(t, nil)
	f.config.Ahead = 100
	d := f.start(f.diskOf(25_000))
	eventually(t, "the disk is full", func() bool { return d.Stats().DiskFull })
	f.read(0, -1)
	check(t, d.wait())
}

func TestADiskTooSmallForOneFileFailsWithTheReason(t *testing.T) {
	f := newFixture(t, nil)
	wantError(t, f.serve(t.Context(), f.diskOf(4000)), "the disk is full", "--batches-per-file")
	if files, _ := f.usage(); files != 0 {
		t.Errorf("%d files are left", files)
	}
	_, err := take(f.open(ReadOptions{Timeout: 20 * time.Millisecond}).Batches(t.Context(), 0), -1)
	wantError(t, err, "the daemon failed", "the disk is full")

	f.start(nil)
	f.read(0, -1)
}

func TestReadersTellWhatBecameOfTheDaemon(t *testing.T) {
	impatient := ReadOptions{Timeout: 50 * time.Millisecond}
	expect := func(t *testing.T, r *Reader, batches int, want error, phrases ...string) {
		t.Helper()
		got, err := take(r.Batches(t.Context(), 0), -1)
		if !errors.Is(err, want) || len(got) != batches {
			t.Errorf("got %d batches and %v, want %d and %v", len(got), err, batches, want)
		}
		wantError(t, err, phrases...)
	}
	// twoFiles starts a daemon and waits until it can write no more.
	twoFiles := func(t *testing.T, then injector) (*fixture, *running) {
		f := newFixture(t, nil)
		var armed atomic.Bool
		d := f.start(func(op, path string) error {
			if armed.Load() && then != nil {
				return then(op, path)
			}
			return nil
		})
		eventually(t, "the daemon is ahead", func() bool { return d.Stats().LeadFiles == 2 })
		armed.Store(true)
		return f, d
	}

	t.Run("never started", func(t *testing.T) {
		if _, err := Open(t.Context(), t.TempDir(), impatient); !errors.Is(err, ErrDead) {
			t.Error(err)
		}
	})
	t.Run("failed to load, which a reader that is waiting hears of", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "feed")
		var once sync.Once
		var d *Daemon
		failOnceWaitedFor := func(_, path string) (err error) {
			if filepath.Base(path) == manifestName {
				once.Do(func() {
					if d, err = claim(folder{path: dir}, 0, quickly); err == nil {
						err = d.Fail(errors.New("line 7 is bad"))
					}
				})
			}
			return err
		}
		_, err := Open(t.Context(), dir, ReadOptions{inject: failOnceWaitedFor})
		wantError(t, err, ErrFailed.Error(), "line 7 is bad")
		if check(t, d.Close()); !isMissing(dir) {
			t.Error("a daemon that never served left its folder")
		}
	})
	t.Run("killed", func(t *testing.T) {
		f, d := twoFiles(t, func(string, string) error { return syscall.EIO })
		wantError(t, d.wait(), "input/output")
		expect(t, f.open(impatient), 6, ErrDead)
	})
	t.Run("stopped", func(t *testing.T) {
		f, d := twoFiles(t, nil)
		_ = d.stop()
		expect(t, f.open(impatient), 6, ErrStopped)
	})
	t.Run("failed, which is reported without delay", func(t *testing.T) {
		var once sync.Once
		f, _ := twoFiles(t, func(op, _ string) (err error) {
			if op == "write" {
				once.Do(func() { err = errors.New("the disk is on fire") })
			}
			return err
		})
		expect(t, f.open(ReadOptions{Timeout: time.Hour}), 6, ErrFailed, "on fire")
	})
	t.Run("finished before the reader went back", func(t *testing.T) {
		f, d := twoFiles(t, nil)
		f.read(0, -1)
		check(t, d.wait())
		expect(t, f.open(impatient), 0, ErrStopped, "--stay")
	})
	t.Run("stuck", func(t *testing.T) {
		f, _ := twoFiles(t, func(op, _ string) error {
			if op == "write" {
				<-t.Context().Done()
			}
			return nil
		})
		expect(t, f.open(ReadOptions{MaxWait: 100 * time.Millisecond}), 6, ErrSlow)
	})
	t.Run("loading for longer than the timeout, after one that stopped", func(t *testing.T) {
		t.Parallel()
		f, d := twoFiles(t, nil)
		_ = d.stop()
		var once sync.Once
		f.start(func(_, path string) error {
			if filepath.Base(path) == manifestName {
				once.Do(func() { time.Sleep(1500 * time.Millisecond) })
			}
			return nil
		})
		expect(t, f.open(ReadOptions{Timeout: time.Second}), 20, nil)
	})
	t.Run("cancelled", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		if _, err := Open(ctx, t.TempDir(), ReadOptions{}); !errors.Is(err, context.DeadlineExceeded) {
			t.Error(err)
		}
	})
}

func TestAReadOnlyFeedGivesWhatIsThere(t *testing.T) {
	readOnly := ReadOptions{inject: func(op, _ string) error {
		if op == "rename" {
			return fs.ErrPermission
		}
		return nil
	}}
	f := newFixture(t, nil)
	f.archive()
	got, err := take(f.open(readOnly).Batches(t.Context(), 0), -1)
	check(t, err)
	f.compare(got, 0, -1)

	f = newFixture(t, nil)
	f.start(nil)
	_, err = take(f.open(readOnly).Batches(t.Context(), 0), -1)
	wantError(t, err, "cannot ask")
}

func TestADaemonWhoseFolderIsDeletedFails(t *testing.T) {
	f := newFixture(t, nil)
	d := f.start(nil)
	eventually(t, "the daemon is ahead", func() bool { return d.Stats().LeadFiles == 2 })
	check(t, os.Rename(f.dir, f.dir+"-gone"))
	if err := d.wait(); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}
