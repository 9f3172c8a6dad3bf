package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/internal/shareddata"
)

// The page's results take minutes, so its commands run with one epoch of a narrow model.
func TestTheTrainersCommandsRun(t *testing.T) {
	if testing.Short() {
		t.Skip("trains on the public data sets")
	}
	data := must(filepath.Abs(filepath.Dir(shareddata.Path(t, "umls"))))
	sizes, metric := regexp.MustCompile(`(-epochs|-width) \d+`), regexp.MustCompile(`(MRR|AUC) 0\.\d`)
	for _, block := range shellBlock.FindAllStringSubmatch(read(filepath.Join(root, "docs/examples.md")), -1) {
		for line := range strings.Lines(sizes.ReplaceAllString(block[1], "$1 1")) {
			cmd := exec.CommandContext(t.Context(), "bash", "-ec", line)
			cmd.Dir, cmd.Env = root, append(os.Environ(), "DATA="+data)
			if output, err := cmd.CombinedOutput(); err != nil || !metric.Match(output) {
				t.Errorf("%s gave %v, and should print a metric:\n%s", line, err, output)
			}
		}
	}
}
