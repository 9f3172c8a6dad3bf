package loader

import (
	"cmp"
	"fmt"

	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// Shuffle is the order of a sample table's rows. Each epoch cuts the table into blocks of
// neighbouring rows at a new place, shuffles the blocks, and then shuffles the rows within
// each window of so many blocks. So the disk is read in long runs, and only a window or two
// are in memory at a time.
type Shuffle struct {
	// BlockRows is the rows in a block; 0 means 1,024. With 1, the shuffle is a full one.
	BlockRows int
	// WindowBlocks is the blocks in a window; 0 means 64.
	WindowBlocks int
	// Off keeps the table's own order, such as for evaluation.
	Off bool
}

// settled returns the shuffle with its defaults filled in.
func (s Shuffle) settled() (Shuffle, error) {
	if min(s.BlockRows, s.WindowBlocks) < 0 || max(s.BlockRows, s.WindowBlocks) > op.MaxLen {
		return s, fmt.Errorf("the settings BlockRows (--block-rows) and WindowBlocks (--window-blocks) are %d and %d, and must be from 0 to %d",
			s.BlockRows, s.WindowBlocks, op.MaxLen)
	}
	return Shuffle{cmp.Or(s.BlockRows, 1024), cmp.Or(s.WindowBlocks, 64), s.Off}, nil
}

func (s Shuffle) windowRows() int64 { return int64(s.BlockRows) * int64(s.WindowBlocks) }

func (s Shuffle) describe() string {
	if s.Off {
		return "off"
	}
	return fmt.Sprintf("windows of %d blocks of %d rows", s.WindowBlocks, s.BlockRows)
}

// order sets rows to the step's part of an epoch's order of n rows.
func (s Shuffle) order(rows []uint64, n int64, seed uint64, step op.Step) {
	if s.Off {
		for i := range rows {
			rows[i] = uint64(step.First) + uint64(i)
		}
		return
	}
	const blocksItem, turnItem, firstWindowItem = 0, 1, 2
	key, size, window := rng.At(seed, rng.BlockOrder, step.Epoch), uint64(s.BlockRows), s.windowRows()
	wholeBlocks := uint64(n) / size
	blocks := key.Item(blocksItem).Permute(max(1, wholeBlocks))
	// The short block always comes last, so turning the table is what gives each row the
	// same chance of every position.
	turn := key.Item(turnItem).Below(0, uint64(n))

	// Permuting a block's number takes longer than all the rest, and a window has few.
	var known [256]struct{ after, first uint64 }
	for position := step.First; len(rows) > 0; {
		start := position / window * window
		length := min(window, n-start)
		part := rows[:min(int64(len(rows)), start+length-position)]
		within := key.Item(firstWindowItem + uint64(start/window)).Permute(uint64(length))
		within.Fill(part, uint64(position-start))
		for i, place := range part {
			row := uint64(start) + place
			if block := row / size; block < wholeBlocks {
				entry := &known[block%uint64(len(known))]
				if entry.after != block+1 {
					entry.after, entry.first = block+1, blocks.At(block)*size
				}
				row += entry.first - block*size
			}
			part[i] = min(row+turn, row+turn-uint64(n))
		}
		rows, position = rows[len(part):], position+int64(len(part))
	}
}
