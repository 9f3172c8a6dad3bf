//go:build !amd64 || purego

package cpu

func skipClean[I integer]([]I, I) int { return 0 }
func skipRising[I integer]([]I) int   { return 0 }
func (*rowBlock) poolVectors() bool   { return false }
