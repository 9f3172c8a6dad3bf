package sketch

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/x448/float16"

	"github.com/edgefeed/edgefeed/internal/stage"
)

// AddRecord is Add for an Arrow record with the sketch's columns, which may be floats,
// integers or Booleans. They are rounded to float32, and nulls are missing.
func (s *Sketch) AddRecord(record arrow.Record, weights Weights) error {
	width, rows := s.config.Columns, int(record.NumRows())
	if int(record.NumCols()) != width {
		return fmt.Errorf("the record has %d columns, and the sketch %d", record.NumCols(), width)
	}
	weights, err := weights.byRow(rows)
	if err != nil {
		return err
	}
	readers := make([]columnReader, width)
	for c, column := range record.Columns() {
		if readers[c] = readerOf(column); readers[c] == nil {
			return fmt.Errorf("column %d (%s) has the type %v, which is not a number", c, record.ColumnName(c), column.DataType())
		}
	}
	const blockValues = 1 << 18
	step := max(1, blockValues/width)
	block := make([]float32, min(step, rows)*width)
	for from := 0; from < rows; from += step {
		to := min(from+step, rows)
		for c, read := range readers {
			read(block[c:], width, from, to)
		}
		if err := s.addDense(stage.OnHost(block[:(to-from)*width]), weights.arrays().part(from, to), s.runner.Stream()); err != nil {
			if bad, ok := errors.AsType[*ValueError](err); ok {
				bad.Row += from
			}
			return err
		}
	}
	return nil
}

// columnReader writes some rows' values to every stride-th place of dst.
type columnReader func(dst []float32, stride, from, to int)

func readerOf(column arrow.Array) columnReader {
	switch a := column.(type) {
	case *array.Float32:
		return numbers(a, a.Value)
	case *array.Float64:
		return numbers(a, a.Value)
	case *array.Float16:
		return numbers(a, func(i int) float32 { return float16.Frombits(a.Value(i).Uint16()).Float32() })
	case *array.Int8:
		return numbers(a, a.Value)
	case *array.Int16:
		return numbers(a, a.Value)
	case *array.Int32:
		return numbers(a, a.Value)
	case *array.Int64:
		return numbers(a, a.Value)
	case *array.Uint8:
		return numbers(a, a.Value)
	case *array.Uint16:
		return numbers(a, a.Value)
	case *array.Uint32:
		return numbers(a, a.Value)
	case *array.Uint64:
		return numbers(a, a.Value)
	case *array.Boolean:
		return numbers(a, func(i int) int8 {
			if a.Value(i) {
				return 1
			}
			return 0
		})
	}
	return nil
}

func numbers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64](column arrow.Array, value func(int) T) columnReader {
	hasNulls := column.NullN() > 0
	return func(dst []float32, stride, from, to int) {
		for row := from; row < to; row++ {
			if dst[(row-from)*stride] = float32(value(row)); hasNulls && column.IsNull(row) {
				dst[(row-from)*stride] = float32(math.NaN())
			}
		}
	}
}
