package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // so that the code reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // so that the code reads as assembly
)

// A panel's row is its high parts and then its low parts.
const (
	panelVectors          = 4
	panelLows, panelBytes = 32 * panelVectors, 64 * panelVectors
)

func (s *isa) combine() {
	s.begin("combine", "func(dst *[32]float64, a [][2]float64, x [][32]float64)")
	dst, left, a, x := pointer(Param("dst")), length("a"), base("a"), base("x")
	highs, lows := s.vectors(panelVectors), s.vectors(panelVectors)
	aHigh, aLow, xHigh, sum, added, lost, ones := s.vector(), s.vector(), s.vector(), s.vector(), s.vector(), s.vector(), s.vector()

	// add is Knuth's two-sum of high and a term, but for its last steps. It leaves what the sum has gained, and what high has lost.
	add := func(high, term vector) {
		VADDPD(term, high, sum)
		VSUBPD(high, sum, added)
		VSUBPD(added, sum, lost)
		VSUBPD(lost, high, lost)
		VMOVAPD(sum, high)
	}
	for v := range panelVectors {
		VMOVUPD(dst.Offset(v*s.bytes), highs[v])
		VMOVUPD(dst.Offset(panelLows+v*s.bytes), lows[v])
	}
	VBROADCASTSD(ConstData("one", F64(1)), ones)
	Label("term")
	VBROADCASTSD(a, aHigh)
	VBROADCASTSD(a.Offset(8), aLow)
	for v := range panelVectors {
		VMOVUPD(x.Offset(v*s.bytes), xHigh)
		VMULPD(aHigh, xHigh, sum)
		add(highs[v], sum)
		VFMSUB231PD(aHigh, xHigh, added) // the exact product, less what was added
		VFMADD231PD(aLow, xHigh, lost)
		VFMADD231PD(x.Offset(panelLows+v*s.bytes), aHigh, added)
		VFMADD231PD(ones, lost, added) // an addition, which evens the work of the multipliers and the adders
		VADDPD(added, lows[v], lows[v])
	}
	ADDQ(U8(16), a.Base)
	ADDQ(U32(panelBytes), x.Base)
	DECQ(left)
	JG(LabelRef("term"))
	for v := range panelVectors {
		add(highs[v], lows[v])
		VSUBPD(added, lows[v], added)
		VADDPD(lost, added, added)
		VMOVUPD(highs[v], dst.Offset(v*s.bytes))
		VMOVUPD(added, dst.Offset(panelLows+v*s.bytes))
	}
	end()
}
