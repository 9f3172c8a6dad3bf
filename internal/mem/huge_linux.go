package mem

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// Forget takes the pages of a file's read-only mapping out of the process's memory. They
// come back when they are read. It would zero any other memory.
func Forget(mapping []byte) {
	_ = unix.Madvise(mapping, unix.MADV_DONTNEED) // failing, it leaves them to the system
}

func adviseHugePages(data []byte) {
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(data))) % hugePage)
	if whole := (len(data) - skip) / hugePage * hugePage; whole > 0 {
		// Only speed is lost where the kernel declines.
		_ = unix.Madvise(data[skip:skip+whole], unix.MADV_HUGEPAGE)
	}
}
