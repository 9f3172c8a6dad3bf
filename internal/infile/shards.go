package infile

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	notData = regexp.MustCompile(`(?i)^([._]|readme|licen[cs]e|thumbs\.db$|desktop\.ini$)|\.(md|crc|md5|sha256)$`)
	digits  = regexp.MustCompile(`\d+`)
	// The extension that says what a file holds, under that of its compression.
	formatExtension = regexp.MustCompile(`(?i)(\.[a-z]+)?(\.(gz|zst|bz2|xz|zip))?$`)
)

// IsData reports whether a folder's entry is neither hidden, a marker such as
// _SUCCESS, nor documentation.
func IsData(name string) bool { return !notData.MatchString(name) }

// Stem returns a file's name in lower case, without its folder and extensions.
func Stem(path string) string {
	return strings.ToLower(formatExtension.ReplaceAllString(filepath.Base(path), ""))
}

// Shards returns the data files in and below the folder at path, with part-2
// before part-10. Any other path is its own only shard.
func Shards(path string) ([]string, error) {
	if path == Stdin {
		return []string{path}, nil
	}
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return []string{path}, err
	}
	var files []string
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && !IsData(entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && IsData(entry.Name()):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s: the folder has no data files", path)
	}
	padded := make(map[string]string, len(files))
	for _, file := range files {
		padded[file] = digits.ReplaceAllStringFunc(file, func(number string) string { return fmt.Sprintf("%020s", number) })
	}
	slices.SortFunc(files, func(a, b string) int { return cmp.Or(cmp.Compare(padded[a], padded[b]), cmp.Compare(a, b)) })
	return files, nil
}
