package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // so that the code reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // so that the code reads as assembly

	"example.com/gramian/solver/internal/kernel/_asm/layout"
)

func (s *isa) addWide() {
	s.begin("addWide", "func(high, low, xHigh, xLow []float64, scaleHigh, scaleLow float64)")
	high, low, xHigh, xLow := base("high"), base("low"), base("xHigh"), base("xLow")
	scale, x, p, t, total := pair{s.broadcast("scaleHigh"), s.broadcast("scaleLow")}, s.pair(), s.pair(), s.pair(), s.vector()
	s.overRows("rows", length("high"), []Mem{high, low, xHigh, xLow}, func(_, offset int) {
		VMOVUPD(xHigh.Offset(offset), x.hi)
		VMOVUPD(xLow.Offset(offset), x.lo)
		looseProduct(scale, x, p)
		VMOVUPD(high.Offset(offset), total)
		twoSum(total, p.hi, t)
		VMOVUPD(total, high.Offset(offset))
		VADDPD(p.hi, p.lo, p.lo)
		VADDPD(low.Offset(offset), p.lo, p.lo)
		VMOVUPD(p.lo, low.Offset(offset))
	})
	end()
}

// panelRows is the kernel's PanelRows. A panel's column has so many high parts, and then as many low ones.
const panelRows = 32

func (s *isa) combine() {
	s.begin("combine", "func(dst, squares *float64, panel []float64, weights []complex128)")
	dst, squares, rows := pointer(Param("dst")), pointer(Param("squares")), base("panel")
	anchors, highs, lows := s.vectors(layout.Unroll), s.vectors(layout.Unroll), s.vectors(layout.Unroll)
	weight, x, t := s.pair(), s.vector(), s.vector()
	overColumns := func(label string, prepare func(), body func(u int, high, low Mem)) {
		column, weights := Mem{Base: GP64()}, base("weights")
		MOVQ(rows.Base, column.Base)
		loop(label, length("weights"), 1, 16, []Mem{weights}, func() {
			VBROADCASTSD(weights, weight.hi)
			VBROADCASTSD(weights.Offset(8), weight.lo)
			prepare()
			for u := range layout.Unroll {
				body(u, column.Offset(u*s.bytes), column.Offset(u*s.bytes+8*panelRows))
			}
			ADDQ(U32(16*panelRows), column.Base)
		})
	}
	left, step := GP64(), layout.Unroll*s.bytes/8
	MOVQ(U32(panelRows), left)
	loop("rows", left, step, 8*step, []Mem{dst, squares, rows}, func() {
		for u := range layout.Unroll {
			VXORPD(anchors[u], anchors[u], anchors[u])
			VXORPD(lows[u], lows[u], lows[u])
		}
		sign := GP64()
		MOVQ(U64(1<<63), sign)
		VMOVQ(sign, xmm(t))
		VBROADCASTSD(xmm(t), t)
		overColumns("sizes", func() { VANDNPD(weight.hi, t, weight.hi) }, func(u int, high, _ Mem) {
			VANDNPD(high, t, x)
			VFMADD231PD(x, weight.hi, anchors[u])
		})
		for u, anchor := range anchors {
			VADDPD(anchor, anchor, anchor)
			VADDPD(anchor, anchor, anchor)
			VMOVAPD(anchor, highs[u])
		}
		overColumns("products", func() {}, func(u int, high, low Mem) {
			VMOVUPD(high, x)
			VMOVAPD(highs[u], t)
			VFMADD231PD(x, weight.hi, highs[u])
			VSUBPD(highs[u], t, t)
			VFMADD231PD(x, weight.hi, t)
			VFMADD231PD(x, weight.lo, t)
			VFMADD231PD(low, weight.hi, t)
			VADDPD(t, lows[u], lows[u])
		})
		for u, sum := range highs {
			VSUBPD(anchors[u], sum, sum)
			VADDPD(lows[u], sum, sum)
			VMOVUPD(sum, dst.Offset(u*s.bytes))
			VMULPD(sum, sum, sum)
			VADDPD(squares.Offset(u*s.bytes), sum, sum)
			VMOVUPD(sum, squares.Offset(u*s.bytes))
		}
	})
	end()
}
