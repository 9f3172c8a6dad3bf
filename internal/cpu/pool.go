package cpu

import (
	"sync/atomic"

	"github.com/edgefeed/edgefeed/internal/op"
)

func (p *program) Pool(a op.Pool) {
	if a.Bags.Indices.ElemSize == 8 {
		(&pooler[int64]{Pool: a}).record(p)
	} else {
		(&pooler[int32]{Pool: a}).record(p)
	}
}

// pooler sets aside the bags of more than one chunk, so that workers can share even one
// of them. Where they go in its lists depends on timing, but their results do not.
type pooler[I integer] struct {
	op.Pool
	jagged[I]
	lists []op.Buf[blockLists]
	zeros op.Buf[byte]

	longBags              op.Buf[longBag]
	chunks                op.Buf[bagChunk]
	longCount, chunkCount atomic.Int64
	// partials has a row of the widest width for each chunk.
	partials op.Buf[float32]
	widest   int
}

type longBag struct{ feature, bag, firstChunk, chunks int }

type bagChunk struct{ feature, from, to, terms int }

func (s *pooler[I]) record(p *program) {
	s.widest = s.Widest()
	s.lists, s.zeros = perWorker[blockLists](p, 1), op.Alloc[byte](p, op.StoredFloat32.RowBytes(s.widest+2))
	p.then(func() {
		s.jagged = jaggedOf[I](&s.Bags)
		clear(s.zeros.Host())
		s.longCount.Store(0)
		s.chunkCount.Store(0)
		for f := range s.Features {
			if feature := &s.Features[f]; feature.Written.Present() && s.Stop.Get() == 0 {
				feature.Written.Set((s.starts[f+1] - s.starts[f]) * int64(feature.Width))
			}
		}
	})
	first, poolPart, grain := s.firstIndex, s.copyRows, blockBags
	if !s.Unpooled {
		first, poolPart = s.firstBag, s.poolBags
		grain = max(1, min(blockBags, blockTerms*s.Bags.Offsets.Len()/(s.Bags.Indices.Len()+1)))
	}
	items := func() int {
		if s.Stop.Get() != 0 {
			return 0
		}
		return first(s.features())
	}
	p.thenEach(items, grain, func(worker, from, to int) {
		eachPart(s.features(), first, from, to, func(f, from, to int) {
			if s.Features[f].Vectors.Present() {
				poolPart(worker, f, from, to)
			}
		})
	})
	if s.Unpooled {
		return
	}
	s.longBags, s.chunks = op.Alloc[longBag](p, s.MaxChunks()/2), op.Alloc[bagChunk](p, s.MaxChunks())
	s.partials = op.Alloc[float32](p, s.MaxChunks()*s.widest)
	p.thenEach(func() int { return int(s.chunkCount.Load()) }, 1, s.poolChunk)
	p.thenEach(func() int { return int(s.longCount.Load()) }, 1, s.joinChunks)
}

// newBlock starts a block whose first bag goes to the given row of the feature's output.
func (s *pooler[I]) newBlock(worker int, feature *op.PoolFeature, row int) rowBlock {
	return rowBlock{
		storage: feature.Storage, pooling: feature.Pooling, weighted: s.weights != nil && feature.Pooling == op.Sum && !s.Unpooled,
		width: feature.Width, vectors: feature.Vectors.Host(), zeros: s.zeros.Host(),
		out: s.Out.Host()[feature.First+row*feature.Stride:], stride: feature.Stride,
		blockLists: &s.lists[worker].Host()[0],
	}
}

// rowFinder turns one feature's indices into terms.
type rowFinder struct {
	op.Rule
	stored, rowBytes int64
}

func newRowFinder(feature *op.PoolFeature) rowFinder {
	return rowFinder{feature.Rule, feature.StoredRows(), int64(feature.Storage.RowBytes(feature.Width))}
}

// addTerms appends the terms at positions [from, to), which are at most a chunk.
func (s *pooler[I]) addTerms(b *rowBlock, finder *rowFinder, from, to int) {
	indices := s.indices[from:to]
	rows := b.rows[b.terms:][:len(indices)]
	// Nearly always every index is simply a row.
	plain := 0
	for limit, padding, rowBytes := uint64(finder.Rows), finder.Padding, finder.rowBytes; plain < len(indices); plain++ {
		index := int64(indices[plain])
		if uint64(index) >= limit || index == padding {
			break
		}
		rows[plain] = index * rowBytes
	}
	if b.weighted {
		copy(b.weights[b.terms:], s.weights[from:from+plain])
	}
	b.terms += plain

	for at := from + plain; at < to; at++ {
		row := finder.Row(int64(s.indices[at]))
		if row == op.Missing {
			continue
		}
		if b.rows[b.terms] = zeroRow; row < finder.stored {
			b.rows[b.terms] = row * finder.rowBytes
		}
		if b.weighted {
			b.weights[b.terms] = s.weights[at]
		}
		b.terms++
	}
}

func (s *pooler[I]) poolBags(worker, f, fromBag, toBag int) {
	block, finder := s.newBlock(worker, &s.Features[f], fromBag-s.firstBag(f)), newRowFinder(&s.Features[f])
	from := int(s.offsets.at(fromBag))
	for bag := fromBag; bag < toBag; bag++ {
		to := int(s.offsets.at(bag + 1))
		if to-from > op.PoolChunk {
			s.setAside(f, bag-s.firstBag(f), from, to)
		} else {
			s.addTerms(&block, &finder, from, to)
		}
		block.endBag()
		from = to
	}
	block.flush()
}

func (s *pooler[I]) copyRows(worker, f, from, to int) {
	block, finder := s.newBlock(worker, &s.Features[f], from), newRowFinder(&s.Features[f])
	block.pooling = op.Max
	if block.stride > block.width {
		clear(block.out[:(to-from)*block.stride])
	}
	for at := from; at < to; at++ {
		s.addTerms(&block, &finder, at, at+1)
		block.endBag()
	}
	block.flush()
}

func (s *pooler[I]) setAside(f, bag, from, to int) {
	n := (to-from-1)/op.PoolChunk + 1
	first := int(s.chunkCount.Add(int64(n))) - n
	s.longBags.Host()[s.longCount.Add(1)-1] = longBag{f, bag, first, n}
	chunks := s.chunks.Host()[first:][:n]
	for i := range chunks {
		chunks[i] = bagChunk{feature: f, from: from + i*op.PoolChunk, to: min(to, from+(i+1)*op.PoolChunk)}
	}
}

func (s *pooler[I]) poolChunk(worker, i, _ int) {
	chunk := &s.chunks.Host()[i]
	feature := &s.Features[chunk.feature]
	block, finder := s.newBlock(worker, feature, 0), newRowFinder(feature)
	block.out = s.partials.Host()[i*s.widest:]
	if block.pooling == op.Mean {
		block.pooling = op.Sum
	}
	s.addTerms(&block, &finder, chunk.from, chunk.to)
	chunk.terms = block.terms
	block.endBag()
	block.flush()
}

func (s *pooler[I]) joinChunks(_, i, _ int) {
	bag := s.longBags.Host()[i]
	feature := &s.Features[bag.feature]
	out, terms := s.Out.Host()[feature.First+bag.bag*feature.Stride:][:feature.Width], 0
	start(out, feature.Pooling)
	for c, chunk := range s.chunks.Host()[bag.firstChunk:][:bag.chunks] {
		if terms += chunk.terms; chunk.terms > 0 {
			combine(out, s.partials.Host()[(bag.firstChunk+c)*s.widest:][:len(out)], 1, feature.Pooling)
		}
	}
	finish(out, feature.Pooling, terms)
}
