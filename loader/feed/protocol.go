// Package feed hands a loader's batches to other processes, as Arrow files in a
// folder.
//
// A Daemon writes one rank's batches and a Reader consumes them. They share nothing
// but the folder, and either may be killed and started again at any moment: a reader
// always says where it wants to start, and the daemon makes again whatever is missing
// from there. docs/daemon.md has the protocol, for readers in other languages.
package feed

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// The names in a feed's folder, and in each rank's.
const (
	manifestName     = "manifest.json"
	manifestLockName = "manifest.lock"

	lockName      = "lock"
	heartbeatName = "heartbeat"
	endName       = "end.json"
	// markFolder holds the mark alone, so that looking at it is cheap beside any number
	// of files.
	markFolder = "reader"
	// reserveName holds disk space for the end marker.
	reserveName = "reserve"
	// archiveName is there if the rank's files are to be kept.
	archiveName = "archive"
	// tempName is every file until it is complete. The lock makes one name enough.
	tempName = "writing.tmp"
)

func rankFolder(dir string, rank int) string { return filepath.Join(dir, "rank-"+strconv.Itoa(rank)) }

// batchFile takes a rank from the position from to the position to. Its content follows
// from those two and the manifest, so no file is ever out of date.
type batchFile struct {
	from, to int64
	// Only the daemon knows these.
	batches, bytes int64
}

func (f batchFile) name() string { return fmt.Sprintf("%012d-%012d.arrow", f.from, f.to) }

func (f batchFile) covers(position int64) bool { return f.from <= position && position < f.to }

var batchFileName = regexp.MustCompile(`^(\d{12,18})-(\d{12,18})\.arrow$`)

// listBatchFiles returns the files that have the name of a batch file, in order.
func listBatchFiles(rank folder) ([]batchFile, error) {
	names, err := rank.list("")
	var files []batchFile
	for _, name := range names {
		if n := numbersIn(batchFileName, name); n != nil && n[0] < n[1] {
			if f := (batchFile{from: n[0], to: n[1]}); f.name() == name {
				files = append(files, f)
			}
		}
	}
	sortFiles(files)
	return files, err
}

func sortFiles(files []batchFile) {
	slices.SortFunc(files, func(a, b batchFile) int { return cmp.Compare(a.from, b.from) })
}

// mark is all that a reader tells the daemon. It is the name of an empty file, which
// the reader renames. That works on a full disk, and it fences off older readers, whose
// name for the file is gone.
type mark struct {
	generation, position int64
	// waited is the time that all readers so far have waited for files.
	waited time.Duration
}

func (m mark) name() string {
	return filepath.Join(markFolder, fmt.Sprintf("%d-%d-%d", m.generation, m.position, m.waited.Microseconds()))
}

var markName = regexp.MustCompile(`^(0|[1-9]\d*)-(0|[1-9]\d*)-(0|[1-9]\d{0,14})$`)

// readMark returns the newest mark. A listing that races with a rename may show two, or
// none.
func readMark(rank folder) (newest mark, found bool, err error) {
	names, err := rank.list(markFolder)
	for _, name := range names {
		if n := numbersIn(markName, name); n != nil && (!found || n[0] > newest.generation) {
			newest, found = mark{n[0], n[1], time.Duration(n[2]) * time.Microsecond}, true
		}
	}
	return newest, found, err
}

// numbersIn returns a pattern's groups, or nil if it does not match or one overflows.
func numbersIn(pattern *regexp.Regexp, name string) (numbers []int64) {
	groups := pattern.FindStringSubmatch(name)
	for i := 1; i < len(groups); i++ {
		n, err := strconv.ParseInt(groups[i], 10, 64)
		if err != nil {
			return nil
		}
		numbers = append(numbers, n)
	}
	return numbers
}

// endMarker is a daemon's last word. One that was killed leaves none.
type endMarker struct {
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Time tells one daemon's failure from the next one's.
	Time string `json:"time"`
}

const (
	finished = "finished"
	stopped  = "stopped"
	failed   = "failed"
)

// pause sleeps between two looks at the folder, for longer as a wait goes on.
func pause(ctx context.Context, waitingSince time.Time) error {
	select {
	case <-time.After(min(max(time.Since(waitingSince)/8, 200*time.Microsecond), 50*time.Millisecond)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
