//go:build !linux

package mem

// Forget leaves it to the system to take back the pages of a mapping.
func Forget([]byte) {}

func adviseHugePages([]byte) {}
