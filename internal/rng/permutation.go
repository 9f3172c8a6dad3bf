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
	value := [1]uint64{}
	p.Fill(value[:], i)
	return value[0]
}

// Fill sets values[i] to the value at position first+i.
func (p *Permutation) Fill(values []uint64, first uint64) {
	for i := range values {
		values[i] = first + uint64(i)
	}
	p.shuffleGrid(values)
	for i := range values {
		for values[i] >= p.n {
			p.shuffleGrid(values[i : i+1])
		}
		values[i] = addModulo(values[i], p.rotation, p.n)
	}
}

// shuffleGrid takes all cells through one round before the next, because each
// cell's rounds are a long chain of dependent multiplications.
func (p *Permutation) shuffleGrid(cells []uint64) {
	shift, rows, key := p.columnBits&63, p.rows, p.key
	columnMask := uint64(1)<<shift - 1
	for range p.rounds {
		rowKey := key + golden
		key = rowKey + golden
		for i, cell := range cells {
			row, column := cell>>shift, cell&columnMask
			row = addModulo(row, scramble(rowKey+column)*rows>>32, rows)
			cells[i] = row<<shift | (column+scramble(key+row))&columnMask
		}
	}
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
