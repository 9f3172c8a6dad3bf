package feed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"time"
)

// The reasons for which a reader stops waiting. It has read every batch before.
var (
	// ErrFailed comes with the daemon's reason.
	ErrFailed = errors.New("the daemon failed")
	// ErrStopped is a daemon that was told to stop, or that finished before this reader went
	// back, and that no other has replaced.
	ErrStopped = errors.New("the daemon has stopped")
	// ErrDead is a daemon that was killed, or never started.
	ErrDead = errors.New("the daemon is dead or was never started")
	// ErrSlow is a daemon that is alive but has not delivered within MaxWait.
	ErrSlow = errors.New("the daemon is alive but too slow")
	// ErrSuperseded means that a newer reader has opened the same rank.
	ErrSuperseded = errors.New("another reader has taken over this rank")
)

// await tries until found, for as long as there is reason to hope. It times the heartbeat's
// changes by its own clock, so machines need not agree on the time.
func (r *Reader) await(ctx context.Context, what string, try func() (found bool, err error)) error {
	since := time.Now()
	heard, logged := since, since
	var lastBeat time.Time
	for first := true; ; first = false {
		// A daemon writes its last file before its end marker, so they are read in reverse.
		end, err := r.readEnd()
		if err != nil {
			return err
		}
		if found, err := try(); found || err != nil {
			return err
		}
		beat, err := r.folder.modified(heartbeatName)
		if unlessMissing(err) != nil {
			return err
		}
		now := time.Now()
		if !first && !beat.Equal(lastBeat) {
			heard = now
		}
		lastBeat = beat

		if verdict := r.judge(end, now.Sub(heard), now.Sub(since)); verdict != nil {
			return fmt.Errorf("%s: waiting for %s: %w", r.folder.path, what, verdict)
		}
		if now.Sub(logged) > 10*time.Second {
			logged = now
			r.options.Logger.Warn("waiting for "+what, "folder", r.folder.path,
				"waited", now.Sub(since).Round(time.Second), "since_heartbeat", now.Sub(heard).Round(time.Second))
		}
		if err := pause(ctx, since); err != nil {
			return err
		}
	}
}

// judge returns nil while waiting makes sense.
func (r *Reader) judge(end endMarker, silence, waited time.Duration) error {
	silent := silence > r.options.Timeout
	switch {
	case end.State == failed && (silent || end != r.oldEnd):
		return fmt.Errorf("%w: %s", ErrFailed, end.Reason)
	case silent && end.State == finished:
		return fmt.Errorf("%w: it finished, and has left no file for that step; run serve again, with --stay", ErrStopped)
	case silent && end.State == stopped:
		return fmt.Errorf("%w on request; run serve again to carry on", ErrStopped)
	case silent:
		return fmt.Errorf("%w: no heartbeat for %v", ErrDead, r.options.Timeout)
	case waited > r.options.MaxWait:
		return fmt.Errorf("%w: nothing came for %v", ErrSlow, r.options.MaxWait)
	}
	return nil
}

// readEnd returns an empty marker if there is none.
func (r *Reader) readEnd() (end endMarker, err error) {
	text, err := r.folder.readJSON(endName)
	if err != nil {
		return end, unlessMissing(err)
	}
	if err := json.Unmarshal(text, &end); err != nil {
		return end, fmt.Errorf("%s is damaged: %w", r.folder.join(endName), err)
	}
	return end, nil
}

func isReadOnly(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}
