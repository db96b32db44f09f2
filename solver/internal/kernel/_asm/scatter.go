package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // so that the code reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // so that the code reads as assembly
	"github.com/mmcloughlin/avo/reg"

	"example.com/gramian/solver/internal/kernel/_asm/layout"
)

// scatter has a lane for each column, so that rows which share a place never meet in a vector.
func (s *isa) scatter(width int) {
	const column = "struct{ Values []float64; Shift float64 }"
	s.begin(fmt.Sprint("scatter", width), "func(dst []complex128, room int, places []int32, rowScale []float64, x "+column+", columns [4]"+column+")")
	row, place := GP64(), GP64()
	byRow := func(m Mem) Mem { return m.Idx(row, 8) }
	dst, room, places, rows := base("dst").Idx(place, 1), Load(Param("room"), GP64()), base("places").Idx(row, 4), length("places")
	rowScale, x := byRow(base("rowScale")), byRow(pointer(Param("x").Field("Values").Base()))
	var values, shifts []Mem
	for j := range width {
		values = append(values, byRow(pointer(Param("columns").Index(j).Field("Values").Base())))
		shifts = append(shifts, address(Param("columns").Index(j).Field("Shift")))
	}

	l := lanes{s, width}
	xShift, shift, scale, a, b := l.vector(), l.vector(), l.vector(), l.vector(), l.vector()
	sum, p, t := l.pair(), l.pair(), l.pair()
	l.broadcast(address(Param("x").Field("Shift")), xShift)
	l.gather(shifts, shift, t.hi)
	XORQ(row, row)
	Label("row")
	if width == 1 { // which serves the tables that outgrow the cache
		const ahead = 24
		LEAQ(Mem{Base: row, Disp: ahead}, place)
		CMPQ(place, rows)
		CMOVQGE(row, place)
		MOVLQSX(places.Idx(place, 4), place)
		IMUL3Q(U8(layout.FloatBytes), place, place)
		PREFETCHT0(dst)
	}
	MOVLQSX(places, place)
	CMPQ(place, room)
	JCC(LabelRef("next")) // unsigned, so a negative place is too large
	IMUL3Q(U8(layout.FloatBytes), place, place)
	l.broadcast(rowScale, scale)
	l.broadcast(x, a)
	l.gather(values, b, t.hi)
	VSUBPD(xShift, a, a)
	VSUBPD(shift, b, b)
	VMULPD(scale, a, a)
	VMULPD(scale, b, b)
	l.load(dst, sum, t)
	addProduct(sum.hi, a, b, p, t.hi)
	VADDPD(p.lo, p.hi, p.hi)
	VADDPD(p.hi, sum.lo, sum.lo)
	orderedSum(sum, p)
	l.store(p, dst, t)
	Label("next")
	INCQ(row)
	CMPQ(row, rows)
	JL(LabelRef("row"))
	end()
}

// lanes uses the first one, two or four of each vector's.
type lanes struct {
	*isa
	width int
}

func (l lanes) vector() vector {
	if l.width < 4 {
		return xmm(l.isa.vector())
	}
	return l.isa.vector()
}

func (l lanes) pair() pair { return pair{l.vector(), l.vector()} }

func (l lanes) broadcast(from Mem, to vector) {
	VBROADCASTSD(from, reg.Vector.Lookup(to.PhysicalIndex(), reg.S256))
}

// gather puts the values in the order that load gives their sums.
func (l lanes) gather(from []Mem, to, scratch vector) {
	VMOVSD(from[0], xmm(to))
	if l.width > 1 {
		VMOVHPD(from[l.width/2], xmm(to), xmm(to))
	}
	if l.width > 2 {
		VMOVSD(from[1], xmm(scratch))
		VMOVHPD(from[3], xmm(scratch), xmm(scratch))
		VINSERTF128(U8(1), xmm(scratch), to, to)
	}
}

func (l lanes) load(from Mem, to, scratch pair) {
	if l.width == 1 {
		VMOVSD(from, to.hi)
		VMOVSD(from.Offset(8), to.lo)
		return
	}
	load(from, to, scratch)
}

func (l lanes) store(from pair, to Mem, scratch pair) {
	if l.width == 1 {
		VMOVSD(from.hi, to)
		VMOVSD(from.lo, to.Offset(8))
		return
	}
	store(from, to, scratch)
}
