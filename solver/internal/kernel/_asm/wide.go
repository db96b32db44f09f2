package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // so that the code reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // so that the code reads as assembly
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
