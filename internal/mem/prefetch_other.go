//go:build !amd64 || purego

package mem

import "unsafe"

func prefetch(unsafe.Pointer, int64, []int64) {}
