// Package shareddata lets tests find the public data sets, which are not part
// of the repository.
package shareddata

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Path returns the path of a file or folder of the data sets, such as
// "cora/cora.cites". They are looked for in $EDGEFEED_DATA, or else in
// ../shared/data beside the checkout. Where they are missing the test is
// skipped, unless $EDGEFEED_REQUIRE_ALL is set, as it is in CI.
func Path(tb testing.TB, name string) string {
	tb.Helper()
	root := os.Getenv("EDGEFEED_DATA")
	if root == "" {
		_, thisFile, _, _ := runtime.Caller(0)
		root = filepath.Join(filepath.Dir(thisFile), "..", "..", "..", "shared", "data")
	}
	path := filepath.Join(root, filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		Missing(tb, "the public data sets (set EDGEFEED_DATA): "+err.Error())
	}
	return path
}

// Missing skips a test that lacks something optional, or fails it when
// $EDGEFEED_REQUIRE_ALL is set.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("EDGEFEED_REQUIRE_ALL") != "" {
		tb.Fatal("needs " + what)
	}
	tb.Skip("needs " + what)
}
