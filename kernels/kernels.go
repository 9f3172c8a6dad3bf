// Package kernels embeds the compiled CUDA kernels.
//
// Each family of kernels is NAME.cu, with its argument structs in NAME.h, which
// package gpu reads through cgo. `make kernels` compiles them to the fatbins that
// are committed here, so building edgefeed needs no nvcc.
package kernels

import (
	"bytes"
	"embed"
	"io/fs"
	"path"
	"strings"
)

//go:embed fatbin/*.fatbin *.h
var files embed.FS

// Family is the kernels of one source file.
type Family struct {
	// Image has machine code for sm_80 and sm_90, and PTX for later cards.
	Image  []byte
	header []byte
}

// Takes reports whether the family has the kernel whose argument is the named struct.
// Asking the driver instead would show as an error in compute-sanitizer.
func (f Family) Takes(args string) bool {
	return bytes.Contains(f.header, []byte("typedef struct "+args+" {"))
}

// Families returns all the kernels.
func Families() ([]Family, error) {
	images, err := fs.Glob(files, "fatbin/*")
	if err != nil {
		return nil, err
	}
	families := make([]Family, len(images))
	for i, image := range images {
		if families[i].Image, err = files.ReadFile(image); err != nil {
			return nil, err
		}
		if families[i].header, err = files.ReadFile(strings.TrimSuffix(path.Base(image), "fatbin") + "h"); err != nil {
			return nil, err
		}
	}
	return families, nil
}
