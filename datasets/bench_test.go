package datasets

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
)

// benchGraph is the R-MAT graph on which the peers are measured.
var benchGraph = Synthetic{Nodes: 1 << 20, Edges: 1 << 24, Seed: 1}

// benchCSV writes that graph's edges in shuffled order, as pyarrow would.
func benchCSV(b *testing.B) (path string, edges int) {
	entries := slices.Collect(eachEntry(must(Generate(benchGraph)).Graph))
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
	text := []byte("\"src\",\"dst\"\n")
	for _, e := range entries {
		text = append(strconv.AppendInt(text, int64(e.src), 10), ',')
		text = append(strconv.AppendInt(text, int64(e.dst), 10), '\n')
	}
	path = filepath.Join(b.TempDir(), "edges.csv")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		b.Fatal(err)
	}
	return path, len(entries)
}

func BenchmarkCSVToCSR(b *testing.B) {
	path, edges := benchCSV(b)
	for _, ids := range []struct {
		name  string
		nodes int
	}{{"labels", 0}, {"row-numbers", benchGraph.Nodes}} {
		b.Run(ids.name, func(b *testing.B) {
			for b.Loop() {
				if got := must(Open(path, Options{Nodes: ids.nodes})).Graph.Edges(); got != int64(edges) {
					b.Fatalf("%d edges, want %d", got, edges)
				}
			}
		})
	}
}

func BenchmarkStore(b *testing.B) {
	csv, edges := benchCSV(b)
	path := filepath.Join(b.TempDir(), "store")
	must(Import(b.Context(), csv, path, Options{}))
	b.Run("describe", func(b *testing.B) {
		for b.Loop() {
			must(Describe(b.Context(), path, Options{}))
		}
	})
	b.Run("open", func(b *testing.B) {
		b.SetBytes(int64(4*edges + 8*benchGraph.Nodes))
		for b.Loop() {
			if err := must(Open(path, Options{})).Close(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkGenerate(b *testing.B) {
	for b.Loop() {
		must(Generate(benchGraph))
	}
}
