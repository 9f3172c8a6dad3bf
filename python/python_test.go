// Package python_test runs the tests of the Python package, as pip installs it, against a
// fresh build of the command.
package python_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/internal/shareddata"
	_ "github.com/edgefeed/edgefeed/loader/feed" // so that a change to it outdates a cached pass
)

func TestPython(t *testing.T) {
	if testing.Short() {
		t.Skip("starts PyTorch several times")
	}
	python, err := exec.LookPath(shareddata.Python(t, "numpy", "pyarrow", "torch", "torchdata", "pytest", "pip", "setuptools"))
	if err != nil {
		t.Fatal(err)
	}
	work := t.TempDir()
	source, installed, commands := filepath.Join(work, "source"), filepath.Join(work, "installed"), filepath.Join(work, "bin")
	run := func(t *testing.T, name string, args ...string) {
		cmd := exec.CommandContext(t.Context(), name, args...)
		path := strings.Join([]string{commands, filepath.Dir(python), os.Getenv("PATH")}, string(os.PathListSeparator))
		cmd.Env = append(os.Environ(), "PATH="+path, "PYTHONPATH="+installed, "TMPDIR="+work)
		output, err := cmd.CombinedOutput()
		if t.Logf("%s", output); err != nil {
			t.Fatal(err)
		}
	}

	run(t, "go", "build", "-o", filepath.Join(commands, "edgefeed"), "../cmd/edgefeed")
	// pip builds in the source's folder.
	if err := os.CopyFS(source, os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	run(t, python, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--target", installed, source)
	if _, err := os.Stat(filepath.Join(installed, "edgefeed", "py.typed")); err != nil {
		t.Error(err)
	}
	for _, folder := range []string{"tests", "../examples/distributed"} {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			run(t, python, "-m", "pytest", "--quiet", "-p", "no:cacheprovider", "-o", "pythonpath=", "--basetemp", t.TempDir(), folder)
		})
	}
}
