package feed

import (
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/loader"
)

// Layout is what a reader cannot tell from a batch: the names and sizes behind its numbers.
type Layout struct {
	// Tables must have an entry for each of the loader's tables. The rest may be left out.
	Tables []Table `json:"tables,omitempty"`
	// Dense describes the nodes' features, in the order of loader.Batch.Dense.
	Dense []Dense `json:"dense,omitempty"`
	// NodeTypes and EdgeSets are names, and the positives are from EdgeSets[PositiveSet].
	NodeTypes   []string `json:"node_types,omitempty"`
	EdgeSets    []string `json:"edge_sets,omitempty"`
	PositiveSet int      `json:"positive_set,omitempty"`
}

// Table describes one feature of a batch's bags.
type Table struct {
	Name string `json:"name"`
	// Rows is above every index in a batch, so it counts an extra reserved row.
	Rows     int64 `json:"rows"`
	NodeType int   `json:"node_type"`
}

// Dense describes features that have Width values for each node of a type.
type Dense struct {
	Name     string `json:"name"`
	Width    int    `json:"width"`
	NodeType int    `json:"node_type"`
}

// LayoutOf returns all that a loader's settings say of its layout. They do not name the node
// types.
func LayoutOf(config loader.Config) (l Layout) {
	for _, t := range config.Tables {
		rows := t.Rows
		if rows == 0 && t.Vectors != nil {
			rows = t.Vectors.Rows()
		}
		if t.OnBad == embedding.Reserve && (t.Reserved == nil || *t.Reserved == rows) {
			rows++
		}
		l.Tables = append(l.Tables, Table{t.Name, rows, t.NodeType})
	}
	for _, d := range config.Dense {
		l.Dense = append(l.Dense, Dense{d.Name, d.Width, d.NodeType})
	}
	if over := config.Neighbors.Over; over != nil {
		l.PositiveSet = config.Neighbors.Set
		for _, set := range over.Sets {
			l.EdgeSets = append(l.EdgeSets, set.Name)
		}
	}
	return l
}
