package datasets

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/graph"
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

	seen   []uint64 // a bit for each small integer
	ints   map[int64]int32
	texts  map[string]int32
	strays []stray // the first labels that are not whole numbers

	// Set by finish.
	before []int32 // how many bits of seen are set before each word
	small  []int32 // the number of each small integer, by rank; nil if it is the rank
	others []int32 // the number of every other label
}

type stray struct{ label, where string }

func (d *dictionary) empty() bool { return len(d.seen)+len(d.ints)+len(d.texts) == 0 }

// state makes the ids row numbers, from first up.
func (d *dictionary) state(first int64, count int, by string) error {
	switch stated := rangeLabels(first, count); {
	case count < 1 || count > graph.MaxNodes:
		return fmt.Errorf("%s gives %d nodes, and a node type has 1 to %d", by, count, graph.MaxNodes)
	case d.stated.Count > 0 && d.stated.Count != count:
		return fmt.Errorf("%s gives %d nodes, but %s gives %d", by, count, d.statedBy, d.stated.Count)
	case !d.empty():
		return fmt.Errorf("%s makes ids row numbers, but an earlier file's were read as labels; list it first, or give the node type a count", by)
	default:
		d.stated, d.statedBy = stated, by
	}
	return nil
}

// encode fills codes from a column of ids. where gives the place of a value.
func (d *dictionary) encode(codes []int32, ids *rows.Column, where func(int) string) error {
	if d.stated.Count > 0 {
		return d.encodeRowNumbers(codes, ids, where)
	}
	if len(ids.Ints) > 0 && len(ids.Null) == 0 {
		seen := d.seen
		for i, id := range ids.Ints {
			if word := uint64(id) / 64; word < uint64(len(seen)) {
				seen[word] |= 1 << (id & 63)
				codes[i] = int32(id)
			} else {
				codes[i] = d.intCode(id)
				seen = d.seen
			}
		}
	} else {
		for i := range codes {
			switch {
			case ids.IsNull(i):
			case len(ids.Ints) > 0:
				codes[i] = d.intCode(ids.Ints[i])
			default:
				codes[i] = d.textCode(ids.Text(i), i, where)
			}
		}
	}
	if len(d.ints)+len(d.texts) > graph.MaxNodes-directIDs {
		return fmt.Errorf("%s: there are more than %d distinct ids", where(0), graph.MaxNodes-directIDs)
	}
	return nil
}

func (d *dictionary) encodeRowNumbers(codes []int32, ids *rows.Column, where func(int) string) error {
	first, count := d.stated.First, int64(d.stated.Count)
	for i := range codes {
		id, whole := int64(0), true
		if len(ids.Ints) > 0 {
			id = ids.Ints[i]
		} else {
			id, whole = wholeNumber(string(ids.Text(i)))
		}
		if !whole || uint64(id-first) >= uint64(count) {
			spelt := strconv.FormatInt(id, 10)
			if !whole {
				spelt = fmt.Sprintf("%.60q", ids.Text(i))
			}
			return fmt.Errorf("%s: the id %s is not a row number from %d to %d, as %s requires", where(i), spelt, first, first+count-1, d.statedBy)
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

func (d *dictionary) intCode(id int64) int32 {
	if uint64(id) >= directIDs {
		return intern(d, &d.ints, id)
	}
	if words := int(id/64) + 1; words > len(d.seen) {
		d.seen = append(d.seen, make([]uint64, words-len(d.seen))...)
	}
	d.seen[id/64] |= 1 << (id & 63)
	return int32(id)
}

func (d *dictionary) textCode(label []byte, i int, where func(int) string) int32 {
	if id, plain := plainint.Parse(label); plain {
		return d.intCode(id)
	}
	if code, known := d.texts[string(label)]; known {
		return code
	}
	text := string(label)
	if len(d.strays) <= fewStrays {
		if _, whole := wholeNumber(text); !whole && !plainint.Is(text) {
			d.strays = append(d.strays, stray{text, where(i)})
		}
	}
	return intern(d, &d.texts, text)
}

func intern[K comparable](d *dictionary, codes *map[K]int32, label K) int32 {
	code, known := (*codes)[label]
	if !known {
		if *codes == nil {
			*codes = map[K]int32{}
		}
		code = ^int32(len(d.ints) + len(d.texts))
		(*codes)[label] = code
	}
	return code
}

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
	integers := len(d.ints) + d.smallCount()
	if !slices.ContainsFunc(d.strays, func(s stray) bool {
		return !scientific.MatchString(s.label) && (integers == 0 || !grouped.MatchString(s.label))
	}) {
		return fmt.Errorf("%s: the id %q looks like a number that a spreadsheet has reformatted; save ids as plain integers or as text", d.strays[0].where, d.strays[0].label)
	}
	if len(d.strays) > min(fewStrays, integers+len(d.texts)-len(d.strays)) {
		return nil
	}
	for _, s := range d.strays {
		switch {
		case rows.IsNullWord(s.label) || strings.HasPrefix(s.label, "#") && strings.ContainsAny(s.label, "!?"):
			return fmt.Errorf("%s: the id is missing: it is %q, where the others are integers", s.where, s.label)
		case namesEnd(s.label):
			return fmt.Errorf("%s: %q is among integer ids and looks like a header; a header must be above the rows, and excludes --no-header", s.where, s.label)
		}
	}
	note("%s: the id %.60q is not a plain integer, though nearly all others are, so ids are sorted and printed as text", d.strays[0].where, d.strays[0].label)
	return nil
}

// finish returns the labels, after which codes can be renumbered.
func (d *dictionary) finish() Labels {
	if d.stated.Count > 0 {
		return d.stated
	}
	defer func() { d.ints, d.texts = nil, nil }()
	d.before, d.others = make([]int32, len(d.seen)), make([]int32, len(d.ints)+len(d.texts))
	small := make([]int64, 0, d.smallCount())
	for at, word := range d.seen {
		for d.before[at] = int32(len(small)); word != 0; word &= word - 1 {
			small = append(small, int64(at*64+bits.TrailingZeros64(word)))
		}
	}
	if len(d.others) == 0 {
		return integerLabels(small)
	}
	integers, plain := len(d.strays) == 0, len(d.strays) == 0
	for text := range d.texts {
		_, whole := wholeNumber(text)
		integers, plain = integers && whole, plain && plainint.Is(text)
	}
	if integers {
		return integerLabels(sortLabels(d, small, cmp.Compare, func(id int64) int64 { return id }, func(text string) int64 {
			id, _ := wholeNumber(text)
			return id
		}))
	}
	form, compare := textForm, strings.Compare
	if plain {
		form, compare = longForm, compareIntegers
	}
	return textLabels(form, sortLabels(d, small, compare, func(id int64) string { return strconv.FormatInt(id, 10) }, func(text string) string { return text }))
}

// sortLabels returns the distinct labels in order, as values of type L, and
// records the number of every code.
func sortLabels[L comparable](d *dictionary, small []int64, compare func(a, b L) int, fromInt func(int64) L, fromText func(string) L) []L {
	type item struct {
		label  L
		number *int32
	}
	d.small = make([]int32, len(small))
	items := make([]item, 0, len(small)+len(d.others))
	for rank, id := range small {
		items = append(items, item{fromInt(id), &d.small[rank]})
	}
	for id, code := range d.ints {
		items = append(items, item{fromInt(id), &d.others[^code]})
	}
	for text, code := range d.texts {
		items = append(items, item{fromText(text), &d.others[^code]})
	}
	slices.SortFunc(items, func(a, b item) int { return compare(a.label, b.label) })
	labels := make([]L, 0, len(items))
	for i, it := range items {
		if i == 0 || it.label != items[i-1].label {
			labels = append(labels, it.label)
		}
		*it.number = int32(len(labels) - 1)
	}
	return labels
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
