package datasets

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/nullword"
	"github.com/edgefeed/edgefeed/internal/par"
	"github.com/edgefeed/edgefeed/internal/plainint"
)

const (
	// directIDs bounds the integers that are their own codes. Marking them takes a
	// bit each, which is far quicker than a hash table.
	directIDs = 1 << 28
	// fewStrays is how many words among integer ids still look like a mistake.
	fewStrays = 8
)

// dictionary numbers the labels of one kind of thing. Numbers follow sorted
// order, which is known only at the end, so labels first get codes: a small
// integer is its own, and any other label has the complement of its place in
// order of arrival.
type dictionary struct {
	// stated, if it has a Count, is the range of ids, which are then row numbers
	// and their codes are final. statedBy names who said so.
	stated   Labels
	statedBy string
	// vouched says that the user stated the count, and not only a data file.
	vouched bool
	// used says that row numbers have been read, which fixes the first.
	used bool
	// halvings lowers directIDs, so that many dictionaries take no more than one.
	halvings int

	seen   []uint64 // a bit for each small integer
	ints   interner // of the other integers' eight bytes
	texts  interner
	strays []stray // the first labels that are not whole numbers
	nulls  []stray // the labels that may stand for a missing id

	// Set by finish.
	before []int32 // how many bits of seen are set before each word
	small  []int32 // the number of each small integer, by rank; nil if it is the rank
	others []int32 // the number of every other label
}

type stray struct{ label, where string }

func (d *dictionary) empty() bool { return len(d.seen)+d.otherCount() == 0 }

// state makes the ids row numbers, from first up.
func (d *dictionary) state(first int64, count int, by string) error {
	switch stated := rangeLabels(first, count); {
	case count < 1 || count > graph.MaxNodes:
		return fmt.Errorf("%s gives %d nodes, and a node type has 1 to %d", by, count, graph.MaxNodes)
	case d.stated.Count > 0 && d.stated.Count != count:
		return fmt.Errorf("%s gives %d nodes, but %s gives %d", by, count, d.statedBy, d.stated.Count)
	case d.used && d.stated.First != first:
		return fmt.Errorf("%s counts nodes from %d, but an earlier file's were counted from %d", by, first, d.stated.First)
	case !d.empty():
		return fmt.Errorf("%s makes ids row numbers, but an earlier file's were read as labels; list it first, or give the node type a count", by)
	default:
		d.stated, d.statedBy = stated, by
	}
	return nil
}

// vouch is state for a count that the user gives.
func (d *dictionary) vouch(count int, by string) error {
	d.vouched = true
	return d.state(0, count, by)
}

// encode fills codes from a column of ids. where gives the place of a value.
func (d *dictionary) encode(codes []int32, ids *rows.Column, where func(int) string) error {
	if d.stated.Count > 0 {
		return d.encodeRowNumbers(codes, ids, where)
	}
	if d.otherCount()+len(codes) > graph.MaxNodes-directIDs {
		return fmt.Errorf("%s: there are more distinct ids than the limit of about %d", where(0), graph.MaxNodes-directIDs)
	}
	ints := labelBatch{table: &d.ints, codes: codes, onNew: func([]byte, int) {}}
	texts := labelBatch{table: &d.texts, codes: codes, onNew: func(label []byte, i int) { d.noteStray(label, i, where) }}
	if len(ids.Ints) > 0 && len(ids.Null) == 0 {
		seen := d.seen
		for i, id := range ids.Ints {
			if word := uint64(id) / 64; word < uint64(len(seen)) {
				seen[word] |= 1 << (id & 63)
				codes[i] = int32(id)
			} else {
				d.addInt(&ints, i, id)
				seen = d.seen
			}
		}
	} else {
		for i := range codes {
			if ids.IsNull(i) {
				continue
			}
			if len(ids.Ints) > 0 {
				d.addInt(&ints, i, ids.Ints[i])
			} else if id, plain := plainint.Parse(ids.Text(i)); plain {
				d.addInt(&ints, i, id)
			} else {
				d.addLabel(&texts, i, ids.Text(i))
			}
		}
	}
	d.flush(&ints)
	d.flush(&texts)
	return nil
}

// labelBatch is labels that wait for their codes.
type labelBatch struct {
	table *interner
	codes []int32
	onNew func(label []byte, place int)

	count  int
	labels [internBatch][]byte
	places [internBatch]int   // in codes
	ints   [internBatch]int64 // holds the labels that are integers
}

func (d *dictionary) addInt(b *labelBatch, place int, id int64) {
	if uint64(id) >= directIDs>>d.halvings {
		b.ints[b.count] = id
		d.addLabel(b, place, mem.Bytes(b.ints[b.count:][:1]))
		return
	}
	if words := int(id/64) + 1; words > len(d.seen) {
		d.seen = append(d.seen, make([]uint64, words-len(d.seen))...)
	}
	d.seen[id/64] |= 1 << (id & 63)
	b.codes[place] = int32(id)
}

func (d *dictionary) addLabel(b *labelBatch, place int, label []byte) {
	b.labels[b.count], b.places[b.count] = label, place
	if b.count++; b.count == internBatch {
		d.flush(b)
	}
}

func (d *dictionary) flush(b *labelBatch) {
	if b.count == 0 {
		return
	}
	var codes [internBatch]int32
	b.table.intern(codes[:], b.labels[:b.count], func(i int) int32 {
		b.onNew(b.labels[i], b.places[i])
		return ^int32(d.otherCount())
	})
	for i, place := range b.places[:b.count] {
		b.codes[place] = codes[i]
	}
	b.count = 0
}

func (d *dictionary) encodeRowNumbers(codes []int32, ids *rows.Column, where func(int) string) error {
	first, count := d.stated.First, int64(d.stated.Count)
	d.used = true
	outside := func(i int, id any) error {
		return fmt.Errorf("%s: the id %v is not a row number from %d to %d, as %s requires", where(i), id, first, first+count-1, d.statedBy)
	}
	numbers := ids.Ints
	if len(numbers) == 0 {
		numbers = make([]int64, len(codes))
		for i := range numbers {
			var whole bool
			if numbers[i], whole = wholeNumber(string(ids.Text(i))); !whole {
				return outside(i, fmt.Sprintf("%.60q", ids.Text(i)))
			}
		}
	}
	codes = codes[:len(numbers)]
	for i, id := range numbers {
		if uint64(id-first) >= uint64(count) {
			return outside(i, id)
		}
		codes[i] = int32(id - first)
	}
	return nil
}

var (
	scientific = regexp.MustCompile(`^-?\d(?:\.(\d+))?[eE]\+(\d\d)$`)
	grouped    = regexp.MustCompile(`^-?[1-9]\d{0,2}([,.' \x{a0}\x{202f}]\d{3})+$`)
)

// wholeNumber also reads what becomes of an integer in a column of floats: 12.0
// from pandas, and 1.200000e+01 from NumPy if no digit has been lost.
func wholeNumber(label string) (int64, bool) {
	if id, plain := plainint.Parse(strings.TrimSuffix(label, ".0")); plain || !strings.Contains(label, "+") {
		return id, plain
	}
	m := scientific.FindStringSubmatch(label)
	if m == nil {
		return 0, false
	}
	value, _ := strconv.ParseFloat(label, 64)
	exponent, _ := strconv.Atoi(m[2])
	return int64(value), len(m[1]) >= exponent && value == math.Trunc(value) && math.Abs(value) < 1<<53
}

func (d *dictionary) noteStray(label []byte, i int, where func(int) string) {
	if len(d.nulls) <= fewStrays && (nullword.Is(string(label)) || nullword.IsCertain(string(label))) {
		d.nulls = append(d.nulls, stray{string(label), where(i)})
	}
	if len(d.strays) > fewStrays {
		return
	}
	if _, whole := wholeNumber(string(label)); !whole && !plainint.Is(label) {
		d.strays = append(d.strays, stray{string(label), where(i)})
	}
}

func (d *dictionary) count() int { return d.smallCount() + d.otherCount() }

func (d *dictionary) otherCount() int { return d.ints.count + d.texts.count }

func (d *dictionary) smallCount() (count int) {
	for _, word := range d.seen {
		count += bits.OnesCount64(word)
	}
	return count
}

// checkStrays looks at a few words among integer ids, which are likelier to be a
// missing value or a misplaced header than a node.
func (d *dictionary) checkStrays(note func(format string, args ...any)) error {
	if len(d.strays) == 0 {
		return nil
	}
	integers := d.ints.count + d.smallCount()
	if !slices.ContainsFunc(d.strays, func(s stray) bool {
		return !scientific.MatchString(s.label) && (integers == 0 || !grouped.MatchString(s.label))
	}) {
		return fmt.Errorf("%s: the id %q looks like a number that a spreadsheet has reformatted; save ids as plain integers or as text", d.strays[0].where, d.strays[0].label)
	}
	if len(d.strays) > min(fewStrays, integers+d.texts.count-len(d.strays)) {
		return d.checkNulls(note)
	}
	for _, s := range d.strays {
		switch {
		case nullword.Is(s.label) || nullword.IsCertain(s.label):
			return fmt.Errorf("%s: the id is missing: it is %q, where the others are integers", s.where, s.label)
		case namesEnd(s.label):
			return fmt.Errorf("%s: %q is among integer ids and looks like a header; a header must be above the rows, and excludes --no-header", s.where, s.label)
		}
	}
	note("%s: the id %.60q is not a plain integer, though nearly all others are, so ids are sorted and printed as text", d.strays[0].where, d.strays[0].label)
	return nil
}

// checkNulls is for ids that are words, among which NA may be Namibia.
func (d *dictionary) checkNulls(note func(format string, args ...any)) error {
	for _, s := range d.nulls {
		if nullword.IsCertain(s.label) {
			return fmt.Errorf("%s: the id is missing: it is %q", s.where, s.label)
		}
		note("%s: took %q for a node; if it stands for a missing id, remove those rows", s.where, s.label)
	}
	return nil
}

// finish returns the labels, after which codes can be renumbered.
func (d *dictionary) finish() Labels {
	if d.stated.Count > 0 {
		return d.stated
	}
	defer func() { d.ints, d.texts = interner{}, interner{} }()
	d.before, d.others = make([]int32, len(d.seen)), make([]int32, d.otherCount())
	small := make([]int64, 0, d.smallCount())
	for at, word := range d.seen {
		for d.before[at] = int32(len(small)); word != 0; word &= word - 1 {
			small = append(small, int64(at*64+bits.TrailingZeros64(word)))
		}
	}
	if len(d.others) == 0 {
		return integerLabels(small)
	}
	// The small integers are listed after the other labels, which are in order of code.
	numbers := make([]int32, len(d.others)+len(small))
	d.others, d.small = numbers[:len(d.others)], numbers[len(d.others):]
	integers, plain := len(d.strays) == 0, len(d.strays) == 0
	for text := range d.texts.all() {
		if !integers && !plain {
			break
		}
		_, whole := wholeNumber(string(text))
		integers, plain = integers && whole, plain && plainint.Is(text)
	}
	switch {
	case integers:
		return numberIntegers(numbers, listLabels(d, small, func(id int64) int64 { return id }, func(text []byte) int64 {
			id, _ := wholeNumber(string(text))
			return id
		}))
	case plain:
		return numberTexts(numbers, d.listTexts(small), longForm)
	}
	return numberTexts(numbers, d.listTexts(small), textForm)
}

// listLabels returns every label as an L: the others by code, then the small ones.
func listLabels[L any](d *dictionary, small []int64, fromInt func(int64) L, fromText func([]byte) L) []L {
	labels := make([]L, len(d.others), len(d.others)+len(small))
	for id, code := range d.ints.all() {
		labels[^code] = fromInt(int64(binary.NativeEndian.Uint64(id)))
	}
	for text, code := range d.texts.all() {
		labels[^code] = fromText(text)
	}
	for _, id := range small {
		labels = append(labels, fromInt(id))
	}
	return labels
}

func (d *dictionary) listTexts(small []int64) [][]byte {
	return listLabels(d, small, func(id int64) []byte { return strconv.AppendInt(nil, id, 10) }, func(text []byte) []byte { return text })
}

// renumber turns codes into numbers, in place.
func (d *dictionary) renumber(codes []int32, workers int) {
	if d.stated.Count > 0 {
		return
	}
	par.For(par.Workers(workers), len(codes), 1<<16, func(_, from, to int) {
		seen, before, small, codes := d.seen, d.before, d.small, codes[from:to]
		for i, code := range codes {
			if code < 0 {
				codes[i] = d.others[^code]
				continue
			}
			number := before[code>>6] + int32(bits.OnesCount64(seen[code>>6]&(1<<(code&63)-1)))
			if small != nil {
				number = small[number]
			}
			codes[i] = number
		}
	})
}
