package conformance

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/internal/op"
)

const setWords = 2

// tree grows a tree by splitting random leaves, with every kind of split.
func (b *bench) tree(leaves, columns int) []op.Split {
	splits, links := make([]op.Split, leaves-1), []*int32{new(int32)}
	for i := range splits {
		leaf := b.IntN(i + 1)
		splits[i] = op.Split{
			Threshold: float64(b.IntN(80)-10) / 2, Feature: int32(b.IntN(columns)), Left: ^int32(leaf), Right: ^int32(i + 1),
			Flags:  []int32{0, op.SplitNaNLeft, op.SplitZeroAsNaN, op.SplitZeroAsNaN | op.SplitNaNLeft, op.SplitCategorical}[b.IntN(5)],
			Bitset: int32(b.IntN(3)), Words: int32(b.IntN(setWords + 1)),
		}
		*links[leaf] = int32(i)
		links[leaf], links = &splits[i].Left, append(links, &splits[i].Right)
	}
	return splits
}

func plainLeaf(splits []op.Split, bitsets []uint32, row []float64) int {
	if len(splits) == 0 {
		return 0
	}
	for node := int32(0); ; {
		split := splits[node]
		value := row[split.Feature]
		left := value <= split.Threshold
		if category := math.Trunc(value); split.Flags == op.SplitCategorical {
			left = category >= 0 && category < float64(32*split.Words) && bitsets[split.Bitset+int32(category)/32]>>(int(category)%32)&1 == 1
		} else if math.IsNaN(value) || split.Flags&op.SplitZeroAsNaN != 0 && math.Abs(value) <= op.ZeroBand {
			left = split.Flags&op.SplitNaNLeft != 0
		}
		if node = split.Right; left {
			node = split.Left
		}
		if node < 0 {
			return int(^node)
		}
	}
}

func TestRouteRows(t *testing.T) {
	type routing struct {
		rows, width int
		leaves      []int
		wide        bool
	}
	eachCase(t, map[string]routing{
		"one leaf": {3, 1, []int{1}, false},
		"bytes":    {5001, 1, []int{31, 1, 2, 256}, false},
		"shorts":   {700, 2, []int{1000, 5}, true},
		"words":    {2049, 4, []int{63, 64}, true},
	}, func(b *bench, r routing) {
		const columns = 5
		odd := []float64{math.NaN(), 0, 0x1p-120, -0.5, math.Inf(1), math.Inf(-1), 0x1p40}
		values := generate(r.rows*columns, func(int) float64 {
			if b.IntN(4) == 0 {
				return odd[b.IntN(len(odd))]
			}
			// Wide values just above a threshold would round to it.
			if r.wide && b.IntN(2) == 0 {
				return float64(b.IntN(80)-10)/2 + 1e-12
			}
			return float64(b.IntN(300)-20) / 4
		})
		bitsets, starts := generate(2+setWords, func(int) uint32 { return b.Uint32() }), []int32{0}
		splits, stride := []op.Split{}, r.rows+2
		want := make([]int, stride*len(r.leaves))
		for tree, leaves := range r.leaves {
			own := b.tree(leaves, columns)
			splits, starts = append(splits, own...), append(starts, int32(len(splits)+len(own)))
			for row := range r.rows {
				want[tree*stride+row] = plainLeaf(own, bitsets, values[row*columns:])
			}
		}
		got := make([]byte, len(want)*r.width)
		b.call(func(c op.Call) {
			a := op.RouteRows{
				Forest: op.Forest{Splits: read(c, splits), Starts: read(c, starts), Bitsets: read(c, bitsets)},
				Rows:   r.rows, Columns: columns, Out: op.Leaves{Data: written(c, got), Width: r.width, Stride: stride},
			}
			if r.wide {
				a.Wide = read(c, values)
			} else {
				a.Narrow = read(c, generate(len(values), func(i int) float32 { return float32(values[i]) }))
			}
			c.RouteRows(a)
		})
		equal(b, "leaves", got, packed(want, r.width))
	})
}

type targets struct {
	labels, weights []float32
	scores          []float64
}

func (b *bench) targets(rows, classes int) targets {
	return targets{
		generate(rows, func(int) float32 { return float32(b.IntN(max(classes, 2))) }),
		generate(rows, func(int) float32 { return float32(b.IntN(8)) / 4 }),
		generate(rows*classes, func(int) float64 { return float64(b.IntN(41)-20) / 8 }),
	}
}

func (t *targets) lend(c op.Call) op.Targets {
	return op.Targets{Labels: written(c, t.labels), Weights: written(c, t.weights), InitialScores: written(c, t.scores)}
}

func TestKeepTargets(t *testing.T) {
	const rows, classes = 20_000, 3
	type keeping struct {
		change func(*targets)
		narrow bool
		flaw   op.Flaw
	}
	eachCase(t, map[string]keeping{
		"all":           {change: func(*targets) {}},
		"labels alone":  {change: func(t *targets) { t.weights, t.scores = nil, nil }},
		"narrow scores": {change: func(*targets) {}, narrow: true},
		"bad weight":    {change: func(t *targets) { t.weights[9], t.labels[9], t.labels[19_000] = -1, 3, 3 }, flaw: op.NewFlaw(9, op.BadWeight)},
		"bad label":     {change: func(t *targets) { t.labels[9000], t.labels[9001] = 0.5, 3 }, flaw: op.NewFlaw(9000, op.BadLabel)},
		"bad score":     {change: func(t *targets) { t.scores[3*77+2] = math.NaN() }, flaw: op.NewFlaw(77, op.BadScore)},
	}, func(b *bench, k keeping) {
		in, out := b.targets(rows, classes), b.targets(rows, classes)
		k.change(&in)
		a := op.KeepTargets{Classes: classes, ClassLabels: true}
		b.call(func(c op.Call) {
			if a.In, a.Out, a.Flaw = in.lend(c), out.lend(c), op.NewCell(c); k.narrow {
				a.In.InitialScores, a.NarrowScores = op.Buf[float64]{}, read(c, generate(rows*classes, func(i int) float32 { return float32(in.scores[i]) }))
			}
			c.KeepTargets(a)
		})
		if b.wantFlaw(a.Flaw, k.flaw); k.flaw != 0 {
			return
		}
		if in.weights == nil {
			in.weights, in.scores = slices.Repeat([]float32{1}, rows), make([]float64, rows*classes)
		}
		equal(b, "labels", out.labels, in.labels)
		equal(b, "weights", out.weights, in.weights)
		equal(b, "scores", out.scores, in.scores)
	})
}

// plainDerivatives takes the scores of one row.
func plainDerivatives(o op.Objective, scores []float64, class int, label float64) (gradient, hessian float64) {
	switch o.Loss {
	case op.SquaredError:
		return scores[0] - label, 1
	case op.AbsoluteError:
		return float64(big.NewFloat(scores[0] - label).Sign()), 1
	case op.Logistic:
		chance, weight := 1/(1+math.Exp(-o.Sigmoid*scores[0])), []float64{o.NegativeWeight, o.PositiveWeight}[int(label)]
		return weight * o.Sigmoid * (chance - label), weight * o.Sigmoid * o.Sigmoid * chance * (1 - chance)
	}
	var total float64
	for _, score := range scores {
		total += math.Exp(score)
	}
	chance, classes := math.Exp(scores[class])/total, float64(len(scores))
	if gradient = chance; class == int(label) {
		gradient--
	}
	return gradient, classes / (classes - 1) * chance * (1 - chance)
}

func TestBoost(t *testing.T) {
	type boosting struct {
		op.Objective
		classes, width int
	}
	eachCase(t, map[string]boosting{
		"squared":  {op.Objective{Loss: op.SquaredError}, 1, 1},
		"absolute": {op.Objective{Loss: op.AbsoluteError}, 1, 2},
		"logistic": {op.Objective{Loss: op.Logistic, Sigmoid: 0.7, NegativeWeight: 1.5, PositiveWeight: 2}, 1, 4},
		"softmax":  {op.Objective{Loss: op.Softmax}, 3, 1},
	}, func(b *bench, o boosting) {
		const rows, most = 5003, 40
		n, in := rows*o.classes, b.targets(rows, o.classes)
		leaves, values := generate(n, func(int) int { return b.IntN(most) }), generate(most*o.classes, func(int) float64 { return float64(b.IntN(9)-4) / 4 })
		scores, gradients, hessians := make([]float64, n), make([]float32, n), make([]float32, n)
		b.call(func(c op.Call) {
			a := op.Boost{
				Classes: o.classes, Targets: in.lend(c), MaxLeaves: most, Leaves: op.Leaves{Data: read(c, packed(leaves, o.width)), Width: o.width, Stride: rows},
				Scores: written(c, scores), Gradients: written(c, gradients), Hessians: written(c, hessians),
			}
			c.Boost(a)
			a.Objective, a.Values = o.Objective, read(c, values)
			c.Boost(a)
		})
		for row := range rows {
			want := generate(o.classes, func(k int) float64 { return in.scores[row*o.classes+k] + values[k*most+leaves[k*rows+row]] })
			for k, score := range want {
				gradient, hessian := plainDerivatives(o.Objective, want, k, float64(in.labels[row]))
				at, weight := k*rows+row, float64(in.weights[row])
				if scores[at] != score || !(math.Abs(float64(gradients[at])-gradient*weight)+math.Abs(float64(hessians[at])-hessian*weight) < 5e-7) {
					b.Fatalf("row %d, class %d: got %v, %v and %v, want %v, %v and %v", row, k, scores[at], gradients[at], hessians[at], score, gradient*weight, hessian*weight)
				}
			}
		}
	})
}

// plainSum adds with enough bits to hold any sum of float32 values.
func plainSum(values []float32) float64 {
	sum, notFinite := new(big.Float).SetPrec(400), 0.0
	for _, value := range values {
		if wide := float64(value); math.IsNaN(wide) || math.IsInf(wide, 0) {
			notFinite += wide
		} else {
			sum.Add(sum, big.NewFloat(wide))
		}
	}
	rounded, _ := sum.Float64()
	return rounded + notFinite
}

func TestSumLeaves(t *testing.T) {
	type summing struct {
		rows, leaves, width int
		value               func(b *bench, row int) float32
	}
	normal := func(b *bench, _ int) float32 { return float32(b.NormFloat64()) }
	eachCase(t, map[string]summing{
		"no rows":     {0, 3, 4, normal},
		"one leaf":    {30_000, 1, 1, normal},
		"some leaves": {30_001, 255, 1, normal},
		"many leaves": {20_000, 5000, 2, normal},
		"any bits":    {4000, 40, 4, func(b *bench, _ int) float32 { return math.Float32frombits(b.Uint32()) }},
		"infinite":    {50, 20, 4, func(b *bench, _ int) float32 { return float32(math.Inf(-b.IntN(2))) }},
		"tiny":        {5000, 7, 4, func(b *bench, _ int) float32 { return float32(b.NormFloat64() * 1e-39) }},
		"huge":        {9000, 2, 4, func(b *bench, _ int) float32 { return math.MaxFloat32 * (b.Float32() - 0.01) }},
		"growing":     {20_000, 31, 4, func(b *bench, row int) float32 { return float32(math.Ldexp(b.NormFloat64(), row/100-100)) }},
	}, func(b *bench, s summing) {
		leaves := generate(s.rows, func(int) int { return b.IntN(s.leaves) })
		gradients, hessians := generate(s.rows, func(i int) float32 { return s.value(b, i) }), generate(s.rows, func(i int) float32 { return s.value(b, i) * float32(i%2) })
		var a op.SumLeaves
		sum := func(c op.Call) {
			a = op.SumLeaves{
				Leaves: op.Leaves{Data: read(c, packed(leaves, s.width)), Width: s.width}, Gradients: read(c, gradients), Hessians: read(c, hessians),
				Out: op.AllocHeader[op.LeafSum](c, s.leaves), Flaw: op.NewCell(c),
			}
			c.SumLeaves(a)
		}
		b.call(sum)
		b.wantFlaw(a.Flaw, 0)
		terms := make([][2][]float32, s.leaves)
		for row, leaf := range leaves {
			terms[leaf] = [2][]float32{append(terms[leaf][0], gradients[row]), append(terms[leaf][1], hessians[row])}
		}
		for leaf, got := range a.Out.Host() {
			equal(b, fmt.Sprint("rows of leaf ", leaf), []int64{got.Rows}, []int64{int64(len(terms[leaf][0]))})
			for i, value := range []float64{got.Gradient.Value(), got.Hessian.Value()} {
				if want := plainSum(terms[leaf][i]); fmt.Sprint(value) != fmt.Sprint(want) && !(math.Abs(value/want-1) < 1e-15) {
					b.Fatalf("sum %d of leaf %d is %v, want %v", i, leaf, value, want)
				}
			}
		}
		if s.rows > 0 {
			leaves[s.rows/3], leaves[s.rows-1] = s.leaves, -1
			b.call(sum)
			b.wantFlaw(a.Flaw, op.NewFlaw(s.rows/3, op.BadLeaf))
		}
	})
}
