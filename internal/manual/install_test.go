package manual

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/internal/shareddata"
)

var shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```$")

// Each way to install runs the main job outside the checkout. They take what is committed.
func TestEveryWayToInstall(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles the project several times")
	}
	tools := cmp.Or(os.Getenv("TOOLS"), filepath.Join(root, ".tools"))
	for _, path := range []string{filepath.Join(tools, "cuda"), filepath.Join(root, ".git")} {
		if _, err := os.Stat(path); err != nil {
			shareddata.Missing(t, "a clone, and make tools: "+err.Error())
		}
	}
	blocks := shellBlock.FindAllStringSubmatch(read(filepath.Join(root, "docs/install.md")), -1)
	if len(blocks) != 3 {
		t.Fatalf("the page has %d blocks of commands, and this test knows of 3", len(blocks))
	}
	folder := t.TempDir()
	clone, platform := filepath.Join(folder, "clone"), runtime.GOOS+"-"+runtime.GOARCH
	expect := func(script, want string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "bash", "-ec", strings.ReplaceAll(script, "path/to/clone", clone))
		cmd.Dir, cmd.Env = folder, append(os.Environ(), "ROOT="+root, "URL=file://"+clone, "TOOLS="+tools, "GOBIN="+folder,
			"GIT_CONFIG_GLOBAL="+filepath.Join(folder, "gitconfig"))
		if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), want) {
			t.Fatalf("%s\ngave %v, and should print %q:\n%s", script, err, want, output)
		}
	}
	const checked = "every edge exactly once"
	expect(`git clone -q "$ROOT" clone; git -C clone checkout -B main`, "main")
	expect(blocks[0][1]+"./edgefeed demo", checked)
	expect("make -C clone release PLATFORMS="+platform+"; tar xzf clone/build/release/*.tar.gz; edgefeed-"+platform+"/edgefeed demo", checked)

	expect(`mkdir trainer; cd trainer; go mod init trainer; echo 'user,item' >ratings.csv; for i in 1 2 3 4 5 6; do echo $i,$i; done >>ratings.csv`, "go.mod")
	if err := os.WriteFile(filepath.Join(folder, "trainer/main.go"), []byte(programOf("README.md", "docs/gpu.md")), 0o600); err != nil {
		t.Fatal(err)
	}
	readme := shellBlock.FindStringSubmatch(read(filepath.Join(root, "README.md")))[1]
	expect("cp trainer/ratings.csv clone; PATH=$PWD:$PATH; rm edgefeed; cd clone\n"+strings.Replace(readme, "go test ./...\n", "", 1), `{"epoch":0,"step":0,"src":[`)
	expect("cd trainer\n"+blocks[1][1]+"go run .", "README.md: 1 batches, <nil>")
	expect("cd trainer\n"+blocks[2][1]+"go version -m trainer", "gorgonia.org/cu")
}
