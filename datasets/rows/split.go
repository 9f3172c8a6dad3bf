package rows

import (
	"bytes"
	"errors"
	"strings"
)

// anySpace is the delimiter that stands for runs of spaces and tabs.
const anySpace = " "

var (
	errOpenQuote  = errors.New("a quote is never closed; the file may be cut short")
	errStrayQuote = errors.New("a quote opens here and closes in the middle of a cell on a later line")
)

// dialect is what it takes to cut text into records and cells. It follows RFC
// 4180, except that spaces around a cell are dropped and that a cell such as
// "Weird Al" Yankovic, which only starts with a quoted part, is kept as it is.
type dialect struct {
	delimiter string
	markers   string // the characters that may start a comment
}

// record is one row of cells, which may take several lines.
type record struct {
	cells [][]byte
	size  int // in bytes, with the line end
	lines int
}

func (r *record) filled() int {
	n := 0
	for _, cell := range r.cells {
		if len(cell) > 0 {
			n++
		}
	}
	return n
}

func (r *record) strings() []string {
	cells := make([]string, len(r.cells))
	for i, cell := range r.cells {
		cells[i] = string(trimSpace(cell))
	}
	return cells
}

// marked reports whether the line at the start of data begins like a comment.
func (d dialect) marked(data []byte) bool {
	at := d.skipPadding(data, 0)
	return at < len(data) && strings.IndexByte(d.markers, data[at]) >= 0
}

// split reads the record at the start of data into r.
func (d dialect) split(r *record, data []byte) error {
	r.cells, r.lines = r.cells[:0], 1
	for at := 0; ; {
		at = d.skipPadding(data, at)
		if d.delimiter == anySpace && (at == len(data) || isLineEnd(data[at])) {
			r.size = at + lineEndSize(data[at:])
			return nil
		}
		cell, end, err := d.cellAt(r, data, at)
		if err != nil {
			return err
		}
		if r.cells = append(r.cells, cell); len(r.cells) > maxColumns {
			return errColumns
		}
		if end == len(data) || isLineEnd(data[end]) {
			r.size = end + lineEndSize(data[end:])
			return nil
		}
		at = end + len(d.delimiter)
	}
}

func (d dialect) skipPadding(data []byte, at int) int {
	for at < len(data) && (data[at] == ' ' || data[at] == '\t' && d.delimiter != "\t") {
		at++
	}
	return at
}

func (d dialect) endsCell(data []byte, at int) bool {
	if at == len(data) || isLineEnd(data[at]) {
		return true
	}
	if d.delimiter == anySpace {
		return data[at] == ' ' || data[at] == '\t'
	}
	return data[at] == d.delimiter[0] && string(data[at:min(len(data), at+len(d.delimiter))]) == d.delimiter
}

// cellAt returns the cell that starts at data[start], and where it ends.
func (d dialect) cellAt(r *record, data []byte, start int) (cell []byte, end int, err error) {
	if start < len(data) && data[start] == '"' {
		closing := closingQuote(data, start+1)
		if closing < 0 {
			return nil, 0, errOpenQuote
		}
		cell, end = data[start+1:closing], closing+1
		if d.delimiter != anySpace {
			end = d.skipPadding(data, end)
		}
		breaks := 0
		if bytes.ContainsAny(cell, "\r\n") {
			breaks = countLines(cell)
		}
		if d.endsCell(data, end) {
			if r.lines += breaks; bytes.IndexByte(cell, '"') >= 0 {
				cell = bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))
			}
			return cell, end, nil
		}
		if breaks > 0 {
			return nil, 0, errStrayQuote
		}
	}
	if d.delimiter == anySpace && bytes.HasPrefix(data[start:], []byte("{'")) {
		// NetworkX ends a line with the edge's attributes, spaces and all.
		end = start + len(bytes.TrimRight(data[start:][:lineSize(data[start:])], "\r\n"))
		return data[start:end], end, nil
	}
	first := d.delimiter[0]
	for end = start; end < len(data); end++ {
		if b := data[end]; (b == first || b <= '\r') && d.endsCell(data, end) {
			break
		}
	}
	return trimSpace(data[start:end]), end, nil
}

// closingQuote returns the position of the first quote that is not doubled, or -1.
func closingQuote(data []byte, at int) int {
	for {
		next := bytes.IndexByte(data[at:], '"')
		if next < 0 {
			return -1
		}
		if at += next + 1; at == len(data) || data[at] != '"' {
			return at - 1
		}
		at++
	}
}

// wholeRecords returns the size of the records that are certain to be complete.
// Only lines with quotes need a closer look.
func (d dialect) wholeRecords(data []byte) int {
	data = data[:wholeLines(data)]
	var r record
	for at := 0; ; {
		next := bytes.IndexByte(data[at:], '"')
		if next < 0 {
			return len(data)
		}
		at += bytes.LastIndexAny(data[at:at+next], "\r\n") + 1
		if d.marked(data[at:]) {
			at += lineSize(data[at:])
			continue
		}
		switch err := d.split(&r, data[at:]); {
		case errors.Is(err, errOpenQuote):
			return at
		case err != nil:
			return len(data) // parsing will report it
		}
		at += r.size
	}
}
