package mem

import "unsafe"

// Prefetch starts loading values[i] into the cache for each i of at, and returns without
// waiting. A plain load would hold up everything behind it until the memory answered. An
// index out of range does no harm.
func Prefetch[T any](values []T, at []int64) {
	prefetch(unsafe.Pointer(unsafe.SliceData(values)), int64(SizeOf[T]()), at)
}
