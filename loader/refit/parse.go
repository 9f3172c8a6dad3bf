package refit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/edgefeed/edgefeed/internal/op"
)

var errCutShort = errors.New("the model is cut short or altered; save or copy it again")

// ReadModel reads the text that LightGBM's save_model writes. It refuses linear trees and
// random forests, whose leaves are not terms of a sum.
func ReadModel(r io.Reader) (*Model, error) {
	data, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(strings.ReplaceAll(string(data), "\r\n", "\n")) + "\n"
	if first, _, _ := strings.Cut(text, "\n"); strings.TrimSpace(first) != "tree" {
		return nil, fmt.Errorf(`this is not a text model from LightGBM's save_model: its first line is %.40q and not "tree"`, first)
	}
	const endOfTrees = "\nend of trees"
	body, tail, ended := strings.Cut(text, endOfTrees)
	if !ended || strings.Contains(tail, "\nparameters:") != strings.Contains(tail, "\nend of parameters") {
		return nil, errCutShort
	}
	blocks := strings.Split(body, "\nTree=")
	m := &Model{tail: endOfTrees[1:] + tail, parameters: parseParameters(tail), starts: []int32{0}}
	if err := m.parseHeader(blocks[0], len(blocks)-1); err != nil {
		return nil, err
	}
	for t, block := range blocks[1:] {
		if err := m.parseTree(block); err != nil {
			return nil, fmt.Errorf("tree %d: %w", t, err)
		}
	}
	return m, nil
}

// splitEntries returns the lines of a text that are not blank, and their keys' values.
func splitEntries(text string) (lines []string, entries map[string]string, err error) {
	entries = map[string]string{}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		key, value, _ := strings.Cut(line, "=")
		if _, seen := entries[key]; seen {
			return nil, nil, fmt.Errorf("there are two lines for %.40q", key)
		}
		lines, entries[key] = append(lines, line), value
	}
	return lines, entries, nil
}

func parseParameters(tail string) map[string]string {
	parameters := map[string]string{}
	for line := range strings.Lines(tail) {
		if entry, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
			name, value, _ := strings.Cut(strings.TrimSuffix(entry, "]"), ":")
			parameters[name] = strings.TrimSpace(value)
		}
	}
	return parameters
}

func (m *Model) parseHeader(text string, trees int) error {
	lines, header, err := splitEntries(text)
	if err != nil {
		return err
	}
	m.head = strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "tree_sizes=") }), "\n")
	// Names may hold any space but the ASCII one.
	m.header, m.features = header, strings.FieldsFunc(header["feature_names"], func(r rune) bool { return r == ' ' })
	fields := fieldReader{entries: header}
	m.classes = fields.integer("num_tree_per_iteration", 1, math.MaxInt32)
	lastFeature := fields.integer("max_feature_idx", 0, math.MaxInt32-1)
	_, averaged := header["average_output"]
	sizes, sized := header["tree_sizes"]
	switch {
	case fields.err != nil:
		return fields.err
	case averaged:
		return errors.New("the model is a random forest (boosting=rf), which averages its trees and cannot be refitted")
	case len(m.features) != lastFeature+1:
		return fmt.Errorf("the model has %d features but %d feature_names", lastFeature+1, len(m.features))
	case trees == 0:
		return errors.New("the model has no trees")
	case trees%m.classes != 0:
		return fmt.Errorf("the model's %d trees are not whole rounds of %d", trees, m.classes)
	case sized && len(strings.Fields(sizes)) != trees:
		return fmt.Errorf("the model has %d trees, but tree_sizes lists %d", trees, len(strings.Fields(sizes)))
	}
	return nil
}

// fieldReader reads numbers from entries, and keeps the first error.
type fieldReader struct {
	entries map[string]string
	err     error
}

// numbers returns n values between two bounds, or nil. n may be -1 for any number.
func numbers[T int32 | uint32 | float64](r *fieldReader, key string, n int, least, most T) []T {
	words := strings.Fields(r.entries[key])
	if r.err == nil && n >= 0 && len(words) != n {
		r.err = fmt.Errorf("%s has %d values, and should have %d", key, len(words), n)
	}
	if r.err != nil {
		return nil
	}
	values := make([]T, len(words))
	for i, word := range words {
		value, err := strconv.ParseFloat(word, 64)
		if values[i] = T(value); err != nil || float64(values[i]) != value || values[i] < least || values[i] > most {
			r.err = fmt.Errorf("%s cannot have the value %.40q", key, word)
			return nil
		}
	}
	return values
}

func (r *fieldReader) integer(key string, least, most int32) int {
	if values := numbers(r, key, 1, least, most); values != nil {
		return int(values[0])
	}
	return 0
}

func (m *Model) parseTree(block string) error {
	lines, entries, err := splitEntries("Tree=" + block)
	if err != nil {
		return err
	}
	if cmp.Or(entries["is_linear"], "0") != "0" {
		return errors.New("it is a linear tree (linear_tree=true), which cannot be refitted")
	}
	fields := fieldReader{entries: entries}
	leaves := fields.integer("num_leaves", 1, math.MaxInt32)
	t := tree{Tree: Tree{
		Values: numbers(&fields, "leaf_value", leaves, -math.MaxFloat64, math.MaxFloat64),
		Left:   numbers[int32](&fields, "left_child", leaves-1, math.MinInt32, math.MaxInt32),
		Right:  numbers[int32](&fields, "right_child", leaves-1, math.MinInt32, math.MaxInt32),
	}}
	shrinkage := numbers(&fields, "shrinkage", 1, -math.MaxFloat64, math.MaxFloat64)
	if fields.err != nil {
		return fields.err
	}
	if err := t.checkShape(); err != nil {
		return err
	}
	at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "leaf_value=") })
	t.before, t.after = strings.Join(lines[:at], "\n")+"\nleaf_value=", strings.Join(append([]string{""}, lines[at+1:]...), "\n")+"\n\n\n"
	t.Shrinkage = shrinkage[0]
	m.trees = append(m.trees, t)
	return m.parseSplits(&fields, &t.Tree)
}

// checkShape fails unless every path from the root ends, each at a leaf of its own.
func (t *Tree) checkShape() error {
	splits := len(t.Values) - 1
	if len(t.Left) != splits || len(t.Right) != splits {
		return fmt.Errorf("%d leaves need %d splits, but there are %d left and %d right children", len(t.Values), splits, len(t.Left), len(t.Right))
	}
	reached := make([]bool, len(t.Values)+splits)
	for split := range splits {
		for _, child := range [...]int{int(t.Left[split]), int(t.Right[split])} {
			if child < -len(t.Values) || child >= splits || child >= 0 && child <= split || reached[len(t.Values)+child] {
				return fmt.Errorf("split %d cannot have the child %d", split, child)
			}
			reached[len(t.Values)+child] = true
		}
	}
	return nil
}

// The parts of LightGBM's decision_type.
const (
	decidesCategory = 1
	defaultsLeft    = 2
	missingIsZero   = 1 << 2
	missingIsNaN    = 2 << 2
)

func (m *Model) parseSplits(fields *fieldReader, t *Tree) error {
	n := len(t.Left)
	features := numbers(fields, "split_feature", n, 0, int32(len(m.features)-1))
	thresholds := numbers(fields, "threshold", n, math.Inf(-1), math.Inf(1))
	decisions := numbers[int32](fields, "decision_type", n, 0, missingIsNaN|defaultsLeft|decidesCategory)
	words := numbers[uint32](fields, "cat_threshold", -1, 0, math.MaxUint32)
	bounds := numbers(fields, "cat_boundaries", -1, 0, int32(len(words)))
	if fields.err != nil {
		return fields.err
	}
	for i, decision := range decisions {
		split := op.Split{Threshold: thresholds[i], Feature: features[i], Left: t.Left[i], Right: t.Right[i], Flags: flagsOf(decision, thresholds[i])}
		if decision&decidesCategory != 0 {
			set := int(split.Threshold)
			if float64(set) != split.Threshold || set < 0 || set >= len(bounds)-1 || bounds[set] > bounds[set+1] {
				return fmt.Errorf("split %d uses the set of categories %v, which the tree lacks", i, split.Threshold)
			}
			split.Bitset, split.Words = int32(len(m.bitsets))+bounds[set], bounds[set+1]-bounds[set]
		}
		m.splits = append(m.splits, split)
	}
	m.starts, m.bitsets = append(m.starts, int32(len(m.splits))), append(m.bitsets, words...)
	return nil
}

func flagsOf(decision int32, threshold float64) (flags int32) {
	nanGoesLeft := decision&defaultsLeft != 0
	switch {
	case decision&decidesCategory != 0:
		return op.SplitCategorical
	case decision&missingIsZero != 0:
		flags = op.SplitZeroAsNaN
	case decision&missingIsNaN == 0:
		// A split that never saw a missing value takes NaN for 0.
		nanGoesLeft = threshold >= 0
	}
	if nanGoesLeft {
		flags |= op.SplitNaNLeft
	}
	return flags
}
