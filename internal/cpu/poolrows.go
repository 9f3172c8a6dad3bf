package cpu

import (
	"encoding/binary"
	"math"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/npy"
	"github.com/edgefeed/edgefeed/internal/op"
)

const (
	// A block is pooled once it has so many terms or bags.
	blockTerms = 4096
	blockBags  = 1024
	// rowsAhead is how far the vector loops prefetch.
	rowsAhead = 32
	// zeroRow stands in place of the offset of a row that the table lacks.
	zeroRow = -1
)

// rowBlock is some bags of one table whose rows have been found. Finding them apart from
// reading them lets the reads run ahead across bags.
type rowBlock struct {
	storage  op.Storage
	pooling  op.Pooling
	weighted bool
	width    int
	vectors  []byte
	// zeros is as long as any row.
	zeros []byte
	// Bag b goes to out[b×stride:].
	out    []float32
	stride int

	bags, terms int
	*blockLists
}

type blockLists struct {
	// Each term has its row's offset in bytes and a weight, and bag b's end at ends[b].
	rows    [blockTerms + op.PoolChunk + rowsAhead]int64
	weights [blockTerms + op.PoolChunk]float32
	ends    [blockBags]int32
}

// endBag closes a bag, and pools the block if that is full.
func (b *rowBlock) endBag() {
	b.ends[b.bags] = int32(b.terms)
	if b.bags++; b.bags == blockBags || b.terms >= blockTerms {
		b.flush()
	}
}

// flush pools the bags, and moves out on to the next.
func (b *rowBlock) flush() {
	if b.bags == 0 {
		return
	}
	if !b.poolVectors() {
		b.poolColumns()
	}
	b.out = b.out[min(len(b.out), b.bags*b.stride):]
	b.bags, b.terms = 0, 0
}

// poolColumns is the portable twin of the vector loops.
func (b *rowBlock) poolColumns() {
	var decoded [64]float32
	rowBytes, term := b.storage.RowBytes(b.width), 0
	for bag, end := range b.ends[:b.bags] {
		out, terms := b.out[bag*b.stride:][:b.width], int(end)-term
		start(out, b.pooling)
		for ; term < int(end); term++ {
			row := b.zeros[:rowBytes]
			if offset := b.rows[term]; offset != zeroRow {
				row = b.vectors[offset:][:rowBytes]
			}
			weight := float32(1)
			if b.weighted {
				weight = b.weights[term]
			}
			for column := 0; column < len(out); column += len(decoded) {
				values := decode(decoded[:min(len(decoded), len(out)-column)], b.storage, row, column)
				combine(out[column:], values, weight, b.pooling)
			}
		}
		finish(out, b.pooling, terms)
	}
}

// decode returns as many of a row's values as room holds, from column first on. The
// conversions of products here and in combine keep the compiler from fusing them.
func decode(room []float32, storage op.Storage, row []byte, first int) []float32 {
	switch storage {
	case op.StoredFloat32:
		return mem.Cast[float32](row)[first:][:len(room)]
	case op.StoredFloat16:
		for i, bits := range mem.Cast[uint16](row)[first:][:len(room)] {
			room[i] = npy.FromFloat16(bits)
		}
	case op.StoredBFloat16:
		for i, bits := range mem.Cast[uint16](row)[first:][:len(room)] {
			room[i] = math.Float32frombits(uint32(bits) << 16)
		}
	case op.StoredInt8:
		scale := math.Float32frombits(binary.LittleEndian.Uint32(row[len(row)-8:]))
		bias := math.Float32frombits(binary.LittleEndian.Uint32(row[len(row)-4:]))
		for i, level := range row[first:][:len(room)] {
			room[i] = float32(float32(level)*scale) + bias
		}
	}
	return room
}

func start(out []float32, pooling op.Pooling) {
	identity := float32(0)
	if pooling == op.Max {
		identity = float32(math.Inf(-1))
	}
	for i := range out {
		out[i] = identity
	}
}

func combine(out, values []float32, weight float32, pooling op.Pooling) {
	out = out[:len(values)]
	if pooling != op.Max {
		for i, value := range values {
			out[i] += float32(weight * value)
		}
		return
	}
	for i, value := range values {
		if value > out[i] || value != value {
			out[i] = value
		}
	}
}

func finish(out []float32, pooling op.Pooling, terms int) {
	if terms == 0 {
		clear(out)
		return
	}
	for i, value := range out {
		if pooling == op.Mean {
			value /= float32(terms)
		}
		if value != value {
			value = math.Float32frombits(op.PooledNaN)
		}
		out[i] = value
	}
}
