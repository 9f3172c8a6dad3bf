// Package embedding sanitizes, deduplicates and pools the bags of ids that feed
// embedding tables, on the CPU or a GPU and with the same bits on both.
//
// A Collection does so for bags that the caller has, in place of FBGEMM's bounds check
// and PyTorch's embedding_bag. Package loader does it for the bags of each batch.
// docs/tables.md has the rules.
package embedding

import (
	"errors"
	"fmt"

	"github.com/edgefeed/edgefeed/internal/enum"
	"github.com/edgefeed/edgefeed/internal/op"
)

// Pruned is the index of a row that was removed from its table. It is not a fault, and
// lookups skip it.
const Pruned = op.Missing

// Table describes an embedding table. Only Rows or Vectors is required.
type Table struct {
	// Name identifies the table in errors, reports and resume tokens.
	Name string
	// Rows is the size of the table: valid indices are in [0, Rows). If it is 0 and there
	// are Vectors, it is their number.
	Rows int64
	// OnBad says what happens to an index outside the table.
	OnBad Policy
	// Reserved is the row of the policy Reserve. By default it is an extra one, numbered
	// Rows, which Vectors may have and which otherwise pools as zeros.
	Reserved *int64

	// Vectors are the rows' values, which only lookups need.
	Vectors *Vectors
	// Pool says how a bag's rows become one.
	Pool Pooling
	// Padding is a row that lookups skip, as they do Pruned.
	Padding *int64

	// The rest is for a loader of a graph, where each node of one type has a bag.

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
}

// Policy is what sanitizing does with an index outside its table.
type Policy uint8

// The policies.
const (
	// Error refuses the index, naming its table, bag, position and value.
	Error = Policy(op.Refuse)
	// Zero replaces the index by 0, as FBGEMM's WARNING and IGNORE modes do.
	// That trains a real row on junk.
	Zero = Policy(op.Zero)
	// Drop takes the index and its weight out of the bag.
	Drop = Policy(op.Drop)
	// Reserve replaces the index by the table's Reserved row.
	Reserve = Policy(op.Reserve)
	// Hash replaces the index by mix(index) × Rows / 2^64, rounded down, where mix is
	// the finalizer of SplitMix64.
	Hash = Policy(op.Hash)
)

var policyNames = []string{Error: "error", Zero: "zero", Drop: "drop", Reserve: "reserve", Hash: "hash"}

// String returns the policy's name in lower case.
func (p Policy) String() string { return nameOf(p, policyNames) }

// MarshalText returns what String does.
func (p Policy) MarshalText() ([]byte, error) { return enum.Name(p, policyNames) }

// UnmarshalText accepts what String returns.
func (p *Policy) UnmarshalText(text []byte) error { return enum.Parse(p, text, policyNames) }

// Pooling is how a lookup makes one row of a bag's. A bag without rows gives zeros.
type Pooling uint8

// The poolings.
const (
	// Sum adds the rows, each times its weight if the bags have weights.
	Sum = Pooling(op.Sum)
	// Mean averages the rows, not counting those that are skipped.
	Mean = Pooling(op.Mean)
	// Max takes the largest value of each column, or NaN if there is one.
	Max = Pooling(op.Max)
)

var poolingNames = []string{Sum: "sum", Mean: "mean", Max: "max"}

// String returns the pooling's name in lower case.
func (p Pooling) String() string { return nameOf(p, poolingNames) }

// MarshalText returns what String does.
func (p Pooling) MarshalText() ([]byte, error) { return enum.Name(p, poolingNames) }

// UnmarshalText accepts what String returns.
func (p *Pooling) UnmarshalText(text []byte) error { return enum.Parse(p, text, poolingNames) }

func nameOf[T ~uint8](value T, names []string) string {
	if name, err := enum.Name(value, names); err == nil {
		return string(name)
	}
	return fmt.Sprint(uint8(value))
}

// heldTable is a table that has been checked, and whose vectors have been declared.
type heldTable struct {
	name string
	op.PoolFeature
}

func holdTables(resident *op.Resident, tables []Table) ([]heldTable, error) {
	held, taken := make([]heldTable, len(tables)), map[string]bool{}
	for i := range tables {
		table := &tables[i]
		if table.Name != "" && taken[table.Name] {
			return nil, fmt.Errorf("two tables are named %q", table.Name)
		}
		if held[i].name = table.Name; table.Name == "" {
			held[i].name = fmt.Sprint(i)
		}
		taken[held[i].name] = true
		var err error
		if held[i].PoolFeature, err = table.hold(resident); err != nil {
			return nil, fmt.Errorf("table %q: %w", held[i].name, err)
		}
	}
	return held, nil
}

func (t *Table) hold(resident *op.Resident) (held op.PoolFeature, err error) {
	held.Rule, held.Pooling = op.Rule{Rows: t.Rows, Policy: op.Policy(t.OnBad), Padding: op.Missing}, op.Pooling(t.Pool)
	if v := t.Vectors; v != nil {
		if held.Vectors, err = v.hold(resident); err != nil {
			return held, err
		}
		if held.Storage, held.Width = op.Storage(v.Storage), v.Width; held.Rows == 0 {
			held.Rows = v.Rows()
		}
	}
	// last is the highest row that a sanitized index can be.
	last := held.Rows - 1
	if t.OnBad == Reserve {
		if held.Reserved = held.Rows; t.Reserved != nil {
			held.Reserved = *t.Reserved
		}
		last = max(last, held.Reserved)
	}
	if t.Padding != nil {
		held.Padding = *t.Padding
	}
	switch {
	case int(t.OnBad) >= len(policyNames):
		err = fmt.Errorf("unknown policy %v", t.OnBad)
	case int(t.Pool) >= len(poolingNames):
		err = fmt.Errorf("unknown pooling %v", t.Pool)
	case held.Rows < 0:
		err = fmt.Errorf("the number of rows is %d", held.Rows)
	case held.Rows == 0 && (t.OnBad == Zero || t.OnBad == Hash):
		err = fmt.Errorf("the policy %v needs a row to use, but the table has no rows", t.OnBad)
	case t.Reserved != nil && t.OnBad != Reserve:
		err = errors.New("a reserved row needs the policy reserve")
	case held.Reserved < 0 || held.Reserved > held.Rows:
		err = fmt.Errorf("the reserved row is %d, and must be from 0 to %d", held.Reserved, held.Rows)
	case t.Padding != nil && (held.Padding < 0 || held.Padding > last):
		err = fmt.Errorf("the padding index is %d, but the table has %d rows", held.Padding, held.Rows)
	case t.Vectors != nil && held.StoredRows() != held.Rows && held.StoredRows() != last+1:
		err = fmt.Errorf("it has %d rows, but %d vectors", held.Rows, held.StoredRows())
	}
	return held, err
}

// indexError returns the error for a feature's faults, if the table refuses them.
func (t *heldTable) indexError(faults Faults) error {
	if faults.Bad == 0 || t.Policy != op.Refuse {
		return nil
	}
	return &IndexError{t.name, t.Rows, faults}
}
