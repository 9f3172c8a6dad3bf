package rows

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/edgefeed/edgefeed/internal/plainint"
)

const (
	// delimiterRows and typeRows are how many rows decide on each.
	delimiterRows = 200
	typeRows      = 1000
	// maxTitleRows is how far down a header is looked for.
	maxTitleRows = 32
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
	for at := 0; at < len(head) && len(records) < most; {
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
	if share > bestShare && (bestShare < 0.5 || best == "\t") || share >= bestShare && onlyNumbers && best != "\t" {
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
	if top := d.rows[0]; header < 0 && guessed && (d.delimiter == "|" || d.delimiter == anySpace) && len(top.cells) == 1 && kindOf(top.cells[0]) == textCell {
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
	if d.rows = d.sample(head, len(head)); len(d.rows) > 0 {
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
	return fmt.Errorf("%s: %w", d.name, ErrEmpty)
}

func (d *delimited) familiar(r *record) bool {
	names := r.strings()
	if d.like != nil && d.like.named {
		if first := d.like.names(); len(names) >= len(first) && !slices.ContainsFunc(first, func(name string) bool {
			return !slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
		}) {
			return true
		}
	}
	return d.opt.Familiar != nil && d.opt.Familiar(names)
}

// findNamedHeader returns the row that has familiar names or is text above
// numbers, with nothing but titles above it, or -1.
func (d *delimited) findNamedHeader() int {
	if d.opt.Header == HeaderAbsent {
		return -1
	}
	top := d.rows[:min(len(d.rows), maxTitleRows)]
	for i, r := range top {
		if !d.familiar(&r.record) || i > 0 && len(r.cells) < d.width {
			continue
		}
		// A row above a header is a title, unless it looks like the rows below.
		below := d.rows[min(i+1, len(d.rows)-1)]
		titles := !slices.ContainsFunc(top[:i], func(above sampled) bool { return sameKinds(above.cells, below.cells) })
		// A title may happen to have familiar words.
		fits := len(r.cells) == d.width || !slices.ContainsFunc(top[i+1:], func(r sampled) bool { return d.familiar(&r.record) })
		if fits && (titles || d.opt.Header == HeaderPresent) {
			return i
		}
	}
	if first := d.firstFullRow(); d.textAboveNumbers(first) {
		return first
	}
	return -1
}

func sameKinds(a, b [][]byte) bool {
	return slices.EqualFunc(a, b, func(x, y []byte) bool { return kindOf(x) == kindOf(y) })
}

// firstFullRow passes over rows that can only be titles.
func (d *delimited) firstFullRow() int {
	for i, r := range d.rows[:min(len(d.rows), maxTitleRows)] {
		full := len(r.cells) == d.width && r.filled() >= min(2, d.width)
		if full {
			return i
		}
		if !slices.ContainsFunc(r.cells, func(cell []byte) bool { return kindOf(cell) == textCell }) {
			break
		}
	}
	return 0
}

// textAboveNumbers reports whether a row has no numbers, and has text in a
// column that has only numbers below it.
func (d *delimited) textAboveNumbers(row int) bool {
	return !hasNumber(d.rows[row].cells) && d.headsNumbers(row)
}

func (d *delimited) headsNumbers(row int) bool {
	below := d.rows[row+1 : min(len(d.rows), row+1+delimiterRows)]
	for position, cell := range d.rows[row].cells {
		if kindOf(cell) != textCell {
			continue
		}
		if kinds := countKinds(columnOf(below, position)); kinds[textCell] == 0 && kinds[numberCell]+kinds[dateCell] > 0 {
			return true
		}
	}
	return false
}

func hasNumber(cells [][]byte) bool {
	return slices.ContainsFunc(cells, func(cell []byte) bool { return kindOf(cell).numeric() })
}

func hasOnlyNumbers(cells [][]byte) bool { return countKinds(cells)[numberCell] == len(cells) }

// firstRowRecurs reports whether a value of the first row is in another row that
// is not a copy of it.
func (d *delimited) firstRowRecurs() bool {
	first := d.rows[0].cells
	values := map[string]bool{}
	for _, cell := range first {
		values[string(cell)] = len(cell) > 0
	}
	return slices.ContainsFunc(d.rows[1:], func(r sampled) bool {
		return slices.ContainsFunc(r.cells, func(cell []byte) bool { return values[string(cell)] }) && !slices.EqualFunc(r.cells, first, bytes.Equal)
	})
}

// takeHeader settles whether there is a header, given findNamedHeader's answer.
func (d *delimited) takeHeader(header int) error {
	head := d.head()
	lineOf := func(row int) int { return countLines(head[:d.rows[row].start]) }
	switch {
	case d.opt.Header == HeaderAbsent:
		return nil
	case header < 0 && d.takeCommentedHeader():
		return nil
	case header < 0 && d.opt.Header == HeaderPresent:
		header = d.firstFullRow()
	case header < 0:
		top := d.rows[0]
		isData := d.firstRowRecurs() || hasNumber(top.cells) && !d.headsNumbers(0) || d.like != nil && !d.like.named
		if first := d.firstFullRow(); first > 0 && len(top.cells) == d.width && !hasNumber(d.rows[first].cells) {
			isData = false
		}
		if isData {
			return nil
		}
		return d.errorAt(lineOf(0), fmt.Errorf(
			"cannot tell whether %s is a header or data; say --header or --no-header, and --skip N if titles come first", quoteAll(top.strings())))
	}
	if next := header + 1; d.opt.Header == 0 && next+1 < len(d.rows) && d.rows[next].filled() > 1 && d.onlyTextAboveNumbers(next) {
		return d.errorAt(lineOf(next), fmt.Errorf(
			"%s looks like a second header row; remove it, or say --header if it is data", quoteAll(d.rows[next].strings())))
	}
	if header > 0 {
		d.opt.note("%s:%d: took this line for the header, and what is above it for a title", d.name, d.line+int64(lineOf(header)))
	}
	d.header = d.rows[header].strings()
	d.skip(d.rows[header].start + d.rows[header].size)
	d.rows = d.rows[header+1:]
	return nil
}

// onlyTextAboveNumbers reports whether a row of text, which is not the header
// again, is followed by rows of nothing but numbers.
func (d *delimited) onlyTextAboveNumbers(row int) bool {
	return d.textAboveNumbers(row) && !slices.Equal(d.rows[row].strings(), d.rows[row-1].strings()) &&
		countKinds(d.rows[row+1].cells)[textCell] == 0
}

// takeCommentedHeader accepts familiar names in the last comment above the rows,
// as SNAP and numpy.savetxt write them.
func (d *delimited) takeCommentedHeader() bool {
	above := bytes.TrimSpace(d.head()[:d.rows[0].start])
	comment := bytes.TrimSpace(above[bytes.LastIndexAny(above, "\r\n")+1:])
	var r record
	if !d.marked(comment) || d.split(&r, comment[1:]) != nil || len(r.cells) != d.width || !d.familiar(&r) {
		return false
	}
	// In "# from a to b" the words are not names.
	if d.delimiter == anySpace && len(r.cells) > 2 && !d.familiar(&record{cells: r.cells[:2]}) {
		return false
	}
	d.header = r.strings()
	d.skip(d.rows[0].start)
	return true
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
		for d.width > 1 && d.header[d.width-1] == "" && countKinds(columnOf(d.rows, d.width-1))[nullCell] == len(d.rows) {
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
