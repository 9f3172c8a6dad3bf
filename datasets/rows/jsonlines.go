package rows

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/edgefeed/edgefeed/internal/plainint"
)

// jsonStart tells objects from a cell such as {1a2b}. It also matches an array of
// them, and a stray line above them, so that the message names the real fault.
var jsonStart = regexp.MustCompile(`^\s*((\[\s*)?\{\s*["}]|.*\n\{ ?"[^\t\n]*\}\r?\n)`)

func (t *text) isJSON() bool { return jsonStart.Match(t.pending[:min(len(t.pending), 1<<14)]) }

// jsonLines is a table with an object on each line. Its columns are the keys in
// the first rows, and a key that a row lacks is a missing value.
type jsonLines struct {
	*text
	columns
	positions map[string]int // of the keys
	texts     [][][]byte     // by position, the first values that are strings
}

func openJSONLines(t *text) (table, error) {
	j := &jsonLines{text: t, columns: columns{named: true}, positions: map[string]int{}}
	typed := map[int]bool{}
	var parser fastjson.Parser
	lines, err := eachObject(&parser, t.head(), func(_ int, object *fastjson.Object) error {
		object.Visit(func(key []byte, value *fastjson.Value) {
			at, known := j.positions[string(key)]
			if !known {
				at, j.positions[string(key)] = len(j.fields), len(j.fields)
				j.fields = append(j.fields, Field{Name: string(key), Position: at, Type: Int, Nullable: true})
				j.texts = append(j.texts, nil)
			}
			typed[at] = widen(&j.fields[at], value) || typed[at]
			if value.Type() == fastjson.TypeString {
				j.texts[at] = append(j.texts[at], bytes.Clone(value.GetStringBytes()))
			}
		})
		if len(j.fields) > maxColumns {
			return errColumns
		}
		return nil
	})
	if err != nil {
		return nil, t.errorAt(lines, err)
	}
	for at := range j.fields {
		if !typed[at] {
			j.fields[at].Type = Float
		}
	}
	return j, nil
}

// widen makes field's type hold value too, and reports whether that has a type.
func widen(field *Field, value *fastjson.Value) (typed bool) {
	switch value.Type() {
	case fastjson.TypeNull:
		return false
	case fastjson.TypeArray:
		field.List = true
		for _, item := range value.GetArray() {
			typed = widen(field, item) || typed
		}
		return typed
	case fastjson.TypeNumber:
		if _, plain := plainint.Parse(value.MarshalTo(nil)); !plain && field.Type == Int {
			field.Type = Float
		}
	case fastjson.TypeString, fastjson.TypeObject:
		field.Type = Text
	}
	return true
}

// eachObject visits the object on each line that is not blank. It returns what a
// blockParser does.
func eachObject(parser *fastjson.Parser, block []byte, visit func(line int, object *fastjson.Object) error) (lines int, err error) {
	for ; len(block) > 0; lines++ {
		size := lineSize(block)
		line := trimSpace(block[:size])
		if block = block[size:]; len(line) == 0 {
			continue
		}
		// The parser takes some hundred bytes for each value.
		if len(line) > maxJSONValues && bytes.Count(line, []byte(",")) > maxJSONValues {
			return lines, fmt.Errorf("the row has more than the limit of %d values", maxJSONValues)
		}
		value, err := parser.ParseBytes(line)
		if err != nil && strings.Contains(err.Error(), "too big depth") {
			return lines, fmt.Errorf("the row is nested deeper than the limit of %d", fastjson.MaxDepth)
		}
		if err != nil || value.Type() != fastjson.TypeObject {
			return lines, fmt.Errorf("%s is not a whole JSON object; JSON Lines has one on each line, and no array around them", quote(line))
		}
		if err := visit(lines, value.GetObject()); err != nil {
			return lines, err
		}
	}
	return lines, nil
}

func (j *jsonLines) read(fields []Field, emit func(*Chunk) bool) error {
	notations := j.notations(fields, func(position int) [][]byte { return j.texts[position] })
	return j.parseBlocks(wholeLines, func() *job {
		p := &objectParser{jsonLines: j, builder: newBuilder(fields, notations), values: make([]*fastjson.Value, len(j.fields))}
		return &job{builder: p.builder, parse: func(block []byte) (int, error) { return eachObject(&p.parser, block, p.addObject) }}
	}, emit)
}

// objectParser is one worker's state.
type objectParser struct {
	*jsonLines
	*builder
	parser  fastjson.Parser
	spelled []byte
	values  []*fastjson.Value // of the current row, by position
}

func (p *objectParser) addObject(line int, object *fastjson.Object) (err error) {
	p.placeNextRow(line)
	for i := range p.decoders {
		p.values[p.decoders[i].Position] = nil
	}
	// Asking the object for each key would take the square of a wide row's length.
	next := 0 // keys mostly keep their order
	object.Visit(func(key []byte, value *fastjson.Value) {
		at, known := next, next < len(p.fields) && p.fields[next].Name == string(key)
		if !known {
			at, known = p.positions[string(key)]
		}
		if known {
			p.values[at], next = value, at+1
		} else if p.opt.EveryKey {
			err = fmt.Errorf("the key %s is in none of the first rows, and would be lost; add it to the first row, as null", quote(key))
		}
	})
	if err != nil {
		return err
	}
	for i := range p.decoders {
		d := &p.decoders[i]
		if err := d.endRow(p.Rows, p.addCell(d, p.values[d.Position])); err != nil {
			return err
		}
	}
	p.Rows++
	return nil
}

func (p *objectParser) addCell(d *decoder, value *fastjson.Value) error {
	switch {
	case value == nil || value.Type() == fastjson.TypeNull:
		return nil
	case value.Type() == fastjson.TypeString:
		return d.addCell(value.GetStringBytes())
	case value.Type() != fastjson.TypeArray:
		return p.addValue(d, value)
	}
	for _, item := range value.GetArray() {
		if err := p.addValue(d, item); err != nil {
			return err
		}
	}
	return nil
}

func (p *objectParser) addValue(d *decoder, value *fastjson.Value) error {
	switch value.Type() {
	case fastjson.TypeNull:
		return d.addNull()
	case fastjson.TypeString:
		return d.addValue(value.GetStringBytes())
	case fastjson.TypeTrue, fastjson.TypeFalse:
		d.addBool(value.GetBool())
		return nil
	}
	p.spelled = value.MarshalTo(p.spelled[:0])
	switch {
	case d.Type == Text, plainint.Is(p.spelled):
		return d.addValue(p.spelled)
	case value.Type() != fastjson.TypeNumber:
		return errors.New("there is an object or a nested list where a plain value is needed")
	}
	// JSON's numbers have a decimal point, whatever its strings have.
	number, err := parseNumber(p.spelled, DecimalPoint)
	if err != nil {
		return fmt.Errorf("%s %w", quote(p.spelled), err)
	}
	return d.addFloat(number, 64)
}
