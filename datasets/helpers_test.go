package datasets

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/graph"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// writeFiles makes a folder from pairs of name and content, and returns it.
func writeFiles(t testing.TB, namesAndContents ...string) string {
	t.Helper()
	folder := t.TempDir()
	for i := 0; i < len(namesAndContents); i += 2 {
		path := filepath.Join(folder, namesAndContents[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(namesAndContents[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	return filepath.Join(writeFiles(t, name, content), name)
}

func open(t testing.TB, path string, opt Options) *Dataset {
	t.Helper()
	ds, err := Open(path, opt)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := ds.Close(); err != nil {
			t.Error(err)
		}
	})
	return ds
}

// edgesOf spells each edge as "src>dst", then ":relation", "*weight" and "@time".
func edgesOf(ds *Dataset) (spelt []string) {
	g, columns := ds.Graph, ds.Graph.Columns()
	offsets, targets := g.CSR()
	for u := range int32(g.Sources()) {
		for at := offsets[u]; at < offsets[u+1]; at++ {
			if g.Kind() == graph.Undirected && targets[at] < u {
				continue
			}
			edge := ds.SourceLabels().Label(u) + ">" + ds.TargetLabels().Label(targets[at])
			if columns.Relation != nil {
				edge += ":" + ds.Relations.Label(columns.Relation[at])
			}
			if columns.Weight != nil {
				edge += fmt.Sprint("*", columns.Weight[at])
			}
			if columns.Time != nil {
				edge += fmt.Sprintf("@%.0f", columns.Time[at])
			}
			spelt = append(spelt, edge)
		}
	}
	return spelt
}

func wantEdges(t testing.TB, ds *Dataset, want string) {
	t.Helper()
	if got := strings.Join(edgesOf(ds), " "); got != want {
		t.Errorf("edges are\n%s, want\n%s", got, want)
	}
}

func wantError(t testing.TB, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got the error %v, want one with %q", err, phrase)
		}
	}
}

func wantEqual(t testing.TB, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
