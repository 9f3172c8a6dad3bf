package datasets

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/edgefeed/edgefeed/internal/mem"
)

const (
	// A file's word is taken for so many nodes, plus so many for each row read.
	trustedNodes, trustedNodesPerRow = 1 << 22, 64
	// bytesPerNode is a graph's offset and the two degrees of its summary.
	bytesPerNode = 24
)

// memoryLimit is replaced in tests.
var memoryLimit = mem.Limit

// checkNodeCounts runs before anything is allocated for the nodes that were
// stated, which a few bytes of a file can make billions.
func (d *draft) checkNodeCounts() error {
	var rows, nodes int64
	for _, set := range d.sets {
		rows += set.list.count
	}
	for _, t := range d.types {
		for _, table := range t.tables {
			rows += int64(table.count)
		}
	}
	for _, t := range d.types {
		count := int64(t.ids.stated.Count)
		if !t.ids.vouched && count > trustedNodes+trustedNodesPerRow*rows {
			return fmt.Errorf("%s: %s gives %d nodes, above the limit for %d rows; if that is right, repeat it with --nodes (count, in a description file)",
				d.path, t.ids.statedBy, count, rows)
		}
		if nodes += count; nodes > trustedNodes && nodes*bytesPerNode > memoryLimit() {
			return fmt.Errorf("%s: %s gives %d nodes, which take %s of the %s of memory", d.path, t.ids.statedBy, count,
				humanize.IBytes(uint64(nodes*bytesPerNode)), humanize.IBytes(uint64(memoryLimit())))
		}
	}
	return nil
}
