package conformance

import (
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/gpu"
	"github.com/edgefeed/edgefeed/internal/op"
)

// Unique serves as the load because it uses the header, zeroed scratch and a table.
func TestLauncherRunsChangingAndRepeatedCalls(t *testing.T) {
	eachCase(t, map[string][]int{
		"changing": {10, 5000, 3, 0, 70_000, 5000},
		"repeated": append(slices.Repeat([]int{900}, 12), 901, 900),
	}, func(b *bench, sizes []int) {
		launcher, err := b.device.Launcher()
		b.must(err)
		defer launcher.Close()
		var stream uintptr
		if dev, ok := b.device.(*gpu.Device); ok {
			own, err := dev.NewStream()
			b.must(err)
			defer dev.FreeStream(own)
			stream = uintptr(own)
		}
		for _, n := range sizes {
			ids := b.randomIDs(n, 3*n+1)
			positions := slices.Clone(ids)
			var nodes op.List[int32]
			b.must(launcher.Launch(stream, func(c op.Call) {
				inPlace := op.Lend(c, positions, op.Read|op.Write)
				unique := op.Unique{
					Parts: []op.UniquePart{{IDs: op.Full(inPlace), Positions: inPlace}}, Limit: 3*n + 1, Nodes: op.AllocList[int32](c, n),
				}
				c.Unique(unique)
				nodes = op.Publish(c, unique.Nodes)
			}))
			b.must(launcher.Wait())
			equal(b, "nodes", nodes.Values(), slices.Compact(slices.Sorted(slices.Values(ids))))
			for i, position := range positions {
				positions[i] = nodes.Values()[position]
			}
			equal(b, "ids at the positions", positions, ids)
		}
	})
}
