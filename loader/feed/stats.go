package feed

import (
	"maps"
	"time"
)

// Stats is a daemon's progress. Counts start from 0 with each daemon, apart from
// ReaderWaited.
type Stats struct {
	// Serving is false until the feed has been checked and taken up.
	Serving bool
	// Heartbeat is the time of the last one.
	Heartbeat time.Time
	// DiskFull is true while the daemon waits for the reader to free some.
	DiskFull bool

	// Batches, Files and Bytes count what was written.
	Batches, Files, Bytes int64
	// BadIndices counts the sanitized indices in those batches, by table.
	BadIndices map[string]int64
	// Rewinds counts the times that a reader asked for a position out of turn.
	Rewinds int64

	// LeadBatches, LeadFiles and LeadBytes are written and not yet acknowledged.
	LeadBatches, LeadFiles, LeadBytes int64
	// Generation and Position are the reader's.
	Generation, Position int64
	// ReaderWaited is how long the rank's readers have waited for files.
	ReaderWaited time.Duration
}

// Stats may be called at any time, from any goroutine.
func (d *Daemon) Stats() Stats {
	d.mu.Lock()
	defer d.mu.Unlock()
	stats := d.stats
	stats.BadIndices = maps.Clone(stats.BadIndices)
	return stats
}

func (d *Daemon) update(change func(*Stats)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.stats)
}
