// Package nullword knows the words that programs write for a missing value.
package nullword

// Is reports whether text is such a word, as NA and null are.
func Is(text string) bool {
	switch text {
	case "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "null", "NULL", "Null", "None", "<NA>", "NaT", `\N`, "#N/A":
		return true
	}
	return false
}

// IsCertain reports whether text stands for a missing value even among words, as
// the marks of databases, pandas and spreadsheets do.
func IsCertain(text string) bool {
	switch text {
	case `\N`, "<NA>", "#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#NAME?", "#SPILL!":
		return true
	}
	return false
}
