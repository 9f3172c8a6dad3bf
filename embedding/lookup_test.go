package embedding_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/testdevice"
)

type referenceCase struct {
	Dim              int
	Table, Weights   []float32
	Indices, Offsets []int64
	Padding          *int64 `json:"padding_index"`
	Expected         map[string][]float64
}

func TestLookupsMatchPyTorch(t *testing.T) {
	paths := must(filepath.Glob("testdata/embedding_bag/*.json"))
	if len(paths) != 10 {
		t.Fatalf("found %d cases", len(paths))
	}
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for _, path := range paths {
			var c referenceCase
			succeeds(t, json.Unmarshal(must(os.ReadFile(path)), &c))
			for _, mode := range []string{"sum", "mean", "max", "weighted_sum"} {
				t.Run(filepath.Base(path)+"/"+mode, func(t *testing.T) { c.check(t, dev, mode) })
			}
		}
	})
}

func (c *referenceCase) check(t *testing.T, dev device.Device, mode string) {
	table, bags := embedding.Table{Vectors: embedding.NewVectors(c.Table, c.Dim), Padding: c.Padding}, &embedding.Bags{Offsets: c.Offsets, Indices: c.Indices}
	pooling, weighted := strings.CutPrefix(mode, "weighted_")
	if succeeds(t, table.Pool.UnmarshalText([]byte(pooling))); weighted {
		bags.Weights = c.Weights
	}
	collection := open(t, dev, embedding.Options{}, table)
	got, want := lookup(t, collection, bags), c.Expected[mode]
	wantEqual(t, "size", []int{len(got)}, len(want))
	for i := range want {
		var magnitude float64
		for at, index := range bags.Bag(0, i/c.Dim) {
			term := float64(c.Table[int(max(index, 0))*c.Dim+i%c.Dim])
			if weighted {
				term *= float64(bags.BagWeights(0, i/c.Dim)[at])
			}
			magnitude += math.Abs(term)
		}
		if mode == "max" && got[i] != float32(want[i]) || !(math.Abs(float64(got[i])-want[i]) <= 1e-5*magnitude) {
			t.Fatalf("value %d is %v, want %v", i, got[i], want[i])
		}
	}
	wantSameBits(t, "against one CPU worker", got, lookup(t, open(t, nil, embedding.Options{Workers: 1}, table), bags))
	wantSameBits(t, "int32", got, lookup(t, collection, converted[int32, int32](bags)))
	wantSameBits(t, "int32 indices", got, lookup(t, collection, converted[int32, int64](bags)))
	wantSameBits(t, "int32 offsets", got, lookup(t, collection, converted[int64, int32](bags)))
}

func TestLayouts(t *testing.T) {
	tables := []embedding.Table{{Vectors: counting(5, 2)}, {Vectors: counting(9, 1), Pool: embedding.Mean}}
	bags := &embedding.Bags{Offsets: []int64{0, 2, 2, 3, 6}, Indices: []int64{1, 4, 8, 2, -1, 5}}
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for layout, want := range map[embedding.Layout][]float32{
			embedding.SideBySide: {50, 52, 80, 0, 0, 35},
			embedding.ByFeature:  {50, 52, 0, 0, 80, 35},
			embedding.Unpooled:   {10, 11, 40, 41, 80, 0, 20, 0, 0, 0, 50, 0},
		} {
			stale := slices.Repeat([]float32{7}, 20)
			got, _, err := open(t, dev, embedding.Options{Layout: layout}, tables...).Lookup(stale, bags)
			succeeds(t, err)
			wantEqual(t, "values", got, want...)
			wantEqual(t, "the destination and what follows", stale[:len(want)+1], append(want, 7)...)
		}
		uneven := &embedding.Bags{Starts: []int64{0, 1, 4}, Offsets: bags.Offsets, Indices: bags.Indices}
		wantEqual(t, "uneven", lookup(t, open(t, dev, embedding.Options{Layout: embedding.ByFeature}, tables...), uneven), 50, 52, 0, 80, 35)
		_, _, err := open(t, dev, embedding.Options{}, tables...).Lookup(nil, uneven)
		wantError(t, err, "ByFeature")
	})
}

func TestLookupsFollowThePolicies(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		bags := &embedding.Bags{Offsets: []int64{0, 2}, Indices: []int64{3, 77}}
		for want, table := range map[float32]embedding.Table{
			30: {Vectors: counting(4, 1), OnBad: embedding.Drop},
			15: {Vectors: counting(4, 1), OnBad: embedding.Reserve},
			35: {Vectors: counting(5, 1), OnBad: embedding.Reserve, Rows: 4},
			25: {Vectors: counting(4, 1), OnBad: embedding.Reserve, Reserved: new(int64(2))},
		} {
			table.Pool = embedding.Mean
			got, report, err := open(t, dev, embedding.Options{}, table).Lookup(nil, bags)
			succeeds(t, err)
			wantEqual(t, "mean and bad", []float32{got[0], float32(report.Bad)}, want, 1)
		}
		c := open(t, dev, embedding.Options{}, embedding.Table{Name: "tags", Vectors: counting(4, 1)})
		_, _, err := c.Lookup(nil, bags)
		wantError(t, err, `"tags" has 4 rows`, "bag 0 has index 77 at position 1")
		_, _, err = c.Lookup(nil, &embedding.Bags{Offsets: []int64{0, 1 << 40}, Indices: []int64{3}})
		wantError(t, err, "offset 1 is 1099511627776")
		wantEqual(t, "the indices", bags.Indices, 3, 77)
	})
}

func TestNothingToDo(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		table := []embedding.Table{{Vectors: counting(3, 8)}}
		for name, c := range map[string]struct {
			tables []embedding.Table
			bags   embedding.Bags
			zeros  int
		}{
			"no tables":          {nil, embedding.Bags{Offsets: []int64{0}}, 0},
			"no offsets":         {table, embedding.Bags{}, 0},
			"no bags":            {table, embedding.Bags{Offsets: []int64{0}}, 0},
			"no indices":         {table, embedding.Bags{Offsets: []int64{0, 0, 0}, Weights: []float32{}}, 16},
			"a table of no rows": {[]embedding.Table{{Vectors: counting(0, 8), OnBad: embedding.Reserve}}, embedding.Bags{Offsets: []int64{0, 1}, Indices: []int64{-1}}, 8},
		} {
			collection := open(t, dev, embedding.Options{}, c.tables...)
			report, err := collection.Sanitize(&c.bags)
			succeeds(t, err)
			wantEqual(t, name, lookup(t, collection, &c.bags), make([]float32, c.zeros)...)
			var distinct embedding.Distinct
			must(collection.Dedup(&distinct, &c.bags))
			wantEqual(t, name, []int{int(report.Bad), len(distinct.Rows), len(distinct.Starts)}, 0, 0, len(c.tables)+1)
		}
		_, err := open(t, dev, embedding.Options{}, embedding.Table{}).Sanitize(&embedding.Bags{Offsets: []int64{0, 1}, Indices: []int64{0}})
		wantError(t, err, "has 0 rows")
	})
}

func TestOneBagOfAMillion(t *testing.T) {
	const huge = 1_000_000
	bags := &embedding.BagsOf[int32, int32]{Offsets: []int32{0, 1, 1 + huge, 2 + huge}, Indices: make([]int32, huge+2)}
	for i := range bags.Indices {
		bags.Indices[i] = int32(i % 2)
	}
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		c := open(t, dev, embedding.Options{}, embedding.Table{Vectors: counting(2, 2)})
		wantEqual(t, "sums", lookup(t, c, bags), 0, 1, 5*huge, 6*huge, 10, 11)
	})
}

func TestDedupListsEachTablesRowsOnce(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		c := open(t, dev, embedding.Options{FeatureTables: []int{1, 0, 1}},
			embedding.Table{Rows: 4, OnBad: embedding.Reserve}, embedding.Table{Rows: 100, Padding: new(int64(0))})
		var got embedding.Distinct
		must(c.Dedup(&got, &embedding.Bags{Offsets: []int64{0, 3, 6, 9}, Indices: []int64{50, 3, 0, 3, 50, 3, -1, 3, 50}}))
		wantEqual(t, "starts", got.Starts, 0, 2, 4)
		wantEqual(t, "rows", got.Rows, 3, 4, 3, 50)
		wantEqual(t, "counts", got.Counts, 2, 1, 2, 2)
		wantEqual(t, "inverse", got.Inverse, 3, 2, -1, 0, 1, 0, -1, 2, 3)
		_, err := c.Dedup(&got, &embedding.Bags{Offsets: []int64{0, 9, 0, 1}, Indices: []int64{1}})
		wantError(t, err, "offset 1 is 9")
		wantEqual(t, "what is left", []int{len(got.Rows), len(got.Inverse)}, 0, 0)
	})
}

func TestCallsMayRunSideBySideUntilClose(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		c := open(t, dev, embedding.Options{}, embedding.Table{Vectors: counting(8, 1)})
		var group errgroup.Group
		for row := range int64(8) {
			group.Go(func() error {
				for range 30 {
					got, _, err := c.Lookup(nil, &embedding.Bags{Offsets: []int64{0, 2}, Indices: []int64{row, row}})
					if err != nil {
						return err
					}
					if got[0] != float32(20*row) {
						t.Errorf("row %d gave %v", row, got)
					}
				}
				return nil
			})
		}
		succeeds(t, group.Wait())
		c.Close()
		_, err := c.Sanitize(&embedding.Bags{})
		wantError(t, err, embedding.ErrClosed.Error())
	})
}

func TestBadTablesAndShapesAreRefused(t *testing.T) {
	for want, table := range map[string]embedding.Table{
		"rows is -1":         {Rows: -1},
		"needs a row":        {OnBad: embedding.Hash},
		"unknown policy":     {OnBad: 9},
		"unknown pooling":    {Pool: 9},
		"the policy reserve": {Rows: 3, Reserved: new(int64(1))},
		"reserved row is 4":  {Rows: 3, OnBad: embedding.Reserve, Reserved: new(int64(4))},
		"padding index is 3": {Rows: 3, Padding: new(int64(3))},
		"but 2 vectors":      {Rows: 3, Vectors: counting(2, 2)},
		"whole rows":         {Vectors: embedding.NewVectors(make([]float32, 5), 2)},
		"width is 0":         {Vectors: &embedding.Vectors{}},
		"Device is the CPU":  {Vectors: &embedding.Vectors{Width: 1, OnDevice: device.Array[byte]{Ptr: 64, Len: 4}}},
	} {
		_, err := embedding.NewCollection([]embedding.Table{table}, embedding.Options{})
		wantError(t, err, want)
	}
	_, err := embedding.NewCollection(nil, embedding.Options{FeatureTables: []int{0}})
	wantError(t, err, "feature 0 is mapped to table 0")

	table := embedding.Table{Vectors: counting(2, 2), Pool: embedding.Max}
	c := open(t, nil, embedding.Options{}, table, table)
	for want, bags := range map[string]*embedding.Bags{
		"nil":                     nil,
		"1 weights for 2 indices": {Offsets: []int64{0, 1, 2}, Indices: []int64{0, 0}, Weights: []float32{1}},
		"pool by sum":             {Offsets: []int64{0, 1, 1}, Indices: []int64{0}, Weights: []float32{1}},
		"no bags":                 {Offsets: []int64{0}, Indices: []int64{0}},
		"include the last offset": {Offsets: []int64{0, 1}, Indices: []int64{0}},
		"rise from 0":             {Starts: []int64{0, 3, 2}, Offsets: []int64{0, 0, 0}},
	} {
		_, _, err := c.Lookup(nil, bags)
		wantError(t, err, want)
	}
	_, err = c.SanitizeOnDevice(&embedding.DeviceBags{}, 0)
	wantError(t, err, "GPU")
}
