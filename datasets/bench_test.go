package datasets

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// benchGraph is the R-MAT graph on which the peers are measured.
var benchGraph = Synthetic{Nodes: 1 << 20, Edges: 1 << 24, Seed: 1}

func BenchmarkStore(b *testing.B) {
	path := filepath.Join(b.TempDir(), "store")
	summary := must(Import(b.Context(), "-", path, Options{Rows: rows.Options{Stdin: newShuffledEdges(16e6)}}))
	set := summary.EdgeSets[0]
	b.Run("describe", func(b *testing.B) {
		for b.Loop() {
			must(Describe(b.Context(), path, Options{}))
		}
	})
	b.Run("open", func(b *testing.B) {
		b.SetBytes(4*set.Parts[All].Edges + 8*int64(set.Sources))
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

func newShuffledEdges(count uint64) *shuffledEdges {
	return &shuffledEdges{cells: newRMAT(), order: rng.Stream(1).Permute(1 << 24), last: count}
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
			must(io.Copy(file, newShuffledEdges(millions*1e6)))
			if err := errors.Join(file.Sync(), file.Close()); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				must(Import(b.Context(), file.Name(), filepath.Join(folder, "store"), Options{Memory: 2 << 30}))
			}
		})
	}
}
