//go:build !linux

package feed

import "os"

// openForReuse returns nil: only Linux can tell that no reader still has a file mapped.
func openForReuse(string) *os.File { return nil }
