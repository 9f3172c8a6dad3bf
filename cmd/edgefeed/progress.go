package main

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress draws a bar for each stage of a job, if its output is a terminal and
// the job is long enough to need one.
type progress struct {
	terminal io.Writer // nil if there is none
	from     time.Time
	bar      *progressbar.ProgressBar
	stage    string
	total    int64
}

func newProgress(w io.Writer) *progress {
	p := &progress{from: time.Now().Add(300 * time.Millisecond)}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.terminal = w
	}
	return p
}

// show takes a total of 0 to mean that it is not known.
func (p *progress) show(stage string, done, total int64) {
	if p.terminal == nil || time.Now().Before(p.from) {
		return
	}
	if p.bar == nil || stage != p.stage || total != p.total {
		p.clear()
		p.stage, p.total = stage, total
		if total == 0 {
			total = -1 // a spinner
		}
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(p.terminal),
			progressbar.OptionSetDescription(stage),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetRenderBlankState(true),
			progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set64(done) // a bar that cannot be drawn does not fail the job
}

func (p *progress) clear() {
	if p.bar != nil {
		_, _ = p.bar.Finish(), p.bar.Clear()
		p.bar = nil
	}
}
