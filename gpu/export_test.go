//go:build cuda

package gpu

// LiveAllocations counts those of device and of pinned memory.
func LiveAllocations() int64 { return liveAllocations.Load() }
