package datasets

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"iter"

	"github.com/edgefeed/edgefeed/internal/mem"
)

// interner is a hash table from labels to codes. A map would wait for three cache
// misses on each look-up; this takes labels in batches, so that their misses
// overlap, and gives the garbage collector no pointers to follow.
type interner struct {
	count int
	// A slot has the top of a label's hash above the position of its record, or is 0.
	slots []uint64
	// A record is a code, a length and a label. The first byte is unused.
	records []byte
}

const (
	positionBits = 40
	positionMask = 1<<positionBits - 1
	recordHeader = 8
	// internBatch is about how many cache lines can be on their way at once.
	internBatch = 64
)

// hashSeed differs in each process, so that no file can be made to collide.
var hashSeed = maphash.MakeSeed()

func (t *interner) record(position uint64) (label []byte, code int32) {
	header := binary.LittleEndian.Uint64(t.records[position:])
	return t.records[position+recordHeader:][:header>>32], int32(header)
}

// all visits the labels in order of arrival.
func (t *interner) all() iter.Seq2[[]byte, int32] {
	return func(yield func([]byte, int32) bool) {
		for position := 1; position < len(t.records); {
			label, code := t.record(uint64(position))
			if position += recordHeader + len(label); !yield(label, code) {
				return
			}
		}
	}
}

// intern fills codes from up to internBatch labels. newCode is called for the
// first of each, with its position in labels, and count does not include it yet.
func (t *interner) intern(codes []int32, labels [][]byte, newCode func(i int) int32) {
	if 2*(t.count+len(labels)) >= len(t.slots) {
		t.grow()
	}
	var hashes [internBatch]uint64
	var ahead [internBatch]int64
	mask := uint64(len(t.slots) - 1)
	for i, label := range labels {
		hashes[i] = maphash.Bytes(hashSeed, label)
		ahead[i] = int64(hashes[i] & mask)
	}
	mem.Prefetch(t.slots, ahead[:len(labels)])
	for i, hash := range hashes[:len(labels)] {
		ahead[i] = int64(t.slots[t.probe(hash, hash&mask)] & positionMask)
	}
	mem.Prefetch(t.records, ahead[:len(labels)])
	for i, label := range labels {
		ahead[i] += int64(recordHeader + len(label) - 1)
	}
	mem.Prefetch(t.records, ahead[:len(labels)]) // a record often ends on the next cache line
	for i, label := range labels {
		for at := hashes[i] & mask; ; at = (at + 1) & mask {
			if at = t.probe(hashes[i], at); t.slots[at] == 0 {
				codes[i] = newCode(i)
				t.slots[at] = hashes[i]&^positionMask | t.addRecord(label, codes[i])
				break
			}
			if known, code := t.record(t.slots[at] & positionMask); bytes.Equal(known, label) {
				codes[i] = code
				break
			}
		}
	}
}

// probe returns the first slot from at on that is empty or has the top of hash.
func (t *interner) probe(hash, at uint64) uint64 {
	for t.slots[at] != 0 && (t.slots[at]^hash)>>positionBits != 0 {
		at = (at + 1) & uint64(len(t.slots)-1)
	}
	return at
}

func (t *interner) addRecord(label []byte, code int32) (position uint64) {
	used := len(t.records)
	if need := used + recordHeader + len(label); need > cap(t.records) {
		t.records = append(mem.Make[byte](2 * need)[:0], t.records...)
	}
	t.records = append(binary.LittleEndian.AppendUint64(t.records, uint64(len(label))<<32|uint64(uint32(code))), label...)
	t.count++
	return uint64(used)
}

func (t *interner) grow() {
	if t.records == nil {
		t.records = []byte{0}
	}
	t.slots = mem.Make[uint64](max(4*internBatch, 2*len(t.slots)))
	position, mask := uint64(1), uint64(len(t.slots)-1)
	for label := range t.all() {
		hash := maphash.Bytes(hashSeed, label)
		at := hash & mask
		for t.slots[at] != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = hash&^positionMask | position
		position += uint64(recordHeader + len(label))
	}
}
