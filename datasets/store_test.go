package datasets

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/edgefeed/edgefeed/internal/npy"
	"github.com/edgefeed/edgefeed/internal/store"
)

func importTo(t *testing.T, path string, opt Options) (destination, fingerprint string) {
	t.Helper()
	destination = filepath.Join(t.TempDir(), "store")
	summary, err := Import(t.Context(), path, destination, opt)
	if err != nil {
		t.Fatal(err)
	}
	return destination, summary.Fingerprint
}

func TestSpillingChangesNothing(t *testing.T) {
	lines := randomEdges(5, 1500, 6000)
	text := strings.Join(lines[1:], "\n")
	sources := map[string]string{
		"one file": writeLines(t, lines),
		"parts":    writeFiles(t, "train.csv", strings.Join(lines[:4500], "\n"), "test.csv", strings.ReplaceAll(strings.Join(lines[4000:], "\n"), "\n3", "\nx")),
		"repeats":  writeLines(t, append(slices.Repeat(lines[:2], 2000), text)),
	}
	for name, opt := range graphKinds {
		for source, path := range sources {
			if testing.Short() && (name != "undirected triples" || source != "one file") {
				continue
			}
			t.Run(name+", "+source, func(t *testing.T) {
				if source == "one file" {
					opt.Split = Split{Method: ByTime, Train: 0.8, Valid: 0.1, Test: 0.1}
				}
				_, inMemory := importTo(t, path, opt)
				spilled := false
				tight := opt
				tight.Memory, tight.Workers, tight.Progress = 1, 3, func(stage string, _, _ int64) { spilled = spilled || stage == "sorting" }
				store, fingerprint := importTo(t, path, tight)
				if !spilled || fingerprint != inMemory {
					t.Errorf("spilled: %v; the fingerprint is %s, and %s in memory", spilled, fingerprint, inMemory)
				}
				for _, opt.Part = range []Part{Train, All} {
					if stored, read := open(t, store, Options{Part: opt.Part}), open(t, path, opt); stored.Graph.Fingerprint() != read.Graph.Fingerprint() ||
						!slices.Equal(edgesOf(stored), edgesOf(read)) || fmt.Sprint(stored.Candidates) != fmt.Sprint(read.Candidates) {
						t.Errorf("the store's %s part differs from the file's", opt.Part)
					}
				}
			})
		}
	}
}

func TestStoreRemembersItsFlags(t *testing.T) {
	store, _ := importTo(t, writeFile(t, "e.csv", "2,1\n2,3\n"), Options{Undirected: true})
	expectRead(t, store, Options{}, "1>2 2>3")
	expectRead(t, store, Options{Undirected: true, Nodes: 3}, "1>2 2>3")
	expectRead(t, store, Options{Directed: true}, "error: the store is undirected, not directed")
	expectRead(t, store, Options{Triples: true}, "error: no triples")
	expectRead(t, store, Options{Nodes: 9}, "error: --nodes")

	must(Import(t.Context(), store, store, Options{Split: Split{Train: 0.5, Test: 0.5}}))
	wantEqual(t, "split in place", open(t, store, Options{Part: Test}).Graph.Edges(), 1)
	wantEqual(t, "entries", len(must(os.ReadDir(store))), 2)
}

func storeFiles(store string) []string {
	return append(must(filepath.Glob(filepath.Join(store, "data-*", "*.npy"))), filepath.Join(store, "manifest.json"))
}

func overwrite(t *testing.T, path string, content []byte) {
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

// everything spells all that the parts of a store give.
func everything(store string) (string, error) {
	var all strings.Builder
	for _, part := range []Part{Train, Valid, Test} {
		ds, err := Open(store, Options{Part: part, Workers: 1})
		if err != nil {
			return "", err
		}
		fmt.Fprint(&all, edgesOf(ds), ds.NodeTypes)
		for _, set := range ds.EdgeSets {
			fmt.Fprint(&all, set.Name, set.Train.Fingerprint(), set.Candidates)
		}
		if err := ds.Close(); err != nil {
			return "", err
		}
	}
	return all.String(), nil
}

var shopSplit = Options{Split: Split{Method: ByTime, Train: 0.5, Valid: 0.25, Test: 0.25}}

func TestDamageIsAnError(t *testing.T) {
	if testing.Short() {
		t.Skip("it opens the store hundreds of times")
	}
	source := writeFiles(t, shopFiles...)
	store, _ := importTo(t, source, shopSplit)
	random := rand.New(rand.NewPCG(1, 1))
	for _, file := range storeFiles(store) {
		content := must(os.ReadFile(file))
		flipped := func(at int) []byte {
			damaged := bytes.Clone(content)
			damaged[at] ^= 1
			return damaged
		}
		damages := [][]byte{nil, content[:len(content)/2], append(bytes.Clone(content), 0), flipped(len(content) - 1), flipped(22)}
		if len(content) > 128 {
			damages = append(damages, flipped(128+random.IntN(len(content)-128)))
		} else {
			damages = damages[:3]
		}
		for i, damaged := range damages {
			overwrite(t, file, damaged)
			_, verifyErr := Verify(t.Context(), store, Options{})
			if _, err := everything(store); err == nil || verifyErr == nil {
				t.Fatalf("damage %d to %s: opening gives %v, and verifying %v", i, file, err, verifyErr)
			}
		}
		if err := os.Remove(file); err != nil {
			t.Fatal(err)
		}
		_, err := Describe(t.Context(), store, Options{})
		wantError(t, err, "damaged", filepath.Base(file))
		overwrite(t, file, content)
	}
	overwrite(t, storeFiles(store)[0], nil)
	must(Import(t.Context(), source, store, shopSplit))
	must(Verify(t.Context(), store, Options{}))
}

// forge copies a store with valid checksums, after changing its description or
// one of its arrays.
func forge(t testing.TB, from string, description json.RawMessage, array int, position uint, value byte) string {
	to := filepath.Join(t.TempDir(), "forged")
	w := must(store.Create(to))
	files := storeFiles(from)
	var err error
	for i, file := range files[:len(files)-1] {
		a := must(npy.Read(bytes.NewReader(must(os.ReadFile(file)))))
		if i == array && len(a.Data) > 0 {
			a.Data[position%uint(len(a.Data))] = value
		}
		name := strings.TrimSuffix(filepath.Base(file), ".npy")
		switch a.DType {
		case "u1":
			err = store.Put(w, name, a.Data)
		case "i4":
			err = store.Put(w, name, must(npy.Values[int32](a)))
		case "i8":
			err = store.Put(w, name, must(npy.Values[int64](a)))
		case "f4":
			err = store.Put(w, name, must(npy.Values[float32](a)))
		default:
			err = store.Put(w, name, must(npy.Values[float64](a)))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(w.Commit(storeFormat, description), w.Close()); err != nil {
		t.Fatal(err)
	}
	return to
}

// FuzzStore checks that a store cannot cause a panic even if its checksums agree.
func FuzzStore(f *testing.F) {
	description := must(json.Marshal(must(Describe(f.Context(), "testdata/store-v1", Options{}))))
	for array := 0; array < len(storeFiles("testdata/store-v1")); array += 3 {
		f.Add(description, array, uint(array), byte(0x7f))
	}
	for _, change := range [][2]string{{`"source":0`, `"source":9`}, {`"count":3`, `"count":2`}, {`"width":2`, `"width":0`}, {`"train"`, `"all"`}} {
		f.Add(bytes.Replace(description, []byte(change[0]), []byte(change[1]), 1), -1, uint(0), byte(0))
	}
	f.Fuzz(func(t *testing.T, description []byte, array int, position uint, value byte) {
		if !json.Valid(description) {
			t.Skip()
		}
		forged := forge(t, "testdata/store-v1", description, array, position, value)
		_, verifyErr := Verify(t.Context(), forged, Options{})
		if _, err := everything(forged); verifyErr == nil && err != nil && !strings.Contains(err.Error(), "not split") {
			t.Errorf("the store verifies, but opening it gives: %v", err)
		}
	})
}

// testdata/store-v1 is the shop of nodetable_test.go. It must never be rewritten.
func TestFirstFormatStillOpens(t *testing.T) {
	fresh, _ := importTo(t, writeFiles(t, shopFiles...), shopSplit)
	wantEqual(t, "content", must(everything("testdata/store-v1")), must(everything(fresh)))
}

func TestNewerFormatIsRefusedByName(t *testing.T) {
	folder := writeFiles(t, "manifest.json", `{"format": "edgefeed-dataset", "version": 2, "fingerprint": {"new": true}}`)
	expectRead(t, folder, Options{}, "error: format version 2, and this edgefeed reads up to version 1")
}

func TestImportKeepsOffOtherFiles(t *testing.T) {
	source := writeFile(t, "e.csv", "1,2\n")
	for _, destination := range []string{source, filepath.Dir(source), writeFiles(t, "manifest.json", `{"name": "an app"}`)} {
		_, err := Import(t.Context(), source, destination, Options{})
		wantError(t, err, "is not a store")
	}
}

// The folder above a volume is on another disk, and may not be writable.
func TestImportIntoAFolderStaysInsideIt(t *testing.T) {
	volume := filepath.Join(writeFiles(t, "volume/lost+found/1", ""), "volume")
	must(Import(t.Context(), writeFile(t, "e.csv", "1,2\n"), volume, Options{Progress: func(string, int64, int64) {
		wantEqual(t, "entries above the volume", len(must(os.ReadDir(filepath.Dir(volume)))), 1)
	}}))
	expectRead(t, volume, Options{}, "1>2")
}

func TestFailedImportLeavesWhatWasThere(t *testing.T) {
	store, fingerprint := importTo(t, writeFile(t, "e.csv", "1,2\n"), Options{})
	absent := filepath.Join(t.TempDir(), "store")
	large := writeLines(t, randomEdges(6, 500, 5000))
	for _, destination := range []string{store, absent} {
		_, err := Import(t.Context(), writeFile(t, "e.csv", "1,2\n3\n"), destination, Options{})
		wantError(t, err, "ragged")
		for _, stage := range []string{"reading", "sorting", "building", "splitting"} {
			ctx, cancel := context.WithCancel(t.Context())
			_, err := Import(ctx, large, destination, Options{Memory: 1, Split: shopSplit.Split, Progress: func(now string, _, _ int64) {
				if now == stage {
					_, err := Import(ctx, large, destination, Options{})
					wantError(t, err, "another process")
					cancel()
				}
			}})
			if cancel(); !errors.Is(err, context.Canceled) {
				t.Errorf("cancelled while %s: %v", stage, err)
			}
		}
	}
	wantEqual(t, "the earlier store", must(Verify(t.Context(), store, Options{})).Fingerprint, fingerprint)
	wantEqual(t, "what lies beside them", []int{len(must(os.ReadDir(filepath.Dir(store)))), len(must(os.ReadDir(filepath.Dir(absent))))}, []int{1, 0})
}

func TestKilledImportLeavesAWholeStore(t *testing.T) {
	const variable = "EDGEFEED_TEST_IMPORT_FOREVER"
	if folder := os.Getenv(variable); folder != "" {
		for i := 0; ; i++ {
			must(Import(t.Context(), filepath.Join(folder, fmt.Sprint(i%2)), filepath.Join(folder, "out", "store"), Options{}))
			fmt.Println()
		}
	}
	folder := writeFiles(t, "0", "1,2\n", "1", "3,4\n")
	store := filepath.Join(folder, "out", "store")
	for round := range 25 {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+folder)
		finished := must(child.StdoutPipe())
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		// The kills are spread over the time that one import takes.
		must(finished.Read(make([]byte, 1)))
		start := time.Now()
		must(finished.Read(make([]byte, 1)))
		time.Sleep(time.Since(start) * time.Duration(round) / 24)
		_, _ = child.Process.Kill(), child.Wait()
		must(Verify(t.Context(), store, Options{}))
	}
	must(Import(t.Context(), filepath.Join(folder, "0"), store, Options{}))
	wantEqual(t, "what is left", []int{len(must(os.ReadDir(filepath.Dir(store)))), len(must(os.ReadDir(store)))}, []int{1, 2})
}
