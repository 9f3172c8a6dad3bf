package shareddata

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Python returns an interpreter that has the modules: $EDGEFEED_PYTHON, or else
// python3. Without one the test is Missing it.
func Python(tb testing.TB, modules ...string) string {
	tb.Helper()
	python := cmp.Or(os.Getenv("EDGEFEED_PYTHON"), "python3")
	const findAll = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
	if err := exec.CommandContext(tb.Context(), python, append([]string{"-c", findAll}, modules...)...).Run(); err != nil {
		Missing(tb, "Python with "+strings.Join(modules, ", ")+" (set EDGEFEED_PYTHON)")
	}
	return python
}
