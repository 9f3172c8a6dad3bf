package rows

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var errWhichOrder = errors.New("could be day first or month first; say which with --date-order dmy or --date-order mdy")

var (
	numericDate = regexp.MustCompile(`^(\d{1,4})[-/.] ?(\d{1,2})[-/.] ?(\d{1,4})(?:(?:T|,? +)(.+))?$`)
	namedDate   = regexp.MustCompile(`^(?:[A-Za-z]{3,9},? )?(?:(\d{1,2})[- ]([A-Za-z]{3,9})\.?|([A-Za-z]{3,9})\.? (\d{1,2})),?[- ](\d{4}|\d{2})(?:,? +(.+))?$`)
	clockTime   = regexp.MustCompile(`^(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?[ \x{202f}]?(?i:([ap])m)? ?(?:Z|UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?$`)
)

func secondsOf(t time.Time) float64 { return float64(t.Unix()) + float64(t.Nanosecond())/1e9 }

func startsWithYear[S string | []byte](text S) bool {
	return len(text) >= len(time.DateOnly) && text[4] == '-'
}

// parseDate reads a date and an optional time of day. Zone names other than UTC
// and GMT are refused, since most have several meanings.
func parseDate(text string, order DateOrder) (time.Time, error) {
	if startsWithYear(text) {
		for _, layout := range []string{time.DateTime, time.RFC3339, time.DateOnly} {
			if t, err := time.Parse(layout, text); err == nil {
				return t, nil
			}
		}
	}
	year, month, day, clock, err := splitDate(text, order)
	if err != nil {
		return time.Time{}, fmt.Errorf("%s %w", quote(text), err)
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	sinceMidnight, ok := parseClock(clock)
	if !ok || int(date.Month()) != month || date.Day() != day {
		return time.Time{}, fmt.Errorf("%s is not a number or a date, with day and month in the order of the other rows", quote(text))
	}
	return date.Add(sinceMidnight), nil
}

// splitDate returns zeros for what is not a date.
func splitDate(text string, order DateOrder) (year, month, day int, clock string, err error) {
	if m := namedDate.FindStringSubmatch(text); m != nil {
		return yearOf(m[5]), monthOf(m[2] + m[3]), number(m[1] + m[4]), m[6], nil
	}
	m := numericDate.FindStringSubmatch(text)
	switch {
	case m != nil && len(m[1]) == 4:
		return number(m[1]), number(m[2]), number(m[3]), m[4], nil
	case m == nil || len(m[3]) != 4 && len(m[3]) != 2:
		return 0, 0, 0, "", nil
	}
	day, month = number(m[1]), number(m[2])
	if order == 0 && day != month && max(day, month) <= 12 {
		return 0, 0, 0, "", errWhichOrder
	}
	if order == MonthFirst || order == 0 && month > 12 {
		day, month = month, day
	}
	return yearOf(m[3]), month, day, m[4], nil
}

// orderOf returns the order that a date must have been written in, or 0.
func orderOf(cell []byte) DateOrder {
	switch m := numericDate.FindStringSubmatch(string(cell)); {
	case m == nil || len(m[1]) > 2:
		return 0
	case number(m[1]) > 12:
		return DayFirst
	case number(m[2]) > 12:
		return MonthFirst
	}
	return 0
}

func parseClock(text string) (time.Duration, bool) {
	m := clockTime.FindStringSubmatch(text)
	if m == nil {
		return 0, text == ""
	}
	hour, minute, second := number(m[1]), number(m[2]), number(m[3])
	valid := hour < 24 && minute < 60 && second <= 60
	if half := strings.ToLower(m[5]); half != "" {
		valid, hour = valid && hour <= 12, hour%12
		if half == "p" {
			hour += 12
		}
	}
	zone := number(m[7])*60 + number(m[8])
	if m[6] == "-" {
		zone = -zone
	}
	nanoseconds := number((m[4] + "000000000")[:9])
	return time.Duration((hour*60+minute-zone)*60+second)*time.Second + time.Duration(nanoseconds), valid
}

// yearOf reads two-digit years as POSIX does: 69 is 1969 and 68 is 2068.
func yearOf(digits string) int {
	if len(digits) == 2 {
		return 1969 + (number(digits)+31)%100
	}
	return number(digits)
}

func monthOf(name string) int {
	for month := time.January; month <= time.December; month++ {
		if strings.HasPrefix(strings.ToLower(month.String()), strings.ToLower(name)) {
			return int(month)
		}
	}
	return 0
}

// number returns the value of digits that a pattern matched, or 0 if there are
// none.
func number(digits string) int {
	value, _ := strconv.Atoi(digits)
	return value
}
