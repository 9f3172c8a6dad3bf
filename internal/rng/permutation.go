package rng

import "math/bits"

// Permutation is a keyed bijection of [0, n) that is computed on demand and
// stores no table.
//
// It is a Feistel network over a grid of rows × 2^columnBits cells that only
// just covers n, so walking off the spare cells is rare. A final rotation makes
// every single position exactly uniform.
type Permutation struct {
	key        uint64
	n          uint64
	rows       uint64
	columnBits uint
	rounds     int
	rotation   uint64
}

// Permute returns the stream's permutation of [0, n). n must be in [1, 2^62].
func (s Stream) Permute(n uint64) Permutation {
	columnBits := max(2, uint(bits.Len64(n-1))/2)
	return Permutation{
		key:        s.Bits(0),
		n:          n,
		rows:       max(4, (n-1)>>columnBits+1),
		columnBits: columnBits,
		// Two cells of a small grid often share a row, and each round only
		// divides the trace of that by the row length.
		rounds:   max(3, 2+16/int(columnBits)),
		rotation: s.Below(1, n),
	}
}

// At returns the value at position i, which must be below n.
func (p *Permutation) At(i uint64) uint64 {
	for i = p.shuffleGrid(i); i >= p.n; {
		i = p.shuffleGrid(i)
	}
	return addModulo(i, p.rotation, p.n)
}

func (p *Permutation) shuffleGrid(cell uint64) uint64 {
	shift := p.columnBits & 63
	columnMask := uint64(1)<<shift - 1
	row, column, key := cell>>shift, cell&columnMask, p.key
	for range p.rounds {
		key += golden
		row = addModulo(row, scramble(key+column)*p.rows>>32, p.rows)
		key += golden
		column = (column + scramble(key+row)) & columnMask
	}
	return row<<shift | column
}

// scramble is the round function; it returns 32 bits.
func scramble(x uint64) uint64 {
	x *= 0xbf58476d1ce4e5b9
	return (x ^ x>>32) * 0x94d049bb133111eb >> 32
}

// addModulo needs a and b below n. When a+b is below n the subtraction wraps,
// so the minimum picks the right value without a branch.
func addModulo(a, b, n uint64) uint64 {
	return min(a+b, a+b-n)
}
