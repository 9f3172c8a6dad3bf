package feed

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// folder is a folder together with every file operation that the package makes, so that
// tests can fail each of them.
type folder struct {
	path string
	// inject is nil outside tests. Its error takes the place of the operation.
	inject func(op, path string) error
}

func (f folder) join(name string) string { return filepath.Join(f.path, name) }

func (f folder) do(op, name string, operation func(path string) error) error {
	path := f.join(name)
	if f.inject != nil {
		if err := f.inject(op, path); err != nil {
			return &fs.PathError{Op: op, Path: path, Err: err}
		}
	}
	return operation(path)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// list returns no names for a subfolder that is missing.
func (f folder) list(subfolder string) (names []string, err error) {
	err = f.do("list", subfolder, func(path string) error {
		entries, err := os.ReadDir(path)
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return err
	})
	return names, unlessMissing(err)
}

func (f folder) exists(name string) (bool, error) {
	err := f.do("stat", name, func(path string) error {
		_, err := os.Lstat(path)
		return err
	})
	return err == nil, unlessMissing(err)
}

// read opens a file for use.
func (f folder) read(name string, use func(*os.File) error) error {
	return f.do("read", name, func(path string) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(use(file), file.Close())
	})
}

// maxJSONBytes is far above a manifest with thousands of tables.
const maxJSONBytes = 16 << 20

func (f folder) readJSON(name string) (text []byte, err error) {
	err = f.read(name, func(file *os.File) error {
		text, err = io.ReadAll(io.LimitReader(file, maxJSONBytes))
		return err
	})
	return text, err
}

// modified opens the file, because NFS would answer a plain stat from its cache.
func (f folder) modified(name string) (at time.Time, err error) {
	err = f.read(name, func(file *os.File) error {
		info, err := file.Stat()
		if err == nil {
			at = info.ModTime()
		}
		return err
	})
	return at, err
}

func (f folder) makeFolder(name string) error {
	return f.do("mkdir", name, func(path string) error { return os.MkdirAll(path, 0o777) })
}

// put writes a file whose content nobody reads.
func (f folder) put(name string, size int) error {
	return f.do("put", name, func(path string) error { return os.WriteFile(path, make([]byte, size), 0o666) })
}

func (f folder) touch(name string) error {
	return f.do("touch", name, func(path string) error { return os.Chtimes(path, time.Time{}, time.Now()) })
}

func (f folder) rename(from, to string) error {
	return f.do("rename", from, func(path string) error { return os.Rename(path, f.join(to)) })
}

func (f folder) remove(name string) error { return unlessMissing(f.do("remove", name, os.Remove)) }

// sync makes the renames in the folder last through a power cut.
func (f folder) sync() error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder
	}
	return f.read("", (*os.File).Sync)
}

// tempFile is a file on its way to its name. Small writes are gathered, and large ones
// go to the system without a copy.
type tempFile struct {
	folder folder
	file   *os.File
	buffer *bufio.Writer
	size   int64
}

func (f folder) newTemp(file *os.File) *tempFile {
	t := &tempFile{folder: f, file: file}
	t.buffer = bufio.NewWriterSize(writerFunc(t.writeThrough), 32<<10)
	return t
}

// reuseAsTemp is remove and then createTemp, but faster if it can write over the file.
func (f folder) reuseAsTemp(name string) (*tempFile, error) {
	if err := f.rename(name, tempName); unlessMissing(err) != nil {
		return nil, err
	} else if err == nil {
		if file := openForReuse(f.join(tempName)); file != nil {
			return f.newTemp(file), nil
		}
	}
	return f.createTemp()
}

func (f folder) createTemp() (*tempFile, error) {
	// A leftover may be a link to a file that is not ours.
	if err := f.remove(tempName); err != nil {
		return nil, err
	}
	t := f.newTemp(nil)
	return t, f.do("create", tempName, func(path string) (err error) {
		t.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	})
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(data []byte) (int, error) { return w(data) }

func (t *tempFile) writeThrough(data []byte) (n int, err error) {
	err = t.folder.do("write", tempName, func(string) error {
		n, err = t.file.Write(data)
		return err
	})
	return n, err
}

func (t *tempFile) Write(data []byte) (int, error) {
	if len(data) >= t.buffer.Size() {
		_ = t.buffer.Flush() // the next Write returns its error
	}
	n, err := t.buffer.Write(data)
	t.size += int64(n)
	return n, err
}

// Seek only tells the size, which is all that Arrow's writer wants of it.
func (t *tempFile) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	return t.size, nil
}

// commit syncs the file and gives it a name that nothing has yet. After an error the file
// must still be discarded.
func (t *tempFile) commit(name string) error {
	if err := t.buffer.Flush(); err != nil {
		return err
	}
	if err := t.folder.do("truncate", tempName, func(string) error { return t.file.Truncate(t.size) }); err != nil {
		return err
	}
	if err := t.folder.do("sync", tempName, func(string) error { return t.file.Sync() }); err != nil {
		return err
	}
	if err := t.folder.do("close", tempName, func(string) error { return t.file.Close() }); err != nil {
		return err
	}
	if taken, err := t.folder.exists(name); err != nil {
		return err
	} else if taken {
		return foreignFile(t.folder.join(name), nil)
	}
	return t.folder.rename(tempName, name)
}

// discard ignores errors: it follows a better one, and the next createTemp tries again.
func (t *tempFile) discard() {
	_ = t.file.Close()
	_ = t.folder.remove(tempName)
}

// publish writes a whole file or none.
func (f folder) publish(name string, write func(*tempFile) error) error {
	t, err := f.createTemp()
	if err != nil {
		return err
	}
	if err = write(t); err == nil {
		err = t.commit(name)
	}
	if err != nil {
		t.discard()
	}
	return err
}

func (f folder) publishJSON(name string, value any) error {
	return f.publish(name, func(t *tempFile) error {
		encoder := json.NewEncoder(t)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	})
}
