package graph

import (
	"encoding/hex"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/par"
)

// Fingerprint returns a hash of the graph's kind, sizes, edges and columns, as
// 32 hexadecimal digits. The first call reads the whole graph.
func (g *Graph) Fingerprint() string {
	g.fingerprintOnce.Do(func() {
		const block = 4 << 20
		summary := fmt.Appendf(nil, "%s %d %d %d", g.kind, g.sources, g.targets, g.relations)
		for _, array := range [][]byte{
			mem.Bytes(g.offsets), mem.Bytes(g.neighbors),
			mem.Bytes(g.columns.Relation), mem.Bytes(g.columns.Weight), mem.Bytes(g.columns.Time),
		} {
			hashes := make([]byte, (len(array)+block-1)/block*16)
			par.For(g.workers, len(array), block, func(_, from, to int) {
				hash := xxh3.Hash128(array[from:to]).Bytes()
				copy(hashes[from/block*16:], hash[:])
			})
			summary = append(fmt.Appendf(summary, " %d:", len(array)), hashes...)
		}
		hash := xxh3.Hash128(summary).Bytes()
		g.fingerprint = hex.EncodeToString(hash[:])
	})
	return g.fingerprint
}
