package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // so that the code reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // so that the code reads as assembly

	"example.com/gramian/solver/internal/kernel/_asm/layout"
)

func (s *isa) extremes() {
	s.begin("extremes", "func(x []float64) (low, high float64)")
	x, v := base("x"), s.vector()
	lows, highs, squares := s.vectors(layout.Unroll), s.vectors(layout.Unroll), s.zeros(layout.Unroll)
	for u := range layout.Unroll {
		VMOVUPD(x, lows[u])
		VMOVUPD(x, highs[u])
	}
	s.overRows("rows", length("x"), []Mem{x}, func(u, offset int) {
		VMOVUPD(x.Offset(offset), v)
		VMINPD(v, lows[u], lows[u])
		VMAXPD(v, highs[u], highs[u])
		VFMADD231PD(v, v, squares[u])
	})
	low, high := s.reduce(VMINPD, lows, v), s.reduce(VMAXPD, highs, v)
	total := s.reduce(VADDPD, squares, v)

	Comment("Minima and maxima can drop a NaN. A sum of squares is NaN only if a value is.")
	VUCOMISD(xmm(total), xmm(total))
	JPC(LabelRef("done"))
	VMOVAPD(total, low)
	VMOVAPD(total, high)
	Label("done")
	result(low, "low")
	result(high, "high")
	end()
}

func (s *isa) dot() {
	s.begin("dot", "func(a, b []complex128) (high, middle, low float64)")
	a, b := base("a"), base("b")
	x, y, p, t := s.pair(), s.pair(), s.pair(), s.pair()
	total := s.zeros(3)
	high, middle, low := total[0], total[1], total[2]
	add := func() { // p to the total
		twoSum(high, p.hi, t)
		VADDPD(p.hi, p.lo, p.lo)
		twoSum(middle, p.lo, t)
		VADDPD(p.lo, low, low)
	}
	loop("elements", length("a"), s.bytes/8, 2*s.bytes, []Mem{a, b}, func() {
		load(a, x, t)
		load(b, y, t)
		looseProduct(x, y, p)
		add()
	})
	for _, swap := range s.swaps() {
		swap(low, t.hi)
		VADDPD(t.hi, low, low)
		swap(high, p.hi)
		swap(middle, p.lo)
		add()
	}
	result(high, "high")
	result(middle, "middle")
	result(low, "low")
	end()
}

func (s *isa) addScaled() {
	s.begin("addScaled", "func(dst, x []complex128, high, low float64)")
	dst, x := base("dst"), base("x")
	scale, d, p, t := pair{s.broadcast("high"), s.broadcast("low")}, s.pair(), s.pair(), s.pair()
	loop("elements", length("x"), s.bytes/8, 2*s.bytes, []Mem{dst, x}, func() {
		load(x, d, t)
		looseProduct(scale, d, p)
		load(dst, d, t)
		twoSum(d.hi, p.hi, t)
		twoSum(d.lo, p.lo, t)
		VADDPD(p.hi, d.lo, d.lo)
		orderedSum(d, t)
		VADDPD(p.lo, t.lo, t.lo)
		orderedSum(t, d)
		store(d, dst, t)
	})
	end()
}

// A pair holds a double-double in each lane, or serves as scratch.
type pair struct{ hi, lo vector }

func (s *isa) pair() pair { return pair{s.vector(), s.vector()} }

// load splits two vectors of dd.Float into high and low parts. It permutes the
// elements, always alike, and unpacking again restores their order.
func load(from Mem, to, scratch pair) {
	VMOVUPD(from, scratch.hi)
	VMOVUPD(from.Offset(int(to.hi.Size())), scratch.lo)
	VUNPCKLPD(scratch.lo, scratch.hi, to.hi)
	VUNPCKHPD(scratch.lo, scratch.hi, to.lo)
}

// store undoes load.
func store(from pair, to Mem, scratch pair) {
	VUNPCKLPD(from.lo, from.hi, scratch.hi)
	VUNPCKHPD(from.lo, from.hi, scratch.lo)
	VMOVUPD(scratch.hi, to)
	VMOVUPD(scratch.lo, to.Offset(int(from.hi.Size())))
}

// looseProduct sets p to a·b, not normalised.
func looseProduct(a, b, p pair) {
	VMULPD(a.hi, b.hi, p.hi)
	VMOVAPD(p.hi, p.lo)
	VFMSUB231PD(a.hi, b.hi, p.lo)
	VFMADD231PD(a.hi, b.lo, p.lo)
	VFMADD231PD(a.lo, b.hi, p.lo)
}

// twoSum replaces a with a + b, and b with the rounding error of that.
func twoSum(a, b vector, scratch pair) {
	sum, part := scratch.hi, scratch.lo
	VADDPD(b, a, sum)
	VSUBPD(a, sum, part)
	VSUBPD(part, b, b)
	VSUBPD(part, sum, part)
	VSUBPD(part, a, a)
	VADDPD(a, b, b)
	VMOVAPD(sum, a)
}

// addProduct adds a·b to sum, and leaves what that rounded away in two parts, in lost. It is
// twoSum, in which one fused operation takes the errors of both the product and its addition.
func addProduct(sum, a, b vector, lost pair, next vector) {
	VMULPD(a, b, next)
	VADDPD(sum, next, next)
	VSUBPD(sum, next, lost.lo)
	VSUBPD(lost.lo, next, lost.hi)
	VSUBPD(lost.hi, sum, lost.hi)
	VFMSUB231PD(a, b, lost.lo)
	VMOVAPD(next, sum)
}

// orderedSum normalises from, whose high part must be the larger, into to.
func orderedSum(from, to pair) {
	VADDPD(from.lo, from.hi, to.hi)
	VSUBPD(from.hi, to.hi, to.lo)
	VSUBPD(to.lo, from.lo, to.lo)
}
