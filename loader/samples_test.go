package loader_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/gpu"
	"github.com/edgefeed/edgefeed/internal/chisquare"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// clickBag is a row's bag in the column "ad", which has pruned indices, and bad ones for
// a table of 5 rows.
func clickBag(row int64) (bag []int64) {
	for i := range row % 4 {
		bag = append(bag, (row+i)%7-1)
	}
	return bag
}

// clickLog returns rows whose label, user and weights tell their number.
func clickLog(rows int) *embedding.Samples {
	s := &embedding.Samples{
		Len: int64(rows), Labels: ramp(rows), Dense: ramp(2 * rows), Offsets: []int64{0},
		Tables: []embedding.Table{{Name: "user", Rows: int64(rows)}, {Name: "ad", Rows: 6}},
	}
	for row := range s.Len {
		for _, bag := range [][]int64{{row}, clickBag(row)} {
			s.Indices, s.Weights = append(s.Indices, bag...), append(s.Weights, slices.Repeat([]float32{float32(row)}, len(bag))...)
			s.Offsets = append(s.Offsets, int64(len(s.Indices)))
		}
	}
	return s
}

func clickConfig() loader.Config {
	return loader.Config{BatchSize: 96, Seed: 3, Shuffle: loader.Shuffle{BlockRows: 16, WindowBlocks: 5}, Tables: []embedding.Table{
		{Name: "ad", OnBad: embedding.Drop, Vectors: embedding.NewVectors(ramp(5), 1)}, {Name: "user", Rows: 1000},
	}}
}

func openSamples(t *testing.T, samples *embedding.Samples, config loader.Config) *loader.Loader {
	t.Helper()
	ld, err := loader.NewSamples(samples, config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(ld.Close)
	return ld
}

func TestAnEpochHasEachSampleOnceWithItsColumns(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for _, rows := range []int{1, 15, 96, 1000} {
			config := clickConfig()
			config.Device, config.KeepPruned = dev, rows == 96
			var seen []int64
			for _, b := range collect(t, openSamples(t, clickLog(rows), config).Epoch(t.Context(), 1)) {
				seen = append(seen, b.Rows...)
				for i, row := range b.Rows {
					ads := slices.DeleteFunc(clickBag(row), func(ad int64) bool { return ad == 5 || ad == -1 && !config.KeepPruned })
					var sum float32
					for _, ad := range ads {
						sum += float32(max(ad, 0) * row)
					}
					if b.Labels[i] != float32(row) || b.Dense[0][2*i+1] != float32(2*row+1) || b.Pooled[0][i] != sum ||
						!slices.Equal(b.Bags.Bag(0, i), ads) || !slices.Equal(b.Bags.Bag(1, i), []int64{row}) || b.Bags.BagWeights(1, i)[0] != float32(row) {
						t.Fatalf("row %d, at %d of step %d, is wrong: %+v", row, i, b.Step, b)
					}
				}
			}
			if slices.Sort(seen); len(seen) != rows || len(slices.Compact(seen)) != rows {
				t.Errorf("%d rows came as %v", rows, seen)
			}
		}
	})
}

func TestABatchOfSamplesDependsOnlyOnDataSettingsAndStep(t *testing.T) {
	samples := clickLog(1000)
	digests := func(t *testing.T, config loader.Config, from int64) map[int64]uint64 {
		all := map[int64]uint64{}
		for config.Rank = range max(1, config.World) {
			for _, b := range collect(t, openSamples(t, samples, config).Batches(t.Context(), loader.Span{From: from, To: 22})) {
				if !b.Padding() {
					all[b.Step] = b.Digest()
				}
			}
		}
		return all
	}
	want := digests(t, clickConfig(), 0)
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		config := clickConfig()
		config.Device, config.Workers, config.Prefetch, config.World = dev, 3, 1, 4
		got := digests(t, loader.WithTinyCapacities(config), 0)
		config.Prefetch, config.World = 5, 3
		if maps.Copy(got, digests(t, config, 7)); len(want) != 22 || !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
	t.Run("gpu arrays", func(t *testing.T) {
		dev, config := testdevice.GPU(t), clickConfig()
		config.Device = dev
		floats := func(a device.Array[float32]) []float32 { return must(gpu.CopyToHost(dev, a)) }
		longs := func(a device.Array[int64]) []int64 { return must(gpu.CopyToHost(dev, a)) }
		for d, err := range openSamples(t, samples, config).OnDevice(t.Context(), loader.Span{To: 22}, 0) {
			got := loader.Batch{
				Header: must(d, err).Header, Rows: longs(d.Rows), Labels: floats(d.Labels),
				Dense: [][]float32{floats(d.Dense[0])}, Pooled: [][]float32{floats(d.Pooled[0]), floats(d.Pooled[1])},
				Bags: embedding.Bags{Starts: d.Bags.HostStarts, Offsets: longs(d.Bags.Offsets), Indices: longs(d.Bags.Indices), Weights: floats(d.Bags.Weights)},
			}
			if got.Digest() != want[d.Step] {
				t.Fatalf("step %d differs", d.Step)
			}
		}
	})
}

func TestTheBlockShuffle(t *testing.T) {
	const rows, epochs = 103, 2000
	order := func(shuffle loader.Shuffle, epochs int64) []*loader.Batch {
		ld := openSamples(t, &embedding.Samples{Len: rows}, loader.Config{BatchSize: rows, Shuffle: shuffle})
		return collect(t, ld.Batches(t.Context(), ld.Epochs(0, epochs)))
	}
	if got := order(loader.Shuffle{Off: true}, 2)[1].Rows; len(got) != rows || !slices.IsSorted(got) {
		t.Errorf("without a shuffle the order is %v", got)
	}
	batches := order(loader.Shuffle{BlockRows: 10, WindowBlocks: 3}, epochs)
	// A change here needs a new sampling version.
	if got, want := batches[1].Rows[:6], []int64{88, 23, 45, 86, 17, 19}; !slices.Equal(got, want) {
		t.Errorf("epoch 1 starts with %v, want %v", got, want)
	}
	first, last := map[int64]int{}, map[int64]int{}
	for _, b := range batches {
		first[b.Rows[0]]++
		last[b.Rows[rows-1]]++
		window, runs := slices.Sorted(slices.Values(b.Rows[30:60])), 1
		for i, row := range window[1:] {
			runs += int(min(1, row-window[i]-1))
		}
		// One block may wrap round the end of the table.
		if runs > 4 || slices.IsSorted(b.Rows[30:40]) {
			t.Fatalf("a window of epoch %d has the rows %v", b.Epoch, b.Rows[30:60])
		}
	}
	chisquare.Uniform(t, "first", first, rows)
	chisquare.Uniform(t, "last", last, rows)
}

func TestSamplesAreCheckedAtConstruction(t *testing.T) {
	for want, change := range map[string]func(*embedding.Samples, *loader.Config){
		"no rows":                    func(s *embedding.Samples, _ *loader.Config) { s.Len = 0 },
		"offsets fall":               func(s *embedding.Samples, _ *loader.Config) { s.Offsets[3] = 99 },
		"cannot share":               func(s *embedding.Samples, _ *loader.Config) { s.Dense = s.Dense[1:] },
		`no id column "site"`:        func(_ *embedding.Samples, c *loader.Config) { c.Tables[1].Name = "site" },
		"bag 5 has index 5":          func(_ *embedding.Samples, c *loader.Config) { c.Tables[0].OnBad = embedding.Error },
		"pooling max cannot use":     func(_ *embedding.Samples, c *loader.Config) { c.Tables[0].Pool = embedding.Max },
		"are for graphs":             func(_ *embedding.Samples, c *loader.Config) { c.Negatives = sampler.Uniform(1) },
		"BlockRows (--block-rows)":   func(_ *embedding.Samples, c *loader.Config) { c.Shuffle.BlockRows = -1 },
		"BatchSize (--batch) is 0, ": func(_ *embedding.Samples, c *loader.Config) { c.BatchSize = 0 },
	} {
		samples, config := clickLog(6), clickConfig()
		samples.Indices[len(samples.Indices)-1] = 5
		change(samples, &config)
		_, err := loader.NewSamples(samples, config)
		wantError(t, err, want)
	}
}

func TestSamplesThatBreakTheirRangesStopTheBatch(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		samples := clickLog(500)
		samples.Ranges = []embedding.Range{{Greatest: 499}, {Least: -1, Greatest: 5}}
		ld := openSamples(t, samples, loader.Config{BatchSize: 100, Device: dev})
		samples.Indices[0] = 500
		wantError(t, firstError(ld.Epoch(t.Context(), 0)), `"user" has 500 rows`)
		samples.Indices[0], samples.Offsets[7] = 0, 1<<40
		wantError(t, firstError(openSamples(t, samples, loader.Config{BatchSize: 100, Device: dev}).Epoch(t.Context(), 0)), "offsets are broken")
	})
}

func TestATokenKnowsTheSamplesAndTheirShuffle(t *testing.T) {
	samples, config := clickLog(50), clickConfig()
	token := openSamples(t, samples, config).Token(0)
	samples.Labels[7]++
	config.Shuffle.WindowBlocks++
	_, err := openSamples(t, samples, config).Resume(token)
	wantError(t, err, "samples", "windows of 6 blocks")
}
