package datasets

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"
)

func setMemoryLimit(t testing.TB, bytes int64) {
	old := memoryLimit
	memoryLimit = func() int64 { return bytes }
	t.Cleanup(func() { memoryLimit = old })
}

func TestStatedNodesAreNotTakenOnTrust(t *testing.T) {
	setMemoryLimit(t, 1<<30)
	matrix := func(nodes int) string {
		return writeFile(t, "m.mtx", fmt.Sprintf("%%%%MatrixMarket matrix coordinate pattern general\n1 %d 1\n1 2\n", nodes))
	}
	expectRead(t, matrix(5e6), Options{}, "error: the matrix's size gives 5000000 nodes, above the limit for 1 rows; if that is right, repeat it with --nodes")
	expectRead(t, matrix(5e6), Options{Nodes: 1, Targets: 5e6}, "1>2")
	expectRead(t, matrix(2e9), Options{Nodes: 1, Targets: 2e9}, "error: which take 45 GiB of the 1.0 GiB of memory")
	ogb := writeFiles(t, "raw/num-node-list.csv", "2000000000\n", "raw/num-edge-list.csv", "1\n", "raw/edge.csv", "0,1\n")
	expectRead(t, ogb, Options{}, "error: above the limit")
}

func TestEdgesBeyondMemoryAreSentToImport(t *testing.T) {
	setMemoryLimit(t, 16000)
	path := writeFile(t, "e.csv", strings.Repeat("1,2\n", 1001))
	expectRead(t, path, Options{}, "error: more than the 1000 edges that fit in memory; import")
	store, _ := importTo(t, path, Options{})
	expectRead(t, store, Options{}, "1>2")
}

func TestAFoldersDescriptionStaysInsideIt(t *testing.T) {
	root := writeFiles(t, "private.csv", "1,2\n", "set/e.csv", "3,4\n")
	description := filepath.Join(root, "set", descriptionName)
	for _, outside := range []string{"../private.csv", filepath.Join(root, "private.csv")} {
		overwrite(t, description, fmt.Appendf(nil, "[[edges]]\npath = 'e.csv'\n[[nodes]]\npath = '%s'\n", outside))
		expectRead(t, filepath.Dir(description), Options{}, "error: is outside the folder")
		overwrite(t, description, fmt.Appendf(nil, "[[edges]]\npath = '%s'\n", outside))
		expectRead(t, filepath.Dir(description), Options{}, "error: is outside the folder")
		expectRead(t, description, Options{}, "1>2")
	}
	overwrite(t, description, []byte("a = "+strings.Repeat("[", 1<<20-4)))
	expectRead(t, description, Options{}, "error: "+descriptionName)
	overwrite(t, description, bytes.Repeat([]byte{'\n'}, 1<<20+1))
	expectRead(t, description, Options{}, "error: limit of 1 MiB")
}

// reseal gives a manifest the fingerprint that its content asks for, and moves the
// store's arrays to suit.
func reseal(t *testing.T, store string, manifest []byte) {
	var fields map[string]json.RawMessage
	var compact bytes.Buffer
	if json.Unmarshal(manifest, &fields) == nil && json.Compact(&compact, fields["description"]) == nil && json.Compact(&compact, fields["arrays"]) == nil {
		fingerprint := fmt.Sprintf("%x", xxh3.Hash128(compact.Bytes()).Bytes())
		folder := filepath.Base(must(filepath.Glob(filepath.Join(store, "data-*")))[0])
		manifest = bytes.Replace(manifest, fields["fingerprint"], []byte(`"`+fingerprint+`"`), 1)
		manifest = bytes.Replace(manifest, []byte(sampleFolder), []byte("data-"+fingerprint[:16]), 1)
		if folder != "data-"+fingerprint[:16] {
			must(0, os.Rename(filepath.Join(store, folder), filepath.Join(store, "data-"+fingerprint[:16])))
		}
	}
	overwrite(t, filepath.Join(store, "manifest.json"), manifest)
}

const sampleFolder = "data-fdf94dbd32f81134"

func copyOfSample(t testing.TB) (store string, manifest []byte) {
	store = filepath.Join(t.TempDir(), "store")
	must(0, os.CopyFS(store, os.DirFS("testdata/store-v1")))
	return store, must(os.ReadFile(filepath.Join(store, "manifest.json")))
}

func TestForgedManifestsAreRefused(t *testing.T) {
	store, manifest := copyOfSample(t)
	for _, c := range [][3]string{
		{`"name": "`, `"name": "other `, ""},
		{`"` + sampleFolder, `"../store/` + sampleFolder, "does not match its fingerprint"},
		{`"edges0.all.offsets"`, `"../../edges0.all.offsets"`, "is not the name of an array"},
		{`"edges0.all.offsets"`, `"/edges0.all.offsets"`, "is not the name of an array"},
		{`"max_node": "`, `"max_node": "\u001b[2J`, "contradicts itself"},
		{`"histogram": [`, `"histogram": [-288230376151711745,`, "contradicts itself"},
	} {
		reseal(t, store, bytes.Replace(manifest, []byte(c[0]), []byte(c[1]), 1))
		if _, err := Describe(t.Context(), store, Options{}); c[2] != "" {
			wantError(t, err, c[2])
		} else if err != nil {
			t.Fatal("a harmless change is refused:", err)
		}
	}
}

func FuzzManifest(f *testing.F) {
	store, manifest := copyOfSample(f)
	var compact bytes.Buffer
	must(0, json.Compact(&compact, manifest))
	f.Add(compact.Bytes())
	f.Fuzz(func(t *testing.T, manifest []byte) {
		reseal(t, store, manifest)
		_, verifyErr := Verify(t.Context(), store, Options{Workers: 1})
		if _, err := Describe(t.Context(), store, Options{}); err != nil && verifyErr == nil {
			t.Errorf("the store verifies, but describing it gives: %v", err)
		}
	})
}

func FuzzDescription(f *testing.F) {
	setMemoryLimit(f, 128<<20)
	folder := writeFiles(f, shopFiles...)
	path := filepath.Join(folder, descriptionName)
	f.Add(must(os.ReadFile(path)))
	f.Fuzz(func(t *testing.T, description []byte) {
		overwrite(t, path, description)
		summary, err := Describe(t.Context(), folder, Options{Workers: 1})
		if err == nil && !summary.sound() {
			t.Errorf("a store of this would not open: %+v", summary)
		}
	})
}
