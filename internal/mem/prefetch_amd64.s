//go:build !purego

#include "textflag.h"

// func prefetch(base unsafe.Pointer, size int64, at []int64)
TEXT ·prefetch(SB), NOSPLIT, $0-40
	MOVQ base+0(FP), AX
	MOVQ size+8(FP), BX
	MOVQ at_base+16(FP), SI
	MOVQ at_len+24(FP), CX
	TESTQ CX, CX
	JZ   done

next:
	MOVQ       (SI), DX
	IMULQ      BX, DX
	PREFETCHT0 (AX)(DX*1)
	ADDQ       $8, SI
	DECQ       CX
	JNZ        next

done:
	RET
