package datasets

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/edgefeed/edgefeed/datasets/rows"
)

func FuzzEdgeList(f *testing.F) {
	f.Add([]byte("source,target,time\n1,x,2024-01-31\n2.0,-5000000000,31/01/2024\n"))
	f.Add([]byte("# Nodes: 3 Edges: 2\n1\t99999999999999999999\r\n1.2e+01\t2\n"))
	f.Add([]byte("{\"head\":\"a\",\"relation\":1,\"tail\":\"b\",\"weight\":0.5}\n"))
	f.Add([]byte("1 2 {'a': 1, 'b': 2}\n#3 4 {}\n"))
	f.Add([]byte(";0;1;weight\n0;a;NULL;1.250\n"))
	fuzzOpen(f, "edges.csv.xz")
}

func FuzzMatrixMarket(f *testing.F) {
	f.Add([]byte("%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 .5\n3 3 1\n"))
	f.Add([]byte("%%MatrixMarket matrix coordinate pattern general\n% note\n2 2000000000 1\n2 1\n"))
	fuzzOpen(f)
}

func FuzzArrays(f *testing.F) {
	fuzzOpen(f, "2xE.npy", "Ex2-big-endian.npy", "Ex2-fortran.npy", "edge_index.npz", "csr.npz", "coo.npz")
}

// FuzzSparse changes one array of an archive, whose checksums would otherwise keep
// nearly every change out.
func FuzzSparse(f *testing.F) {
	var members [][2]string
	sparse := must(os.ReadFile("testdata/csr.npz"))
	for _, member := range must(zip.NewReader(bytes.NewReader(sparse), int64(len(sparse)))).File {
		content := must(io.ReadAll(must(member.Open())))
		f.Add(len(members), content)
		members = append(members, [2]string{member.Name, string(content)})
	}
	f.Fuzz(func(t *testing.T, changed int, content []byte) {
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		for i, member := range members {
			if i == changed {
				member[1] = string(content)
			}
			must(io.WriteString(must(w.CreateHeader(&zip.FileHeader{Name: member[0]})), member[1]))
		}
		must(0, w.Close())
		checkOpen(t, archive.Bytes())
	})
}

func fuzzOpen(f *testing.F, samples ...string) {
	for _, name := range samples {
		f.Add(must(os.ReadFile(filepath.Join("testdata", name))))
	}
	f.Fuzz(checkOpen)
}

func checkOpen(t *testing.T, content []byte) {
	ds, err := Open("-", Options{Workers: 1, Rows: rows.Options{Stdin: bytes.NewReader(content)}})
	if err != nil {
		return
	}
	labels := ds.SourceLabels()
	for node := range int32(min(labels.Len(), 1000)) {
		if found, _ := labels.Find(labels.Label(node)); found != node {
			t.Fatalf("the label of node %d finds node %d", node, found)
		}
	}
}
