//go:build cuda

package gpu

// #include "columnsort.h"
// #include "sketch.h"
import "C"

import "github.com/edgefeed/edgefeed/internal/op"

func featuresArg(f *op.Features) C.Features {
	return C.Features{
		values: ptr(f.Values), categorical: ptr(f.Categorical),
		rows: C.int64_t(f.Rows()), columns: C.int64_t(f.Categorical.Len()), missing: C.float(f.Missing),
	}
}

// times returns a grid with n times as many blocks.
func (g grid) times(n int) grid { return grid{g.x * n, g.y} }

func (r *recorder) FillWindow(a op.FillWindow) {
	groups := blocks(a.Features.Categorical.Len(), C.FILL_COLUMNS).x
	launch(r, threads(a.Features.Rows()).times(groups), func() C.FillWindow {
		return C.FillWindow{
			features: featuresArg(&a.Features), weights: ptr(a.Weights), hessians: ptr(a.Hessians),
			outKeys: ptr(a.Window.Keys.Slice(a.At, 0)), outWeights: ptr(a.Window.Weights.Slice(a.At, 0)),
			stride: C.int64_t(a.Window.Stride), flaw: ptr(a.Flaw.Buf),
		}
	})
}

func (r *recorder) BinValues(a op.BinValues) {
	launch(r, threads(a.Out.Len()/a.Width), func() C.BinValues {
		return C.BinValues{
			values: ptr(a.Values.Buf), count: countArg(a.Values), rowValues: C.int64_t(a.RowValues), columnCount: C.int64_t(a.Columns.Len()),
			columnOf: ptr(a.ColumnOf), columns: ptr(a.Columns), cuts: ptr(a.Cuts), missing: C.float(a.Missing),
			out: ptr(a.Out), width: C.int32_t(a.Width), written: ptr(a.Written.Buf), flaw: ptr(a.Flaw.Buf),
		}
	})
}

func (r *recorder) SummarizeWindow(a op.SummarizeWindow) {
	columns := a.Totals.Len()
	r.sortColumns(a.Window, a.Rows, columns)
	var upTo op.Buf[float64]
	if a.Window.Weights.Present() {
		upTo = op.Alloc[float64](r, a.Window.Weights.Len())
	}
	distinct := zeroed[uint32](r, columns)
	in := func() C.Summarizing {
		return C.Summarizing{
			keys: ptr(a.Window.Keys), weights: ptr(a.Window.Weights), upTo: ptr(upTo), stride: C.int64_t(a.Window.Stride),
			rows: C.int64_t(a.Rows), steps: C.int64_t(a.Steps), exact: C.int64_t(a.Exact), room: C.int64_t(a.Room()),
			distinct: ptr(distinct), ranks: ptr(a.Ranks), totals: ptr(a.Totals),
		}
	}
	eachRank := threads(a.Room()).times(columns)
	launch(r, blocks(columns, 1), func() C.WeighColumns { return C.WeighColumns{in: in()} })
	launch(r, eachRank, func() C.ListDistinct { return C.ListDistinct{in: in()} })
	launch(r, eachRank, func() C.PickRanks { return C.PickRanks{in: in()} })
}

// sortColumns sorts in place, since it makes an even number of passes.
func (r *recorder) sortColumns(window op.Window, rows, columns int) {
	windows := [2]op.Window{window, {Keys: op.Alloc[uint32](r, window.Keys.Len())}}
	if window.Weights.Present() {
		windows[1].Weights = op.Alloc[float32](r, window.Weights.Len())
	}
	arg := func(side int) C.Columns {
		return C.Columns{
			keys: ptr(windows[side].Keys), weights: ptr(windows[side].Weights),
			stride: C.int64_t(window.Stride), rows: C.int64_t(rows), count: C.int64_t(columns),
		}
	}
	digitCounts := zeroed[uint32](r, columns*C.COLUMN_PASSES*C.COLUMN_DIGITS)
	launch(r, blocks(rows, C.COUNTED_ROWS).times(columns), func() C.CountColumnDigits {
		return C.CountColumnDigits{in: arg(0), digitCounts: ptr(digitCounts)}
	})
	tiles := blocks(rows, C.COLUMN_TILE).times(columns)
	for pass := range int(C.COLUMN_PASSES) {
		tileCounts, ticket := zeroed[uint32](r, tiles.x*C.COLUMN_DIGITS), zeroed[uint64](r, 1)
		launch(r, tiles, func() C.SortColumnsByDigit {
			return C.SortColumnsByDigit{
				in: arg(pass % 2), out: arg(1 - pass%2), pass: C.int32_t(pass),
				digitCounts: ptr(digitCounts), tileCounts: ptr(tileCounts), ticket: ptr(ticket),
			}
		})
	}
}
