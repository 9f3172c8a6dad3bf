//go:build !purego

package mem

import "unsafe"

// prefetch hints at base + i×size for each i of at.
//
//go:noescape
func prefetch(base unsafe.Pointer, size int64, at []int64)
