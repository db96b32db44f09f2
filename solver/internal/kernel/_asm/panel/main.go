// This program writes the AVX2 form of linalg's combine, which combinePortable specifies.
//
// Operands are in Go's order, destination last: VSUBPD(b, a, d) is d = a − b.
package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // so that the code reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // so that the code reads as assembly
	"github.com/mmcloughlin/avo/reg"
)

// A panel's row is its high parts and then its low parts.
const (
	vectors, vectorBytes = 4, 32
	lowsAt, rowBytes     = vectors * vectorBytes, 2 * vectors * vectorBytes
)

func main() {
	ConstraintExpr("!purego")
	TEXT("combineAVX2", NOSPLIT, "func(dst *[32]float64, a [][2]float64, x [][32]float64)")
	dst, left := Mem{Base: Load(Param("dst"), GP64())}, Load(Param("a").Len(), GP64())
	a, x := Mem{Base: Load(Param("a").Base(), GP64())}, Mem{Base: Load(Param("x").Base(), GP64())}
	highs, lows := []reg.Register{reg.Y0, reg.Y1, reg.Y2, reg.Y3}, []reg.Register{reg.Y4, reg.Y5, reg.Y6, reg.Y7}
	aHigh, aLow, xHigh, sum, added, lost := reg.Y8, reg.Y9, reg.Y10, reg.Y11, reg.Y12, reg.Y13

	// add is Knuth's two-sum of high and a term, but for its last steps. It leaves what the sum has gained, and what high has lost.
	add := func(high, term reg.Register) {
		VADDPD(term, high, sum)
		VSUBPD(high, sum, added)
		VSUBPD(added, sum, lost)
		VSUBPD(lost, high, lost)
		VMOVAPD(sum, high)
	}
	for v := range vectors {
		VMOVUPD(dst.Offset(v*vectorBytes), highs[v])
		VMOVUPD(dst.Offset(lowsAt+v*vectorBytes), lows[v])
	}
	ones := reg.Y14
	VBROADCASTSD(ConstData("one", F64(1)), ones)
	Label("term")
	VBROADCASTSD(a, aHigh)
	VBROADCASTSD(a.Offset(8), aLow)
	for v := range vectors {
		VMOVUPD(x.Offset(v*vectorBytes), xHigh)
		VMULPD(aHigh, xHigh, sum)
		add(highs[v], sum)
		VFMSUB231PD(aHigh, xHigh, added) // the exact product, less what was added
		VFMADD231PD(aLow, xHigh, lost)
		VFMADD231PD(x.Offset(lowsAt+v*vectorBytes), aHigh, added)
		VFMADD231PD(ones, lost, added) // an addition, which evens the work of the multipliers and the adders
		VADDPD(added, lows[v], lows[v])
	}
	ADDQ(U8(16), a.Base)
	ADDQ(U32(rowBytes), x.Base)
	DECQ(left)
	JG(LabelRef("term"))
	for v := range vectors {
		add(highs[v], lows[v])
		VSUBPD(added, lows[v], added)
		VADDPD(lost, added, added)
		VMOVUPD(highs[v], dst.Offset(v*vectorBytes))
		VMOVUPD(added, dst.Offset(lowsAt+v*vectorBytes))
	}
	VZEROUPPER()
	RET()
	Generate()
}
