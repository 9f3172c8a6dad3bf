package feed

import (
	"os"

	"golang.org/x/sys/unix"
)

// openForReuse returns nil unless the file is on tmpfs, where writing over pages takes a third
// of the time of freeing them and getting new ones, and nobody else can see its content change.
//
// The kernel grants a write lease only if no other process has the file open or mapped, and
// holds up any that comes until the file is closed.
func openForReuse(path string) *os.File {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	var system unix.Statfs_t
	var file unix.Stat_t
	if unix.Fstatfs(fd, &system) == nil && system.Type == unix.TMPFS_MAGIC && unix.Fstat(fd, &file) == nil && file.Nlink == 1 {
		if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_WRLCK); err == nil {
			return os.NewFile(uintptr(fd), path)
		}
	}
	_ = unix.Close(fd) // nothing was written
	return nil
}
