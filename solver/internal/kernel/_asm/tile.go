package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // so that the code reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // so that the code reads as assembly
	"github.com/mmcloughlin/avo/reg"
)

const productHeight, productVectors = 4, 3

func (s *isa) productTile() {
	s.begin("tile", "func(dst []float64, down int, a struct{Values []float64; Down, Across int}, b [][12]float64, scale float64)")
	a, b, left := pointer(Param("a").Field("Values").Base()), base("b"), length("b")
	dst := fourRows(base("dst"), Load(Param("down"), GP64()))
	rows, across := fourRows(a, Load(Param("a").Field("Down"), GP64())), Load(Param("a").Field("Across"), GP64())
	SHLQ(U8(3), across)
	for _, row := range dst {
		PREFETCHT0(row)
		PREFETCHT0(row.Offset(productVectors*s.bytes - 8))
	}
	sums, columns, x := s.zeros(productHeight*productVectors), s.vectors(productVectors), s.vector()
	loop("term", left, 1, productVectors*s.bytes, []Mem{b}, func() {
		for v, column := range columns {
			VMOVUPD(b.Offset(v*s.bytes), column)
		}
		for i, row := range rows {
			VBROADCASTSD(row, x)
			for v, column := range columns {
				VFMADD231PD(x, column, sums[i*productVectors+v])
			}
		}
		ADDQ(across, a.Base)
	})
	VBROADCASTSD(address(Param("scale")), x)
	for i, sum := range sums {
		at := dst[i/productVectors].Offset(i % productVectors * s.bytes)
		VFMADD213PD(at, x, sum)
		VMOVUPD(sum, at)
	}
	end()
}

// fourRows addresses rows that are down values apart, all from the first one's base.
func fourRows(first Mem, down reg.Register) [productHeight]Mem {
	twice, thrice := GP64(), GP64()
	LEAQ(Mem{Base: down}.Idx(down, 1), twice)
	LEAQ(Mem{Base: down}.Idx(down, 2), thrice)
	return [...]Mem{first, first.Idx(down, 8), first.Idx(twice, 8), first.Idx(thrice, 8)}
}
