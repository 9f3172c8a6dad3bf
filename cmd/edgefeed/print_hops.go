package main

import (
	"fmt"
	"strconv"

	"github.com/edgefeed/edgefeed/loader"
)

// hopPart is one route's share of one hop.
type hopPart struct {
	*loader.Edges
	route, from, to int
}

func (n batchNames) appendHops(line []byte, b *loader.Batch) []byte {
	if len(b.Edges) > 1 {
		line = appendList(append(line, `,"routes":`...), b.Edges, func(line []byte, e loader.Edges) []byte {
			return fmt.Appendf(line, `{"set":%d,"node_type":%d,"neighbor_type":%d,"outward":%t}`, e.Set, e.NodeType, e.NeighborType, e.Outward == 1)
		})
	}
	parts := make([]hopPart, len(b.Edges))
	return appendEach(append(line, `,"hops":`...), len(b.Edges[0].PerHop), func(line []byte, hop int) []byte {
		for route := range parts {
			from := parts[route].to
			parts[route] = hopPart{&b.Edges[route], route, from, from + int(b.Edges[route].PerHop[hop])}
		}
		return n.appendHop(line, b, parts)
	})
}

func (n batchNames) appendHop(line []byte, b *loader.Batch, parts []hopPart) []byte {
	opening := byte('{')
	// A list is left out if no route has it, and has null for the edges of a route that lacks it.
	list := func(name string, has func(hopPart) bool, appendValue func(line []byte, p hopPart, j int) []byte) {
		start, wanted := len(line), false
		line = fmt.Appendf(line, `%c"%s":[`, opening, name)
		first := len(line)
		for _, p := range parts {
			own := has(p)
			wanted = wanted || own
			for j := p.from; j < p.to; j++ {
				if len(line) > first {
					line = append(line, ',')
				}
				if own {
					line = appendValue(line, p, j)
				} else {
					line = append(line, "null"...)
				}
			}
		}
		if line, opening = append(line, ']'), ','; !wanted {
			line = line[:start]
		}
	}
	always := func(hopPart) bool { return true }
	list("node", always, func(line []byte, p hopPart, j int) []byte {
		return n.spelt[int(p.NodeType)].appendLabel(line, p.Node[j])
	})
	list("neighbor", always, func(line []byte, p hopPart, j int) []byte {
		return n.spelt[int(p.NeighborType)].appendLabel(line, p.Neighbor[j])
	})
	list("route", func(hopPart) bool { return len(parts) > 1 }, func(line []byte, p hopPart, _ int) []byte { return appendInt(line, p.route) })
	list("rel", func(p hopPart) bool { return p.Rel != nil }, func(line []byte, p hopPart, j int) []byte {
		return n.words(relationsColumn(int(p.Set)))(line, p.Rel[j])
	})
	list("id", func(p hopPart) bool { return p.ID != nil }, func(line []byte, p hopPart, j int) []byte { return appendInt(line, p.ID[j]) })
	list("time", func(p hopPart) bool { return p.Time != nil }, func(line []byte, p hopPart, j int) []byte { return appendTime(line, p.Time[j]) })
	list("tree", func(hopPart) bool { return b.Tree != nil }, func(line []byte, p hopPart, j int) []byte {
		return appendInt(line, b.Tree[p.NodeType][p.Node[j]])
	})
	return append(line, '}')
}

func appendTime(line []byte, time float64) []byte {
	return strconv.AppendFloat(line, time, 'f', -1, 64)
}
