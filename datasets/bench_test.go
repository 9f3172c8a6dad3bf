package datasets

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/edgefeed/edgefeed/internal/rng"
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

// shuffledEdges is a CSV of R-MAT draws on 2^24 nodes, made as it is read.
type shuffledEdges struct {
	cells      *rmat
	order      rng.Permutation
	next, last uint64
}

func (s *shuffledEdges) Read(p []byte) (int, error) {
	const nodes, longestLine = 1 << 24, 18
	text := p[:0]
	for ; s.next < s.last && len(text)+longestLine <= len(p); s.next++ {
		src, dst := s.cells.draw(rng.At(1, rng.GeneratedGraph, 0).Item(s.next), nodes, nodes)
		text = append(strconv.AppendUint(text, s.order.At(uint64(src)), 10), ',')
		text = append(strconv.AppendUint(text, s.order.At(uint64(dst)), 10), '\n')
	}
	if s.next == s.last {
		return len(text), io.EOF
	}
	return len(text), nil
}

// BenchmarkImport spills at every size, and needs 7 GB of disk.
func BenchmarkImport(b *testing.B) {
	for _, millions := range []uint64{50, 100, 200} {
		b.Run(fmt.Sprint(millions, "M"), func(b *testing.B) {
			folder := b.TempDir()
			file := must(os.Create(filepath.Join(folder, "edges.csv")))
			must(io.Copy(file, &shuffledEdges{cells: newRMAT(), order: rng.Stream(1).Permute(1 << 24), last: millions * 1e6}))
			if err := errors.Join(file.Sync(), file.Close()); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				must(Import(b.Context(), file.Name(), filepath.Join(folder, "store"), Options{Memory: 2 << 30}))
			}
		})
	}
}
