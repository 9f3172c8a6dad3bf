package embedding

import (
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/enum"
)

// Options are the settings of a Collection. The zero value has a feature for each table,
// and runs on all CPUs.
type Options struct {
	// FeatureTables has the table of each feature. Features may share a table.
	FeatureTables []int
	// RepairOffsets lets Sanitize mend broken offsets: it clamps them to the indices, takes
	// their running maximum, and sets the ends to 0 and the number of indices.
	RepairOffsets bool
	// Mode, if set, takes the place of RepairOffsets and of each table's OnBad.
	Mode Mode
	// Layout is that of a lookup's output.
	Layout Layout

	// Device is nil for the CPU, or the result of gpu.Open.
	Device device.Device
	// Workers is the number of goroutines; 0 means one for each CPU.
	Workers int
	// MemoryLimit is the bytes of a GPU to reckon with; 0 means what is free. Vectors take
	// up to three quarters of that, and the largest stay in pinned host memory until they do.
	MemoryLimit int64
}

// Mode is one of FBGEMM's bounds check modes.
type Mode uint8

// The modes.
const (
	// PerTable is no mode: each table follows its own policy.
	PerTable Mode = iota
	// Fatal is the policy Error, without repair.
	Fatal
	// Warning is the policy Zero, with repair.
	Warning
	// Ignore is Warning with an empty Report.
	Ignore
)

var modeNames = []string{PerTable: "per-table", Fatal: "fatal", Warning: "warning", Ignore: "ignore"}

// String returns the mode's name in lower case.
func (m Mode) String() string { return nameOf(m, modeNames) }

// UnmarshalText accepts what String returns, in any case.
func (m *Mode) UnmarshalText(text []byte) error { return enum.Parse(m, text, modeNames) }

// Layout is the order of a lookup's output.
type Layout uint8

// The layouts.
const (
	// SideBySide has a row for each sample, with the pooled bag of one feature after
	// another. Every feature must have the same number of bags.
	SideBySide Layout = iota
	// ByFeature has all pooled bags of one feature, then all of the next.
	ByFeature
	// Unpooled has a row for each index, as wide as the widest table. Narrower rows end in
	// zeros, and an index that is skipped gives zeros.
	Unpooled
)

// settle checks the options, fills in their defaults and applies the mode to a copy of the
// tables.
func (o *Options) settle(tables []Table) ([]Table, error) {
	switch {
	case o.Mode > Ignore || o.Layout > Unpooled:
		return nil, fmt.Errorf("there is no such Mode (%d) or Layout (%d)", o.Mode, o.Layout)
	case o.Workers < 0 || o.MemoryLimit < 0:
		return nil, fmt.Errorf("the settings Workers (%d) and MemoryLimit (%d) cannot be negative", o.Workers, o.MemoryLimit)
	case o.Mode == Fatal && o.RepairOffsets:
		return nil, fmt.Errorf("the mode %v excludes RepairOffsets", o.Mode)
	}
	if o.FeatureTables = slices.Clone(o.FeatureTables); o.FeatureTables == nil {
		for t := range tables {
			o.FeatureTables = append(o.FeatureTables, t)
		}
	}
	for f, t := range o.FeatureTables {
		if t < 0 || t >= len(tables) {
			return nil, fmt.Errorf("feature %d is mapped to table %d, but there are %d tables", f, t, len(tables))
		}
	}
	if o.Mode == PerTable {
		return tables, nil
	}
	tables = slices.Clone(tables)
	for t := range tables {
		if tables[t].OnBad != Error {
			return nil, fmt.Errorf("the mode %v sets every policy, but table %d has its own (%v)", o.Mode, t, tables[t].OnBad)
		}
		if o.Mode != Fatal {
			tables[t].OnBad, o.RepairOffsets = Zero, true
		}
	}
	return tables, nil
}

// checkDevice makes sure that the caller's device memory is not given to the CPU.
func checkDevice(tables []Table, dev device.Device) error {
	for t := range tables {
		if v := tables[t].Vectors; v != nil && v.OnDevice.Ptr != 0 && dev.OnHost() {
			return fmt.Errorf("table %d has vectors on a GPU, but Device is the CPU", t)
		}
	}
	return nil
}
