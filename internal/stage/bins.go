package stage

import (
	"errors"
	"fmt"
	"math"

	"github.com/edgefeed/edgefeed/internal/op"
)

// BinTable is cuts as op.BinValues takes them.
type BinTable struct {
	Columns []op.BinColumn
	Keys    []uint32
}

// NewBinTable checks the cuts of each column. categorical is empty if none is.
func NewBinTable(cuts [][]float32, categorical []bool) (*BinTable, error) {
	if len(cuts) == 0 {
		return nil, errors.New("the cuts have no columns")
	}
	if len(categorical) != 0 && len(categorical) != len(cuts) {
		return nil, fmt.Errorf("there are cuts for %d columns, but Categorical has %d", len(cuts), len(categorical))
	}
	table := &BinTable{Keys: []uint32{}}
	for c, values := range cuts {
		column := op.BinColumn{
			First: int64(len(table.Keys)), Bins: int64(len(values)), Source: int64(c), Categorical: len(categorical) > 0 && categorical[c],
		}
		if len(values) == 0 || len(values) > op.MaxCategory+1 {
			return nil, fmt.Errorf("column %d has %d cuts, and needs from 1 to %d", c, len(values), op.MaxCategory+1)
		}
		for i, cut := range values {
			switch {
			case column.Categorical && cut != float32(i):
				return nil, fmt.Errorf("column %d is categorical, so its cuts must be 0, 1, 2 and so on, but cut %d is %v", c, i, cut)
			case math.IsNaN(float64(cut)) || i > 0 && cut <= values[i-1]:
				return nil, fmt.Errorf("the cuts of column %d must rise strictly, but cut %d is %v", c, i, cut)
			case !column.Categorical && i < len(values)-1:
				table.Keys = append(table.Keys, op.KeyOf(cut))
			}
		}
		table.Columns = append(table.Columns, column)
	}
	return table, nil
}

// Marker returns the value that stands for a missing one.
func Marker(missing *float32) float32 {
	if missing == nil {
		return float32(math.NaN())
	}
	return *missing
}

// Rule says what a flawed value should have been.
func Rule(kind op.FlawKind) string {
	return [...]string{
		op.BadWeight:        "a weight must be finite and not negative",
		op.BadValue:         "a value must be finite or missing",
		op.BadCategory:      "a category must be a whole number from 0 to 16777215",
		op.BadLabel:         "a label must be finite, and with several classes one of their numbers",
		op.BadScore:         "an initial score must be finite",
		op.BadLeaf:          "a leaf must be from 0 to below the number of leaves",
		op.NoRoomForMissing: "a missing value or unseen category takes the bin after the last, which needs wider integers",
	}[kind]
}
