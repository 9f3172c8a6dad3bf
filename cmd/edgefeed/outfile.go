package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/edgefeed/edgefeed/internal/infile"
)

// spareInputs refuses an output that would replace an input, or that the next run would
// read as one of a folder's shards.
func spareInputs(flag, output string, inputs ...string) error {
	if output == "" {
		return nil
	}
	old, _ := os.Stat(output)
	for _, input := range inputs {
		read, err := os.Stat(input)
		switch {
		case err != nil || input == infile.Stdin:
		case read.Mode().IsRegular() && os.SameFile(old, read):
			return usagef("%s would replace the input %s; name another file", flag, input)
		case read.IsDir() && isShardOf(read, output):
			return usagef("%s would put %s among the shards of the input %s; name a file outside that folder", flag, output, input)
		}
	}
	return nil
}

func isShardOf(folder fs.FileInfo, path string) bool {
	path, _ = filepath.Abs(path)
	for parent := filepath.Dir(path); parent != path && infile.IsData(filepath.Base(path)); path, parent = parent, filepath.Dir(parent) {
		if found, _ := os.Stat(parent); os.SameFile(found, folder) {
			return true
		}
	}
	return false
}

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
		} else if mode&0o222 == 0 {
			// A rename would not ask.
			return fmt.Errorf("cannot write %s: it is read-only", path)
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
