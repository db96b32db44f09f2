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
	x, y, lost, next := s.pair(), s.vector(), s.pair(), s.vector()
	for offset := 0; offset < 2*half; offset += s.bytes {
		VMOVUPD(start.Offset(offset), x.hi)
		VMOVUPD(x.hi, totals.Offset(offset))
	}

	Label("run")
	MOVQ(U32(layout.OctetRun), run)
	CMPQ(left, run)
	CMOVQLT(left, run)
	// Each of a product's four small parts has a sum of its own, so that none waits for another.
	var highs []vector
	var lows [][]vector
	for range half / s.bytes {
		highs, lows = append(highs, s.zeros(1)...), append(lows, s.zeros(4))
	}
	loop("element", run, 1, 2*half, []Mem{b}, func() {
		VBROADCASTSD(a, x.hi)
		VBROADCASTSD(a.Offset(8), x.lo)
		ADDQ(U8(layout.FloatBytes), a.Base)
		for i, low := range lows {
			VMOVUPD(b.Offset(i*s.bytes), y)
			addProduct(highs[i], x.hi, y, lost, next)
			VFMADD231PD(b.Offset(half+i*s.bytes), x.hi, low[0])
			VFMADD231PD(x.lo, y, low[1])
			VADDPD(lost.hi, low[2], low[2])
			VADDPD(lost.lo, low[3], low[3])
		}
	})
	for i, low := range lows {
		total := totals.Offset(i * s.bytes)
		VMOVUPD(total, x.hi)
		twoSum(x.hi, highs[i], lost)
		VADDPD(low[1], low[0], low[0])
		VADDPD(low[3], low[2], low[2])
		VADDPD(low[2], low[0], low[0])
		VADDPD(highs[i], low[0], low[0])
		VADDPD(total.Offset(half), low[0], x.lo)
		twoSum(x.hi, x.lo, lost)
		VMOVUPD(x.hi, total)
		VMOVUPD(x.lo, total.Offset(half))
	}
	SUBQ(U8(layout.OctetRun), left)
	JG(LabelRef("run"))
	end()
}
