//go:build amd64 && !purego

package cpu

import "golang.org/x/sys/cpu"

var useAVX = cpu.X86.HasAVX
