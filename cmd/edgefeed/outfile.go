package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// writeOutput has write fill a new file, which takes the place of path only if all goes
// well. A device, such as /dev/null, is written directly.
func writeOutput(path string, write func(*os.File) error) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	temporary := filepath.Join(filepath.Dir(target), fmt.Sprintf(".%s.%08x.partial", filepath.Base(target), rand.Uint32()))
	name, flags, mode := temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(0o666)
	if old, err := os.Stat(path); err == nil {
		if mode = old.Mode().Perm(); !old.Mode().IsRegular() {
			name, flags = path, os.O_WRONLY
		}
	}
	file, err := os.OpenFile(name, flags, mode)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	if err = write(file); name != temporary {
		return cmp.Or(err, file.Close())
	}
	if err == nil {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err == nil {
		err = os.Rename(temporary, target)
	}
	if err != nil {
		_ = os.Remove(temporary) // the first error is the one to report
	}
	return err
}
