package rows

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/edgefeed/edgefeed/internal/infile"
	"github.com/edgefeed/edgefeed/internal/nullword"
)

var errMaybeComment = errors.New("cannot tell whether this line is a comment or a row; say --comments '#%' or --comments none")

// delimited is a table of cells separated by a delimiter.
type delimited struct {
	*text
	dialect
	columns
	like       *columns // of the first shard
	header     []string
	width      int
	rows       []sampled // the first rows below the header
	statedRows int64     // if a comment gives the number of rows
}

func (d *delimited) read(fields []Field, emit func(*Chunk) bool) error {
	// Only ragged rows can be more than this, under a very wide header.
	first := d.rows[:min(len(d.rows), 1+maxRecordSize/d.width)]
	notations := d.notations(fields, func(position int) [][]byte { return columnOf(first, position) })
	d.rows = nil
	newJob := func() *job {
		p := &rowParser{delimited: d, builder: newBuilder(fields, notations)}
		p.numbers = newNumberParser(d, p.builder)
		return &job{builder: p.builder, parse: p.parse}
	}
	var rows int64
	wanted := true
	err := d.parseBlocks(d.wholeRecords, newJob, func(chunk *Chunk) bool {
		rows += int64(chunk.Rows)
		wanted = emit(chunk)
		return wanted
	})
	if err != nil || !wanted || rows >= d.statedRows {
		return err
	}
	// Ending at the end of a line, the file is more likely an excerpt than cut.
	if isLineEnd(d.lastByte) {
		d.opt.note("%s has %d rows, though its comment says %d", d.name, rows, d.statedRows)
		return nil
	}
	return d.errorAt(-1, fmt.Errorf("there are %d of the %d rows that the comment promises: %w", rows, d.statedRows, infile.ErrCut))
}

// surelyComment reports whether a marked line is a comment, whatever the rows
// look like.
func (d *delimited) surelyComment(line []byte) bool {
	rest := line[d.skipPadding(line, 0)+1:]
	return d.opt.Comments != "" || len(rest) == 0 || rest[0] == ' ' || isLineEnd(rest[0])
}

// rowParser is one worker's state.
type rowParser struct {
	*delimited
	*builder
	numbers *numberParser // nil unless all fields can be numbers
	record  record
}

func (p *rowParser) parse(block []byte) (lines int, err error) {
	for len(block) > 0 {
		p.placeNextRow(lines)
		if p.numbers != nil {
			size, rows := p.numbers.parse(block)
			if block, lines = block[size:], lines+rows; len(block) == 0 {
				break
			}
		}
		if p.marked(block) {
			err = p.addMarkedLine(block[:lineSize(block)])
		} else if err = p.split(&p.record, block); err == nil {
			err = p.addRecord()
		}
		if err != nil {
			return lines, err
		}
		block, lines = block[p.record.size:], lines+p.record.lines
	}
	return lines, nil
}

// addMarkedLine drops a comment, but never a row that starts with a hashtag or
// with a spreadsheet's #N/A.
func (p *rowParser) addMarkedLine(line []byte) error {
	r := &p.record
	couldBeRow := !p.surelyComment(line) && p.split(r, line) == nil && len(r.cells) == p.width
	r.size, r.lines = len(line), 1
	if !couldBeRow {
		return nil
	}
	if first := string(r.cells[0]); nullword.Is(first) || strings.HasSuffix(first, "!") || first == "#NAME?" {
		return p.addRecord()
	}
	if p.fields[0].Type == Text {
		return errMaybeComment
	}
	return nil
}

func (p *rowParser) addRecord() error {
	cells := p.record.cells
	if p.record.filled() == 0 || p.isHeader(cells) {
		return nil
	}
	if len(cells) < p.width || slices.ContainsFunc(cells[p.width:], func(cell []byte) bool { return len(cell) > 0 }) {
		return fmt.Errorf("ragged row: it has %s where the table has %d: %s", cellCount(len(cells)), p.width, quoteAll(p.record.strings()))
	}
	for i := range p.decoders {
		d := &p.decoders[i]
		if err := d.endRow(p.Rows, d.addCell(cells[d.Position])); err != nil {
			return err
		}
	}
	p.Rows++
	return nil
}

func cellCount(n int) string {
	if n == 1 {
		return "1 cell"
	}
	return fmt.Sprint(n, " cells")
}

// isHeader finds the headers that joining shards with cat leaves behind. In a
// table of one column, or under names that are numbers, such a row may be data.
func (d *delimited) isHeader(cells [][]byte) bool {
	if len(d.header) < 2 || len(cells) < len(d.header) {
		return false
	}
	for i, name := range d.header {
		if string(cells[i]) != name {
			return false
		}
	}
	return !hasOnlyNumbers(cells)
}
