package rows

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/edgefeed/edgefeed/internal/infile"
	"github.com/edgefeed/edgefeed/internal/par"
)

// headSize is how much of a file is looked at to work out its layout.
const headSize = 1 << 20

// blockSize is how much text makes a chunk. Tests lower it.
var blockSize = 512 << 10

// text is a text file, decoded to UTF-8.
type text struct {
	name     string
	opt      *Options
	reader   io.Reader
	pending  []byte // read but not yet parsed
	line     int64  // on which pending starts
	lastByte byte   // of the last block
	err      error  // from reader: io.EOF at the end
}

func openText(file *infile.File, opt *Options) (*text, error) {
	// Bytes that are not UTF-8 pass unchanged, to be reported with their line.
	var decoder transform.Transformer = transform.Nop
	if opt.Encoding != "" {
		encoding, err := htmlindex.Get(opt.Encoding)
		if err != nil {
			return nil, fmt.Errorf("--encoding %q is not known; try a name such as windows-1252 or utf-16le", opt.Encoding)
		}
		if encoding != unicode.UTF8 {
			decoder = encoding.NewDecoder()
		}
	}
	t := &text{name: file.Name, opt: opt, line: 1, reader: transform.NewReader(file, unicode.BOMOverride(decoder))}
	t.pending = t.fill(nil, headSize)
	for range opt.Skip {
		if len(t.pending) == 0 {
			break
		}
		if t.err == nil && wholeLines(t.pending) == 0 {
			return nil, t.errorAt(0, fmt.Errorf("a line to skip is longer than the limit of %d MiB", headSize>>20))
		}
		t.skip(lineSize(t.pending))
		t.pending = t.fill(t.pending, headSize)
	}
	// Wide tables need more for a few rows.
	for t.err == nil && len(t.pending) < maxRecordSize && countLines(t.pending) < 4 {
		t.pending = t.fill(t.pending, 2*len(t.pending))
	}
	if t.failed() {
		return nil, t.errorAt(countLines(t.pending), t.err)
	}
	if at := bytes.IndexByte(t.pending, 0); at >= 0 {
		return nil, t.errorAt(countLines(t.pending[:at]), errors.New(
			"this is not text, Parquet or Arrow; if it is UTF-16 without a byte-order mark, say --encoding utf-16le"))
	}
	if t.err == nil && wholeLines(t.pending) == 0 {
		return nil, t.errorAt(0, errRecordSize)
	}
	return t, nil
}

func (t *text) failed() bool { return t.err != nil && !errors.Is(t.err, io.EOF) }

// fill reads until buffer has size bytes or the text ends.
func (t *text) fill(buffer []byte, size int) []byte {
	for len(buffer) < size && t.err == nil {
		if len(buffer) == cap(buffer) {
			// A folder may have thousands of small shards.
			buffer = slices.Grow(buffer, min(size-len(buffer), max(4<<10, 8*len(buffer))))
		}
		var n int
		n, t.err = t.reader.Read(buffer[len(buffer):min(size, cap(buffer))])
		buffer = buffer[:len(buffer)+n]
	}
	return buffer
}

// head returns the whole lines of what has been read.
func (t *text) head() []byte {
	if t.err != nil {
		return t.pending
	}
	return t.pending[:wholeLines(t.pending)]
}

func (t *text) skip(size int) {
	t.line += int64(countLines(t.pending[:size]))
	t.pending = t.pending[size:]
}

// errorAt places err a number of lines below the first that is not yet parsed.
func (t *text) errorAt(lines int, err error) error {
	return fmt.Errorf("%s:%d: %w", t.name, t.line+int64(lines), err)
}

// blockParser fills a chunk from whole records. It returns the lines that they
// take or, with an error, the lines before the faulty one.
type blockParser func(block []byte) (lines int, err error)

// job is one block on its way through a worker.
type job struct {
	*builder
	parse blockParser
	block []byte
	lines int
	err   error
	done  chan struct{}
}

// parseBlocks cuts the text where wholeRecords says, parses the blocks in
// parallel and emits their chunks in order. The caller's goroutine does the
// reading, so that none is left waiting on a pipe after an early return.
func (t *text) parseBlocks(wholeRecords func([]byte) int, newJob func() *job, emit func(*Chunk) bool) error {
	workers := par.Workers(t.opt.Workers)
	slots := make(chan struct{}, workers)
	var running, idle []*job
	defer func() {
		for _, j := range running {
			<-j.done
		}
	}()
	var readErr error
	for {
		for len(running) < 2*workers && readErr == nil {
			if len(idle) == 0 {
				idle = append(idle, newJob())
			}
			j := idle[len(idle)-1]
			if j.block, readErr = t.nextBlock(j.block[:0], wholeRecords); len(j.block) == 0 {
				break
			}
			t.lastByte = j.block[len(j.block)-1]
			idle, running, j.done = idle[:len(idle)-1], append(running, j), make(chan struct{})
			go func() {
				slots <- struct{}{}
				j.reset()
				j.lines, j.err = j.parse(j.block)
				<-slots
				close(j.done)
			}()
		}
		if len(running) == 0 {
			if errors.Is(readErr, io.EOF) {
				return nil
			}
			return t.errorAt(0, readErr)
		}
		j := running[0]
		if <-j.done; j.err != nil {
			return t.errorAt(j.lines, j.err)
		}
		j.first, t.line = t.line, t.line+int64(j.lines)
		if !emit(j.finish()) {
			return nil
		}
		running, idle = running[1:], append(idle, j)
	}
}

// nextBlock returns whole records in buffer and, after the last, why they end.
func (t *text) nextBlock(buffer []byte, wholeRecords func([]byte) int) ([]byte, error) {
	for size := blockSize; ; size *= 2 {
		taken := min(size-len(buffer), len(t.pending))
		buffer, t.pending = t.fill(append(buffer, t.pending[:taken]...), size), t.pending[taken:]
		ended := t.err != nil && len(t.pending) == 0
		if ended && !t.failed() {
			return buffer, t.err
		}
		switch whole := wholeRecords(buffer); {
		case ended:
			return buffer[:whole], t.err
		case whole > 0:
			t.pending = slices.Concat(buffer[whole:], t.pending)
			return buffer[:whole], nil
		case size >= maxRecordSize:
			return nil, errRecordSize
		}
	}
}

// Lines end with LF, CR or CRLF.

func isLineEnd(b byte) bool { return b == '\n' || b == '\r' }

// lineEndSize returns the size of the line end that data starts with, or 0.
func lineEndSize(data []byte) int {
	switch {
	case len(data) == 0 || !isLineEnd(data[0]):
		return 0
	case data[0] == '\r' && len(data) > 1 && data[1] == '\n':
		return 2
	}
	return 1
}

// lineSize returns the size of the first line, with its end.
func lineSize(data []byte) int {
	for at, b := range data {
		if isLineEnd(b) {
			return at + lineEndSize(data[at:])
		}
	}
	return len(data)
}

// wholeLines returns the size of the lines whose end is certain. A final CR may
// be half of a CRLF.
func wholeLines(data []byte) int {
	return bytes.LastIndexAny(bytes.TrimSuffix(data, []byte("\r")), "\r\n") + 1
}

func countLines(data []byte) int {
	return bytes.Count(data, []byte("\n")) + bytes.Count(data, []byte("\r")) - bytes.Count(data, []byte("\r\n"))
}

// notation is how a column writes its numbers and dates. Zero means not known.
type notation struct {
	decimal Decimal
	order   DateOrder
	dates   uint8
	// mayGroup says that nothing shows 1,234 or 1 234 in a list to be two numbers.
	mayGroup bool
}

const (
	allDates = iota + 1
	noDates
)

var groupedDigits = regexp.MustCompile(`^-?[1-9]\d{0,2}([, ]\d{3})+$`)

// notations works out each field's notation from the file's first values.
func (t *text) notations(fields []Field, firstValues func(position int) [][]byte) []notation {
	notations := make([]notation, len(fields))
	var fileMark Decimal
	for i, field := range fields {
		n := &notations[i]
		*n = notation{decimal: t.opt.Decimal, order: t.opt.DateOrder}
		if field.List && field.Type == Int && field.Separator == "" {
			n.mayGroup = !slices.ContainsFunc(firstValues(field.Position), func(cell []byte) bool {
				cell = trimSpace(cell)
				return bytes.ContainsAny(cell, ", ") && !bytes.ContainsAny(cell, "[|;") && !groupedDigits.Match(cell)
			})
		}
		if field.Type == Text || field.Type == ID || field.List {
			continue
		}
		for _, cell := range firstValues(field.Position) {
			if n.decimal == 0 {
				n.decimal = decimalOf(cell)
			}
			if field.Type != Time || isNull(cell) {
				continue
			}
			if n.dates == 0 {
				if n.dates = noDates; kindOf(cell) == dateCell {
					n.dates = allDates
				}
			}
			if n.order == 0 && n.dates == allDates {
				n.order = orderOf(cell)
			}
		}
		fileMark = cmp.Or(fileMark, n.decimal)
	}
	for i := range notations {
		notations[i].decimal = cmp.Or(notations[i].decimal, fileMark)
	}
	return notations
}
