package rows

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/edgefeed/edgefeed/internal/plainint"
)

// maxExactInt is the size from which a float64 may be a rounded integer.
const maxExactInt = 1 << 53

// decoder converts the values of every format to one field's type. A format adds
// a row's values and then calls endRow.
type decoder struct {
	Field
	*Column
	notation
}

func (d *decoder) fillsFloats() bool { return d.Type == Float || d.Type == Time }

// checkSize stops the runs and dictionaries of a small binary file from filling
// the memory.
func (d *decoder) checkSize() error {
	if 8*d.Len()+len(d.text) > maxColumnSize {
		return errColumnSize
	}
	return nil
}

// endRow closes a row, counted from 0, after err came of adding its values.
func (d *decoder) endRow(row int, err error) error {
	if err == nil {
		err = d.checkSize()
	}
	switch added := d.Len() - row; {
	case err != nil:
	case d.List:
		d.Offsets = append(d.Offsets, int64(d.Len()))
	case added == 0:
		err = d.addNull()
	case added > 1:
		err = fmt.Errorf("there is a list of %d values where one is needed", added)
	}
	if err != nil {
		return &FieldError{d.Field, err}
	}
	return nil
}

func (d *decoder) addNull() error {
	if !d.Nullable {
		if d.Type == ID {
			return errors.New("the id is missing (empty or null)")
		}
		return errors.New("the value is missing (empty or null)")
	}
	d.Null = append(append(d.Null, make([]bool, d.Len()-len(d.Null))...), true)
	switch d.Type {
	case Float, Time:
		d.Floats = append(d.Floats, math.NaN())
	case Text:
		d.appendText(nil)
	default:
		d.addInt(0)
	}
	return nil
}

func (d *decoder) addInt(value int64) {
	switch {
	case d.fillsFloats():
		d.Floats = append(d.Floats, float64(value))
	case d.Type == Text || len(d.ends) > 0:
		d.text = strconv.AppendInt(d.text, value, 10)
		d.ends = append(d.ends, len(d.text))
	default:
		d.Ints = append(d.Ints, value)
	}
}

func (d *decoder) addUint(value uint64) error {
	if value > math.MaxInt64 {
		return d.addValue(strconv.AppendUint(nil, value, 10))
	}
	d.addInt(int64(value))
	return nil
}

func (d *decoder) addBool(value bool) {
	switch {
	case d.Type == Text:
		d.appendText([]byte(strconv.FormatBool(value)))
	case value:
		d.addInt(1)
	default:
		d.addInt(0)
	}
}

// addFloat adds a number that was stored in the given number of bits.
func (d *decoder) addFloat(value float64, bits int) error {
	exact := float64(maxExactInt)
	if bits == 32 {
		exact = 1 << 24
	}
	switch {
	case d.fillsFloats():
		d.Floats = append(d.Floats, value)
	case d.Type == Text:
		d.appendText(strconv.AppendFloat(nil, value, 'g', -1, bits))
	case math.IsNaN(value):
		return d.addNull()
	case value != math.Trunc(value):
		return fmt.Errorf("%v is not a whole number", value)
	case math.Abs(value) >= exact:
		return fmt.Errorf("%v is too large to be exact as a float; save the column as integers", value)
	default:
		d.addInt(int64(value))
	}
	return nil
}

// addDecimal adds digits × 10^-scale.
func (d *decoder) addDecimal(digits string, scale int) error {
	if scale == 0 {
		return d.addValue([]byte(digits))
	}
	value, err := strconv.ParseFloat(fmt.Sprintf("%se%d", digits, -scale), 64)
	if err != nil {
		return err
	}
	return d.addFloat(value, 64)
}

func (d *decoder) addTime(t time.Time) error {
	if d.Type == Text || d.Type == ID {
		d.appendText(t.UTC().AppendFormat(nil, time.RFC3339Nano))
		return nil
	}
	return d.addFloat(secondsOf(t), 64)
}

func (d *decoder) appendText(text []byte) {
	// The first id that is not a plain integer turns the earlier ones into text.
	for i, value := range d.Ints {
		if !d.IsNull(i) {
			d.text = strconv.AppendInt(d.text, value, 10)
		}
		d.ends = append(d.ends, len(d.text))
	}
	d.Ints = d.Ints[:0]
	d.text = append(d.text, text...)
	d.ends = append(d.ends, len(d.text))
}

// addCell adds a whole cell of text, which may spell a list.
func (d *decoder) addCell(cell []byte) error {
	if !d.List {
		return d.addValue(cell)
	}
	if value, plain := plainint.Parse(cell); plain && d.Type != Text && d.Separator == "" {
		d.addInt(value)
		return nil
	}
	return d.addList(cell)
}

// addList is apart from addCell because its loop allocates on entry.
func (d *decoder) addList(cell []byte) error {
	numeric := d.Type == Int || d.Type == Float
	if cell = trimSpace(cell); numeric && isNull(cell) {
		return nil
	}
	separator := d.Separator
	bracketed := len(cell) >= 2 && cell[0] == '[' && cell[len(cell)-1] == ']'
	if bracketed {
		cell = cell[1 : len(cell)-1]
	}
	switch {
	case separator != "":
	case numeric:
		separator = numberSeparator(cell)
		if d.mayGroup && !bracketed && separator != "|" && groupedDigits.Match(cell) {
			return fmt.Errorf("%s could be one number or a list; save numbers without thousands separators, or say --separator '%s'", quote(cell), separator)
		}
	case bracketed:
		separator = ","
	default:
		separator = "|"
	}
	items := bytes.SplitSeq(cell, []byte(separator))
	if separator == " " {
		items = bytes.FieldsSeq(cell)
	}
	for item := range items {
		if item = trimSpace(item); bracketed {
			item = bytes.Trim(item, `'"`)
		}
		if len(item) == 0 {
			continue
		}
		if err := d.addValue(item); err != nil {
			return err
		}
	}
	return nil
}

func numberSeparator(cell []byte) string {
	for _, separator := range []string{"|", ";", ","} {
		if bytes.IndexByte(cell, separator[0]) >= 0 {
			return separator
		}
	}
	return " "
}

// addValue adds one value written as text.
func (d *decoder) addValue(text []byte) error {
	if len(text) == 0 {
		return d.addNull()
	}
	if value, plain := plainint.Parse(text); plain && d.Type != Text && d.dates != allDates {
		d.addInt(value)
		return nil
	}
	if d.Type == Text || d.Type == ID {
		if !utf8.Valid(text) {
			return fmt.Errorf("%s is not UTF-8; save the file as UTF-8, or name its encoding, as in --encoding windows-1252", quote(text))
		}
		d.appendText(text)
		return nil
	}
	err := d.addNumber(trimSpace(text))
	if err != nil && d.Nullable && isNull(trimSpace(text)) {
		return d.addNull()
	}
	return err
}

func (d *decoder) addNumber(text []byte) error {
	if d.Type == Int {
		if value, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			d.addInt(value)
			return nil
		} else if errors.Is(err, strconv.ErrRange) {
			return fmt.Errorf("%s does not fit in 64 bits", quote(text))
		}
	}
	// Finding that a date is not a number would take longer than reading it.
	if d.Type == Time && d.dates != noDates && (d.dates == allDates || startsWithYear(text)) {
		if t, err := parseDate(string(text), d.order); err == nil {
			return d.addTime(t)
		}
	}
	value, err := parseNumber(text, d.decimal)
	switch {
	case err == nil && math.IsNaN(value):
		return d.addNull()
	case err == nil && d.dates == allDates:
		return fmt.Errorf("%s is a number among dates", quote(text))
	case err == nil:
		return d.addFloat(value, 64)
	case d.Type == Time && errors.Is(err, errNotNumber):
		t, err := parseDate(string(text), d.order)
		if err == nil && d.dates == noDates {
			err = fmt.Errorf("%s is a date among numbers", quote(text))
		}
		if err != nil {
			return err
		}
		return d.addTime(t)
	case strings.EqualFold(string(text), "true"), strings.EqualFold(string(text), "false"):
		d.addBool(len(text) == len("true"))
		return nil
	}
	return fmt.Errorf("%s %w", quote(text), err)
}
