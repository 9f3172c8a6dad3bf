package mem

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

func adviseHugePages(data []byte) {
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(data))) % hugePage)
	if whole := (len(data) - skip) / hugePage * hugePage; whole > 0 {
		// Only speed is lost where the kernel declines.
		_ = unix.Madvise(data[skip:skip+whole], unix.MADV_HUGEPAGE)
	}
}
