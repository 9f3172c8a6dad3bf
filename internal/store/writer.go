package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/zeebo/xxh3"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/npy"
)

// stagingName ends the name of the hidden folder in which a store is built.
const stagingName = ".partial"

// Writer builds a store in a hidden folder, which no reader looks at until Commit.
// It is not safe for concurrent use.
type Writer struct {
	// Reader gives back the arrays that are finished.
	*Reader
	destination string
	staging     string
	lock        *flock.Flock
	files       []*os.File
}

// Create starts a store that will appear at path, or replace the store there. It
// clears away what a killed writer left. The writer must be closed.
func Create(path string) (*Writer, error) {
	destination, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := checkReplaceable(destination); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	w := &Writer{destination: destination, staging: filepath.Join(filepath.Dir(destination), "."+filepath.Base(destination)+stagingName)}
	// Renames only work within one file system, and a folder may be a volume's root.
	if _, err := os.Stat(destination); err == nil {
		w.staging = filepath.Join(destination, stagingName)
	}
	w.Reader = &Reader{path: path, folder: filepath.Join(w.work(), "arrays"), entries: map[string]entry{}, mapped: map[string]*npy.Array{}}
	if err := os.MkdirAll(w.staging, 0o777); err != nil {
		return nil, err
	}
	w.lock = flock.New(filepath.Join(w.staging, "lock"))
	if locked, err := w.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("%s: another process is writing this store", path)
	}
	if err := errors.Join(os.RemoveAll(w.work()), os.MkdirAll(w.folder, 0o777)); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *Writer) work() string { return filepath.Join(w.staging, "work") }

// checkReplaceable allows nothing, an empty folder, a store, or a folder that
// has only what a damaged store would.
func checkReplaceable(path string) error {
	entries, err := os.ReadDir(path)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.Name() == stagingName || e.Name() == "lost+found" })
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	if m, _ := readManifest(path); strings.HasPrefix(m.Format, "edgefeed") {
		return nil
	}
	onlyOurs := !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !ownsEntry(e) })
	if onlyOurs && slices.ContainsFunc(entries, os.DirEntry.IsDir) {
		return nil
	}
	return errors.New("this exists and is not a store; name a new or empty folder")
}

// Scratch returns a temporary file on the store's disk, which Close removes.
func (w *Writer) Scratch() (*os.File, error) {
	file, err := os.CreateTemp(w.work(), "scratch-*")
	if err == nil {
		w.files = append(w.files, file)
	}
	return file, err
}

// Array is an array being written. Its first error is kept for Finish.
type Array[T mem.Scalar] struct {
	store *Writer
	name  string
	file  *os.File
	npy   *npy.Writer
	hash  *xxh3.Hasher
	err   error
}

// NewArray starts an array. rowShape is its shape after the first axis.
func NewArray[T mem.Scalar](w *Writer, name string, rowShape ...int) *Array[T] {
	a := &Array[T]{store: w, name: name, hash: xxh3.New()}
	if !arrayName.MatchString(name) {
		a.err = fmt.Errorf("store: %q cannot name an array", name)
	} else if a.file, a.err = os.Create(w.file(name)); a.err == nil {
		a.npy, w.files = npy.NewWriter(a.file, npy.DTypeOf[T](), rowShape...), append(w.files, a.file)
	}
	return a
}

// Append writes values, unbuffered.
func (a *Array[T]) Append(values []T) error {
	if a.err == nil {
		_, _ = a.hash.Write(mem.Bytes(values)) // hashing cannot fail
		_, a.err = a.npy.Write(mem.Bytes(values))
	}
	return a.err
}

// Finish makes the array durable and adds it to the store.
func (a *Array[T]) Finish() error {
	if a.err != nil {
		return a.err
	}
	header, err := a.npy.Finish()
	if err := errors.Join(err, a.file.Sync(), a.file.Close()); err != nil {
		return err
	}
	size := len(header.Encode()) + header.Len()*header.DType.Size()
	a.store.entries[a.name] = entry{header.DType, header.Shape, int64(size), hexOf(a.hash.Sum128())}
	return nil
}

// Put writes a whole array.
func Put[T mem.Scalar](w *Writer, name string, values []T, rowShape ...int) error {
	a := NewArray[T](w, name, rowShape...)
	_ = a.Append(values) // Finish returns the error
	return a.Finish()
}

// Commit unmaps the arrays, publishes the store and sets Fingerprint. One rename
// decides: that of the whole folder for a new store, and that of the manifest
// for one that replaces another.
func (w *Writer) Commit(format Format, description any) (err error) {
	m := manifest{Format: format.Name, Version: format.Version}
	if m.Description, err = json.Marshal(description); err != nil {
		return err
	}
	if m.Arrays, err = json.Marshal(w.entries); err != nil {
		return err
	}
	if m.Fingerprint, m.Folder, err = m.seal(); err != nil {
		return err
	}
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	w.Fingerprint = m.Fingerprint
	built := filepath.Join(w.work(), "store")
	steps := []func() error{
		w.Reader.Close,
		func() error { return os.Mkdir(built, 0o777) },
		func() error { return syncFolder(w.folder) },
		func() error { return os.Rename(w.folder, filepath.Join(built, m.Folder)) },
		func() error { return writeSynced(filepath.Join(built, manifestName), append(text, '\n')) },
		func() error { return syncFolder(built) },
		func() error { return w.publish(built, m.Folder) },
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) publish(built, folder string) error {
	old, err := os.ReadDir(w.destination)
	if errors.Is(err, fs.ErrNotExist) {
		return move(built, w.destination)
	}
	if err := checkReplaceable(w.destination); err != nil {
		return fmt.Errorf("%s: %w", w.path, err)
	}
	// A folder of the same name has the same content, unless it is damaged, so
	// its files can be replaced one by one.
	moves := []string{folder}
	if slices.ContainsFunc(old, func(e os.DirEntry) bool { return e.Name() == folder }) {
		moves = nil
		for _, name := range w.Names() {
			moves = append(moves, filepath.Join(folder, name+".npy"))
		}
	}
	for _, name := range append(moves, manifestName) {
		if err := move(filepath.Join(built, name), filepath.Join(w.destination, name)); err != nil {
			return err
		}
	}
	for _, e := range old {
		if e.IsDir() && ownsEntry(e) && e.Name() != folder {
			// The new store stands even if Windows keeps files that are mapped.
			_ = os.RemoveAll(filepath.Join(w.destination, e.Name()))
		}
	}
	return nil
}

// Close removes everything that Commit did not publish.
func (w *Writer) Close() error {
	for _, file := range w.files {
		_ = file.Close() // the finished ones are closed already
	}
	return errors.Join(w.Reader.Close(), os.RemoveAll(w.work()), w.lock.Close(), os.Remove(w.lock.Path()), os.Remove(w.staging))
}

func move(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(to))
}

func writeSynced(path string, content []byte) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
