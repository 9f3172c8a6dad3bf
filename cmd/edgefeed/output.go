package main

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// writeOutput replaces the file at path by what write gives, in one step. After a failure the
// path is as it was.
func writeOutput(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// Renaming would replace a device or a pipe itself.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return cmp.Or(write(file), file.Close())
	}
	draft := filepath.Join(filepath.Dir(path), ".edgefeed-"+rand.Text())
	file, err := os.Create(draft)
	if err == nil {
		if err = cmp.Or(write(file), file.Sync(), file.Close()); err == nil {
			err = os.Rename(draft, path)
		}
	}
	if err != nil {
		_ = os.Remove(draft)
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}
