// Command sumasm writes the assembly for the loops in sums.go, quads.go and route.go of package cpu.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	ConstraintExpr("!purego")
	addRows()
	addColumns()
	narrow()
	widen("Float32", 16, func(src Mem, to reg.VecVirtual) { VMOVUPS(src, to) })
	widen("Float16", 8, func(src Mem, to reg.VecVirtual) { VCVTPH2PS(src, to) })
	widen("BFloat16", 8, func(src Mem, to reg.VecVirtual) {
		VPMOVZXWD(src, to)
		VPSLLD(Imm(16), to, to)
	})
	pairwise("add", func(other, own reg.VecVirtual) { VADDPD(other, own, own) })
	pairwise("multiply", func(other, own reg.VecVirtual) { VMULPD(other, own, own) })
	pairwise("least", least)
	pairwise("greatest", greatest)
	separate()
	Generate()
}

// separate shuffles each eight rows twice, to bring those of either side to the front.
func separate() {
	TEXT("separateAVX", NOSPLIT, "func(left, right, rows *uint16, octets int, goLeft uint64, shuffles *[256][16]byte)")
	Pragma("noescape")
	left, right, rows := Load(Param("left"), GP64()), Load(Param("right"), GP64()), Load(Param("rows"), GP64())
	goLeft, shuffles := Load(Param("goLeft"), GP64()).(reg.GPVirtual), Load(Param("shuffles"), GP64())
	repeat("octet", Load(Param("octets"), GP64()), func() {
		values, side := XMM(), GP64()
		VMOVDQU(Mem{Base: rows}, values)
		MOVBQZX(goLeft.As8(), side)
		for _, out := range []reg.Register{left, right} {
			chosen, offset, count := XMM(), GP64(), GP64()
			LEAQ(Mem{Base: side, Index: side, Scale: 1}, offset)
			VPSHUFB(Mem{Base: shuffles, Index: offset, Scale: 8}, values, chosen)
			VMOVDQU(chosen, Mem{Base: out})
			POPCNTQ(side, count)
			LEAQ(Mem{Base: out, Index: count, Scale: 2}, out)
			XORQ(U32(0xff), side)
		}
		SHRQ(Imm(8), goLeft)
		ADDQ(Imm(16), rows)
	})
	RET()
}

// repeat runs body as many times as a register says, which may be none.
func repeat(name string, count reg.Register, body func()) {
	left := GP64()
	MOVQ(count, left)
	JMP(LabelRef(name + "Test"))
	Label(name)
	body()
	Label(name + "Test")
	DECQ(left)
	JGE(LabelRef(name))
}

// eachQuadOfRows runs body for each quad of a group of four rows. It also fetches what lies
// ahead of them, because short rows defeat the hardware's prefetcher.
type eachQuadOfRows func(body func(quads [4]Mem))

// eachGroup runs body for each group of four rows.
func eachGroup(body func(eachQuadOfRows)) {
	quads, ahead := Load(Param("quads"), GP64()), Load(Param("ahead"), GP64())
	src, stride, tripleStride := Load(Param("src"), GP64()), Load(Param("stride"), GP64()), GP64()
	SHLQ(Imm(2), stride)
	LEAQ(Mem{Base: stride, Index: stride, Scale: 2}, tripleStride)
	rowsAt := func(first reg.Register) [4]Mem {
		return [4]Mem{{Base: first}, {Base: first, Index: stride, Scale: 1}, {Base: first, Index: stride, Scale: 2}, {Base: first, Index: tripleStride, Scale: 1}}
	}
	repeat("group", Load(Param("groups"), GP64()), func() {
		body(func(quad func([4]Mem)) {
			cursor, scout := GP64(), GP64()
			MOVQ(src, cursor)
			LEAQ(Mem{Base: src, Index: ahead, Scale: 4}, scout)
			repeat("quad", quads, func() {
				for _, row := range rowsAt(scout) {
					PREFETCHT0(row)
				}
				quad(rowsAt(cursor))
				ADDQ(Imm(16), cursor)
				ADDQ(Imm(16), scout)
			})
		})
		LEAQ(Mem{Base: src, Index: stride, Scale: 4}, src)
	})
	VZEROUPPER()
	RET()
}

func prefetch(at Mem) { PREFETCHT0(at.Offset(4096)) }

func addRows() {
	TEXT("addRowsAVX", NOSPLIT, "func(sums *float64, src *float32, groups, stride, quads, ahead int)")
	Pragma("noescape")
	sums := Load(Param("sums"), GP64())
	eachGroup(func(eachQuad eachQuadOfRows) {
		lanes := [4]reg.VecVirtual{YMM(), YMM(), YMM(), YMM()}
		for _, sum := range lanes {
			VXORPD(sum, sum, sum)
		}
		eachQuad(func(rows [4]Mem) {
			for i, row := range rows {
				wide := YMM()
				VCVTPS2PD(row, wide)
				VADDPD(wide, lanes[i], lanes[i])
			}
		})
		low, high := YMM(), YMM()
		VHADDPD(lanes[1], lanes[0], lanes[0])
		VHADDPD(lanes[3], lanes[2], lanes[2])
		VPERM2F128(Imm(0x20), lanes[2], lanes[0], low)
		VPERM2F128(Imm(0x31), lanes[2], lanes[0], high)
		VADDPD(high, low, low)
		VADDPD(Mem{Base: sums}, low, low)
		VMOVUPD(low, Mem{Base: sums})
		ADDQ(Imm(32), sums)
	})
}

func addColumns() {
	TEXT("addColumnsAVX", NOSPLIT, "func(sums *float64, src *float32, groups, stride, quads, ahead int)")
	Pragma("noescape")
	sums := Load(Param("sums"), GP64())
	eachGroup(func(eachQuad eachQuadOfRows) {
		sum := GP64()
		MOVQ(sums, sum)
		eachQuad(func(rows [4]Mem) {
			wide := [4]reg.VecVirtual{YMM(), YMM(), YMM(), YMM()}
			for i, row := range rows {
				VCVTPS2PD(row, wide[i])
			}
			VADDPD(wide[1], wide[0], wide[0])
			VADDPD(wide[3], wide[2], wide[2])
			VADDPD(wide[2], wide[0], wide[0])
			VADDPD(Mem{Base: sum}, wide[0], wide[0])
			VMOVUPD(wide[0], Mem{Base: sum})
			ADDQ(Imm(32), sum)
		})
	})
}

// eachQuad writes a function that runs body for each four values of dst and src.
func eachQuad(name string, dstBytes, srcBytes uint64, body func(dst, src Mem)) {
	TEXT(name, NOSPLIT, "func(dst, src *byte, quads int)")
	Pragma("noescape")
	dst, src := Load(Param("dst"), GP64()), Load(Param("src"), GP64())
	repeat("quad", Load(Param("quads"), GP64()), func() {
		body(Mem{Base: dst}, Mem{Base: src})
		ADDQ(Imm(srcBytes), src)
		ADDQ(Imm(dstBytes), dst)
	})
	VZEROUPPER()
	RET()
}

func narrow() {
	eachQuad("narrowAVX", 16, 32, func(dst, src Mem) {
		rounded := XMM()
		prefetch(dst)
		VCVTPD2PSY(src, rounded)
		VMOVUPS(rounded, dst)
	})
}

func widen(name string, srcBytes uint64, loadFloat32 func(src Mem, to reg.VecVirtual)) {
	eachQuad("widen"+name+"AVX", 32, srcBytes, func(dst, src Mem) {
		floats, wide := XMM(), YMM()
		prefetch(src)
		loadFloat32(src, floats)
		VCVTPS2PD(floats, wide)
		VMOVUPD(wide, dst)
	})
}

func pairwise(name string, combine func(other, own reg.VecVirtual)) {
	eachQuad(name+"AVX", 32, 32, func(dst, src Mem) {
		own, other := YMM(), YMM()
		VMOVUPD(dst, own)
		VMOVUPD(src, other)
		combine(other, own)
		VMOVUPD(own, dst)
	})
}

// least and greatest take both orders, since the instructions return their second operand
// for NaN and for two zeros.
func least(other, own reg.VecVirtual) {
	swapped := YMM()
	VMINPD(own, other, swapped)
	VMINPD(other, own, own)
	VORPD(swapped, own, own)
}

func greatest(other, own reg.VecVirtual) {
	const unordered = 3
	swapped, nan := YMM(), YMM()
	VCMPPD(Imm(unordered), own, other, nan)
	VMAXPD(own, other, swapped)
	VMAXPD(other, own, own)
	VANDPD(swapped, own, own)
	VORPD(nan, own, own)
}
