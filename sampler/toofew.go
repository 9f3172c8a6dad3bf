package sampler

import (
	"fmt"
	"iter"
)

// TooFewError says that fewer negatives exist than were asked for.
type TooFewError struct {
	// Node is the end of a positive that lacks them, or Missing if the whole graph does. It is
	// the source unless Side is Head.
	Node int32
	Side int
	// Label, if the caller sets it, names Node in the message.
	Label string
	// Have is how many exist, and Want how many were asked for.
	Have, Want int64
	// Weighted says that Have leaves out the nodes of weight 0.
	Weighted bool
	// Halved says that Have counts only one half of the pairs; see Scope.Half.
	Halved bool
	// Others counts the further nodes that lack them too.
	Others int
}

func (e *TooFewError) Error() string {
	message := fmt.Sprintf("asked for %d negatives, but only %d exist", e.Want, e.Have)
	if e.Weighted {
		message += " with a weight above 0"
	}
	if e.Node != Missing && e.Label == "" {
		message += fmt.Sprint(" for node ", e.Node)
	} else if e.Node != Missing {
		message += " for node " + e.Label
	}
	if e.Halved {
		message += " in this part's half of the pairs (sampler.BothHalves, --both-halves)"
	}
	if e.Others > 0 {
		message += fmt.Sprintf(" (too few for %d more nodes also)", e.Others)
	}
	return message + ": ask for fewer, or mask the missing ones (sampler.Mask, --mask)"
}

// check returns a TooFewError for the first of some rows that has too few negatives.
func (m *mixture) check(rows iter.Seq[int32]) error {
	if m.negatives.Has(Mask) {
		return nil
	}
	var first *TooFewError
	for row := range rows {
		switch have, want, byWeight := m.shortage(row); {
		case want == 0:
		case first == nil:
			key := m.space.key(row)
			first = &TooFewError{Node: key.node, Side: int(key.side), Have: have, Want: int64(want), Weighted: byWeight}
		default:
			first.Others++
		}
	}
	if first == nil {
		return nil
	}
	return first
}

// shortage returns a want of 0 if a row has enough. Earlier parts may take any node, so a
// weighted part needs enough for them too.
func (m *mixture) shortage(row int32) (have int64, want int, byWeight bool) {
	s := m.space
	// Most rows pass without a look at their entries. One more is reckoned for a self-loop.
	mostBarred := s.Offsets[row+1] - s.Offsets[row] + 1
	if s.Width(row)-mostBarred < int64(m.count) {
		if have = s.Row(row).Allowed(); m.negatives.short(have, m.count) {
			return have, m.count, false
		}
	}
	for _, limit := range m.weighted {
		if s.poolSum(limit.drawable, row)-mostBarred < int64(limit.until) {
			if have = s.allowedSum(limit.drawable, row); m.negatives.short(have, limit.until) {
				return have, limit.until, true
			}
		}
	}
	return 0, 0, false
}
