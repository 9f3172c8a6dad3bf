package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// join makes the manifest and the labels, or checks those of an earlier daemon or another
// rank.
func (s *server) join(ctx context.Context) (err error) {
	if s.manifest, err = s.describe(ctx); err != nil {
		return err
	}
	// Checking before locking too leaves a folder that is not ours without a lock file.
	if _, err := s.checkFeed(); err != nil {
		return err
	}
	if kept, err := s.folder.exists(archiveName); err != nil {
		return err
	} else if kept && !s.Archive {
		return fmt.Errorf("the feed in %s is an archive, whose files would be deleted as they are read. Set Archive (--ahead 0), or serve into another folder", s.feed.path)
	}
	l, err := lock(ctx, s.feed, manifestLockName)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Unlock()) }()
	missing, err := s.checkFeed()
	if err != nil {
		return err
	}
	// Readers wait for the manifest, so it comes last.
	for _, labels := range s.Labels {
		if name := labels.fileName(); slices.Contains(missing, name) {
			err := s.folder.publish(filepath.Join("..", name), func(t *tempFile) error { return labels.write(t, s.manifest.ID) })
			if err != nil {
				return err
			}
		}
	}
	if slices.Contains(missing, manifestName) {
		if err := s.folder.publishJSON(filepath.Join("..", manifestName), s.manifest); err != nil {
			return err
		}
	}
	return s.feed.sync()
}

// checkFeed returns the shared files that are yet to be written.
func (s *server) checkFeed() (missing []string, err error) {
	switch existing, err := readManifest(s.feed); {
	case errors.Is(err, fs.ErrNotExist):
		missing = append(missing, manifestName)
	case err != nil:
		return nil, err
	case existing.ID != s.manifest.ID:
		return nil, fmt.Errorf("the feed in %s was made with other data or settings: %s. Serve into another folder, or remove this one",
			s.feed.path, strings.Join(existing.settings().Differences(s.manifest.settings()), "; "))
	}
	for _, info := range s.manifest.Labels {
		if info.Form == rangeForm {
			continue
		}
		switch file, err := mapArrow(s.feed, info.fileName(), s.manifest.ID); {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, info.fileName())
		case err != nil:
			return nil, err
		default:
			file.close()
		}
	}
	return missing, nil
}

func (s *server) describe(ctx context.Context) (*Manifest, error) {
	rank, world := s.loader.Rank()
	if rank != s.rank {
		return nil, fmt.Errorf("the daemon has claimed rank %d, but the loader makes the batches of rank %d", s.rank, rank)
	}
	example, err := s.loader.Step(ctx, s.Span.From)
	if err != nil {
		return nil, err
	}
	if len(s.Tables) != len(example.Faults) {
		return nil, fmt.Errorf("the setting Tables describes %d tables, but the loader has %d: see LayoutOf", len(s.Tables), len(example.Faults))
	}
	record := example.Record()
	defer record.Release()
	m := &Manifest{
		Format: format, Fingerprint: s.loader.Fingerprint(), World: world, StepsPerEpoch: s.loader.StepsPerEpoch(),
		From: s.Span.From, To: s.Span.To, Schema: columnsOf(record.Schema()),
		Layout: s.Layout, Labels: []LabelInfo{},
	}
	for _, labels := range s.Labels {
		if err := labels.check(); err != nil {
			return nil, err
		}
		labels.Hash = labels.hash()
		m.Labels = append(m.Labels, labels.LabelInfo)
	}
	m.ID = m.hash()
	return m, cmp.Or(m.check(), s.checkBudget(schemaBound(m.Schema)+recordBound(record)))
}
