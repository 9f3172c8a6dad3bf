package embedding_test

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/gpu"
	"github.com/edgefeed/edgefeed/internal/testdevice"
)

// upload returns a copy on the GPU that starts so many values into its allocation, as a slice
// of a tensor would.
func upload[T any](t *testing.T, dev *gpu.Device, values []T, skip int) device.Array[T] {
	whole := must(gpu.CopyToDevice(dev, append(make([]T, skip), values...)))
	t.Cleanup(func() { gpu.Free(dev, whole) })
	return device.Array[T]{Ptr: whole.Ptr + uintptr(skip)*reflect.TypeFor[T]().Size(), Len: len(values)}
}

// randomBags has two features, with indices up to a little beyond 100.
func randomBags(seed uint64, each int) *embedding.BagsOf[int32, int64] {
	random, bags := rand.New(rand.NewPCG(seed, 0)), &embedding.BagsOf[int32, int64]{Offsets: []int64{0}}
	for range 2 * each {
		for range random.IntN(20) {
			bags.Indices, bags.Weights = append(bags.Indices, random.Int32N(104)-1), append(bags.Weights, random.Float32())
		}
		bags.Offsets = append(bags.Offsets, int64(len(bags.Indices)))
	}
	return bags
}

func TestCallsOnTheCallersMemoryAndStream(t *testing.T) {
	t.Run("gpu", func(t *testing.T) {
		dev := testdevice.GPU(t)
		stream := must(dev.NewStream())
		defer dev.FreeStream(stream)
		for skip := range 3 {
			tables := []embedding.Table{{Vectors: counting(100, 32), OnBad: embedding.Drop}, {Vectors: counting(100, 6), OnBad: embedding.Hash}}
			onCPU, want := open(t, nil, embedding.Options{}, tables...), randomBags(uint64(skip), 1500)
			tables[0].Vectors = &embedding.Vectors{Width: 32, OnDevice: upload(t, dev, tables[0].Vectors.Data, 4*skip)}
			c := open(t, dev, embedding.Options{}, tables...)
			bags := &embedding.DeviceBagsOf[int32, int64]{
				Offsets: upload(t, dev, want.Offsets, skip), Indices: upload(t, dev, want.Indices, skip), Weights: upload(t, dev, want.Weights, skip),
			}
			var wantDistinct embedding.Distinct
			must(onCPU.Dedup(&wantDistinct, want))
			wantPooled, n := lookup(t, onCPU, want), len(want.Indices)
			pooled, distinct := upload(t, dev, make([]float32, len(wantPooled)), skip), &embedding.DeviceDistinct{
				Rows: upload(t, dev, make([]int64, n), skip), Counts: upload(t, dev, make([]int32, n), skip), Inverse: upload(t, dev, make([]int32, n), skip),
			}
			wantReport := must(onCPU.Sanitize(want))
			// Enough repeats for the calls to become graphs.
			for range 12 {
				for _, pending := range []*embedding.Pending{must(c.LookupOnDevice(pooled, bags, stream)), must(c.DedupOnDevice(distinct, bags, stream))} {
					wantEqual(t, "faults", must(pending.Wait()).Features, wantReport.Features...)
				}
				wantSameBits(t, "pooled", must(gpu.CopyToHost(dev, pooled)), wantPooled)
			}
			wantEqual(t, "starts", distinct.Starts, wantDistinct.Starts...)
			wantEqual(t, "rows", must(gpu.CopyToHost(dev, distinct.Rows))[:len(wantDistinct.Rows)], wantDistinct.Rows...)
			wantEqual(t, "inverse", must(gpu.CopyToHost(dev, distinct.Inverse)), wantDistinct.Inverse...)

			wantEqual(t, "faults", must(must(c.SanitizeOnDevice(bags, stream)).Wait()).Features, wantReport.Features...)
			wantEqual(t, "offsets", must(gpu.CopyToHost(dev, bags.Offsets)), want.Offsets...)
			wantEqual(t, "indices", must(gpu.CopyToHost(dev, bags.Indices)), want.Indices...)
			wantEqual(t, "weights", must(gpu.CopyToHost(dev, bags.Weights)), want.Weights...)

			pooled.Len--
			_, err := c.LookupOnDevice(pooled, bags, stream)
			wantError(t, err, "there is room for")
		}
	})
}

func TestARepeatedCallSeesWhatChangedInItsBuffers(t *testing.T) {
	t.Run("gpu", func(t *testing.T) {
		dev := testdevice.GPU(t)
		c := open(t, dev, embedding.Options{Layout: embedding.ByFeature},
			embedding.Table{Vectors: embedding.NewVectors([]float32{1, 2}, 1), OnBad: embedding.Zero},
			embedding.Table{Vectors: embedding.NewVectors([]float32{10, 20, 30}, 1), OnBad: embedding.Zero})
		bags := &embedding.DeviceBagsOf[int32, int32]{
			HostStarts: []int64{0, 1, 3}, Offsets: upload(t, dev, []int32{0, 1, 2, 3}, 0), Indices: upload(t, dev, []int32{1, 2, 7}, 0),
		}
		out := upload(t, dev, make([]float32, 3), 0)
		lookUp := func(bad int64, want ...float32) {
			t.Helper()
			for range 12 {
				wantEqual(t, "bad", []int64{must(must(c.LookupOnDevice(out, bags, 0)).Wait()).Bad}, bad)
				wantEqual(t, "pooled", must(gpu.CopyToHost(dev, out)), want...)
			}
		}
		lookUp(1, 2, 30, 10)
		must(must(c.SanitizeOnDevice(bags, 0)).Wait())
		lookUp(0, 2, 30, 10)
		out = upload(t, dev, make([]float32, 3), 0)
		lookUp(0, 2, 30, 10)
		bags.HostStarts[1] = 2
		lookUp(1, 2, 1, 10)
	})
}

func TestATableTooLargeForTheGPUIsReadFromTheHost(t *testing.T) {
	t.Run("gpu", func(t *testing.T) {
		tables := []embedding.Table{{Vectors: counting(104, 8)}, {Vectors: counting(10_000, 64)}}
		c, bags := open(t, testdevice.GPU(t), embedding.Options{MemoryLimit: 1 << 20}, tables...), randomBags(1, 500)
		wantEqual(t, "pinned", []bool{c.Pinned(0), c.Pinned(1)}, false, true)
		wantSameBits(t, "pooled", lookup(t, c, bags), lookup(t, open(t, nil, embedding.Options{}, tables...), bags))
	})
}
