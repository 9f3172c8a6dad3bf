package cpu

import "github.com/edgefeed/edgefeed/internal/op"

// rankQueue finds the allowed slots that have given ranks in their rows, a group at a time.
type rankQueue struct {
	searches searchGroup
	// Search i writes to slots[places[i]], and must also step over selves[i].
	places [searchWidth]int
	selves [searchWidth]int32
	queued int
}

// add has slots[at] set by the next flush. self is the Self of the source's op.Row.
func (q *rankQueue) add(space *op.HostSpace, slots []int32, at int, source, self int32, rank int64) {
	q.searches.set(q.queued, space.Offsets, source, int32(rank)+1)
	q.places[q.queued], q.selves[q.queued] = at, self
	if q.queued++; q.queued == searchWidth {
		q.flush(space, slots)
	}
}

func (q *rankQueue) flush(space *op.HostSpace, slots []int32) {
	// Barred[j]-j slots below Barred[j] are free, so a slot follows every j for which that is
	// at most its rank. One that is not below Self is searched for again, with the next rank.
	s := &q.searches
	for s.lessPlace = -1; q.queued > 0; {
		s.run(space.Barred, nil, q.queued)
		again := 0
		for i := range q.queued {
			slot := s.wanted[i] - 1 + int32(s.places[i]-s.firsts[i])
			if slots[q.places[i]] = slot; q.selves[i] != op.Missing && slot >= q.selves[i] {
				s.firsts[again], s.places[again], s.ends[again], s.wanted[again] = s.firsts[i], s.firsts[i], s.ends[i], s.wanted[i]+1
				q.places[again], q.selves[again] = q.places[i], op.Missing
				again++
			}
		}
		q.queued = again
	}
}
