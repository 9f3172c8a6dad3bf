package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/edgefeed/edgefeed/loader"
)

// ErrBusy is the result of claiming a rank that a running daemon has.
var ErrBusy = errors.New("another daemon is already serving it")

// The defaults of Config.
const (
	DefaultAhead          = 8
	DefaultBatchesPerFile = 64
	DefaultBudget         = 1 << 30
)

// Config says what a daemon serves and how far ahead. Span, Layout and Labels are part of
// the feed; the rest may change when it is resumed.
type Config struct {
	// Span is the steps to serve. A reader's checkpoint may start it elsewhere.
	Span loader.Span
	// Layout is for readers and for Stats. LayoutOf makes one.
	Layout
	// Labels are stored beside the manifest.
	Labels []Labels

	// Ahead is the most files, and Budget the most bytes, that the daemon keeps for the
	// reader. Both include the file being written.
	Ahead  int
	Budget int64
	// BatchesPerFile is a limit: a file also ends when it nears its share of Budget.
	BatchesPerFile int
	// Archive writes the whole span at once and keeps it, whatever readers do. Ahead and
	// Budget do not apply.
	Archive bool
	// Zstd compresses the files, which readers must then copy.
	Zstd bool
	// Stay keeps serving after the last batch until the context ends, for a trainer that
	// may still go back to a checkpoint.
	Stay bool
	// Logger may be nil.
	Logger *slog.Logger
}

func (c *Config) setDefaults() error {
	switch {
	case c.Span.From < 0:
		return fmt.Errorf("cannot start at step %d: steps count from 0", c.Span.From)
	case c.Ahead < 0 || c.Budget < 0 || c.BatchesPerFile < 0:
		return fmt.Errorf("the settings Ahead (%d), Budget (%d) and BatchesPerFile (%d) cannot be negative", c.Ahead, c.Budget, c.BatchesPerFile)
	case c.Archive && c.Stay:
		return errors.New("an archive never rewinds, so it has nothing to Stay for")
	}
	c.Ahead, c.Budget = cmp.Or(c.Ahead, DefaultAhead), cmp.Or(c.Budget, DefaultBudget)
	c.BatchesPerFile = cmp.Or(c.BatchesPerFile, DefaultBatchesPerFile)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return nil
}

// Daemon holds one rank of a feed: its lock and its heartbeat. Claim it before loading the
// data, so that readers know to wait however long that takes.
type Daemon struct {
	feed, folder folder
	rank         int
	timing       timing
	lock         *flock.Flock
	// made is the folders that Claim made, innermost first.
	made []string
	// alive ends with Close, or with the error that stopped the heartbeat.
	alive   context.Context
	stop    context.CancelCauseFunc
	beating sync.WaitGroup

	mu    sync.Mutex
	stats Stats
}

// timing is shortened by tests.
type timing struct {
	heartbeat time.Duration
	// lockPatience lets a daemon that was just killed release its lock.
	lockPatience time.Duration
	// lastWord lets waiting readers see an end marker that is about to be removed.
	lastWord time.Duration
}

// Claim takes a rank of the feed in dir, which it makes if need be. It fails with ErrBusy
// if a daemon has that rank.
func Claim(dir string, rank int) (*Daemon, error) {
	return claim(folder{path: dir}, rank, timing{heartbeat: 250 * time.Millisecond, lockPatience: time.Second, lastWord: 300 * time.Millisecond})
}

func claim(feed folder, rank int, timing timing) (*Daemon, error) {
	if rank < 0 {
		return nil, fmt.Errorf("the rank is %d, and ranks count from 0", rank)
	}
	d := &Daemon{feed: feed, folder: folder{rankFolder(feed.path, rank), feed.inject}, rank: rank, timing: timing}
	for path := d.folder.path; isMissing(path); path = filepath.Dir(path) {
		d.made = append(d.made, path)
	}
	if err := d.folder.makeFolder(""); err != nil {
		return nil, err
	}
	if err := d.checkFolderIsOurs(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), timing.lockPatience, fmt.Errorf("%s: %w", d.folder.path, ErrBusy))
	defer cancel()
	var err error
	if d.lock, err = lock(ctx, d.folder, lockName); err != nil {
		return nil, err
	}
	d.alive, d.stop = context.WithCancelCause(context.Background())
	if err := d.folder.put(heartbeatName, 0); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.update(func(s *Stats) { s.Heartbeat = time.Now() })
	d.beating.Go(d.beat)
	return d, nil
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist) && path != filepath.Dir(path)
}

// checkFolderIsOurs keeps a daemon from writing over files that only share its names.
// Every daemon makes the lock before anything else.
func (d *Daemon) checkFolderIsOurs() error {
	names, err := d.folder.list("")
	if err != nil || slices.Contains(names, lockName) {
		return err
	}
	for _, name := range []string{heartbeatName, endName, reserveName, tempName} {
		if slices.Contains(names, name) {
			return foreignFile(d.folder.join(name), nil)
		}
	}
	return nil
}

// lock waits for a lock that the system releases however the process ends.
func lock(ctx context.Context, in folder, name string) (*flock.Flock, error) {
	l := flock.New(in.join(name), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	for since := time.Now(); ; {
		var locked bool
		err := in.do("lock", name, func(path string) (err error) {
			if locked, err = l.TryLock(); !locked {
				return err
			}
			// A daemon that left an unused folder may have removed the file just locked.
			held, _ := l.Stat()
			named, _ := os.Stat(path)
			if locked = os.SameFile(held, named); !locked {
				return l.Unlock()
			}
			return nil
		})
		if locked || err != nil {
			return l, err
		}
		if err := pause(ctx, since); err != nil {
			return nil, err
		}
	}
}

func (d *Daemon) beat() {
	ticker := time.NewTicker(d.timing.heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-d.alive.Done():
			return
		case <-ticker.C:
		}
		if err := d.folder.touch(heartbeatName); err != nil {
			d.stop(fmt.Errorf("the heartbeat stopped: %w", err))
			return
		}
		d.update(func(s *Stats) { s.Heartbeat = time.Now() })
	}
}

// Fail takes the place of Serve, and tells readers why the data could not be loaded.
func (d *Daemon) Fail(reason error) error { return d.leave(failed, reason.Error()) }

// neverServed reports whether the rank's folder has only what Claim and Fail put there.
func (d *Daemon) neverServed() bool {
	names, err := d.folder.list("")
	names = slices.DeleteFunc(names, func(name string) bool { return name == endName })
	return err == nil && slices.Equal(names, []string{heartbeatName, lockName})
}

// Close releases the rank, after Serve has returned. If the rank was never served, it
// leaves nothing behind, so only readers that are already waiting hear of a failure.
func (d *Daemon) Close() error {
	d.stop(errors.New("the daemon is closed"))
	d.beating.Wait()
	if d.lock.Locked() && d.neverServed() {
		if told, _ := d.folder.exists(endName); told {
			time.Sleep(d.timing.lastWord)
		}
		// What stays, such as a folder that another rank has come to use, does no harm.
		for _, path := range append([]string{d.folder.join(endName), d.folder.join(heartbeatName), d.folder.join(lockName)}, d.made...) {
			_ = os.Remove(path)
		}
	}
	return d.lock.Unlock()
}

// Serve writes the loader's batches, starting or resuming the feed. It refuses a feed made
// with other data or settings, and leaves that as it was.
//
// It returns nil once no reader can need it: when the reader has acknowledged the last
// batch, or when every file from the first to the last is in the folder. If the context
// ends first, it returns the context's error. Either way readers are told.
func (d *Daemon) Serve(ctx context.Context, ld *loader.Loader, config Config) error {
	if err := config.setDefaults(); err != nil {
		return err
	}
	if err := context.Cause(d.alive); err != nil {
		return err
	}
	serving, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.alive, cancel)()

	s := &server{Daemon: d, Config: config, loader: ld}
	if err := s.join(serving); err != nil {
		if err = cmp.Or(context.Cause(d.alive), err); ctx.Err() == nil && d.neverServed() {
			_ = d.Fail(err) // the first error matters more
		}
		return err
	}
	err := s.run(serving)
	state, reason := finished, ""
	switch {
	case err == nil:
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		state = stopped
	default:
		err = cmp.Or(context.Cause(d.alive), err)
		state, reason = failed, err.Error()
	}
	s.Logger.Info(state, "position", s.frontier, "batches", d.Stats().Batches)
	return cmp.Or(err, d.leave(state, reason))
}

func (d *Daemon) leave(state, reason string) error {
	end := endMarker{state, reason, time.Now().UTC().Format(time.RFC3339Nano)}
	if err := errors.Join(d.folder.remove(reserveName), d.folder.remove(endName)); err != nil {
		return err
	}
	if err := d.folder.publishJSON(endName, end); err != nil {
		return err
	}
	return d.folder.sync()
}
