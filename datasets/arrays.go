package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/infile"
	"github.com/edgefeed/edgefeed/internal/npy"
)

// vector is one row or column of an array.
type vector struct {
	array              *npy.Array
	start, stride, len int
}

func wholeVector(a *npy.Array) vector { return vector{a, 0, 1, a.Len()} }

// vectorsOf returns the rows of a matrix if axis is 0, and its columns if it is 1.
func vectorsOf(a *npy.Array, axis int) []vector {
	strides := [2]int{a.Shape[1], 1}
	if a.Fortran {
		strides = [2]int{1, a.Shape[0]}
	}
	vectors := make([]vector, a.Shape[axis])
	for i := range vectors {
		vectors[i] = vector{a, i * strides[axis], strides[1-axis], a.Shape[1-axis]}
	}
	return vectors
}

func (v vector) floats(from, to int) (rows.Column, error) {
	values := make([]float64, to-from)
	return rows.Column{Floats: values}, npy.Convert(values, v.array, v.start+from*v.stride, v.stride)
}

func (v vector) ids(from, to int, where func(int) string) (rows.Column, error) {
	ids := make([]int64, to-from)
	if err := npy.Convert(ids, v.array, v.start+from*v.stride, v.stride); err != nil {
		return rows.Column{}, fmt.Errorf("%s: %w", where(0), err)
	}
	// Floats stop being exact, and unsigned numbers stop fitting.
	if limit, risky := map[npy.DType]float64{"f2": 1 << 11, "f4": 1 << 24, "f8": 1 << 53, "u8": 1 << 63}[v.array.DType]; risky {
		values, _ := v.floats(from, to)
		for i, value := range values.Floats {
			if value != math.Trunc(value) || math.Abs(value) >= limit {
				return rows.Column{}, fmt.Errorf("%s: the id %v is not a whole number that dtype %s and int64 both hold exactly", where(i), value, v.array.DType)
			}
		}
	}
	return rows.Column{Ints: ids}, nil
}

// addVectors adds edges from vectors in the order that edgeDraft.add takes.
func (s *edgeDraft) addVectors(shard int, name string, vectors []vector) error {
	const chunkEdges = 1 << 16
	idVectors, count := 2, vectors[0].len
	if s.has.relation {
		idVectors++
	}
	if slices.ContainsFunc(vectors, func(v vector) bool { return v.len != count }) {
		return fmt.Errorf("%s: the arrays of the edges differ in length", name)
	}
	columns := make([]rows.Column, len(vectors))
	for from := 0; from < count; from += chunkEdges {
		to := min(from+chunkEdges, count)
		where := func(i int) string { return fmt.Sprintf("%s: edge %d", name, from+i) }
		for i, v := range vectors {
			var err error
			if i < idVectors {
				columns[i], err = v.ids(from, to, where)
			} else if columns[i], err = v.floats(from, to); err != nil {
				err = fmt.Errorf("%s: %w", name, err)
			}
			if err != nil {
				return err
			}
		}
		s.draft.share = (float64(shard) + float64(to)/float64(count)) / float64(len(s.from.files))
		if err := cmp.Or(s.add(shard, columns, where), s.draft.advance("reading", int64(to), int64(count))); err != nil {
			return err
		}
	}
	return nil
}

// loadArray maps a .npy file if it can, and otherwise reads it.
func loadArray(file *infile.File) (*npy.Array, error) {
	if file.IsPlain() {
		return npy.Map(file.Name)
	}
	a, err := npy.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	return a, nil
}

// readArray reads a .npy array of edges.
func (d *draft) readArray(source *edgeSource, shard int, file *infile.File) error {
	a, err := loadArray(file)
	if err != nil {
		return err
	}
	defer func() { _ = a.Close() }()
	vectors, has, err := edgeVectors(a, &source.opt)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	set, err := d.setOf(source, graph.Directed, has)
	if err != nil {
		return err
	}
	return set.addVectors(shard, file.Name, vectors)
}

// edgeVectors finds the edges in an array of shape (2, E), as PyG has them, or
// (E, 2), or with more values for each edge that the options name.
func edgeVectors(a *npy.Array, opt *Options) (vectors []vector, has edgeFields, err error) {
	const mostValues = 16
	if len(a.Shape) != 2 || max(a.Shape[0], a.Shape[1]) < 2 {
		return nil, has, fmt.Errorf("the array has shape %v, and edges have shape (2, E) or (E, 2)", a.Shape)
	}
	width, positions := 2, []string{"0", "1", opt.Relation, opt.Weight, opt.Time}
	if opt.Triples {
		width, positions[1], positions[2] = 3, "2", cmp.Or(opt.Relation, "1")
	}
	axis := slices.Index(a.Shape, width)
	switch {
	case opt.Src != "" && min(a.Shape[0], a.Shape[1]) <= mostValues:
		positions[0], positions[1] = opt.Src, opt.Dst
		if axis = 1; a.Shape[1] > mostValues || a.Shape[0] == width && a.Shape[1] > width {
			axis = 0
		}
	case axis < 0:
		return nil, has, fmt.Errorf("the array has shape %v, and edges have shape (%d, E) or (E, %[2]d); if it has more values for each edge, say --triples, or --src and --dst", a.Shape, width)
	case a.Shape[0] == a.Shape[1]:
		return nil, has, errors.New("cannot tell whether the rows or the columns of a square array are its edges; if the rows are, say --src and --dst, and otherwise transpose it first")
	}
	all := vectorsOf(a, axis)
	given := func(position string) bool { return position != "" && position != None }
	for i, position := range positions {
		if i >= 2 && !given(position) {
			continue
		}
		at, err := strconv.Atoi(position)
		if err != nil || at < 0 || at >= len(all) {
			return nil, has, fmt.Errorf("there is no column %q; the array's are 0 to %d", position, len(all)-1)
		}
		vectors = append(vectors, all[at])
	}
	return vectors, edgeFields{given(positions[2]), given(positions[3]), given(positions[4])}, nil
}
