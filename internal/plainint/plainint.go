// Package plainint recognises integers that print back exactly as they were
// spelt, which is what lets an id be kept as a number: 7 and -7, not 007 or +7.
package plainint

import "strconv"

// Is reports whether text is a plain integer, of any size.
func Is[S string | []byte](text S) bool {
	if len(text) > 1 && text[0] == '-' && text[1] != '0' {
		text = text[1:]
	}
	if len(text) == 0 || text[0] == '0' && len(text) > 1 {
		return false
	}
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return true
}

// Parse returns the value of a plain integer that fits in 64 bits.
func Parse[S string | []byte](text S) (value int64, ok bool) {
	if !Is(text) {
		return 0, false
	}
	if text[0] == '-' || len(text) > 18 {
		value, err := strconv.ParseInt(string(text), 10, 64)
		return value, err == nil
	}
	for i := range len(text) {
		value = value*10 + int64(text[i]-'0')
	}
	return value, true
}
