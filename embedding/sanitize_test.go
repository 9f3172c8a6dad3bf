package embedding_test

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/testdevice"
)

// anyInput is a collection's settings and some bags that have the right shape, but any values.
type anyInput struct {
	tables  []embedding.Table
	options embedding.Options
	bags    *embedding.Bags
}

func drawInput(t *rapid.T, extreme int64, clean bool) (in anyInput) {
	for range rapid.IntRange(1, 3).Draw(t, "tables") {
		table := embedding.Table{OnBad: embedding.Policy(rapid.IntRange(0, 4).Draw(t, "policy")), Pool: embedding.Sum}
		table.Vectors = counting(rapid.IntRange(1, 9).Draw(t, "rows"), rapid.SampledFrom([]int{1, 8}).Draw(t, "width"))
		in.tables = append(in.tables, table)
	}
	in.options = embedding.Options{
		FeatureTables: rapid.SliceOfN(rapid.IntRange(0, len(in.tables)-1), 1, 4).Draw(t, "features"),
		RepairOffsets: rapid.Bool().Draw(t, "repair"), Layout: embedding.ByFeature,
	}
	in.bags = &embedding.Bags{Starts: []int64{0}, Offsets: []int64{0}}
	for _, table := range in.options.FeatureTables {
		for _, bag := range rapid.SliceOfN(rapid.SliceOf(rapid.Int64Range(-1, in.tables[table].Vectors.Rows()-1)), 0, 6).Draw(t, "bags") {
			in.bags.Indices = append(in.bags.Indices, bag...)
			in.bags.Offsets = append(in.bags.Offsets, int64(len(in.bags.Indices)))
		}
		in.bags.Starts = append(in.bags.Starts, int64(len(in.bags.Offsets)-1))
	}
	for i := range len(in.bags.Indices) * rapid.IntRange(0, 1).Draw(t, "weighted") {
		in.bags.Weights = append(in.bags.Weights, float32(i))
	}
	for _, values := range [][]int64{in.bags.Indices, in.bags.Offsets} {
		for !clean && len(values) > 0 && rapid.Bool().Draw(t, "damage") {
			values[rapid.IntRange(0, len(values)-1).Draw(t, "at")] = rapid.OneOf(rapid.Int64Range(-3, 30), rapid.Int64Range(-extreme-1, extreme)).Draw(t, "value")
		}
	}
	return in
}

func TestSanitizingAnythingFailsOrEndsInBounds(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		t.Run("int64", rapid.MakeCheck(func(t *rapid.T) { checkSanitizing[int64, int64](t, dev, drawInput(t, math.MaxInt64, false)) }))
		t.Run("int32", rapid.MakeCheck(func(t *rapid.T) { checkSanitizing[int32, int32](t, dev, drawInput(t, math.MaxInt32, false)) }))
		t.Run("mixed", rapid.MakeCheck(func(t *rapid.T) { checkSanitizing[int64, int32](t, dev, drawInput(t, math.MaxInt32, false)) }))
	})
}

func checkSanitizing[I, O embedding.Integer](t *rapid.T, dev device.Device, in anyInput) {
	c := open(t, dev, in.options, in.tables...)
	bags, onCPU := converted[I, O](in.bags), converted[I, O](in.bags)
	pooled, _, lookupErr := c.Lookup(nil, bags)
	report, err := c.Sanitize(bags)
	cpuReport, cpuErr := open(t, nil, in.options, in.tables...).Sanitize(onCPU)
	if !reflect.DeepEqual([]any{bags, report, err}, []any{onCPU, cpuReport, cpuErr}) {
		t.Fatalf("got %v, %+v, %v; the CPU gives %v, %+v, %v", bags, report, err, onCPU, cpuReport, cpuErr)
	}
	if err != nil {
		if lookupErr == nil || !errors.As(err, new(*embedding.IndexError)) && !errors.As(err, new(*embedding.OffsetError)) {
			t.Fatalf("sanitizing gave %v, and looking up %v", err, lookupErr)
		}
		wantEqual(t, "indices after an error", as[int64](bags.Indices), in.bags.Indices...)
		return
	}
	if bags.Offsets[0] != 0 || !slices.IsSorted(bags.Offsets) || int(bags.Offsets[len(bags.Offsets)-1]) != len(bags.Indices) {
		t.Fatalf("offsets %v for %d indices", bags.Offsets, len(bags.Indices))
	}
	onlyReserved := int64(0)
	for f, table := range in.options.FeatureTables {
		for _, index := range bags.Indices[bags.Offsets[bags.Starts[f]]:bags.Offsets[bags.Starts[f+1]]] {
			if rows := in.tables[table].Vectors.Rows(); int64(index) == rows && in.tables[table].OnBad == embedding.Reserve {
				onlyReserved++
			} else if index < -1 || int64(index) >= rows {
				t.Fatalf("feature %d has the index %d", f, index)
			}
		}
	}
	if report.Repaired == nil {
		wantSameBits(t, "a lookup after sanitizing", lookup(t, c, bags), pooled)
	}
	again := bags.Clone()
	if report = must(c.Sanitize(again)); !reflect.DeepEqual(again, bags) || report.Repaired != nil || report.Bad != onlyReserved {
		t.Fatalf("sanitizing %v again gave %v and %+v", bags, again, report)
	}
}

func TestCleanBagsAreUnchanged(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		rapid.Check(t, func(t *rapid.T) {
			in := drawInput(t, 0, true)
			bags := in.bags.Clone()
			report, err := open(t, dev, in.options, in.tables...).Sanitize(bags)
			if err != nil || !reflect.DeepEqual(report, embedding.Report{}) || !reflect.DeepEqual(bags, in.bags) {
				t.Fatalf("got %v, %+v, %v", bags, report, err)
			}
		})
	})
}

func TestBrokenOffsetsGiveTheSameErrorOrRepairEveryTime(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		table := embedding.Table{Vectors: counting(6, 1)}
		strict, repairing := open(t, dev, embedding.Options{}, table), open(t, dev, embedding.Options{RepairOffsets: true}, table)
		for _, c := range []struct {
			offsets, repaired []int64
			position          int64
			sums              []float32
		}{
			{[]int64{0, 5, 2, 6}, []int64{0, 5, 5, 6}, 2, []float32{100, 0, 50}},
			{[]int64{0, 2, 4, 9}, []int64{0, 2, 4, 6}, 3, []float32{10, 50, 90}},
			{[]int64{-1, 2, 4, 6}, []int64{0, 2, 4, 6}, 0, []float32{10, 50, 90}},
		} {
			want := embedding.OffsetError{Broken: 1, Position: c.position, Value: c.offsets[c.position], Indices: 6}
			for range 20 {
				bags := &embedding.Bags{Offsets: slices.Clone(c.offsets), Indices: []int64{0, 1, 2, 3, 4, 5}}
				_, err := strict.Sanitize(bags)
				wantError(t, err, want.Error())
				wantEqual(t, "refused offsets", bags.Offsets, c.offsets...)
				wantEqual(t, "report", []embedding.OffsetError{*must(repairing.Sanitize(bags)).Repaired}, want)
				wantEqual(t, "repaired offsets", bags.Offsets, c.repaired...)
				wantEqual(t, "a lookup afterwards", lookup(t, strict, bags), c.sums...)
			}
		}
	})
}

func TestAnIndexIsJudgedByItsFeaturesTable(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for mode, want := range map[embedding.Mode]string{
			embedding.Fatal:   "[50 50 50] [{0 0 0 0} {1 0 0 50} {0 0 0 0}] [{{1 0 0 50} 1} {{0 0 0 0} 0}] true",
			embedding.Warning: "[50 0 50] [{0 0 0 0} {1 0 0 50} {0 0 0 0}] [{{1 0 0 50} 1} {{0 0 0 0} 0}] false",
			embedding.Ignore:  "[50 0 50] [] [] false",
		} {
			c := open(t, dev, embedding.Options{FeatureTables: []int{1, 0, 1}, Mode: mode}, embedding.Table{Rows: 4}, embedding.Table{Rows: 100})
			bags := &embedding.Bags{Offsets: []int64{0, 1, 2, 3}, Indices: []int64{50, 50, 50}}
			report, err := c.Sanitize(bags)
			wantEqual(t, mode.String(), []string{fmt.Sprint(bags.Indices, report.Features, report.Tables, err != nil)}, want)
			_, err = c.Sanitize(&embedding.Bags{Offsets: []int64{0, 1, 1, 9}, Indices: []int64{1}})
			wantEqual(t, "refuses broken offsets", []bool{err != nil}, mode == embedding.Fatal)
		}
	})
}

func TestInt32IndicesWithALargerTable(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		bags := &embedding.BagsOf[int32, int32]{Offsets: []int32{0, 200}, Indices: slices.Repeat([]int32{math.MaxInt32, math.MinInt32}, 100)}
		_, err := open(t, dev, embedding.Options{}, embedding.Table{Rows: 1 << 33, OnBad: embedding.Hash}).Sanitize(bags)
		wantError(t, err, "int32")
		must(open(t, dev, embedding.Options{}, embedding.Table{Rows: 1 << 33, OnBad: embedding.Drop}).Sanitize(bags))
		wantEqual(t, "indices", bags.Indices, slices.Repeat([]int32{math.MaxInt32}, 100)...)
	})
}
