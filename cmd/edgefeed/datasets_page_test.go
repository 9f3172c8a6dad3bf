package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/internal/shareddata"
)

var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// The page's blocks run in order, in a folder that has the public data sets.
func TestDatasetsPage(t *testing.T) {
	page, example := readWhole(t, "../../docs/datasets.md"), readWhole(t, "../../datasets/example_test.go")
	folder, python := t.TempDir(), shareddata.Python(t, "numpy")
	for _, name := range []string{"cora", "ml-latest-small", "snap", "wn18rr"} {
		if err := os.CopyFS(filepath.Join(folder, name), os.DirFS(shareddata.Path(t, name))); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(folder)
	runBlocks(t, page, example, python)
}

// runBlocks runs a page's blocks in order. Those of Go must be parts of the example.
func runBlocks(t *testing.T, page, example, python string) {
	t.Helper()
	blocks := codeBlock.FindAllStringSubmatch(page, -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no examples")
	}
	for _, block := range blocks {
		switch language, code := block[1], block[2]; language {
		case "console":
			checkTranscript(t, code)
		case "toml", "csv": // the first line is a comment with the file's name
			if err := os.WriteFile(strings.Fields(code)[1], []byte(code), 0o600); err != nil {
				t.Fatal(err)
			}
		case "python":
			if output, err := exec.CommandContext(t.Context(), python, "-c", code).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		case "go":
			if !strings.Contains(strings.ReplaceAll(example, "\t", ""), strings.ReplaceAll(code, "\t", "")) {
				t.Errorf("the package's example does not have\n%s", code)
			}
		default:
			t.Errorf("nothing runs a block of %q", language)
		}
	}
}

// checkTranscript runs each "$ edgefeed" line, and compares what it prints with the
// lines below it, in which "..." stands for anything.
func checkTranscript(t *testing.T, transcript string) {
	t.Helper()
	for _, step := range strings.Split(transcript, "$ edgefeed ")[1:] {
		line, want, _ := strings.Cut(step, "\n")
		got := edgefeed(t, strings.Fields(line)...)
		pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".*") + "$"
		fails := strings.HasPrefix(want, "edgefeed: ") && !strings.HasPrefix(want, "edgefeed: note: ")
		if fails != (got.status != 0) || !regexp.MustCompile(pattern).MatchString(got.stderr+got.stdout) {
			t.Errorf("edgefeed %s exits with %d and prints\n%s%.2000s", line, got.status, got.stderr, got.stdout)
		}
	}
}

func readWhole(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
