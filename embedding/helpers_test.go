package embedding_test

import (
	"math"
	"slices"
	"strings"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// tester is a *testing.T or a *rapid.T.
type tester interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

func open(t tester, dev device.Device, options embedding.Options, tables ...embedding.Table) *embedding.Collection {
	t.Helper()
	options.Device = dev
	c, err := embedding.NewCollection(tables, options)
	succeeds(t, err)
	t.Cleanup(c.Close)
	return c
}

func succeeds(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func lookup(t tester, c *embedding.Collection, bags embedding.AnyBags) []float32 {
	t.Helper()
	out, _, err := c.Lookup(nil, bags)
	succeeds(t, err)
	return out
}

func wantError(t tester, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got %v, want an error with %q", err, phrase)
		}
	}
}

func wantEqual[T comparable](t tester, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got[:min(len(got), 40)], want[:min(len(want), 40)])
	}
}

func wantSameBits(t tester, what string, got, want []float32) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }) {
		t.Fatalf("%s: got %v, want %v", what, got[:min(len(got), 40)], want[:min(len(want), 40)])
	}
}

// counting returns vectors in which row r, column c is 10r+c.
func counting(rows, width int) *embedding.Vectors {
	values := make([]float32, rows*width)
	for i := range values {
		values[i] = float32(10*(i/width) + i%width)
	}
	return embedding.NewVectors(values, width)
}

func converted[I, O embedding.Integer](bags *embedding.Bags) *embedding.BagsOf[I, O] {
	return &embedding.BagsOf[I, O]{Starts: bags.Starts, Offsets: as[O](bags.Offsets), Indices: as[I](bags.Indices), Weights: slices.Clone(bags.Weights)}
}

func as[To, From embedding.Integer](values []From) (converted []To) {
	for _, value := range values {
		converted = append(converted, To(value))
	}
	return converted
}
