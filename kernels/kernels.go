// Package kernels embeds the compiled CUDA kernels.
//
// Each family of kernels is NAME.cu, with its argument structs in NAME.h, which
// package gpu reads through cgo. `make kernels` compiles them to the fatbins that
// are committed here, so building edgefeed needs no nvcc.
package kernels

import (
	"embed"
	"io/fs"
)

//go:embed fatbin/*.fatbin
var fatbins embed.FS

// Images returns every family's fatbin: machine code for sm_80 and sm_90, and PTX
// for later cards.
func Images() ([][]byte, error) {
	names, err := fs.Glob(fatbins, "fatbin/*")
	if err != nil {
		return nil, err
	}
	images := make([][]byte, len(names))
	for i, name := range names {
		if images[i], err = fatbins.ReadFile(name); err != nil {
			return nil, err
		}
	}
	return images, nil
}
