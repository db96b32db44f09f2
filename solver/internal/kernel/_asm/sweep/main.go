// This program writes the AVX2 form of the effects' sweep, which sweepPortable specifies. A quad is one vector.
//
// Operands are in Go's order, destination last: VSUBPD(b, a, d) is d = a − b.
package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // so that the code reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // so that the code reads as assembly
	"github.com/mmcloughlin/avo/reg"
)

const (
	quadShift, quadBytes = 5, 32
	unknownBytes         = 4
)

// The layout of a mover.
const (
	firstAt, linksAt, heaviestAt, inverseAt = 0, 4, 8, 16
	moverBytes                              = 24
)

func main() {
	ConstraintExpr("!purego")
	TEXT("sweepAVX2", NOSPLIT, "func(dst, x, scratch [][4]float64, movers [][3]uint64, unknowns []int32, weights []float64, others int)")
	base := func(slice string) reg.Register { return Load(Param(slice).Base(), GP64()) }
	dst, x, mover := base("dst"), base("x"), Mem{Base: base("movers")}
	left, others := Load(Param("movers").Len(), GP64()), Load(Param("others"), GP64())
	unknown, weight, value := Mem{Base: GP64()}, Mem{Base: GP64()}, Mem{Base: GP64()}
	links, count, at := GP64(), GP64(), GP64()
	anchor, mean, v, w := YMM(), YMM(), YMM(), YMM()

	// seek points at the link that a field of the mover names.
	seek := func(field int) {
		MOVLQSX(mover.Offset(field), at)
		Load(Param("weights").Base(), weight.Base)
		LEAQ(weight.Idx(at, 8), weight.Base)
		IMULQ(others, at)
		Load(Param("unknowns").Base(), unknown.Base)
		LEAQ(unknown.Idx(at, unknownBytes), unknown.Base)
	}
	eachUnknown := func(label string, quads reg.Register, body func(quad Mem)) {
		MOVQ(others, count)
		Label(label)
		MOVLQSX(unknown, at)
		SHLQ(U8(quadShift), at)
		body(Mem{Base: quads, Index: at, Scale: 1})
		ADDQ(U8(unknownBytes), unknown.Base)
		DECQ(count)
		JG(LabelRef(label))
	}
	eachLink := func(label string, body func()) {
		seek(firstAt)
		Load(Param("scratch").Base(), value.Base)
		MOVLQSX(mover.Offset(linksAt), links)
		Label(label)
		VBROADCASTSD(weight, w)
		body()
		ADDQ(U8(8), weight.Base)
		ADDQ(U8(quadBytes), value.Base)
		DECQ(links)
		JG(LabelRef(label))
	}
	valueOf := func(label string, sum reg.Register) {
		VXORPD(sum, sum, sum)
		eachUnknown(label, x, func(quad Mem) { VADDPD(quad, sum, sum) })
	}

	Label("mover")
	seek(heaviestAt)
	valueOf("anchor", anchor)
	VXORPD(mean, mean, mean)
	eachLink("fit", func() {
		valueOf("gather", v)
		VSUBPD(anchor, v, v)
		VMOVUPD(v, value)
		VFMADD231PD(w, v, mean)
	})
	VBROADCASTSD(mover.Offset(inverseAt), w)
	VMULPD(w, mean, mean)
	eachLink("spread", func() {
		VMOVUPD(value, v)
		VSUBPD(mean, v, v)
		VMULPD(w, v, v)
		eachUnknown("scatter", dst, func(quad Mem) {
			VADDPD(quad, v, w)
			VMOVUPD(w, quad)
		})
	})
	ADDQ(U8(moverBytes), mover.Base)
	DECQ(left)
	JG(LabelRef("mover"))
	VZEROUPPER()
	RET()
	Generate()
}
