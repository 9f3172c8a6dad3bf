// Package enum converts small enumerations to and from their names, for flags
// and files. names[i] is the name of value i.
package enum

import (
	"fmt"
	"slices"
	"strings"
)

// Name returns the name of value.
func Name[T ~uint8](value T, names []string) ([]byte, error) {
	if int(value) >= len(names) {
		return nil, fmt.Errorf("%d is not one of %s", value, strings.Join(names, ", "))
	}
	return []byte(names[value]), nil
}

// Parse sets value from its name, in any case.
func Parse[T ~uint8](value *T, name []byte, names []string) error {
	at := slices.Index(names, strings.ToLower(string(name)))
	if at < 0 {
		return fmt.Errorf("%q is not one of %s", name, strings.Join(names, ", "))
	}
	*value = T(at)
	return nil
}

// String returns the name of value, or its number if it has none.
func String[T ~uint8](value T, names []string) string {
	if int(value) >= len(names) {
		return fmt.Sprint(uint8(value))
	}
	return names[value]
}
