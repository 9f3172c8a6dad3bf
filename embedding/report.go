package embedding

import "fmt"

// Faults counts indices that were outside their table, and describes the first. All of it
// is 0 when there was none.
type Faults struct {
	Bad int64
	// Bag counts from the feature's first bag, and Position from the bag's start.
	Bag, Position int64
	// Value is the index before it was sanitized.
	Value int64
}

// Report says what a call found wrong with its bags. It is the same on every run and on
// every device.
type Report struct {
	// Bad is the number of bad indices in all.
	Bad int64
	// Features and Tables have an entry for each, or are nil if Bad is 0.
	Features []Faults
	Tables   []TableFaults
	// Repaired describes the broken offsets that were repaired, and is otherwise nil.
	Repaired *OffsetError
}

// TableFaults are the faults of all of a table's features.
type TableFaults struct {
	Faults
	// Feature is the one that has the first.
	Feature int
}

// IndexError is an index outside a table whose policy is Error.
type IndexError struct {
	Table string
	Rows  int64
	// Faults.Bag is the number of the node or sample if the error came from making a
	// loader.
	Faults
}

func (e *IndexError) Error() string {
	return fmt.Sprintf("table %q has %d rows, but bag %d has index %d at position %d (bad indices in all: %d): fix the data or set the table's OnBad policy (--on-bad)",
		e.Table, e.Rows, e.Bag, e.Value, e.Position, e.Bad)
}

// OffsetError is offsets that do not rise from 0 to the number of indices.
type OffsetError struct {
	// Broken counts the offsets that are out of range, below the one before, or a wrong end.
	Broken int64
	// Position and Value are those of the first.
	Position, Value int64
	Indices         int64
}

func (e *OffsetError) Error() string {
	return fmt.Sprintf("offset %d is %d, but offsets must rise from 0 to the number of indices, which is %d (broken offsets in all: %d): "+
		"fix them, or sanitize with RepairOffsets", e.Position, e.Value, e.Indices, e.Broken)
}
