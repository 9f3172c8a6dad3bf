package refit

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// LeafSum is the totals of one leaf's rows.
type LeafSum struct {
	Gradient, Hessian float64
	Rows              int64
}

// leastHessian is what LightGBM adds to every sum of hessians.
const leastHessian = float64(float32(1e-15))

// step returns the Newton step of some rows, before shrinkage.
func (p *Params) step(sum LeafSum) float64 {
	step := -math.Copysign(max(math.Abs(sum.Gradient)-p.L1, 0), sum.Gradient) / (sum.Hessian + leastHessian + p.L2)
	switch {
	case math.IsNaN(step) || step == 0:
		return 0
	case p.MaxStep > 0:
		return max(-p.MaxStep, min(step, p.MaxStep))
	}
	return step
}

// LeafValues returns a tree's new values, given the sums of its leaves.
func (p Params) LeafValues(tree Tree, sums []LeafSum) ([]float64, error) {
	if err := p.Check(); err != nil {
		return nil, err
	}
	if len(sums) != len(tree.Values) {
		return nil, fmt.Errorf("there are %d sums for %d leaves", len(sums), len(tree.Values))
	}
	values := make([]float64, len(sums))
	for leaf, sum := range sums {
		values[leaf] = p.step(sum)
	}
	if p.PathSmooth > 0 {
		if err := tree.checkShape(); err != nil {
			return nil, fmt.Errorf("path smoothing: %w", err)
		}
		p.smooth(values, &tree, sums)
	}
	shrinkage := cmp.Or(p.Shrinkage, tree.Shrinkage)
	for leaf, step := range values {
		// The conversions forbid fused multiply-adds.
		values[leaf] = float64(p.Decay*tree.Values[leaf]) + float64((1-p.Decay)*(step*shrinkage))
	}
	return values, nil
}

// smooth draws each leaf's step towards that of all the rows under its parent.
func (p *Params) smooth(steps []float64, tree *Tree, sums []LeafSum) {
	under := make([]LeafSum, len(tree.Left))
	sumOf := func(child int32) LeafSum {
		if child < 0 {
			return sums[^child]
		}
		return under[child]
	}
	for split := range slices.Backward(under) {
		left, right := sumOf(tree.Left[split]), sumOf(tree.Right[split])
		under[split] = LeafSum{left.Gradient + right.Gradient, left.Hessian + right.Hessian, left.Rows + right.Rows}
		for _, child := range [...]int32{tree.Left[split], tree.Right[split]} {
			if child < 0 {
				weight := float64(sums[^child].Rows) / p.PathSmooth
				steps[^child] = (float64(steps[^child]*weight) + p.step(under[split])) / (weight + 1)
			}
		}
	}
}

// CategoryBitsets returns the two sets that LightGBM keeps for a categorical split: the bins
// that go left, and their categories, where categories has that of every bin. Number n is
// bit n mod 32 of word n/32, and a set has no more words than it needs.
func CategoryBitsets(leftBins, categories []int32) (ofBins, ofCategories []uint32, err error) {
	with := func(words []uint32, n int32) []uint32 {
		words = append(words, make([]uint32, max(0, int(n/32)+1-len(words)))...)
		words[n/32] |= 1 << (n % 32)
		return words
	}
	for _, bin := range leftBins {
		if bin < 0 || int(bin) >= len(categories) {
			return nil, nil, fmt.Errorf("there is no bin %d: the feature has %d", bin, len(categories))
		}
		if categories[bin] < 0 {
			return nil, nil, fmt.Errorf("bin %d has the category %d, but a negative one is missing and always goes right", bin, categories[bin])
		}
		ofBins, ofCategories = with(ofBins, bin), with(ofCategories, categories[bin])
	}
	return ofBins, ofCategories, nil
}
