// Package embedding holds the bags of ids that feed embedding tables, and keeps
// ids outside a table from reaching a trainer.
package embedding

import "strconv"

// Pruned is the index of a row that was removed from its table. It is not a
// fault.
const Pruned = -1

// Table is an embedding table's size together with one bag of its rows for
// every node of one type.
type Table struct {
	// Name identifies the table in errors, reports and resume tokens.
	Name string
	// Rows is the size of the table: valid indices are in [0, Rows).
	Rows int64
	// NodeType says whose bags these are: 0 in a graph with one set of nodes; 0
	// for the sources and 1 for the targets in a bipartite one.
	NodeType int
	// Offsets has an entry for each node and one more. Node v's bag is
	// Indices[Offsets[v]:Offsets[v+1]].
	Offsets []int64
	// Indices are rows of the table.
	Indices []int64
	// Weights is nil or has a weight for each index.
	Weights []float32
	// OnBad says what happens to an index outside the table.
	OnBad Policy
}

// Policy is what sanitizing does with an index outside its table.
type Policy uint8

// The policies.
const (
	// Error refuses the index, naming its table, bag, position and value.
	Error Policy = iota
	// Zero replaces the index by 0, as FBGEMM's WARNING and IGNORE modes do.
	// That trains a real row on junk.
	Zero
)

var policyNames = []string{Error: "error", Zero: "zero"}

// String returns the policy's name in lower case.
func (p Policy) String() string {
	if int(p) < len(policyNames) {
		return policyNames[p]
	}
	return "policy " + strconv.Itoa(int(p))
}
