package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // so that the code reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // so that the code reads as assembly

	"example.com/gramian/solver/internal/kernel/_asm/layout"
)

func (s *isa) dots() {
	const octet, half = "struct{ hi, lo [8]float64 }", 64
	s.begin("dots", "func(start "+octet+", a []complex128, b []byte) (totals "+octet+")")
	a, b, left, run := base("a"), base("b"), length("a"), GP64()
	start, totals := Mem{Base: GP64()}, Mem{Base: GP64()}
	LEAQ(address(Param("start").Field("hi").Index(0)), start.Base)
	LEAQ(address(Return("totals").Field("hi").Index(0)), totals.Base)
	x, y, p, t, one := s.pair(), s.pair(), s.pair(), s.pair(), s.vector()
	MOVQ(U64(0x3ff<<52), run)
	VMOVQ(run, xmm(one))
	VBROADCASTSD(xmm(one), one)
	for offset := 0; offset < 2*half; offset += s.bytes {
		VMOVUPD(start.Offset(offset), x.hi)
		VMOVUPD(x.hi, totals.Offset(offset))
	}

	Label("run")
	MOVQ(U32(layout.OctetRun), run)
	CMPQ(left, run)
	CMOVQLT(left, run)
	highs, lows := s.zeros(half/s.bytes), s.zeros(half/s.bytes)
	loop("element", run, 1, 2*half, []Mem{b}, func() {
		VBROADCASTSD(a, x.hi)
		VBROADCASTSD(a.Offset(8), x.lo)
		ADDQ(U8(layout.FloatBytes), a.Base)
		for i, high := range highs {
			VMOVUPD(b.Offset(i*s.bytes), y.hi)
			VMOVUPD(b.Offset(half+i*s.bytes), y.lo)
			looseProduct(x, y, p)
			twoSum(high, p.hi, t)
			// These two add on the multipliers, which would otherwise be half idle.
			VFMADD231PD(one, p.hi, p.lo)
			VFMADD231PD(one, p.lo, lows[i])
		}
	})
	for i, high := range highs {
		total := totals.Offset(i * s.bytes)
		VMOVUPD(total, y.hi)
		twoSum(y.hi, high, t)
		VADDPD(lows[i], high, high)
		VADDPD(total.Offset(half), high, y.lo)
		twoSum(y.hi, y.lo, t)
		VMOVUPD(y.hi, total)
		VMOVUPD(y.lo, total.Offset(half))
	}
	SUBQ(U8(layout.OctetRun), left)
	JG(LabelRef("run"))
	end()
}
