package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	st "github.com/edgefeed/edgefeed/internal/stage/stagetest"
)

func TestAnOutputSparesInputsAndReadOnlyFiles(t *testing.T) {
	const rows = "age,home_town,y\n1,2,0\n"
	path, model, table := writeFile(t, "rows.csv", rows), writeFile(t, "model.txt", townModel), powers(t, 3)
	vectors, store := readWhole(t, table), filepath.Join(t.TempDir(), "store")
	t.Chdir(filepath.Dir(path))
	succeed(t, "import", path, "--vocabulary", "age", "-o", store)
	for _, args := range [][]string{
		{"sanitize", path, "--table", "age=1", "--on-bad", "drop", "-o", "rows.csv"},
		{"lookup", path, "--table", "age=" + table, "-o", "rows.csv"},
		{"lookup", path, "--table", "age=" + table, "-o", table},
		{"reduce", table, "-o", table},
		{"refit", model, path, "--label", "y", "-o", "rows.csv"},
		{"sketch", path, "--save", "rows.csv"},
		{"import", path, "--vocabulary", "age", "--vocabulary-from", store, "-o", store},
	} {
		edgefeed(t, args...).fails(t, 2, "would replace the input")
	}
	edgefeed(t, strings.Fields("sanitize . --table age=2 -o clean.csv")...).fails(t, 2, "among the shards")
	succeed(t, strings.Fields("sanitize . --table age=2 -o _clean.csv")...)

	st.Check(os.Chmod(path, 0o400))
	edgefeed(t, "reduce", table, "-o", path).fails(t, 1, "read-only")
	if readWhole(t, path) != rows || readWhole(t, table) != vectors {
		t.Error("an input has changed")
	}
}
