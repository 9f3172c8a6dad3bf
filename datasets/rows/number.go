package rows

import (
	"bytes"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/edgefeed/edgefeed/internal/nullword"
)

var (
	errNotNumber = errors.New("is not a number")
	errWhichMark = errors.New("could have a decimal mark or a thousands mark; say which with --decimal comma or --decimal point")
	errOtherMark = errors.New("does not have the decimal mark of the other rows, or of --decimal")
)

var (
	pointNumber = regexp.MustCompile(`^[-+]?(\d+|[1-9]\d{0,2}([, ]\d{3})+)(\.\d+)?([eE][-+]?\d+)?$`)
	commaNumber = regexp.MustCompile(`^[-+]?(\d+|[1-9]\d{0,2}([. ]\d{3})+)(,\d+)?([eE][-+]?\d+)?$`)

	typography = strings.NewReplacer("\u2212", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "'", " ", "\u2019", " ")
	fromPoint  = strings.NewReplacer(",", "", " ", "")
	fromComma  = strings.NewReplacer(".", "", " ", "", ",", ".")
)

// parseNumber reads a number with the given decimal mark, or with either if
// there is only one way to read it. Its errors follow the text in a sentence.
func parseNumber(text []byte, mark Decimal) (float64, error) {
	// Go alone reads 1_000 and 0x1p4 as numbers.
	if (mark < DecimalComma || bytes.IndexByte(text, '.') < 0) && !bytes.ContainsAny(text, "_xX") {
		if value, err := strconv.ParseFloat(string(text), 64); err == nil {
			return value, nil
		}
	}
	spelt := typography.Replace(string(text))
	point, comma := pointNumber.MatchString(spelt), commaNumber.MatchString(spelt)
	switch {
	case !point && !comma:
		return 0, errNotNumber
	case mark == DecimalPoint && !point, mark == DecimalComma && !comma:
		return 0, errOtherMark
	case mark == 0 && point && comma && strings.Contains(spelt, ","),
		mark == decimalInDoubt && point && comma && strings.ContainsAny(spelt, ".,"):
		return 0, errWhichMark
	case mark == DecimalComma || !point:
		spelt = fromComma.Replace(spelt)
	default:
		spelt = fromPoint.Replace(spelt)
	}
	value, err := strconv.ParseFloat(spelt, 64)
	if err != nil {
		return 0, errNotNumber
	}
	return value, nil
}

// decimalOf returns the mark that a cell must have been written with, or 0.
func decimalOf(cell []byte) Decimal {
	if !bytes.ContainsAny(cell, ".,") {
		return 0
	}
	_, point := parseNumber(cell, DecimalPoint)
	_, comma := parseNumber(cell, DecimalComma)
	switch {
	case point == nil && comma != nil:
		return DecimalPoint
	case comma == nil && point != nil:
		return DecimalComma
	}
	return 0
}

func isNull(cell []byte) bool { return len(cell) == 0 || nullword.Is(string(cell)) }

type cellKind uint8

const (
	nullCell cellKind = iota
	numberCell
	dateCell
	textCell
)

func (k cellKind) numeric() bool { return k == numberCell || k == dateCell }

func kindOf(cell []byte) cellKind {
	if isNull(cell) {
		return nullCell
	}
	if _, err := parseNumber(cell, 0); !errors.Is(err, errNotNumber) {
		return numberCell
	}
	if _, err := parseDate(string(cell), 0); err == nil || errors.Is(err, errWhichOrder) {
		return dateCell
	}
	return textCell
}

// trimSpace also removes the byte-order marks that joining files leaves behind.
func trimSpace(text []byte) []byte {
	visible := func(b byte) bool { return b > ' ' && b < utf8.RuneSelf }
	if len(text) == 0 || visible(text[0]) && visible(text[len(text)-1]) {
		return text
	}
	return bytes.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
}
