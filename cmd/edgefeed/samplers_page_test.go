package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/edgefeed/edgefeed/internal/shareddata"
)

func TestSamplerPages(t *testing.T) {
	pages, example := readWhole(t, "../../docs/samplers.md")+readWhole(t, "../../docs/neighborhoods.md"), readWhole(t, "../../loader/example_samplers_test.go")
	folder := t.TempDir()
	for _, name := range []string{"cora", "umls"} {
		if err := os.CopyFS(filepath.Join(folder, name), os.DirFS(shareddata.Path(t, name))); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(folder)
	runBlocks(t, pages, example, "")
}
