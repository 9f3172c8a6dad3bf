package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"log/slog"
	"slices"
	"time"

	"github.com/edgefeed/edgefeed/loader"
)

// The defaults of ReadOptions.
const (
	DefaultTimeout = 30 * time.Second
	DefaultMaxWait = 30 * time.Minute
)

// ReadOptions says which rank to read, and how long to wait for it.
type ReadOptions struct {
	Rank int
	// Timeout is how long to wait without a heartbeat. It leaves a supervisor time to start
	// the daemon, or to start it again.
	Timeout time.Duration
	// MaxWait is how long to wait for one file from a daemon that is alive.
	MaxWait time.Duration
	// Logger, which may be nil, hears of long waits.
	Logger *slog.Logger

	inject func(op, path string) error
}

// Reader reads one rank of a feed. A rank has one reader at a time: each loop takes over
// from those before it, in any process.
type Reader struct {
	options      ReadOptions
	feed, folder folder
	manifest     *Manifest
	// oldEnd is the end marker from before Open, which a new daemon may yet replace.
	oldEnd endMarker
}

// Open waits for the feed in dir to have a manifest.
func Open(ctx context.Context, dir string, options ReadOptions) (*Reader, error) {
	if options.Rank < 0 || options.Timeout < 0 || options.MaxWait < 0 {
		return nil, fmt.Errorf("the settings Rank (%d), Timeout (%v) and MaxWait (%v) cannot be negative", options.Rank, options.Timeout, options.MaxWait)
	}
	options.Timeout, options.MaxWait = cmp.Or(options.Timeout, DefaultTimeout), cmp.Or(options.MaxWait, DefaultMaxWait)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	r := &Reader{options: options, feed: folder{dir, options.inject}, folder: folder{rankFolder(dir, options.Rank), options.inject}}
	var err error
	if r.oldEnd, err = r.readEnd(); err != nil {
		return nil, err
	}
	err = r.await(ctx, "the manifest", func() (_ bool, err error) {
		r.manifest, err = readManifest(r.feed)
		return err == nil, unlessMissing(err)
	})
	if err != nil {
		return nil, err
	}
	if options.Rank >= r.manifest.World {
		return nil, fmt.Errorf("the feed in %s has no rank %d: its world size is %d", dir, options.Rank, r.manifest.World)
	}
	return r, nil
}

// Manifest returns the feed's description, which must not be changed. Its Fingerprint
// makes and checks resume tokens.
func (r *Reader) Manifest() *Manifest { return r.manifest }

// Labels reads the labels that the manifest lists.
func (r *Reader) Labels() ([]Labels, error) {
	var all []Labels
	for _, info := range r.manifest.Labels {
		labels, err := readLabels(r.feed, info, r.manifest.ID)
		if err != nil {
			return nil, err
		}
		all = append(all, labels)
	}
	return all, nil
}

// Batches yields what loader.Batches would from a position to the feed's end. The position
// is the manifest's From, or the Next of the last batch that was trained on. An error is
// the last thing yielded.
func (r *Reader) Batches(ctx context.Context, position int64) iter.Seq2[*loader.Batch, error] {
	return r.stream(ctx, position, (*loader.Batch).Clone)
}

// Borrow is Batches without the copy. A batch is a read-only view of a mapped file, valid
// only inside the loop's body: using its lists later ends the process.
func (r *Reader) Borrow(ctx context.Context, position int64) iter.Seq2[*loader.Batch, error] {
	return r.stream(ctx, position, func(b *loader.Batch) *loader.Batch { return b })
}

func (r *Reader) stream(ctx context.Context, position int64, view func(*loader.Batch) *loader.Batch) iter.Seq2[*loader.Batch, error] {
	return func(yield func(*loader.Batch, error) bool) {
		p := &pass{Reader: r, position: position, wanted: true}
		err := p.run(ctx, func(b *loader.Batch) bool { return yield(view(b), nil) })
		if err != nil && p.wanted {
			yield(nil, err)
		}
	}
}

// pass is one loop over a feed, and one generation of its mark.
type pass struct {
	*Reader
	position int64
	// wanted is false once the caller has left the loop.
	wanted bool
	// mark is as last written, if generation is not 0.
	mark mark
	// mute says why the daemon cannot hear this reader, which may still read the files that
	// are there.
	mute error
	// unreported is time waited that is not in the mark yet.
	unreported time.Duration
	// files is from the last listing, less those passed.
	files []batchFile
}

func (p *pass) run(ctx context.Context, yield func(*loader.Batch) bool) error {
	if p.position < 0 {
		return fmt.Errorf("cannot start at step %d: steps count from 0", p.position)
	}
	for {
		if err := p.acknowledge(); err != nil || !p.wanted || p.position >= p.manifest.To {
			return err
		}
		var f batchFile
		var mapped *mappedArrow
		looked := time.Now()
		err := p.await(ctx, fmt.Sprint("step ", p.position), func() (_ bool, err error) {
			if f, mapped, err = p.mapNext(); mapped != nil || err != nil {
				return true, err
			}
			p.unreported, looked = p.unreported+time.Since(looked), time.Now()
			if p.mark.generation == 0 || p.unreported > time.Second/4 {
				err = p.acknowledge()
			}
			return false, cmp.Or(err, p.mute)
		})
		if err != nil {
			return err
		}
		if err := p.deliver(ctx, f, mapped, yield); err != nil {
			return err
		}
	}
}

// acknowledge puts the position in the mark. The first time, it takes the mark over.
func (p *pass) acknowledge() error {
	for p.mute == nil {
		old, found, err := readMark(p.folder)
		if err != nil || !found {
			return err // before the daemon has made one, the caller tries again
		}
		next := mark{p.mark.generation, p.position, old.waited + p.unreported}
		if next.generation == 0 {
			next.generation = old.generation + 1
		} else if old.generation > next.generation {
			p.mute = fmt.Errorf("%s: %w", p.folder.path, ErrSuperseded)
			break
		}
		switch err := p.folder.rename(old.name(), next.name()); {
		case err == nil:
			p.mark, p.unreported = next, 0
			return nil
		case isReadOnly(err):
			p.mute = fmt.Errorf("the files from step %d are not there, and this reader cannot ask for them: %w", p.position, err)
		case !errors.Is(err, fs.ErrNotExist):
			return err
		}
	}
	return nil
}

// mapNext maps the file that has the batch at the position, if there is one.
func (p *pass) mapNext() (batchFile, *mappedArrow, error) {
	for listed := false; ; listed = true {
		for i, f := range p.files {
			if !f.covers(p.position) || !p.manifest.reaches(f.from, p.position) {
				continue
			}
			mapped, err := mapArrow(p.folder, f.name(), batchTag(p.manifest, p.options.Rank, f.from))
			if !errors.Is(err, fs.ErrNotExist) {
				p.files = p.files[i+1:]
				return f, mapped, err
			}
		}
		if listed {
			return batchFile{}, nil, nil
		}
		var err error
		if p.files, err = listBatchFiles(p.folder); err != nil {
			return batchFile{}, nil, err
		}
		p.files = slices.DeleteFunc(p.files, func(f batchFile) bool { return f.to <= p.position })
	}
}

// deliver yields a file's batches from the position on.
func (p *pass) deliver(ctx context.Context, f batchFile, mapped *mappedArrow, yield func(*loader.Batch) bool) error {
	defer mapped.close()
	schema, err := p.manifest.arrowSchema()
	if err != nil {
		return err
	}
	damaged := func(cause error) error { return foreignFile(p.folder.join(f.name()), cause) }
	at := f.from
	for i := 0; i < mapped.records() && p.wanted; i++ {
		b, err := mapped.batch(i, schema)
		if err != nil {
			return damaged(err)
		}
		if b.Next <= at || b.Next > f.to || (!b.Padding() && b.Step != at+int64(p.options.Rank)) {
			return damaged(fmt.Errorf("step %d is out of place", b.Step))
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		due := at == p.position
		if at = b.Next; due {
			p.position = at
			p.wanted = yield(b)
		}
	}
	if p.wanted && p.position != f.to {
		return damaged(fmt.Errorf("it has no batch at step %d", p.position))
	}
	return nil
}
