// Package rng is the counter-based generator behind every random choice.
//
// A draw is a pure function of (seed, stage, step, item, trial), so no result
// depends on which thread made it. kernels/rng.cuh is the same arithmetic for
// the GPU; a change to either changes every batch and needs a new sampling
// version.
package rng

import "math/bits"

// Stage separates the uses of one seed. The values are part of the sampling
// version: add new ones at the end.
type Stage uint64

// The stages.
const (
	EpochOrder Stage = iota + 1
	EdgeDirection
	TargetNegatives
	PairNegatives
	PairOrder
	GeneratedGraph
	GeneratedBags
	Split
	BlockOrder
	CorruptedSide
	MixedNegatives
	SharedNegatives
	Neighbors
)

// golden is 2^64 divided by the golden ratio, the stride of SplitMix64.
const golden = 0x9e3779b97f4a7c15

// Mix is SplitMix64's finalizer, a bijection in which every input bit reaches
// every output bit.
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Key addresses the draws of one stage of one step. It has two words so that
// one step's items are never a shifted copy of another's.
type Key struct{ offset, mask uint64 }

// At returns the key of (seed, stage, step). Each coordinate is mixed before
// the next is added, so seed 0 at step 1 is unrelated to seed 1 at step 0.
func At(seed uint64, stage Stage, step int64) Key {
	base := Base(seed, stage)
	return Key{
		offset: Mix(base + uint64(step)*golden),
		mask:   Mix(Mix(^base) + uint64(step)*golden),
	}
}

// Base is the part of At that does not depend on the step.
func Base(seed uint64, stage Stage) uint64 {
	return Mix(Mix(seed+golden) + uint64(stage)*golden)
}

// Stream is the sequence of trials of one item.
type Stream uint64

// Item returns the trials of one item, such as a positive edge of the batch.
func (k Key) Item(item uint64) Stream {
	return Stream(Mix(k.offset+item*golden) ^ k.mask)
}

// Bits returns 64 uniform bits.
func (s Stream) Bits(trial uint64) uint64 {
	return Mix(uint64(s) + trial*golden)
}

// Below returns a value in [0, n) without bias, by Lemire's method. n must not
// be 0.
func (s Stream) Below(trial, n uint64) uint64 {
	return Reduce(s.Bits(trial), n)
}

// Reduce maps 64 uniform bits to [0, n) without bias.
func Reduce(x, n uint64) uint64 {
	value, low := bits.Mul64(x, n)
	if low < n {
		return reduceAgain(x, n)
	}
	return value
}

// reduceAgain handles the n in 2^64 inputs that might favour some values.
func reduceAgain(x, n uint64) uint64 {
	for {
		if value, low := bits.Mul64(x, n); low >= -n%n {
			return value
		}
		x = Mix(x + golden)
	}
}
