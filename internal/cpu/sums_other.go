//go:build !amd64 || purego

package cpu

// useAVX is never set here, so the functions below are never called.
var useAVX = false

func addRowsAVX(*float64, *float32, int, int, int)    {}
func addColumnsAVX(*float64, *float32, int, int, int) {}
func narrowAVX(*float32, *float64, int)               {}
