package rows

import (
	"errors"
	"fmt"
	"slices"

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
	for i, field := range fields {
		// Where cells end with semicolons, 1.234 is as likely to be a thousand and more.
		if n := &notations[i]; d.delimiter == ";" && n.decimal == 0 && field.Type == Float && !field.List &&
			slices.ContainsFunc(columnOf(first, field.Position), func(cell []byte) bool { return slices.Contains(cell, '.') }) {
			n.decimal = decimalInDoubt
		}
	}
	d.rows = nil
	newJob := func() *job {
		p := &rowParser{delimited: d, builder: newBuilder(fields, notations)}
		p.numbers = newNumberParser(d, p.builder)
		return &job{builder: p.builder, parse: p.parse}
	}
	var rows int64
	wanted, noted := true, false
	err := d.parseBlocks(d.wholeRecords, newJob, func(chunk *Chunk) bool {
		if chunk.doubtfulLine >= 0 && !noted {
			noted = true
			d.opt.note("%s:%d: took this line, and any like it, for a comment; say --comments none if they are rows", d.name, chunk.first+int64(chunk.doubtfulLine))
		}
		rows += int64(chunk.Rows)
		wanted = emit(chunk)
		return wanted
	})
	if err != nil || !wanted {
		return err
	}
	return d.checkEnd(rows)
}

// checkEnd looks for the few signs that plain text gives of being cut short.
func (d *delimited) checkEnd(rows int64) error {
	// Short files are typed, and often lack their last line end.
	const writtenByProgram = 1000
	switch ended := isLineEnd(d.lastByte); {
	case rows < d.statedRows && !ended:
		return d.errorAt(-1, fmt.Errorf("there are %d of the %d rows that the comment promises: %w", rows, d.statedRows, infile.ErrCut))
	case rows < d.statedRows:
		// It is more likely an excerpt than cut.
		d.opt.note("%s has %d rows, though its comment says %d", d.name, rows, d.statedRows)
	case !ended && rows > writtenByProgram && d.statedRows == 0:
		d.opt.note("%s:%d: the last line has no line end, so the file may be cut short", d.name, d.line-1)
	}
	return nil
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
			err = p.addMarkedLine(block[:lineSize(block)], lines)
		} else if err = p.split(&p.record, block); err == nil {
			err = p.addRecord(block)
		}
		if err != nil {
			return lines, err
		}
		block, lines = block[p.record.size:], lines+p.record.lines
	}
	return lines, nil
}

// addMarkedLine drops a comment. One that has the cells of a row may be a row that
// starts with a hashtag or a spreadsheet's #N/A, so it never goes unmentioned.
func (p *rowParser) addMarkedLine(line []byte, number int) error {
	r := &p.record
	likeRow := p.opt.Comments == "" && p.split(r, line) == nil && len(r.cells) == p.width && len(r.cells[0]) > 1
	r.size, r.lines = len(line), 1
	switch words, spaced := p.fields[0].Type == Text, p.surelyComment(line); {
	case !likeRow, spaced && !words:
	case nullword.IsCertain(string(r.cells[0])):
		return p.addRecord(line)
	case words && !spaced:
		return errMaybeComment
	case p.doubtfulLine < 0:
		p.doubtfulLine = number
	}
	return nil
}

func (p *rowParser) addRecord(text []byte) error {
	cells := p.record.cells
	// CSV writers quote a row's only cell if it is empty, to tell it from a blank line.
	if p.record.filled() == 0 && (p.width > 1 || text[0] != '"') {
		if len(cells) >= p.width {
			p.blank++
		}
		return nil
	}
	if p.isHeader(cells) {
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
