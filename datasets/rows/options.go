package rows

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/edgefeed/edgefeed/internal/enum"
)

// Options settle what a text file leaves ambiguous. The zero value works out
// whatever can be known from the file, and otherwise fails with a message that
// names the option by its command-line flag, given here in brackets.
type Options struct {
	// Header says whether the first row names the columns (--header, --no-header).
	Header Header
	// Familiar, if set, recognises a header by its names. See Naming.
	Familiar func(names []string) bool
	// Skip is a number of lines to ignore at the top of each file (--skip).
	Skip int
	// Delimiter separates cells (--delimiter). " " means any run of spaces and
	// tabs. By default it is one of those, a tab, "::", ";", "," or "|".
	Delimiter string
	// Comments holds the characters that start a comment line, or is "none"
	// (--comments). By default # and % do, unless the line could be a row.
	Comments string
	// Decimal is the mark before a fraction (--decimal).
	Decimal Decimal
	// DateOrder says how to read 01/02/2024 (--date-order).
	DateOrder DateOrder
	// Encoding is that of a file without a byte-order mark, by a name such as
	// "windows-1252" (--encoding). The default is UTF-8.
	Encoding string
	// EveryKey refuses a key of JSON Lines that the first rows lack, which is otherwise passed
	// over. It is for callers that copy the whole table.
	EveryKey bool

	// Stdin is read for the path "-". The default is the process's.
	Stdin io.Reader
	// Workers limits the goroutines that parse; 0 means one for each CPU.
	Workers int
	// Progress, if set, is told how many of the files' bytes have been read.
	// total is 0 for a stream.
	Progress func(done, total int64)
	// Note, if set, is told of what was passed over, such as a title.
	Note func(message string)
}

func (opt *Options) note(format string, args ...any) {
	if opt.Note != nil {
		opt.Note(fmt.Sprintf(format, args...))
	}
}

// Header says whether the first row of a text file names its columns.
type Header uint8

// By default the first row is a header if its names are familiar or it is text
// above numbers, and is data if it has numbers or its values recur.
const (
	HeaderPresent Header = iota + 1
	HeaderAbsent
)

// Decimal is the mark between the whole part of a number and its fraction.
type Decimal uint8

// By default the first rows decide. If they do not, 1.234 is a fraction, except
// between semicolons, where it is an error.
const (
	DecimalPoint Decimal = iota + 1
	DecimalComma
	decimalInDoubt
)

// DateOrder is the order of day and month in dates that end with the year.
type DateOrder uint8

// By default a day above 12 in the first rows decides.
const (
	DayFirst DateOrder = iota + 1
	MonthFirst
)

// Naming returns an Options.Familiar that recognises a row with any of the
// given column names, in any case. Positions among them are ignored.
func Naming(columns ...string) func(names []string) bool {
	known := map[string]bool{}
	for _, column := range columns {
		known[strings.ToLower(column)] = true
	}
	return func(names []string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return known[strings.ToLower(name)] && kindOf([]byte(name)) == textCell })
	}
}

var (
	decimalNames   = []string{"auto", "point", "comma"}
	dateOrderNames = []string{"auto", "dmy", "mdy"}
)

// MarshalText returns "auto", "point" or "comma".
func (d Decimal) MarshalText() ([]byte, error) { return enum.Name(d, decimalNames) }

// UnmarshalText accepts what MarshalText returns.
func (d *Decimal) UnmarshalText(text []byte) error { return enum.Parse(d, text, decimalNames) }

// MarshalText returns "auto", "dmy" or "mdy".
func (o DateOrder) MarshalText() ([]byte, error) { return enum.Name(o, dateOrderNames) }

// UnmarshalText accepts what MarshalText returns.
func (o *DateOrder) UnmarshalText(text []byte) error { return enum.Parse(o, text, dateOrderNames) }
