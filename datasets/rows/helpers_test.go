package rows

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// spell returns one row of a column, with a list's values in brackets and _ for
// a missing value.
func spell(c *Column, row int) string {
	value := func(i int) string {
		switch {
		case c.IsNull(i):
			return "_"
		case len(c.Ints) > 0:
			return fmt.Sprint(c.Ints[i])
		case len(c.Floats) > 0:
			return strconv.FormatFloat(c.Floats[i], 'f', -1, 64)
		}
		return string(c.Text(i))
	}
	if len(c.Offsets) == 0 {
		return value(row)
	}
	var values []string
	for i := c.Offsets[row]; i < c.Offsets[row+1]; i++ {
		values = append(values, value(int(i)))
	}
	return fmt.Sprint(values)
}

// readAll returns the rows, with "/" between their values.
func readAll(r *Reader, fields ...Field) (rows []string, err error) {
	for chunk, err := range r.Chunks(fields...) {
		if err != nil {
			return rows, err
		}
		for row := range chunk.Rows {
			var cells []string
			for i := range chunk.Columns {
				cells = append(cells, spell(&chunk.Columns[i], row))
			}
			rows = append(rows, strings.Join(cells, "/"))
		}
	}
	return rows, nil
}

// readText reads every column of content like the given field, and returns the
// names, if there are any, and the rows.
func readText(content string, opt Options, like Field) (string, error) {
	r, err := NewReader("f", strings.NewReader(content), opt)
	if err != nil {
		return "", err
	}
	var names []string
	fields := r.Fields()
	for i := range fields {
		like.Name, like.Position = fields[i].Name, i
		fields[i], names = like, append(names, like.Name)
	}
	header := ""
	if r.HasHeader() {
		header = strings.Join(names, "/") + ": "
	}
	rows, err := readAll(r, fields...)
	return header + strings.Join(rows, " "), err
}

// expect compares a result with want, or an error with what follows "error: ".
func expect(t *testing.T, name, got string, err error, want string) {
	t.Helper()
	if phrase, fails := strings.CutPrefix(want, "error: "); fails {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%s: got %q and the error %v, want an error with %q", name, got, err, phrase)
		}
	} else if err != nil || got != want {
		t.Errorf("%s: got %q and the error %v, want %q", name, got, err, want)
	}
}

func setBlockSize(t testing.TB, size int) {
	old := blockSize
	blockSize = size
	t.Cleanup(func() { blockSize = old })
}
