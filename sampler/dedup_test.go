package sampler_test

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/sampler"
)

// The same cases on every run, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

func someIDs(t *rapid.T, label string, n int) []int64 {
	limit := rapid.SampledFrom([]int64{0, 5, 300, 1<<31 - 2}).Draw(t, label+" limit")
	return rapid.SliceOfN(rapid.Int64Range(0, limit), n, n).Draw(t, label)
}

func TestUniqueNodes(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		rapid.Check(t, func(r *rapid.T) {
			ids := someIDs(r, "ids", rapid.IntRange(0, 200).Draw(r, "n"))
			nodes, inverse, err := sampler.UniqueNodes(t.Context(), ids, sampler.Options{Device: dev})
			want := slices.Compact(slices.Sorted(slices.Values(ids)))
			if err != nil || len(inverse) != len(ids) || !slices.EqualFunc(nodes, want, func(a int32, b int64) bool { return int64(a) == b }) {
				r.Fatalf("got %v, %v, %v", nodes, inverse, err)
			}
			for i, id := range ids {
				if int64(nodes[inverse[i]]) != id {
					r.Fatalf("position %d leads to %d, not %d", i, nodes[inverse[i]], id)
				}
			}
		})
	})
}

func TestUniquePairs(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		rapid.Check(t, func(r *rapid.T) {
			n, kind := rapid.IntRange(0, 200).Draw(r, "n"), rapid.SampledFrom([]graph.Kind{graph.Directed, graph.Undirected}).Draw(r, "kind")
			src, dst := someIDs(r, "src", n), someIDs(r, "dst", n)
			var want []pair
			for i := range src {
				p := pair{int32(src[i]), int32(dst[i])}
				if !slices.Contains(want, p) && (kind == graph.Directed || !slices.Contains(want, pair{p.v, p.u})) {
					want = append(want, p)
				}
			}
			pairs := must(sampler.UniquePairs(t.Context(), src, dst, kind, sampler.Options{Device: dev}))
			var got []pair
			for i, u := range pairs.Src {
				got = append(got, pair{u, pairs.Dst[i]})
			}
			if !slices.Equal(got, want) {
				r.Fatalf("got %v, want %v", got, want)
			}
		})
	})
}

func TestDedupRefusesWhatIsNotANode(t *testing.T) {
	_, _, err := sampler.UniqueNodes(t.Context(), []int64{1, 1 << 31}, sampler.Options{})
	wantError(t, err, "ids[1] is 2147483648")
	_, err = sampler.UniquePairs(t.Context(), []int32{1}, []int32{-1}, graph.Directed, sampler.Options{})
	wantError(t, err, "dst[0] is -1")
	_, err = sampler.UniquePairs(t.Context(), []int32{1}, []int32{}, graph.Directed, sampler.Options{})
	wantError(t, err, "src has 1 ids and dst has 0")
}
