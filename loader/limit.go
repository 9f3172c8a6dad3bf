package loader

// Limit returns the start of a span in which each rank has at most so many batches,
// padding included. They are the same as the first ones of the whole span.
func (l *Loader) Limit(span Span, batches int64) Span {
	steps, at := l.shape.steps(), max(span.From, 0)
	rounds := func(steps int64) int64 { return (steps-1)/l.world + 1 }
	advance := func(times, each int64) { at += min(times, (Forever-at)/each) * each }
	if rest := steps - at%steps; batches >= rounds(rest) {
		batches -= rounds(rest)
		advance(1, rest)
		advance(batches/rounds(steps), steps)
		batches %= rounds(steps)
	}
	advance(max(batches, 0), l.world)
	return Span{span.From, min(at, span.To)}
}
