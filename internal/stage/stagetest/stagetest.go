// Package stagetest has what the tests of sketch, refit and reduce share.
package stagetest

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"iter"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/gpu"
	"github.com/edgefeed/edgefeed/internal/stage"
	"github.com/edgefeed/edgefeed/loader"
)

// Must returns value, and panics if there is an error.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Check panics if there is an error.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// ErrorOf drops a call's result.
func ErrorOf[T any](_ T, err error) error { return err }

// WantError fails the test unless the error has every phrase.
func WantError(tb testing.TB, err error, phrases ...string) {
	tb.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			tb.Errorf("got %v, want an error with %q", err, phrase)
		}
	}
}

// Closing returns value, which is closed when the test ends.
func Closing[T interface{ Close() }](tb testing.TB, value T) T {
	tb.Cleanup(value.Close)
	return value
}

// Generate returns n values.
func Generate[T any](n int, value func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

// Narrow rounds values to float32.
func Narrow(values []float64) []float32 {
	return Generate(len(values), func(i int) float32 { return float32(values[i]) })
}

// Near reports whether two values are within a distance, equal, or both NaN.
func Near(a, b, distance float64) bool {
	return a == b || math.Abs(a-b) <= distance || math.IsNaN(a) && math.IsNaN(b)
}

// Number is a number in a reference file, where NaN and the infinities are strings.
type Number struct {
	Float float64
	// Int is exact if the number is written as an integer.
	Int int64
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(text []byte) (err error) {
	n.Int, _ = strconv.ParseInt(string(text), 10, 64)
	n.Float, err = strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	return err
}

// ReadJSON returns the value in a file.
func ReadJSON[T any](path string) (value T) {
	Check(json.Unmarshal(Stored(path), &value))
	return value
}

// ReadColumns returns, row by row, the columns of a CSV file whose names have a prefix.
func ReadColumns(path, prefix string) (values []float64) {
	rows := Must(csv.NewReader(bytes.NewReader(Stored(path))).ReadAll())
	for _, row := range rows[1:] {
		for c, cell := range row {
			if strings.HasPrefix(rows[0][c], prefix) {
				values = append(values, Must(strconv.ParseFloat(cell, 64)))
			}
		}
	}
	return values
}

// Upload copies values to a GPU until the test ends.
func Upload[T any](tb testing.TB, dev *gpu.Device, values []T) device.Array[T] {
	array := Must(gpu.CopyToDevice(dev, values))
	tb.Cleanup(func() { gpu.Free(dev, array) })
	return array
}

// Deliver runs a loop over some batches, which stay on the device if that is a GPU.
func Deliver(tb testing.TB, ld *loader.Loader, dev device.Device, span loader.Span) error {
	if dev == nil {
		return drain(ld.Borrow(tb.Context(), span))
	}
	return drain(ld.OnDevice(tb.Context(), span, 0))
}

func drain[T any](items iter.Seq2[T, error]) (err error) {
	for _, err = range items {
		continue
	}
	return err
}

// Unseal returns saved state without its hash, so that a fuzzer can change it and Seal it.
func Unseal(state []byte) []byte { return state[:len(state)-len(stage.Seal(nil))] }

// Stored returns the content of a file.
func Stored(path string) []byte { return Must(os.ReadFile(path)) }
