package refit_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	st "github.com/edgefeed/edgefeed/internal/stage/stagetest"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/loader/refit"
)

func newSums(tb testing.TB, leaves int, options refit.Options) *refit.Sums {
	return st.Closing(tb, st.Must(refit.NewSums(leaves, options)))
}

// Huge gradients come in pairs that cancel, and would swallow the others if sums rounded.
func TestSumsAreExactHoweverTheyAreSplit(t *testing.T) {
	const triples = 30_000
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for _, count := range []int{1, 31, 2048, 70_000} {
			random, want := rand.New(rand.NewPCG(1, 1)), make([]refit.LeafSum, count)
			leaves, gradients, hessians := make([]int32, 3*triples), make([]float32, 3*triples), slices.Repeat([]float32{0.5}, 3*triples)
			for i := range triples {
				leaf, huge, small := random.IntN(count), float32(math.Ldexp(random.NormFloat64(), 90)), float32(random.IntN(99)-50)
				for part, gradient := range []float32{huge, small, -huge} {
					leaves[part*triples+i], gradients[part*triples+i] = int32(leaf), gradient
				}
				want[leaf] = refit.LeafSum{Gradient: want[leaf].Gradient + float64(small), Hessian: want[leaf].Hessian + 1.5, Rows: want[leaf].Rows + 3}
			}
			first, rest, at := newSums(t, count, refit.Options{Device: dev}), newSums(t, count, refit.Options{Device: dev, Workers: 3}), random.IntN(triples)
			st.Check(first.Add(leaves[:at], gradients[:at], hessians[:at]))
			st.Check(rest.Add(leaves[at:], gradients[at:], hessians[at:]))
			if st.Check(first.Merge(rest)); !slices.Equal(first.Leaves(), want) {
				t.Errorf("the sums of %d leaves are not exact", count)
			}
			leaves[5] = -1
			if st.WantError(t, first.Add(leaves, gradients, hessians), "row 5 has -1"); !slices.Equal(first.Leaves(), want) {
				t.Error("rows that were refused changed the sums")
			}
		}
	})
}

// So many rows fill every block's counters to the brim.
func TestManySumsOnTheDevice(t *testing.T) {
	t.Run("gpu", func(t *testing.T) {
		const rows, largest = 1 << 26, 1<<24 - 1
		dev, gradients := testdevice.GPU(t), slices.Repeat([]float32{-largest}, rows)
		for row := 0; row < rows; row += 1 << 16 {
			copy(gradients[row:], slices.Repeat([]float32{1 << 21}, 256))
		}
		sums, values := newSums(t, 1, refit.Options{Device: dev}), st.Upload(t, dev, gradients)
		st.Check(sums.AddOnDevice(st.Upload(t, dev, make([]int32, rows)), values, values, 0))
		const total = rows/256<<21 - (rows-rows/256)*largest
		if got := sums.Leaves()[0]; got != (refit.LeafSum{Gradient: total, Hessian: total, Rows: rows}) {
			t.Errorf("got %+v, want sums of %d", got, total)
		}
	})
}

const storedSums = "testdata/sums-v1"

func TestStoredSumsAreStillRead(t *testing.T) {
	sums := newSums(t, 2, refit.Options{})
	st.Check(sums.UnmarshalBinary(st.Stored(storedSums)))
	if got := sums.Leaves(); !slices.Equal(got, []refit.LeafSum{{}, {Gradient: -1.5, Hessian: 3, Rows: 2}}) {
		t.Errorf("the sums are %v", got)
	}
	st.WantError(t, newSums(t, 3, refit.Options{}).UnmarshalBinary(st.Stored(storedSums)), "2 leaves")
}

func TestLeafValues(t *testing.T) {
	// Leaf 0 is under the root, and the other two are under the second split.
	tree := refit.Tree{Values: []float64{1, 2, 3}, Shrinkage: 1, Left: []int32{^0, ^1}, Right: []int32{1, ^2}}
	sums := []refit.LeafSum{{Gradient: -8, Hessian: 2, Rows: 2}, {Gradient: 3, Hessian: 3, Rows: 6}, {}}
	for name, c := range map[string]struct {
		params refit.Params
		want   []float64
	}{
		"plain":     {refit.Params{}, []float64{4, -1, 0}},
		"penalties": {refit.Params{L1: 4, L2: 2}, []float64{1, 0, 0}},
		"clipped":   {refit.Params{MaxStep: 2, Shrinkage: 0.5, Decay: 0.5}, []float64{1, 0.75, 1.5}},
		"smoothed":  {refit.Params{PathSmooth: 2}, []float64{(4 + 1) / 2.0, -1, -1}},
	} {
		wantNear(t, name, st.Must(c.params.LeafValues(tree, sums)), c.want, 1e-12)
	}
	sums[0].Gradient = math.NaN()
	wantNear(t, "NaN", st.Must(refit.Params{}.LeafValues(tree, sums)), []float64{0, -1, 0}, 1e-12)
	st.WantError(t, st.ErrorOf(refit.Params{Decay: 2}.LeafValues(tree, sums)), "Decay")
	st.WantError(t, st.ErrorOf(refit.Params{}.LeafValues(tree, sums[1:])), "2 sums for 3 leaves")
}

func TestCategoryBitsets(t *testing.T) {
	categories := []int32{-1, 70, 3, 31}
	ofBins, ofCategories, err := refit.CategoryBitsets([]int32{3, 1}, categories)
	if err != nil || !slices.Equal(ofBins, []uint32{0b1010}) || !slices.Equal(ofCategories, []uint32{1 << 31, 0, 1 << 6}) {
		t.Errorf("got %b and %b (%v)", ofBins, ofCategories, err)
	}
	for bin, phrase := range map[int32]string{0: "category -1", 4: "no bin 4"} {
		_, _, err := refit.CategoryBitsets([]int32{bin}, categories)
		st.WantError(t, err, phrase)
	}
}

func TestRunningSumsAsAStage(t *testing.T) {
	c := readCase("multiclass")
	rows, classes := refit.Rows{Features: st.Narrow(c.rows.Features64)}, c.model.Classes()
	samples := &embedding.Samples{Len: int64(len(c.rows.Labels)), Dense: rows.Features}
	samples.Labels = st.Generate(len(c.rows.Labels)*classes, func(i int) float32 { return float32(i % 11) })
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		ranks := st.Generate(2, func(rank int) *refit.RunningSums {
			sums := st.Closing(t, st.Must(refit.NewRunningSums(c.model, refit.Options{Device: dev})))
			stages := []loader.Stage{sums.Stage(loader.DenseField(0), loader.LabelField(), loader.LabelField())}
			ld := st.Closing(t, st.Must(loader.NewSamples(samples, loader.Config{BatchSize: 50, Rank: rank, World: 2, Device: dev, Stages: stages})))
			st.Check(st.Deliver(t, ld, dev, ld.Epochs(0, 1)))
			return sums
		})
		st.Check(ranks[0].Merge(ranks[1]))
		st.Check(ranks[1].UnmarshalBinary(st.Must(ranks[0].MarshalBinary())))
		after := st.Must(ranks[1].Model(&c.params))
		for tree, leaves := range st.Must(c.model.Leaves(rows, refit.Options{})) {
			want := make([]refit.LeafSum, len(c.model.Tree(tree).Values))
			for row, leaf := range leaves {
				total := want[leaf].Gradient + float64(samples.Labels[row*classes+tree%classes])
				want[leaf] = refit.LeafSum{Gradient: total, Hessian: total, Rows: want[leaf].Rows + 1}
			}
			if got := ranks[1].Leaves(tree); !slices.Equal(got, want) {
				t.Fatalf("tree %d has the sums %v, want %v", tree, got, want)
			}
			wantNear(t, "values", after.Tree(tree).Values, st.Must(c.params.LeafValues(c.model.Tree(tree), want)), 0)
		}
	})
}
