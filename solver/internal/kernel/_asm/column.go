package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // so that the code reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // so that the code reads as assembly

	"example.com/gramian/solver/internal/kernel/_asm/layout"
)

func (s *isa) columnDot() {
	s.begin("columnDot", "func(x, values []float64, shift float64) (total float64)")
	x, values, shift := base("x"), base("values"), s.broadcast("shift")
	v, totals := s.vector(), s.zeros(layout.Unroll)
	s.overRows("rows", length("values"), []Mem{x, values}, func(u, offset int) {
		VMOVUPD(values.Offset(offset), v)
		VSUBPD(shift, v, v)
		VFMADD231PD(x.Offset(offset), v, totals[u])
	})
	result(s.reduce(VADDPD, totals, v), "total")
	end()
}

func (s *isa) addColumn() {
	s.begin("addColumn", "func(dst, values []float64, shift, scale float64)")
	dst, values := base("dst"), base("values")
	shift, scale, v := s.broadcast("shift"), s.broadcast("scale"), s.vector()
	s.overRows("rows", length("values"), []Mem{dst, values}, func(_, offset int) {
		VMOVUPD(values.Offset(offset), v)
		VSUBPD(shift, v, v)
		VMULPD(scale, v, v)
		VADDPD(dst.Offset(offset), v, v)
		VMOVUPD(v, dst.Offset(offset))
	})
	end()
}
