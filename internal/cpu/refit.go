package cpu

import (
	"math"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

// refitRows is how many rows a worker takes at a time.
const refitRows = 1 << 13

func (p *program) KeepTargets(a op.KeepTargets) {
	p.thenInspect(a.Flaw, a.In.Labels.Len, refitRows, func(from, to int) op.Flaw {
		rows, classes := to-from, a.Classes
		labels, weights, scores := a.Out.Labels.Host()[from:to], a.Out.Weights.Host()[from:to], a.Out.InitialScores.Host()[from*classes:to*classes]
		copy(labels, a.In.Labels.Host()[from:])
		fill(weights[copy(weights, a.In.Weights.Slice(from, rows).Host()):], 1)
		clear(scores[copy(scores, a.In.InitialScores.Slice(from*classes, rows*classes).Host()):])
		convert(scores, a.NarrowScores.Slice(from*classes, rows*classes).Host())

		finite := func(value float64) bool { return math.Abs(value) <= math.MaxFloat64 }
		for i, label := range labels {
			if !op.SoundWeight(weights[i]) {
				return op.NewFlaw(from+i, op.BadWeight)
			}
			if !finite(float64(label)) || a.ClassLabels && (label < 0 || label >= float32(classes) || label != float32(int32(label))) {
				return op.NewFlaw(from+i, op.BadLabel)
			}
			for _, score := range scores[i*classes:][:classes] {
				if !finite(score) {
					return op.NewFlaw(from+i, op.BadScore)
				}
			}
		}
		return 0
	})
}

func (p *program) Boost(a op.Boost) {
	rows, add := a.Targets.Labels.Len(), addLeafValues[uint32]
	switch a.Leaves.Width {
	case 1:
		add = addLeafValues[uint8]
	case 2:
		add = addLeafValues[uint16]
	}
	p.thenEach(func() int { return rows }, refitRows/4, func(_, from, to int) {
		for k := range a.Classes {
			scores := a.Scores.Host()[k*rows:][from:to]
			if a.Values.Present() {
				add(scores, a.Values.Host()[k*a.MaxLeaves:], a.Leaves.From(k, from).Data.Host())
				continue
			}
			initial := a.Targets.InitialScores.Host()
			for i := range scores {
				scores[i] = initial[(from+i)*a.Classes+k]
			}
		}
		if a.Objective.Loss == op.Softmax {
			softmaxGradients(&a, from, to)
		} else {
			scalarGradients(&a, from, to)
		}
	})
}

func addLeafValues[L unsigned](scores, values []float64, leaves []byte) {
	for i, leaf := range mem.Cast[L](leaves)[:len(scores)] {
		scores[i] += values[leaf]
	}
}

func scalarGradients(a *op.Boost, from, to int) {
	scores, labels, weights := a.Scores.Host()[from:to], a.Targets.Labels.Host()[from:to], a.Targets.Weights.Host()[from:to]
	gradients, hessians := a.Gradients.Host()[from:to], a.Hessians.Host()[from:to]
	switch o := &a.Objective; o.Loss {
	case op.SquaredError:
		for i, score := range scores {
			gradients[i] = float32(score-float64(labels[i])) * weights[i]
		}
		copy(hessians, weights)
	case op.AbsoluteError:
		for i, score := range scores {
			gradients[i] = float32(oneIf(score > float64(labels[i]))-oneIf(score < float64(labels[i]))) * weights[i]
		}
		copy(hessians, weights)
	case op.Logistic:
		signs, classWeights := [2]float64{-1, 1}, [2]float64{o.NegativeWeight, o.PositiveWeight}
		for i, score := range scores {
			class := oneIf(labels[i] > 0)
			response := o.Sigmoid / (1 + math.Exp(signs[class]*o.Sigmoid*score))
			gradients[i] = float32(-signs[class] * response * classWeights[class] * float64(weights[i]))
			hessians[i] = float32(response * (o.Sigmoid - response) * classWeights[class] * float64(weights[i]))
		}
	}
}

func softmaxGradients(a *op.Boost, from, to int) {
	scores, labels, weights := a.Scores.Host(), a.Targets.Labels.Host(), a.Targets.Weights.Host()
	gradients, hessians := a.Gradients.Host(), a.Hessians.Host()
	rows, factor, powers := len(labels), float64(a.Classes)/float64(a.Classes-1), make([]float64, a.Classes)
	for row := from; row < to; row++ {
		largest, total, weight := math.Inf(-1), 0.0, float64(weights[row])
		for k := range powers {
			largest = max(largest, scores[k*rows+row])
		}
		for k := range powers {
			powers[k] = math.Exp(scores[k*rows+row] - largest)
			total += powers[k]
		}
		for k, power := range powers {
			share := power / total
			gradients[k*rows+row] = float32((share - float64(oneIf(labels[row] == float32(k)))) * weight)
			hessians[k*rows+row] = float32(factor * share * (1 - share) * weight)
		}
	}
}

func (p *program) SumLeaves(a op.SumLeaves) {
	sum := sumLeaves[uint32]
	switch a.Leaves.Width {
	case 1:
		sum = sumLeaves[uint8]
	case 2:
		sum = sumLeaves[uint16]
	}
	// Sums are exact, so it does not matter how the rows are shared out. Each share has sums
	// of its own, which is worth it only if it has many rows for each.
	rows, leaves := a.Gradients.Len(), a.Out.Len()
	share := max(ceilDiv(rows, p.threads), refitRows, 32*leaves)
	others := op.Alloc[op.LeafSum](p, max(0, ceilDiv(rows, share)-1)*leaves)
	p.thenInspect(a.Flaw, a.Gradients.Len, share, func(from, to int) op.Flaw {
		out := a.Out.Host()
		if from > 0 {
			out = others.Host()[(from/share-1)*leaves:][:leaves]
			clear(out)
		}
		done := sum(out, a.Leaves.From(0, from).Data.Host(), a.Gradients.Host()[from:to], a.Hessians.Host()[from:to])
		if from+done < to {
			return op.NewFlaw(from+done, op.BadLeaf)
		}
		return 0
	})
	p.then(func() {
		out, others := a.Out.Host(), others.Host()
		for i := range others {
			out[i%leaves].Merge(&others[i])
		}
	})
}

// sumLeaves adds rows to the sums of their leaves, which are integers of type L, and returns
// how many it added before one whose leaf is out of range.
func sumLeaves[L unsigned](out []op.LeafSum, leaves []byte, gradients, hessians []float32) int {
	hessians = hessians[:len(gradients)]
	for i, leaf := range mem.Cast[L](leaves)[:len(gradients)] {
		if uint(leaf) >= uint(len(out)) {
			return i
		}
		sum, gradient, hessian := &out[leaf], math.Float32bits(gradients[i]), math.Float32bits(hessians[i])
		sum.Rows++
		if op.IsNormal(gradient) && op.IsNormal(hessian) {
			sum.Gradient.AddNormal(gradient)
			sum.Hessian.AddNormal(hessian)
		} else {
			sum.Gradient.Add(gradients[i])
			sum.Hessian.Add(hessians[i])
		}
	}
	return len(gradients)
}
