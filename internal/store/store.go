// Package store keeps named arrays in a folder that is replaced atomically and
// opened by mapping:
//
//	manifest.json                     version, description, and each array's shape and checksum
//	data-<fingerprint>/<array>.npy    plain arrays that NumPy opens too
//
// What the arrays mean is up to the description, which belongs to the caller.
package store

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/npy"
	"github.com/edgefeed/edgefeed/internal/par"
)

// Format names one use of stores, and the version of it that this build writes.
// Readers refuse later versions.
type Format struct {
	Name    string
	Version int
}

const (
	manifestName    = "manifest.json"
	maxManifestSize = 64 << 20
)

var (
	// Neither pattern lets a manifest point outside its folder.
	arrayName      = regexp.MustCompile(`^[a-z0-9]+([.-][a-z0-9]+)*$`)
	dataFolderName = regexp.MustCompile(`^data-[0-9a-f]{16}$`)
)

type manifest struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Fingerprint is the hash of Description and Arrays as compact JSON. Through
	// the arrays' checksums it covers the whole store.
	Fingerprint string          `json:"fingerprint"`
	Folder      string          `json:"folder"`
	Description json.RawMessage `json:"description"`
	Arrays      json.RawMessage `json:"arrays"`
}

// entry describes one array. Its checksum is that of the bytes after the header.
type entry struct {
	DType    npy.DType `json:"dtype"`
	Shape    []int     `json:"shape"`
	Bytes    int64     `json:"file_bytes"`
	Checksum string    `json:"xxh3_128"`
}

func hexOf(hash xxh3.Uint128) string {
	digest := hash.Bytes()
	return hex.EncodeToString(digest[:])
}

// seal returns the fingerprint and the folder that belong to m's content.
func (m *manifest) seal() (fingerprint, folder string, err error) {
	var compact bytes.Buffer
	err = errors.Join(json.Compact(&compact, m.Description), json.Compact(&compact, m.Arrays))
	fingerprint = hexOf(xxh3.Hash128(compact.Bytes()))
	return fingerprint, "data-" + fingerprint[:16], err
}

// Exists reports whether path is a folder with a store, or the remains of one.
func Exists(path string) bool {
	entries, _ := os.ReadDir(path)
	return slices.ContainsFunc(entries, ownsEntry)
}

// Has reports whether path is a store of this format, in any version.
func (f Format) Has(path string) bool {
	m, _ := readManifest(path)
	return m.Format == f.Name
}

func ownsEntry(e os.DirEntry) bool {
	return e.Name() == manifestName || e.IsDir() && dataFolderName.MatchString(e.Name())
}

// Reader gives out the arrays of a store. It is not safe for concurrent use.
type Reader struct {
	// Fingerprint identifies the store's whole content.
	Fingerprint string

	path, folder string
	entries      map[string]entry
	mapped       map[string]*npy.Array
}

// Open reads a store's manifest into description and checks that every array is
// there at its full size. It reads none of them.
func Open(path string, format Format, description any) (*Reader, error) {
	r := &Reader{path: path, mapped: map[string]*npy.Array{}}
	m, err := readManifest(path)
	switch {
	case err != nil:
		return nil, r.Damaged(err)
	case m.Format != format.Name:
		return nil, fmt.Errorf("%s: %s has the format %q, not %q", path, manifestName, m.Format, format.Name)
	case m.Version > format.Version:
		return nil, fmt.Errorf("%s: the store has format version %d, and this edgefeed reads up to version %d; use a newer edgefeed, or import the data again",
			path, m.Version, format.Version)
	}
	if fingerprint, folder, err := m.seal(); err != nil || m.Version < 1 || fingerprint != m.Fingerprint || folder != m.Folder {
		return nil, r.Damaged(errors.New(manifestName + " does not match its fingerprint"))
	}
	r.Fingerprint, r.folder = m.Fingerprint, filepath.Join(path, m.Folder)
	if err := errors.Join(json.Unmarshal(m.Arrays, &r.entries), json.Unmarshal(m.Description, description)); err != nil {
		return nil, r.Damaged(err)
	}
	for _, name := range r.Names() {
		if !arrayName.MatchString(name) {
			return nil, r.Damaged(fmt.Errorf("%q is not the name of an array", name))
		}
		info, err := os.Stat(r.file(name))
		if err != nil {
			return nil, r.Damaged(err)
		}
		if !info.Mode().IsRegular() {
			return nil, r.Damaged(fmt.Errorf("%s is not a file", r.file(name)))
		}
		if want := r.entries[name].Bytes; info.Size() != want {
			return nil, r.Damaged(fmt.Errorf("%s has %d bytes, not %d", r.file(name), info.Size(), want))
		}
	}
	return r, nil
}

func readManifest(path string) (m manifest, err error) {
	file, err := os.Open(filepath.Join(path, manifestName))
	if err != nil {
		return m, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxManifestSize))
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	// A later version may give any field but the first two another type.
	if typeErr := new(json.UnmarshalTypeError); errors.As(err, &typeErr) && m.Version > 0 {
		return m, nil
	}
	if err != nil {
		return m, fmt.Errorf("%s: %w", manifestName, err)
	}
	return m, nil
}

// Damaged returns the error for a fault found in the store's content.
func (r *Reader) Damaged(cause error) error {
	return fmt.Errorf("%s: the store is damaged; copy or import it again: %w", r.path, cause)
}

// Names returns the names of the arrays, sorted.
func (r *Reader) Names() []string { return slices.Sorted(maps.Keys(r.entries)) }

// Has reports whether there is an array of that name.
func (r *Reader) Has(name string) bool { return r.entries[name].DType != "" }

func (r *Reader) file(name string) string { return filepath.Join(r.folder, name+".npy") }

// Load maps arrays and checks their checksums, several at a time. Arrays that
// are loaded already, or that the store does not have, are passed over.
func (r *Reader) Load(workers int, names ...string) error {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return r.mapped[name] != nil || !r.Has(name) })
	arrays, errs := make([]*npy.Array, len(names)), make([]error, len(names))
	par.For(par.Workers(workers), len(names), 1, func(_, i, _ int) { arrays[i], errs[i] = r.check(names[i], true) })
	for i, array := range arrays {
		if array != nil {
			r.mapped[names[i]] = array
		}
	}
	if err := errors.Join(errs...); err != nil {
		return r.Damaged(err)
	}
	return nil
}

func (r *Reader) check(name string, content bool) (*npy.Array, error) {
	a, err := npy.Map(r.file(name))
	if err != nil {
		return nil, err
	}
	switch want := r.entries[name]; {
	case a.DType != want.DType || !slices.Equal(a.Shape, want.Shape) || a.Fortran:
		err = fmt.Errorf("the header of %s does not match the manifest", r.file(name))
	case content && hexOf(xxh3.Hash128(a.Data)) != want.Checksum:
		err = fmt.Errorf("the checksum of %s does not match", r.file(name))
	default:
		return a, nil
	}
	return nil, errors.Join(err, a.Close())
}

// Get returns a checked array, which is read-only and lasts until Close.
func Get[T mem.Scalar](r *Reader, name string) ([]T, error) {
	if !r.Has(name) {
		return nil, r.Damaged(fmt.Errorf("it lacks the array %s", name))
	}
	if err := r.Load(1, name); err != nil {
		return nil, err
	}
	values, err := npy.Values[T](r.mapped[name])
	if err != nil {
		return nil, r.Damaged(fmt.Errorf("%s: %w", name, err))
	}
	return values, nil
}

// Check checks an array's checksum, without keeping it mapped.
func (r *Reader) Check(name string) error {
	array, err := r.check(name, true)
	if err != nil {
		return r.Damaged(err)
	}
	return array.Close()
}

// Stream is Get for an array that may be larger than memory. It checks the header but not
// the checksum, and so reads none of the data. release is as in npy.Array.
func Stream[T mem.Scalar](r *Reader, name string) (values []T, release func(), err error) {
	if r.Has(name) && r.mapped[name] == nil {
		array, err := r.check(name, false)
		if err != nil {
			return nil, nil, r.Damaged(err)
		}
		r.mapped[name] = array
	}
	values, err = Get[T](r, name)
	return values, r.mapped[name].Release, err
}

// Close unmaps the arrays. The reader may go on to load others.
func (r *Reader) Close() (err error) {
	for name, array := range r.mapped {
		err = errors.Join(err, array.Close())
		delete(r.mapped, name)
	}
	return err
}
