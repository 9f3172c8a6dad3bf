package rows

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/edgefeed/edgefeed/internal/infile"
	"github.com/edgefeed/edgefeed/internal/plainint"
)

const (
	// delimiterRows and typeRows are how many rows decide on each, and sampleRows on
	// the header and on how numbers and dates are written.
	delimiterRows = 200
	typeRows      = 1000
	sampleRows    = 16000
	// fewestRows are looked at even if they take more than headSize.
	fewestRows = 4
)

// excelHint is the first line by which a file tells Excel its delimiter.
var excelHint = regexp.MustCompile(`^"?(?i:sep)=([^\r\n])"?(\r\n|\r|\n)`)

// sampled is a record near the top of a file.
type sampled struct {
	record
	start int
}

// sample returns up to most records that are neither blank nor marked. It stops
// at a fault, which parsing will report.
func (d dialect) sample(head []byte, most int) (records []sampled) {
	for at := 0; at < len(head) && len(records) < most && (at < headSize || len(records) < fewestRows); {
		if d.marked(head[at:]) {
			at += lineSize(head[at:])
			continue
		}
		r := sampled{start: at}
		if d.split(&r.record, head[at:]) != nil {
			break
		}
		if at += r.size; r.filled() > 0 {
			records = append(records, r)
		}
	}
	return records
}

// usualWidth returns the commonest number of cells above 1, the earliest among
// equals, and how many records have it.
func usualWidth(records []sampled) (width, count int) {
	counts := map[int]int{}
	for _, r := range records {
		counts[len(r.cells)]++
	}
	width = 1
	for _, r := range records {
		if n := len(r.cells); n > 1 && counts[n] > count {
			width, count = n, counts[n]
		}
	}
	return width, count
}

// guessDelimiter returns the delimiter that gives most rows the same width.
func guessDelimiter(head []byte, markers string) string {
	fit := func(delimiter string) (share float64, last record) {
		records := dialect{delimiter, markers}.sample(head, delimiterRows)
		if len(records) == 0 {
			return 0, last
		}
		_, count := usualWidth(records)
		return float64(count) / float64(len(records)), records[len(records)-1].record
	}
	best, bestShare := ",", 0.0
	for _, delimiter := range []string{"\t", "::", ";", ",", "|"} {
		if share, _ := fit(delimiter); share > bestShare {
			best, bestShare = delimiter, share
		}
	}
	// Spaces also occur inside cells, so they need more in their favour.
	share, last := fit(anySpace)
	onlyNumbers := len(last.cells) > 1 && hasOnlyNumbers(last.cells)
	fromNetworkX := len(last.cells) == 3 && bytes.HasPrefix(last.cells[2], []byte("{'")) && !bytes.ContainsAny(last.cells[0], best)
	if share > bestShare && (bestShare < 0.5 || best == "\t") || share >= bestShare && (onlyNumbers || fromNetworkX) && best != "\t" {
		return anySpace
	}
	return best
}

// openDelimited works out a file's dialect and header, and moves past the header.
func openDelimited(t *text, like *columns) (table, error) {
	d := &delimited{text: t, like: like, dialect: dialect{t.opt.Delimiter, cmp.Or(t.opt.Comments, "#%")}}
	if d.markers == "none" {
		d.markers = ""
	}
	if strings.ContainsAny(d.delimiter, "\"\r\n") {
		return nil, fmt.Errorf("--delimiter %q has a quote or a line end", d.delimiter)
	}
	if hint := excelHint.FindSubmatch(t.pending); hint != nil {
		d.delimiter = cmp.Or(d.delimiter, string(hint[1]))
		t.skip(len(hint[0]))
	}
	guessed := d.delimiter == ""
	if guessed {
		d.delimiter = guessDelimiter(t.head(), d.markers)
	}
	if err := d.takeSample(); err != nil {
		return nil, err
	}
	header := d.findNamedHeader()
	if top := d.rows[0]; header <= 0 && guessed && (d.delimiter == "|" || d.delimiter == anySpace) && len(top.cells) == 1 && kindOf(top.cells[0]) == textCell {
		// One column, whose cells are lists or sentences.
		d.delimiter = ","
		if err := d.takeSample(); err != nil {
			return nil, err
		}
		header = d.findNamedHeader()
	}
	d.noteStatedRows()
	if err := d.takeHeader(header); err != nil {
		return nil, err
	}
	d.describeColumns()
	return d, nil
}

func (d *delimited) takeSample() error {
	head := d.head()
	if d.rows = d.sample(head, sampleRows); len(d.rows) > 0 {
		d.width, _ = usualWidth(d.rows[:min(len(d.rows), delimiterRows)])
		return nil
	}
	var r record
	for at := 0; at < len(head); at += lineSize(head[at:]) {
		if !d.marked(head[at:]) {
			if err := d.split(&r, head[at:]); err != nil {
				return d.errorAt(countLines(head[:at]), err)
			}
		} else if !d.surelyComment(head[at:]) {
			return d.errorAt(countLines(head[:at]), errMaybeComment)
		}
	}
	if d.err == nil {
		return d.errorAt(0, errors.New("there is no row near the top of the file; pass over what precedes them with --skip"))
	}
	return fmt.Errorf("%s: %w", d.name, infile.ErrEmpty)
}

// snapCounts is the comment in which SNAP's edge lists state their size.
var snapCounts = regexp.MustCompile(`(?m)^# Nodes: \d+ Edges: (\d{1,18})\b`)

func (d *delimited) noteStatedRows() {
	if m := snapCounts.FindSubmatch(d.head()[:d.rows[0].start]); m != nil {
		d.statedRows, _ = plainint.Parse(m[1])
	}
}

func (d *delimited) describeColumns() {
	if d.named = d.header != nil; d.named {
		d.width = len(d.header)
		// A separator at the end of each line does not make a column.
		used := 1
		for _, r := range d.rows {
			for position := used; position < min(len(r.cells), d.width); position++ {
				if !isNull(r.cells[position]) {
					used = position + 1
				}
			}
		}
		for d.width > used && d.header[d.width-1] == "" {
			d.width--
		}
		d.header = d.header[:d.width]
	}
	for position := range d.width {
		field := Field{Name: strconv.Itoa(position), Position: position, Nullable: true}
		if d.named {
			field.Name = d.header[position]
		}
		field.Type = typeOf(columnOf(d.rows[:min(len(d.rows), typeRows)], position))
		d.fields = append(d.fields, field)
	}
}

// columnOf returns one cell of each row, empty where the row is too short.
func columnOf(rows []sampled, position int) [][]byte {
	cells := make([][]byte, len(rows))
	for i, r := range rows {
		if position < len(r.cells) {
			cells[i] = r.cells[position]
		}
	}
	return cells
}

func countKinds(cells [][]byte) (counts [textCell + 1]int) {
	for _, cell := range cells {
		counts[kindOf(cell)]++
	}
	return counts
}

// typeOf returns the narrowest type that loses nothing of the cells. So 007, and
// an integer too long for 64 bits, are text.
func typeOf(cells [][]byte) Type {
	integers := 0
	for _, cell := range cells {
		if _, plain := plainint.Parse(cell); plain {
			integers++
		} else if len(cell) > 0 && len(bytes.Trim(cell, "0123456789")) == 0 {
			return Text
		}
	}
	switch kinds := countKinds(cells); {
	case kinds[textCell] > 0, kinds[dateCell] > 0 && kinds[numberCell] > 0:
		return Text
	case kinds[dateCell] > 0:
		return Time
	case integers > 0 && integers == kinds[numberCell]:
		return Int
	}
	return Float
}
