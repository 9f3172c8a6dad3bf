package refit

import (
	"cmp"
	"errors"

	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/stage"
)

// keptRows is a refitter's rows on the host.
type keptRows struct {
	// leaves has all the rows of one tree, then those of the next.
	leaves          []byte
	labels, weights []float32
	scores          []float64
}

func (r *Refitter) export(withLeaves bool) (*keptRows, error) {
	m, width := r.router.model, r.router.leafWidth
	kept := &keptRows{labels: make([]float32, r.rows), weights: make([]float32, r.rows), scores: make([]float64, r.rows*m.classes)}
	if withLeaves {
		kept.leaves = make([]byte, len(m.trees)*r.rows*width)
	}
	// One call for each segment and tree keeps a GPU's copy of the output small.
	errs := r.router.Check(false)
	for _, s := range r.filled() {
		errs = cmp.Or(errs,
			stage.Fetch(r.router.Runner, kept.labels[s.first:][:s.rows], s.targets.Labels),
			stage.Fetch(r.router.Runner, kept.weights[s.first:][:s.rows], s.targets.Weights),
			stage.Fetch(r.router.Runner, kept.scores[s.first*m.classes:][:s.rows*m.classes], s.targets.InitialScores))
		for t := 0; withLeaves && errs == nil && t < len(m.trees); t++ {
			errs = stage.Fetch(r.router.Runner, kept.leaves[(t*r.rows+s.first)*width:][:s.rows*width], s.leaves.From(t, 0).Data)
		}
	}
	return kept, errs
}

func (r *Refitter) addKept(kept *keptRows) error {
	rows, width := len(kept.labels), r.router.leafWidth
	t := targets{labels: stage.OnHost(kept.labels), weights: stage.OnHost(kept.weights), scores: stage.OnHost(kept.scores)}
	return r.keep(rows, t, r.router.Stream(), func(c op.Call, out op.Leaves, from, to int) {
		for tree := range r.router.model.trees {
			leaves := kept.leaves[(tree*rows+from)*width : (tree*rows+to)*width]
			stage.Copy(c, out.From(tree, 0).Data.Slice(0, len(leaves)), op.Lend(c, leaves, op.Read))
		}
	})
}

func checkStructure(other, own uint64) error {
	if other != own {
		return errors.New("the other state is for a model with other splits")
	}
	return nil
}

// Merge appends the rows that other has kept, such as another rank's, for a model with the
// same splits. The two may be on different devices.
func (r *Refitter) Merge(other *Refitter) error {
	if err := checkStructure(other.router.model.structure(), r.router.model.structure()); err != nil {
		return err
	}
	kept, err := other.export(true)
	if err != nil {
		return err
	}
	return r.addKept(kept)
}

var rowsFormat = stage.Format{Kind: "refit", Version: 1}

// MarshalBinary returns the rows so far, to store with a resume token or send to another
// rank.
func (r *Refitter) MarshalBinary() ([]byte, error) {
	kept, err := r.export(true)
	if err != nil {
		return nil, err
	}
	state := stage.Put(rowsFormat.Begin(), r.router.model.structure())
	state = stage.Put(stage.Put(state, kept.labels...), kept.weights...)
	return stage.Seal(stage.Put(stage.Put(state, kept.scores...), kept.leaves...)), nil
}

// UnmarshalBinary replaces the rows by those saved for a model with the same splits.
func (r *Refitter) UnmarshalBinary(state []byte) error {
	saved, err := rowsFormat.Open(state)
	if err != nil {
		return err
	}
	if err := checkStructure(stage.TakeOne[uint64](saved), r.router.model.structure()); err != nil {
		return err
	}
	kept := &keptRows{labels: stage.Take[float32](saved), weights: stage.Take[float32](saved), scores: stage.Take[float64](saved), leaves: stage.Take[byte](saved)}
	saved.Require(r.soundLeaves(kept))
	if err := cmp.Or(saved.Close(), r.checkRoom(len(kept.labels))); err != nil {
		return err
	}
	r.Reset()
	return r.addKept(kept)
}

// soundLeaves reports whether every row has a leaf in every tree. Kernels rely on that.
func (r *Refitter) soundLeaves(kept *keptRows) bool {
	trees, width, leaves := r.router.model.trees, r.router.leafWidth, kept.leaves
	if len(leaves) != len(trees)*len(kept.labels)*width {
		return false
	}
	for _, tree := range trees {
		for range kept.labels {
			leaf := 0
			for i, part := range leaves[:width] {
				leaf |= int(part) << (8 * i)
			}
			if leaves = leaves[width:]; leaf >= len(tree.Values) {
				return false
			}
		}
	}
	return true
}
