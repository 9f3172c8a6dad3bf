package sampler

import (
	"fmt"
	"math"
	"slices"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/op"
)

const (
	maxPower   = 8
	bucketMass = 1 << op.AliasBits
)

// degrees counts, for each of so many nodes, the entries of g that have it at the tail, at the
// head, or with op.EitherSide at either. An undirected edge has both its nodes at both.
func degrees(g *graph.Graph, side, nodes int) []int64 {
	offsets, targets := g.CSR()
	counts := make([]int64, nodes)
	if g.Kind() == graph.Undirected {
		side = Head
	}
	if side != Tail {
		for node := range counts {
			counts[node] = offsets[node+1] - offsets[node]
		}
	}
	if side != Head {
		for _, node := range targets {
			counts[node]++
		}
	}
	return counts
}

// nodeWeights returns the weights of a part that is ByDegree or Weighted.
func (p *part) nodeWeights(g *graph.Graph, side, nodes int) ([]float64, error) {
	if p.method == weighted {
		if len(p.weights) != nodes {
			return nil, fmt.Errorf("the negatives have %d weights, but %d nodes to choose from", len(p.weights), nodes)
		}
		if at := slices.IndexFunc(p.weights, func(w float64) bool { return !(w >= 0 && w <= math.MaxFloat64) }); at >= 0 {
			return nil, fmt.Errorf("the weight of node %d is %v, and must be finite and not negative", at, p.weights[at])
		}
		return p.weights, nil
	}
	if !(math.Abs(p.power) <= maxPower) {
		return nil, fmt.Errorf("the power of the degree is %v, and must be from %d to %d", p.power, -maxPower, maxPower)
	}
	weights, known := make([]float64, nodes), map[int64]float64{}
	for node, degree := range degrees(g, side, nodes) {
		if _, ok := known[degree]; !ok && (degree > 0 || p.power == 0) {
			known[degree] = portablePow(float64(degree), p.power)
		}
		weights[node] = known[degree]
	}
	return weights, nil
}

// portablePow uses only products and square roots, which unlike math.Pow round alike everywhere.
func portablePow(base, power float64) float64 {
	whole, fraction := math.Modf(math.Abs(power))
	result := 1.0
	for range int(whole) {
		result *= base
	}
	for root := base; fraction > 0 && root > 1; {
		root = math.Sqrt(root)
		if whole, fraction = math.Modf(2 * fraction); whole == 1 {
			result *= root
		}
	}
	if power < 0 {
		return 1 / result
	}
	return result
}

// integerWeights scales weights to integers whose sum is just below total. A weight above 0
// stays above 0, and the margin pays for that and for rounding.
func integerWeights[F float32 | float64](masses []int64, weights []F, total float64) {
	const margin = 1.0 / (1 << 20)
	var largest, sum float64
	for _, weight := range weights {
		largest = max(largest, float64(weight))
	}
	for _, weight := range weights {
		sum += float64(weight) / largest
	}
	for i, weight := range weights {
		if masses[i] = 0; weight > 0 {
			masses[i] = max(1, int64(float64(weight)/largest/sum*total*(1-margin)))
		}
	}
}

// fillAlias lays masses out in buckets by Vose's method, and uses them up. What they leave of the
// buckets is failed trials, so each slot's chance is in exact proportion to its mass.
func fillAlias(buckets []op.Bucket, masses []int64) {
	var small, large []int32
	for slot, mass := range masses {
		if mass < bucketMass {
			small = append(small, int32(slot))
		} else {
			large = append(large, int32(slot))
		}
		buckets[slot] = op.Bucket{Threshold: bucketMass, Alias: Missing}
	}
	for i := 0; i < len(small); i++ {
		slot := small[i]
		buckets[slot].Threshold = uint32(masses[slot])
		if len(large) == 0 {
			continue
		}
		donor := large[0]
		buckets[slot].Alias = donor
		if masses[donor] -= bucketMass - masses[slot]; masses[donor] < bucketMass {
			small, large = append(small, donor), large[1:]
		}
	}
}

// slotWeights is a weight for each slot of a space's pools.
type slotWeights struct {
	buckets []op.Bucket
	// before sums the masses of earlier slots, and drawable counts those above 0.
	before, drawable []int64
}

func (s *space) weigh(nodeWeights []float64) slotWeights {
	slots := s.pools[len(s.pools)-1]
	weights, masses := make([]float64, slots), make([]int64, slots)
	for at, node := range s.slotNodes {
		weights[at] = nodeWeights[node]
	}
	w := slotWeights{make([]op.Bucket, slots), make([]int64, slots+1), make([]int64, slots+1)}
	for pool, to := range s.pools[1:] {
		from := s.pools[pool]
		integerWeights(masses[from:to], weights[from:to], float64(to-from)*bucketMass)
		for at := from; at < to; at++ {
			w.before[at+1], w.drawable[at+1] = w.before[at]+masses[at], w.drawable[at]+min(1, masses[at])
		}
		fillAlias(w.buckets[from:to], masses[from:to])
	}
	return w
}
