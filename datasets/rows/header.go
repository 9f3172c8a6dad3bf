package rows

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxTitleRows is how far down a header is looked for.
const maxTitleRows = 32

func (d *delimited) familiar(r *record) bool {
	names := r.strings()
	if d.like != nil && d.like.named {
		here := map[string]bool{}
		for _, name := range names {
			here[strings.ToLower(name)] = true
		}
		if first := d.like.names(); len(names) >= len(first) && !slices.ContainsFunc(first, func(name string) bool { return !here[strings.ToLower(name)] }) {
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
	if d.hasNumberedColumns() {
		return 0
	}
	top := d.rows[:min(len(d.rows), maxTitleRows)]
	for i, r := range top {
		if !d.familiar(&r.record) || i > 0 && (len(r.cells) < d.width || i == len(d.rows)-1) {
			continue
		}
		// A row above a header is a title, unless it looks like the rows below.
		below := d.rows[min(i+1, len(d.rows)-1)]
		titles := !slices.ContainsFunc(top[:i], func(above sampled) bool {
			return sameKinds(above.cells, below.cells) || len(above.cells) == d.width && hasOnlyNumbers(above.cells)
		})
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

// hasNumberedColumns finds the header 0,1,2 that pandas gives columns without
// names, where it cannot be data: after the index's empty cell, or above words.
func (d *delimited) hasNumberedColumns() bool {
	cells := d.rows[0].cells
	indexed := len(cells[0]) == 0
	if indexed {
		cells = cells[1:]
	}
	for position, cell := range cells {
		if string(cell) != strconv.Itoa(position) {
			return false
		}
	}
	below := d.rows[1:min(len(d.rows), delimiterRows)]
	return len(cells) > 1 && len(below) > 0 && (indexed || countKinds(columnOf(below, 0))[textCell] == len(below))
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
	below := slices.DeleteFunc(slices.Clone(d.rows[row+1:min(len(d.rows), row+1+delimiterRows)]), func(r sampled) bool {
		return slices.EqualFunc(r.cells, d.rows[row].cells, bytes.Equal)
	})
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

// firstRowRecurs reports whether some, and whether all, of the first row's values
// are in other rows that are not copies of it.
func (d *delimited) firstRowRecurs() (some, all bool) {
	first := d.rows[0].cells
	unseen := map[string]bool{}
	for _, cell := range first {
		unseen[string(cell)] = true
	}
	delete(unseen, "")
	for _, r := range d.rows[1:] {
		for _, cell := range r.cells {
			if unseen[string(cell)] && !slices.EqualFunc(r.cells, first, bytes.Equal) {
				some = true
				delete(unseen, string(cell))
			}
		}
	}
	return some, some && len(unseen) == 0
}

// takeHeader settles whether there is a header, given findNamedHeader's answer.
func (d *delimited) takeHeader(header int) error {
	head := d.head()
	lineOf := func(row int) int { return countLines(head[:d.rows[row].start]) }
	someRecur, allRecur := d.firstRowRecurs()
	ambiguous := func() error {
		return d.errorAt(lineOf(0), fmt.Errorf(
			"cannot tell whether %s is a header or data; say --header or --no-header, and --skip N if titles come first", quoteAll(d.rows[0].strings())))
	}
	switch {
	case d.opt.Header == HeaderAbsent:
		return nil
	case header == 0 && d.opt.Header == 0 && allRecur && d.like == nil:
		return ambiguous()
	case header < 0 && d.takeCommentedHeader():
		return nil
	case header < 0 && d.opt.Header == HeaderPresent:
		header = d.firstFullRow()
	case header < 0:
		top := d.rows[0]
		isData := someRecur || hasNumber(top.cells) && !d.headsNumbers(0) || d.like != nil && !d.like.named
		if first := d.firstFullRow(); first > 0 && len(top.cells) == d.width && !hasNumber(d.rows[first].cells) {
			isData = false
		}
		if isData {
			return nil
		}
		return ambiguous()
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
	d.rows = slices.DeleteFunc(d.rows[header+1:], func(r sampled) bool { return d.isHeader(r.cells) })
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
