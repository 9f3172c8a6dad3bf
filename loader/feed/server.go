package feed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/edgefeed/edgefeed/loader"
)

// server is one call of Serve. It has a single rule: keep an unbroken chain of files from
// the reader's position, as long as the limits allow, and nothing else. Resuming,
// rewinding, skipping ahead and freeing disk all follow from that.
type server struct {
	*Daemon
	Config
	loader   *loader.Loader
	manifest *Manifest

	mark mark
	// chain leads from the reader's position, or an archive's start, to frontier.
	chain    []batchFile
	frontier int64
	// later is an archive's files beyond a gap.
	later []batchFile
	// spent is the files that are of no more use. They go when the daemon waits or needs room.
	spent []batchFile
}

// errMoved ends a run of files whose start is no longer the frontier.
var errMoved = errors.New("the reader has moved")

func (s *server) run(ctx context.Context) error {
	if err := s.takeUp(); err != nil {
		return err
	}
	for {
		var err error
		if s.frontier < s.Span.To {
			err = s.writeFiles(ctx)
		} else {
			s.Logger.Info("wrote the last file", "position", s.frontier)
			if err = s.await(ctx, s.unneeded); err == nil {
				return s.deleteSpent(0)
			}
		}
		if isDiskFull(err) {
			err = s.awaitDisk(ctx, err)
		}
		if err != nil && !errors.Is(err, errMoved) {
			return err
		}
	}
}

// unneeded reports whether a reader can do without the daemon, once all is written.
func (s *server) unneeded() bool {
	whole := len(s.chain) > 0 && s.chain[0].from == s.Span.From
	return !s.Stay && (whole || len(s.chain) == 0)
}

// takeUp finds what an earlier daemon left.
func (s *server) takeUp() error {
	const reserveSize = 16 << 10
	if err := errors.Join(s.folder.remove(endName), s.folder.remove(tempName)); err != nil {
		return err
	}
	files, err := listBatchFiles(s.folder)
	if err != nil {
		return err
	}
	// The name alone does not show that a file is ours to serve, or to delete.
	for i, f := range files {
		mapped, err := mapArrow(s.folder, f.name(), batchTag(s.manifest, s.rank, f.from))
		if err != nil {
			return err
		}
		files[i].batches, files[i].bytes = int64(mapped.records()), int64(len(mapped.data))
		mapped.close()
	}
	if err := s.findMark(); err != nil {
		return err
	}
	if s.Archive {
		if err := s.folder.put(archiveName, 0); err != nil {
			return err
		}
	}
	s.later = files
	s.rechain()
	if err := s.deleteSpent(0); err != nil {
		return err
	}
	// On a full disk the files that are there must still be served, since that frees it.
	if err := s.folder.put(reserveName, reserveSize); err != nil && !isDiskFull(err) {
		return err
	}
	s.update(func(stats *Stats) {
		stats.Serving, stats.BadIndices = true, map[string]int64{}
		for _, table := range s.Tables {
			stats.BadIndices[table.Name] = 0
		}
	})
	s.Logger.Info("serving", "folder", s.folder.path, "world", s.manifest.World, "position", s.frontier, "end", s.Span.To, "files", len(s.chain))
	return nil
}

// findMark reads the mark, or makes the first.
func (s *server) findMark() error {
	for range 2 { // a listing can miss a mark that is being renamed
		m, found, err := readMark(s.folder)
		if s.mark = m; found || err != nil {
			return err
		}
	}
	s.mark = mark{position: s.Span.From}
	if err := s.folder.makeFolder(markFolder); err != nil {
		return err
	}
	return s.folder.put(s.mark.name(), 0)
}

// rechain sorts the files into the chain and the rest.
func (s *server) rechain() {
	files := slices.Concat(s.spent, s.chain, s.later)
	sortFiles(files)
	s.spent, s.chain, s.later, s.frontier = nil, nil, nil, s.mark.position
	if s.Archive {
		s.frontier = s.Span.From
	}
	for _, f := range files {
		switch {
		case f.covers(s.frontier) && s.manifest.reaches(f.from, s.frontier) && (!s.Archive || f.from == s.frontier):
			s.chain, s.frontier = append(s.chain, f), f.to
		case s.Archive && s.manifest.reaches(s.frontier, f.from):
			s.later = append(s.later, f)
		default:
			s.spent = append(s.spent, f)
		}
	}
	s.report()
}

// deleteSpent leaves at most so many spent files, the last ones.
func (s *server) deleteSpent(keep int) error {
	for ; len(s.spent) > keep; s.spent = s.spent[1:] {
		if err := s.folder.remove(s.spent[0].name()); err != nil {
			return err
		}
	}
	return nil
}

// report puts the mark and the lead in the stats.
func (s *server) report() {
	var lead batchFile
	var files int64
	for _, f := range slices.Backward(s.chain) {
		if f.to <= s.mark.position {
			break
		}
		lead.batches, lead.bytes, files = lead.batches+f.batches, lead.bytes+f.bytes, files+1
	}
	s.update(func(stats *Stats) {
		stats.Generation, stats.Position, stats.ReaderWaited = s.mark.generation, s.mark.position, s.mark.waited
		stats.LeadBatches, stats.LeadFiles, stats.LeadBytes = lead.batches, files, lead.bytes
	})
}

// follow acts on the reader's mark, and returns errMoved if that changed the frontier.
func (s *server) follow() error {
	was, frontier := s.mark, s.frontier
	m, found, err := readMark(s.folder)
	if err != nil {
		return err
	}
	if found && m.generation >= was.generation {
		s.mark = m
	}
	if s.mark.generation != was.generation {
		s.Logger.Info("a reader opened", "generation", s.mark.generation, "position", s.mark.position)
	}
	if s.Archive && len(s.later) == 0 {
		if s.mark != was {
			s.report()
		}
		return nil
	}
	if !s.Archive && len(s.chain) > 0 {
		// If someone has deleted the file that the reader needs, each would wait for the other.
		if there, err := s.folder.exists(s.chain[0].name()); err != nil {
			return err
		} else if !there {
			s.chain = s.chain[1:]
		}
	}
	if s.rechain(); s.frontier == frontier {
		return nil
	}
	// A file that is out of turn may have the name of one that is now to be written.
	if err := s.deleteSpent(0); err != nil {
		return err
	}
	if !s.Archive {
		s.Logger.Info("rewinding", "from", frontier, "to", s.frontier)
		s.update(func(stats *Stats) { stats.Rewinds++ })
	}
	return errMoved
}

// await follows the reader until ready.
func (s *server) await(ctx context.Context, ready func() bool) error {
	for since := time.Now(); ; {
		if err := s.follow(); err != nil || ready() {
			return err
		}
		if err := s.deleteSpent(0); err != nil {
			return err
		}
		if err := pause(ctx, since); err != nil {
			return err
		}
	}
}

func isDiskFull(err error) bool {
	_, fromFile := errors.AsType[*fs.PathError](err)
	return fromFile && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT))
}

// awaitDisk waits for the reader to free a file. If it has none to free, waiting would
// only hide the problem from it.
func (s *server) awaitDisk(ctx context.Context, cause error) error {
	if len(s.spent) > 0 {
		return s.deleteSpent(0)
	}
	files := len(s.chain)
	if s.Archive || files == 0 {
		return fmt.Errorf("the disk is full (%w): free some space, or lower --batches-per-file, and serve again to carry on", cause)
	}
	s.Logger.Warn("the disk is full; waiting for the reader to free a file", "error", cause)
	s.update(func(stats *Stats) { stats.DiskFull = true })
	defer s.update(func(stats *Stats) { stats.DiskFull = false })
	return s.await(ctx, func() bool { return len(s.chain) < files })
}

func (s *server) checkBudget(fileBytes int64) error {
	if !s.Archive && fileBytes > s.Budget {
		return fmt.Errorf("a file with one batch takes up to %s, and Budget (--budget) is %s",
			humanize.IBytes(uint64(fileBytes)), humanize.IBytes(uint64(s.Budget)))
	}
	return nil
}
