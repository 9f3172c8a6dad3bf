package rows

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/edgefeed/edgefeed/internal/shareddata"
)

// The files are the Parquet project's samples, and a table written with every
// encoding, codec and layout that pyarrow has.
func TestEveryValueIsWhatPyarrowReads(t *testing.T) {
	if testing.Short() {
		t.Skip("binary files are read by one goroutine")
	}
	samples := must(filepath.Glob(filepath.Join(shareddata.Path(t, "parquet-testing"), "*.parquet")))
	script := exec.CommandContext(t.Context(), shareddata.Python(t, "pyarrow", "numpy"), append([]string{"testdata/pyarrow_cases.py", t.TempDir()}, samples...)...)
	script.Stderr = os.Stderr
	var files map[string]map[string][]string
	if err := json.Unmarshal(must(script.Output()), &files); err != nil || len(samples) == 0 || len(files) <= len(samples) {
		t.Fatalf("%d files, of which %d are samples: %v", len(files), len(samples), err)
	}
	for path, columns := range files {
		t.Run(filepath.Base(path), func(t *testing.T) {
			for name, want := range columns {
				got, err := readColumn(path, name, nil)
				if err != nil || len(got) != len(want) {
					t.Errorf("%s has %d of %d rows: %v", name, len(got), len(want), err)
					continue
				}
				for row := range want {
					if got[row] != want[row] {
						t.Errorf("%s has %s in row %d, want %s", name, got[row], row, want[row])
						break
					}
				}
			}
		})
	}
}
