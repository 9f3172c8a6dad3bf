package manual

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	root        = must(filepath.Abs("../.."))
	goBlock     = regexp.MustCompile("(?ms)^```go\n(.*?)^```$")
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^a-z0-9_ -]`)
)

func read(path string) string { return string(must(os.ReadFile(path))) }

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	readme := filepath.Join(root, "README.md")
	for _, page := range append(must(filepath.Glob(filepath.Join(root, "docs/*.md"))), readme) {
		if name := filepath.Base(page); page != readme && !strings.Contains(read(readme), "(docs/"+name+")") {
			t.Errorf("the README does not list %s", name)
		}
		for _, match := range link.FindAllStringSubmatch(goBlock.ReplaceAllString(read(page), ""), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil || (match[2] != "" && !hasHeading(read(target), match[2])) {
				t.Errorf("%s has the broken link %s", filepath.Base(page), match[0])
			}
		}
	}
}

func hasHeading(page, anchor string) bool {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		if strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

// programOf makes each page's snippets one function of testdata/program.go.txt.
func programOf(pages ...string) string {
	program := read("testdata/program.go.txt")
	for _, page := range pages {
		program += fmt.Sprintf("\nvar _ = run(%q, func() error {\n", page)
		for _, block := range goBlock.FindAllStringSubmatch(read(filepath.Join(root, page)), -1) {
			program += block[1]
		}
		program += "return nil\n})\n"
	}
	return program
}

func TestSnippetsRunInAModuleOfTheirOwn(t *testing.T) {
	program := programOf("README.md", "docs/iterator.md", "docs/evaluation.md", "docs/gpu.md")
	t.Chdir(t.TempDir())
	module := strings.Replace(read(filepath.Join(root, "go.mod")), "module github.com/edgefeed/edgefeed", "module trainer", 1)
	for name, content := range map[string]string{
		"main.go": program, "go.sum": read(filepath.Join(root, "go.sum")),
		"go.mod":           module + fmt.Sprintf("require github.com/edgefeed/edgefeed v0.0.0\nreplace github.com/edgefeed/edgefeed => %q\n", root),
		"ratings.csv":      "user,item\nann,a\nbob,b\ncy,c\ndi,d\ned,e\nflo,f\n",
		"wn18rr/train.txt": "a\tr\tb\nb\tr\tc\nc\ts\ta\n", "wn18rr/valid.txt": "a\tr\tc\n", "wn18rr/test.txt": "b\ts\ta\n",
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil || os.WriteFile(name, []byte(content), 0o600) != nil {
			t.Fatalf("cannot write %s", name)
		}
	}
	output, err := exec.CommandContext(t.Context(), "go", "run", ".").CombinedOutput()
	for _, want := range []string{
		"README.md: 1 batches, <nil>", "docs/iterator.md: 11 batches, <nil>", "(2 ranks against all candidates)\n",
		"docs/evaluation.md: 0 batches, <nil>", "docs/gpu.md: 0 batches, this build has no CUDA support",
	} {
		if err != nil || !strings.Contains(string(output), want) {
			t.Fatalf("%v, or no %q in:\n%s", err, want, output)
		}
	}
}
