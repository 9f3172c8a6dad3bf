package feed

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/edgefeed/edgefeed/loader"
)

// openFile is the batch file being written.
type openFile struct {
	batchFile
	temp   *tempFile
	writer *arrowWriter
	// room is the bytes that further records may take.
	room int64
	// bad counts the bad indices of each table.
	bad []int64
}

// writeFiles extends the chain from the frontier to the end.
func (s *server) writeFiles(ctx context.Context) (err error) {
	var file *openFile
	defer func() {
		if file != nil {
			file.temp.discard()
		}
	}()
	finish := func() error {
		err := s.commit(file)
		if err == nil {
			file = nil
		}
		return err
	}
	for b, err := range s.loader.Borrow(ctx, loader.Span{From: s.frontier, To: s.Span.To}) {
		if err != nil {
			// The batches before a bad one are good, and the iterator would have given them.
			if file != nil && ctx.Err() == nil {
				_ = finish() // the loader's error matters more
			}
			return err
		}
		record := b.Record()
		size := recordBound(record)
		if file != nil && size > file.room {
			if err := finish(); err != nil {
				return err
			}
		}
		if file == nil {
			if file, err = s.create(ctx, record, size); err != nil {
				return err
			}
		}
		if err := file.add(b, record, size); err != nil {
			return err
		}
		if file.batches == int64(s.BatchesPerFile) || file.to == s.Span.To || (len(s.later) > 0 && file.to == s.later[0].from) {
			if err := finish(); err != nil {
				return err
			}
		}
	}
	return nil
}

// create waits until there is room for another file, and starts it.
func (s *server) create(ctx context.Context, first arrow.Record, firstSize int64) (*openFile, error) {
	overhead := schemaBound(s.manifest.Schema)
	if err := s.checkBudget(overhead + firstSize); err != nil {
		return nil, err
	}
	// With several files in the budget, one can be written while another is read.
	limit := max(overhead+firstSize, s.Budget/int64(min(s.Ahead, 4)))
	if s.Archive {
		limit = math.MaxInt64
	}
	err := s.await(ctx, func() bool { return s.Archive || s.hasRoom(limit, s.chain) })
	if err != nil {
		return nil, err
	}

	file := &openFile{batchFile: batchFile{from: s.frontier}, room: limit - overhead, bad: make([]int64, len(s.Tables))}
	if file.temp, err = s.nextTemp(limit); err != nil {
		return nil, err
	}
	file.writer, err = newArrowWriter(file.temp, first.Schema().Fields(), batchTag(s.manifest, s.rank, file.from), s.Zstd)
	return file, err
}

func (s *server) hasRoom(fileBytes int64, beside []batchFile) bool {
	free := s.Budget
	for _, f := range beside {
		free -= f.bytes
	}
	return len(beside) < s.Ahead && fileBytes <= free
}

// nextTemp reuses the last spent file but one, since a reader often still holds a batch of
// the last.
func (s *server) nextTemp(fileBytes int64) (*tempFile, error) {
	keep := 2
	if s.Archive || !s.hasRoom(fileBytes, slices.Concat(s.spent[max(0, len(s.spent)-keep):], s.chain)) {
		keep = 0
	}
	if err := s.deleteSpent(keep); err != nil {
		return nil, err
	}
	if len(s.spent) < 2 {
		return s.folder.createTemp()
	}
	temp, err := s.folder.reuseAsTemp(s.spent[0].name())
	if err == nil {
		s.spent = s.spent[1:]
	}
	return temp, err
}

func (f *openFile) add(b *loader.Batch, record arrow.Record, size int64) error {
	defer record.Release()
	f.to, f.batches, f.room = b.Next, f.batches+1, f.room-size
	for table, faults := range b.Faults {
		f.bad[table] += faults.Bad
	}
	return f.writer.write(record.Columns())
}

func (s *server) commit(f *openFile) error {
	if err := f.writer.file.Close(); err != nil {
		return err
	}
	if err := f.temp.commit(f.name()); err != nil {
		return err
	}
	f.bytes = f.temp.size
	s.chain, s.frontier = append(s.chain, f.batchFile), f.to
	s.update(func(stats *Stats) {
		stats.Batches, stats.Files, stats.Bytes = stats.Batches+f.batches, stats.Files+1, stats.Bytes+f.bytes
		stats.LeadBatches, stats.LeadFiles, stats.LeadBytes = stats.LeadBatches+f.batches, stats.LeadFiles+1, stats.LeadBytes+f.bytes
		for table, bad := range f.bad {
			stats.BadIndices[s.Tables[table].Name] += bad
		}
	})
	s.Logger.Debug("wrote a file", "name", f.name(), "batches", f.batches, "bytes", f.bytes)
	return nil
}
