// Package plaintext keeps what comes from users' files from acting as anything
// but text in a TSV cell, a JSON string or a terminal.
package plaintext

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Append appends text, with control characters, line separators and the marks
// that reorder what follows written as \t, \n, \r or \u001b. Nothing else changes,
// except that bytes that are not UTF-8 become U+FFFD.
func Append(dst, text []byte) []byte { return appendEscaped(dst, text, false) }

// AppendJSON appends text as a JSON string, escaping all that Append does.
func AppendJSON(dst, text []byte) []byte {
	return append(appendEscaped(append(dst, '"'), text, true), '"')
}

// Message is Append for each line of a message, which may name users' files.
func Message(message string) string {
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		lines[i] = string(Append(nil, []byte(line)))
	}
	return strings.Join(lines, "\n")
}

func appendEscaped(dst, text []byte, quotes bool) []byte {
	const hex = "0123456789abcdef"
	// Nearly all labels are plain throughout.
	plain := 0
	for plain < len(text) && text[plain]-' ' <= '~'-' ' && text[plain] != '"' && text[plain] != '\\' {
		plain++
	}
	for dst, text = append(dst, text[:plain]...), text[plain:]; len(text) > 0; {
		r, size := utf8.DecodeRune(text)
		switch {
		case quotes && (r == '"' || r == '\\'):
			dst = append(dst, '\\', byte(r))
		case r == '\t':
			dst = append(dst, `\t`...)
		case r == '\n':
			dst = append(dst, `\n`...)
		case r == '\r':
			dst = append(dst, `\r`...)
		case unicode.IsControl(r), r >= '\u2028' && r <= '\u202e', r >= '\u2066' && r <= '\u2069':
			dst = append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
		default:
			dst = utf8.AppendRune(dst, r)
		}
		text = text[size:]
	}
	return dst
}
