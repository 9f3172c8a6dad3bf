package refit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/stage"
)

// RowBytes returns the memory that a Refitter takes for each row.
func (m *Model) RowBytes() int64 {
	const labelAndWeight, perClass = 4 + 4, 8 + 8 + 4 + 4
	return int64(len(m.trees)*op.UnsignedWidth(m.mostLeaves()) + labelAndWeight + m.classes*perClass)
}

// segment is room on the device for some consecutive rows. Adding one never moves the others.
type segment struct {
	first, rows int
	leaves      op.Leaves
	targets     op.Targets
	// The rest is scratch for Refit.
	scores              op.Buf[float64]
	gradients, hessians op.Buf[float32]
}

func partOfTargets(t op.Targets, from, rows, classes int) op.Targets {
	return op.Targets{
		Labels: t.Labels.Slice(from, rows), Weights: t.Weights.Slice(from, rows),
		InitialScores: t.InitialScores.Slice(from*classes, rows*classes),
	}
}

// between returns the parts of the segments that hold a range of rows.
func (r *Refitter) between(from, to int) (parts []segment) {
	for _, s := range r.segments {
		skipped, end := max(0, from-s.first), min(s.rows, to-s.first)
		if skipped < end {
			s.first, s.rows = s.first+skipped, end-skipped
			s.leaves, s.targets = s.leaves.From(0, skipped), partOfTargets(s.targets, skipped, s.rows, r.router.model.classes)
			parts = append(parts, s)
		}
	}
	return parts
}

func (r *Refitter) filled() []segment { return r.between(0, r.rows) }

// mostRows is also as many as one exact sum takes.
func (r *Refitter) mostRows() int { return int(min(r.budget/r.router.model.RowBytes(), op.MaxLen)) }

func (r *Refitter) checkRoom(rows int) error {
	switch each := r.router.model.RowBytes(); {
	case rows > op.MaxLen:
		return fmt.Errorf("a refit can take %d rows, and would have %d", op.MaxLen, rows)
	case rows > r.mostRows():
		return fmt.Errorf("keeping %d rows takes %d bytes at %d each, and MemoryBudget (--memory) is %d: raise it, or refit to fewer rows",
			rows, int64(rows)*each, each, r.budget)
	}
	return nil
}

// reserve makes room for so many rows in all.
func (r *Refitter) reserve(rows int) error {
	if err := r.checkRoom(rows); err != nil {
		return err
	}
	room := 0
	for _, s := range r.segments {
		room += s.rows
	}
	if rows <= room {
		return nil
	}
	const fewestRows = 1 << 12
	m, region := r.router.model, new(op.Region)
	n := min(max(rows-room, room/2, fewestRows), r.mostRows()-room)
	s := segment{
		first: room, rows: n,
		leaves: op.Leaves{Data: op.Append[byte](region, n*len(m.trees)*r.router.leafWidth), Width: r.router.leafWidth, Stride: n},
		targets: op.Targets{
			Labels: op.Append[float32](region, n), Weights: op.Append[float32](region, n), InitialScores: op.Append[float64](region, n*m.classes),
		},
		scores: op.Append[float64](region, n*m.classes), gradients: op.Append[float32](region, n*m.classes), hessians: op.Append[float32](region, n*m.classes),
	}
	if err := r.router.Keep(region); err != nil {
		return err
	}
	r.segments = append(r.segments, s)
	return nil
}

// targets is what rows have beside their features.
type targets struct {
	labels, weights stage.Array[float32]
	// A loader's initial scores are narrow.
	scores       stage.Array[float64]
	narrowScores stage.Array[float32]
}

// Add routes some rows and keeps them. After an error it has kept none; a label, weight or
// score that is not allowed gives a *RowError.
func (r *Refitter) Add(rows Rows) error {
	t := targets{labels: stage.OnHost(rows.Labels), weights: stage.OnHost(rows.Weights), scores: stage.OnHost(rows.InitialScores)}
	return r.add(rows.features(), t, r.router.Stream())
}

// AddOnDevice is Add for rows on the GPU. It follows the work on a stream, and has
// finished with the rows when it returns.
func (r *Refitter) AddOnDevice(rows DeviceRows, stream device.Stream) error {
	err := cmp.Or(stage.CheckOnDevice(r.router.Runner, rows.Features, rows.Labels, rows.Weights),
		stage.CheckOnDevice(r.router.Runner, rows.Features64, rows.InitialScores))
	if err != nil {
		return err
	}
	t := targets{labels: stage.OnDevice(rows.Labels), weights: stage.OnDevice(rows.Weights), scores: stage.OnDevice(rows.InitialScores)}
	return r.add(features{stage.OnDevice(rows.Features), stage.OnDevice(rows.Features64)}, t, stream)
}

func (r *Refitter) add(f features, t targets, stream device.Stream) error {
	rows, err := r.router.countRows(f)
	if err != nil {
		return err
	}
	return r.keep(rows, t, stream, func(c op.Call, out op.Leaves, from, to int) { r.router.route(c, out, f, from, to) })
}

// keep appends so many rows, whose leaves findLeaves records.
func (r *Refitter) keep(rows int, t targets, stream device.Stream, findLeaves func(c op.Call, out op.Leaves, from, to int)) error {
	m := r.router.model
	if t.labels.Len() != rows {
		return fmt.Errorf("there are %d labels for %d rows of %d features", t.labels.Len(), rows, len(m.features))
	}
	err := cmp.Or(r.router.Check(false), stage.CheckOptional("weights", t.weights.Len(), rows),
		stage.CheckOptional("initial scores", t.scores.Len()+t.narrowScores.Len(), rows*m.classes))
	if err != nil {
		return err
	}
	if err := r.reserve(r.rows + rows); err != nil {
		return err
	}
	for first, end := range stage.Chunks(rows, len(m.features)) {
		for _, s := range r.between(r.rows+first, r.rows+end) {
			from, to := s.first-r.rows, s.first-r.rows+s.rows
			flaw, err := r.router.Inspect(stream, func(c op.Call, flaw op.Cell) {
				findLeaves(c, s.leaves, from, to)
				in := op.Targets{
					Labels: t.labels.Part(from, to).In(c), Weights: t.weights.Part(from, to).In(c),
					InitialScores: t.scores.Part(from*m.classes, to*m.classes).In(c),
				}
				c.KeepTargets(op.KeepTargets{
					In: in, NarrowScores: t.narrowScores.Part(from*m.classes, to*m.classes).In(c), Out: s.targets,
					Classes: m.classes, ClassLabels: r.objective.Loss == op.Softmax, Flaw: flaw,
				})
			})
			if err != nil {
				return err
			}
			if flaw != 0 {
				return &RowError{from + flaw.Position(), r.flawed(s.targets, flaw), stage.Rule(flaw.Kind())}
			}
		}
	}
	r.rows += rows
	return nil
}

// flawed returns the value that a flaw is about, from the copy that was being kept.
func (r *Refitter) flawed(kept op.Targets, flaw op.Flaw) float64 {
	classes := r.router.model.classes
	row := partOfTargets(kept, flaw.Position(), 1, classes)
	value, scores := make([]float32, 1), make([]float64, classes)
	// If the device fails now, the message has a 0 in it.
	switch flaw.Kind() {
	case op.BadWeight:
		_ = stage.Fetch(r.router.Runner, value, row.Weights)
	case op.BadLabel:
		_ = stage.Fetch(r.router.Runner, value, row.Labels)
	default:
		_ = stage.Fetch(r.router.Runner, scores, row.InitialScores)
		return scores[max(0, slices.IndexFunc(scores, notFinite))]
	}
	return float64(value[0])
}
