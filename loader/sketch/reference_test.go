package sketch_test

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	st "github.com/edgefeed/edgefeed/internal/stage/stagetest"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader/sketch"
)

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

func newSketch(tb testing.TB, config sketch.Config) *sketch.Sketch {
	return st.Closing(tb, st.Must(sketch.New(config)))
}

type weighted struct{ value, weight float32 }

// sortedColumn returns the values that count. weights may be empty.
func sortedColumn(values, weights []float32, columns, c int, missing float32) (column []weighted) {
	for row := range len(values) / columns {
		entry := weighted{values[row*columns+c], 1}
		if len(weights) > 0 {
			entry.weight = weights[row]
		}
		if !math.IsNaN(float64(entry.value)) && entry.value != missing && entry.weight > 0 {
			column = append(column, entry)
		}
	}
	slices.SortFunc(column, func(a, b weighted) int { return cmp.Compare(a.value, b.value) })
	return column
}

// rankError returns the largest distance from a target j/bins to the ranks of the nearest
// value that starts a bin.
func rankError(column []weighted, cuts []float32, bins int) (worst float64) {
	before := make([]float64, len(column)+1)
	for i, entry := range column {
		before[i+1] = before[i] + float64(entry.weight)
	}
	nearest := slices.Repeat([]float64{1}, bins-1)
	for _, start := range append([]float32{column[0].value}, cuts[:len(cuts)-1]...) {
		low := before[sort.Search(len(column), func(i int) bool { return column[i].value >= start })] / before[len(column)]
		high := before[sort.Search(len(column), func(i int) bool { return column[i].value > start })] / before[len(column)]
		for j := range nearest {
			target := float64(j+1) / float64(bins)
			nearest[j] = min(nearest[j], max(0, low-target, target-high))
		}
	}
	return slices.Max(nearest)
}

// checkCuts holds a numeric column's cuts to the package's promises.
func checkCuts(t *testing.T, column []weighted, cuts []float32, bins int) {
	t.Helper()
	if len(column) == 0 {
		return
	}
	distinct := slices.Compact(st.Generate(len(column), func(i int) float32 { return column[i].value }))
	greatest := distinct[len(distinct)-1]
	last := greatest + (max(greatest, -greatest) + 1e-5)
	if len(cuts) > bins || !slices.IsSorted(cuts) || len(slices.Compact(slices.Clone(cuts))) < len(cuts) || cuts[len(cuts)-1] != last {
		t.Fatalf("the cuts %v must rise strictly to %v, and be at most %d", cuts, last, bins)
	}
	if len(distinct) <= bins && !slices.Equal(cuts[:len(cuts)-1], distinct[1:]) {
		t.Fatalf("the values %v have the cuts %v", distinct, cuts)
	}
	if got := rankError(column, cuts, bins) * float64(bins); got > 1.0/20 {
		t.Fatalf("the rank error is %v of a bin", got)
	}
}

type referenceCase struct {
	Bins     int `json:"max_bin"`
	Missing  st.Number
	Sizes    []int     `json:"group_sizes"`
	Groups   []float32 `json:"group_weights"`
	Features []struct {
		Type   string
		Exact  bool
		Cuts   []st.Number
		Counts []int `json:"bin_counts"`
	}
}

func TestMatchesXGBoost(t *testing.T) {
	paths := st.Must(filepath.Glob("testdata/xgboost/*.csv"))
	if len(paths) != 16 {
		t.Fatalf("found %d cases", len(paths))
	}
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for _, path := range paths {
			c := st.ReadJSON[referenceCase](strings.TrimSuffix(path, "csv") + "json")
			t.Run(filepath.Base(path), func(t *testing.T) { c.check(t, dev, path) })
		}
	})
}

func (c *referenceCase) check(t *testing.T, dev device.Device, path string) {
	values, weights, width := st.Narrow(st.ReadColumns(path, "f")), st.Narrow(st.ReadColumns(path, "weight")), len(c.Features)
	config := sketch.Config{Columns: width, Bins: c.Bins, Missing: new(float32(c.Missing.Float)), Device: dev}
	peer := &sketch.Cuts{Missing: config.Missing}
	for _, feature := range c.Features {
		cuts := st.Generate(len(feature.Cuts), func(i int) float32 { return float32(feature.Cuts[i].Float) })
		peer.Values = append(peer.Values, slices.DeleteFunc(cuts, func(cut float32) bool { return cut == -inf }))
		peer.Categorical = append(peer.Categorical, feature.Type == "categorical")
	}
	config.Categorical = peer.Categorical
	s := newSketch(t, config)
	st.Check(s.Add(values, sketch.Weights{Rows: weights, Groups: c.Groups, GroupSizes: c.Sizes}))
	for group, size := range c.Sizes {
		weights = append(weights, slices.Repeat(c.Groups[group:group+1], size)...)
	}

	cuts, counts, bins := st.Must(s.Cuts()), st.Must(s.Counts()), make([]uint16, len(values))
	st.Check(st.Closing(t, st.Must(sketch.NewBinner[uint16](peer, sketch.Options{Device: dev}))).Apply(bins, values))
	for f, feature := range c.Features {
		column := sortedColumn(values, weights, width, f, *config.Missing)
		if !feature.Exact {
			checkCuts(t, column, cuts.Values[f], c.Bins)
		} else if !slices.Equal(cuts.Values[f], peer.Values[f]) {
			t.Errorf("column %d has the cuts %v, want %v", f, cuts.Values[f], peer.Values[f])
		}
		if count := counts[f]; int(count.Values) != len(column) || int(count.Values+count.LeftOut) != len(values)/width {
			t.Errorf("column %d has %d values, but counts %+v", f, len(column), count)
		}
		filled := make([]int, len(feature.Counts)+1)
		for at := f; at < len(bins); at += width {
			filled[bins[at]]++
		}
		if !slices.Equal(filled[:len(feature.Counts)], feature.Counts) {
			t.Errorf("column %d: XGBoost's cuts give bins of %v, want %v", f, filled, feature.Counts)
		}
	}
}
