package datasets

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/infile"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/npy"
)

func isNPZ(file *infile.File) bool {
	return len(file.Members) > 0 && strings.HasSuffix(file.Members[0].Name, ".npy")
}

// npz is an archive of arrays. The first failure to get one is kept in err.
type npz struct {
	*infile.File
	names []string
	err   error
}

func (z *npz) get(name string) *npy.Array {
	empty := &npy.Array{Header: npy.Header{DType: "i8", Shape: []int{0}}}
	at := slices.Index(z.names, name)
	if z.err != nil || at < 0 {
		z.err = cmp.Or(z.err, fmt.Errorf("%s: there is no array %q, only %q", z.Name, name, z.names))
		return empty
	}
	member, err := z.OpenMember(z.Members[at])
	if err == nil {
		var a *npy.Array
		if a, err = npy.Read(member); err == nil {
			return a
		}
	}
	z.err = fmt.Errorf("%s: array %q: %w", z.Name, name, err)
	return empty
}

// vector refuses a matrix in Fortran order, whose values would pair with the wrong ones
// of another array.
func (z *npz) vector(name string) vector {
	a := z.get(name)
	if a.Fortran && len(a.Shape) > 1 && slices.Max(a.Shape) < a.Len() {
		z.err = fmt.Errorf("%s: array %q has shape %v in Fortran order; save it with one axis, after ravel()", z.Name, name, a.Shape)
	}
	return wholeVector(a)
}

func (z *npz) integers(name string) []int64 {
	v := wholeVector(z.get(name))
	column, err := v.ids(0, v.len, func(i int) string { return fmt.Sprintf("%s: %s[%d]", z.Name, name, i) })
	z.err = cmp.Or(z.err, err)
	return column.Ints
}

// readNPZ reads what scipy.sparse.save_npz writes, or numpy.savez with an
// edge_index or an array for each end.
func (d *draft) readNPZ(source *edgeSource, shard int, file *infile.File) error {
	z := &npz{File: file}
	for _, member := range file.Members {
		z.names = append(z.names, strings.TrimSuffix(member.Name, ".npy"))
	}
	if slices.Contains(z.names, "format") {
		return d.readSparse(source, shard, z)
	}
	opt := source.opt
	if pairs := findEnds(z.names); opt.Src == "" && len(pairs) == 1 {
		opt.Src, opt.Dst = z.names[pairs[0][0]], z.names[pairs[0][1]]
	}
	var vectors []vector
	switch {
	case opt.Src != "":
		vectors = []vector{z.vector(opt.Src), z.vector(opt.Dst)}
	case slices.Contains(z.names, "edge_index"):
		if index := z.get("edge_index"); len(index.Shape) == 2 && index.Shape[0] == 2 {
			vectors = vectorsOf(index, 0)
		}
	}
	if vectors == nil {
		return cmp.Or(z.err, fmt.Errorf("%s: there is neither a SciPy sparse matrix nor an edge_index of shape (2, E); name the arrays of the ends, among %q, with --src and --dst", file.Name, z.names))
	}
	if opt.Triples && opt.Relation == "" && findNamed(z.names, relationNames) < 0 {
		return fmt.Errorf("%s: --triples needs an array of relations, among %q; name it with --relation", file.Name, z.names)
	}
	optional := func(name string, familiar []string) bool {
		if at := findNamed(z.names, familiar); name == "" && at >= 0 {
			name = z.names[at]
		}
		if name == "" || name == None {
			return false
		}
		vectors = append(vectors, z.vector(name))
		return true
	}
	has := edgeFields{optional(opt.Relation, relationNames), optional(opt.Weight, weightNames), optional(opt.Time, timeNames)}
	set, err := d.setOf(source, graph.Directed, has)
	if err := cmp.Or(z.err, err); err != nil {
		return err
	}
	return set.addVectors(shard, file.Name, vectors)
}

func (d *draft) readSparse(source *edgeSource, shard int, z *npz) error {
	format, shape, data := strings.ReplaceAll(string(z.get("format").Data), "\x00", ""), z.integers("shape"), z.get("data")
	if z.err != nil {
		return z.err
	}
	if len(shape) != 2 || !slices.Contains([]string{"csr", "csc", "coo"}, format) {
		return fmt.Errorf("%s: this is a %.10q array of shape %v; save a matrix, after tocsr()", z.Name, format, shape[:min(len(shape), 8)])
	}
	var vectors []vector
	switch {
	case format != "coo":
		major := shape[0]
		if format == "csc" {
			major = shape[1]
		}
		offsets, indices := z.integers("indptr"), wholeVector(z.get("indices"))
		if z.err != nil || !soundOffsets(offsets, int(major), indices.len) {
			return cmp.Or(z.err, fmt.Errorf("%s: indptr does not rise from 0 to the %d entries in %d steps", z.Name, indices.len, major))
		}
		if vectors = []vector{expandOffsets(offsets), indices}; format == "csc" {
			slices.Reverse(vectors)
		}
	case slices.Contains(z.names, "coords"):
		if coords := z.get("coords"); len(coords.Shape) == 2 && coords.Shape[0] == 2 {
			vectors = vectorsOf(coords, 0)
			break
		}
		fallthrough
	default:
		vectors = []vector{wholeVector(z.get("row")), wholeVector(z.get("col"))}
	}
	m := matrix{rows: int(shape[0]), columns: int(shape[1]), weighted: strings.IndexByte("iuf", data.DType.Kind()) >= 0}
	set, err := d.matrixSetOf(source, z.Name, m)
	if err := cmp.Or(z.err, err); err != nil {
		return err
	}
	if set.has.weight {
		vectors = append(vectors, wholeVector(data))
	}
	return set.addVectors(shard, z.Name, vectors)
}

// expandOffsets returns the row of each entry.
func expandOffsets(offsets []int64) vector {
	var ids []int32
	for row := 1; row < len(offsets); row++ {
		for range offsets[row] - offsets[row-1] {
			ids = append(ids, int32(row-1))
		}
	}
	return wholeVector(&npy.Array{Header: npy.Header{DType: "i4", Shape: []int{len(ids)}}, Data: mem.Bytes(ids)})
}
