// Command bagasm writes the AVX2 loops of package cpu for bags. Their portable twins, in
// poolrows.go and sanitize.go there, say what they compute. It is a module of its own so
// that programs which import edgefeed do not depend on avo.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	vectorBytes = 32
	cacheLine   = 64
	unrolled    = 4
	registers   = 16
)

func main() {
	ConstraintExpr("!purego")
	for _, size := range []int{4, 8} {
		anyBad(size)
		anyFall(size)
	}
	for _, storage := range storages {
		for _, reduction := range []string{"Sum", "Weighted", "Max"} {
			pool(storage, reduction)
		}
	}
	Generate()
}

// scan emits a function that reports whether test sets any bit for n values, which must
// fill a whole number of unrolled vectors.
func scan(size int, test func(at Mem) VecVirtual) {
	at, n := Mem{Base: Load(Param("values"), GP64())}, Load(Param("n"), GP64())
	found := YMM()
	VPXOR(found, found, found)
	Label("next")
	for i := range unrolled {
		VPOR(test(at.Offset(i*vectorBytes)), found, found)
	}
	ADDQ(U32(unrolled*vectorBytes), at.Base)
	SUBQ(U32(unrolled*vectorBytes/size), n)
	JG(LabelRef("next"))
	result := GP8()
	VPTEST(found, found)
	SETNE(result)
	Store(result, ReturnIndex(0))
	VZEROUPPER()
	RET()
}

// greater returns a mask of the lanes in which a exceeds b.
func greater(size int, a VecVirtual, b Op) VecVirtual {
	mask := YMM()
	if size == 4 {
		VPCMPGTD(b, a, mask)
	} else {
		VPCMPGTQ(b, a, mask)
	}
	return mask
}

func load(at Mem) VecVirtual {
	values := YMM()
	VMOVDQU(at, values)
	return values
}

func anyBad(size int) {
	TEXT(fmt.Sprintf("anyBad%dAVX2", 8*size), NOSPLIT, fmt.Sprintf("func(values *int%d, n int, last int64) bool", 8*size))
	last, missing := YMM(), YMM()
	VMOVQ(Load(Param("last"), GP64()), last.AsX())
	if size == 4 {
		VPBROADCASTD(last.AsX(), last)
	} else {
		VPBROADCASTQ(last.AsX(), last)
	}
	VPCMPEQD(missing, missing, missing)
	scan(size, func(at Mem) VecVirtual {
		values := load(at)
		mask := greater(size, values, last)
		VPOR(greater(size, missing, values), mask, mask)
		return mask
	})
}

func anyFall(size int) {
	TEXT(fmt.Sprintf("anyFall%dAVX2", 8*size), NOSPLIT, fmt.Sprintf("func(values *int%d, n int) bool", 8*size))
	scan(size, func(at Mem) VecVirtual { return greater(size, load(at), at.Offset(size)) })
}

type storage struct {
	name string
	// size is the bytes of a column.
	size int
}

var storages = []storage{{"Float32", 4}, {"Float16", 2}, {"BFloat16", 2}, {"Int8", 1}}

func (s storage) decode(at Mem, scale, bias VecVirtual) VecVirtual {
	values := YMM()
	switch s.name {
	case "Float32":
		VMOVUPS(at, values)
	case "Float16":
		VCVTPH2PS(at, values)
	case "BFloat16":
		VPMOVZXWD(at, values)
		VPSLLD(U8(16), values, values)
	case "Int8":
		VPMOVZXBD(at, values)
		VCVTDQ2PS(values, values)
		VMULPS(scale, values, values)
		VADDPS(bias, values, values)
	}
	return values
}

func splat(bits uint32) VecVirtual {
	scalar, vector := GP32(), YMM()
	MOVL(U32(bits), scalar)
	VMOVD(scalar, vector.AsX())
	VPBROADCASTD(vector.AsX(), vector)
	return vector
}

func param(name string) Mem {
	resolved, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

// eachVector emits a loop over the columns, eight at a time. body gets a function that
// gives the columns' place in a row whose values have the given size.
func eachVector(label string, columns Register, body func(in func(row Register, size int) Mem)) {
	column, limit := GP64(), GP64()
	XORQ(column, column)
	for _, vectors := range []int{unrolled, 1} {
		name := fmt.Sprint(label, vectors)
		LEAQ(Mem{Base: columns, Disp: -8 * vectors}, limit)
		JMP(LabelRef(name + "test"))
		Label(name)
		for i := range vectors {
			body(func(row Register, size int) Mem {
				return Mem{Base: row, Index: column, Scale: uint8(size), Disp: 8 * i * size}
			})
		}
		ADDQ(U8(8*vectors), column)
		Label(name + "test")
		CMPQ(column, limit)
		JLE(LabelRef(name))
	}
}

// pooling is the registers that last through one of the pooling functions.
type pooling struct {
	storage
	reduction              string
	out, vectors, rowBytes Register
	// The bag has the terms [first, end), and the next strip starts at column.
	first, end, column Register
}

// strip emits the reduction of so many vectors of a bag's columns. It accumulates in
// registers: stores would fill the processor's queue, and keep it from reading ahead.
func (p pooling) strip(name string, vectors int) {
	in := func(row Register, size int) Mem { return Mem{Base: row, Index: p.column, Scale: uint8(size)} }
	identity, sums := GP32(), make([]Op, vectors)
	XORL(identity, identity)
	if p.reduction == "Max" {
		lowest := GP32()
		MOVL(U32(0xff800000), lowest)
		CMPQ(p.first, p.end)
		CMOVLNE(lowest, identity)
	}
	start := YMM()
	VMOVD(identity, start.AsX())
	VPBROADCASTD(start.AsX(), start)
	sums[0] = start
	for i := 1; i < vectors; i++ {
		// Two registers are left for the terms, unless those can be added from memory.
		if sums[i] = YMM(); i >= registers-2 && !p.addsFromMemory() {
			sums[i] = in(p.out, 4).Offset(i * vectorBytes)
		}
		VMOVUPS(start, sums[i])
	}
	term := GP64()
	element := func(name string, size uint8) Mem {
		return Mem{Base: Load(Param(name), GP64()), Index: term, Scale: size}
	}
	MOVQ(p.first, term)
	JMP(LabelRef(name + "test"))

	Label(name + "term")
	ahead, bytes := GP64(), 8*vectors*p.size
	MOVQ(element("ahead", 8), ahead)
	ADDQ(p.vectors, ahead)
	for offset := 0; offset < bytes; offset += cacheLine {
		PREFETCHT0(in(ahead, p.size).Offset(offset))
	}
	PREFETCHT0(in(ahead, p.size).Offset(bytes - 1)) // a row may start anywhere in a line

	offset, row := GP64(), GP64()
	MOVQ(element("rows", 8), offset)
	LEAQ(Mem{Base: p.vectors, Index: offset, Scale: 1}, row)
	TESTQ(offset, offset)
	CMOVQMI(param("zeros"), row)
	weight, scale, bias := YMM(), YMM(), YMM()
	if p.reduction == "Weighted" {
		VBROADCASTSS(element("weights", 4), weight)
	}
	if p.name == "Int8" {
		PREFETCHT0(Mem{Base: ahead, Index: p.rowBytes, Scale: 1, Disp: -1})
		VBROADCASTSS(Mem{Base: row, Index: p.rowBytes, Scale: 1, Disp: -8}, scale)
		VBROADCASTSS(Mem{Base: row, Index: p.rowBytes, Scale: 1, Disp: -4}, bias)
	}
	for i, sum := range sums {
		at := in(row, p.size).Offset(8 * i * p.size)
		if p.addsFromMemory() {
			VADDPS(at, sum, sum)
			continue
		}
		values, result := p.decode(at, scale, bias), sum
		if IsMem(sum) {
			result = values
		}
		if p.reduction == "Weighted" {
			VMULPS(weight, values, values)
		}
		if p.reduction == "Max" {
			// VMAXPS gives the value so far on a tie or a NaN; the mask then makes a new NaN spread.
			isNaN := YMM()
			VCMPPS(U8(unordered), values, values, isNaN)
			VMAXPS(sum, values, result)
			VORPS(isNaN, result, result)
		} else {
			VADDPS(sum, values, result)
		}
		if IsMem(sum) {
			VMOVUPS(result, sum)
		}
	}
	INCQ(term)
	Label(name + "test")
	CMPQ(term, p.end)
	JLT(LabelRef(name + "term"))
	for i, sum := range sums {
		if !IsMem(sum) {
			VMOVUPS(sum, in(p.out, 4).Offset(i*vectorBytes))
		}
	}
}

func (p pooling) addsFromMemory() bool { return p.name == "Float32" && p.reduction == "Sum" }

// pool takes each bag's columns in strips, the widest first.
func pool(s storage, reduction string) {
	TEXT("pool"+s.name+reduction+"AVX2", NOSPLIT, "func(out *float32, stride, columns int, vectors, zeros *byte, rowBytes int, "+
		"rows, ahead *int64, weights *float32, ends *int32, bags int, mean bool)")
	out, columns, ends := Load(Param("out"), GP64()), Load(Param("columns"), GP64()), Load(Param("ends"), GP64())
	p := pooling{s, reduction, out, Load(Param("vectors"), GP64()), Load(Param("rowBytes"), GP64()), GP64(), GP64(), GP64()}
	XORQ(p.end, p.end)

	Label("bag")
	MOVQ(p.end, p.first)
	MOVLQSX(Mem{Base: ends}, p.end)
	XORQ(p.column, p.column)
	widest := registers / 2
	if s.name == "Float32" {
		widest = registers
	}
	for vectors := widest; vectors > 0; vectors /= 2 {
		name, next := fmt.Sprint("strip", vectors), GP64()
		Label(name)
		LEAQ(Mem{Base: p.column, Disp: 8 * vectors}, next)
		CMPQ(next, columns)
		JG(LabelRef(name + "done"))
		p.strip(name, vectors)
		ADDQ(U32(8*vectors), p.column)
		JMP(LabelRef(name))
		Label(name + "done")
	}

	terms := GP64()
	MOVQ(p.end, terms)
	SUBQ(p.first, terms)
	JZ(LabelRef("done"))
	nan, divisor := splat(0x7fc00000), YMM()
	VCVTSI2SSQ(terms, nan.AsX(), divisor.AsX())
	VBROADCASTSS(divisor.AsX(), divisor)
	finish := func(label string, divide bool) {
		eachVector(label, columns, func(in func(Register, int) Mem) {
			values, isNaN := load(in(out, 4)), YMM()
			if divide {
				VDIVPS(divisor, values, values)
			}
			VCMPPS(U8(unordered), values, values, isNaN)
			VBLENDVPS(isNaN, nan, values, values)
			VMOVUPS(values, in(out, 4))
		})
	}
	if reduction == "Sum" {
		CMPB(param("mean"), U8(0))
		JEQ(LabelRef("finish"))
		finish("divide", true)
		JMP(LabelRef("done"))
		Label("finish")
	}
	finish("finish", false)

	Label("done")
	LEAQ(Mem{Base: out, Index: Load(Param("stride"), GP64()), Scale: 4}, out)
	ADDQ(U8(4), ends)
	DECQ(param("bags"))
	JNZ(LabelRef("bag"))
	VZEROUPPER()
	RET()
}

// unordered is the predicate of VCMPPS that holds for NaN.
const unordered = 3
