package kernel

import (
	"math"

	"example.com/gramian/solver/internal/dd"
)

// PanelRows is a whole number of steps on any variant.
const PanelRows = 32

// A PanelColumn holds a few rows of a column of double-doubles. Those of a panel lie together, and so stay in the cache.
type PanelColumn struct{ High, Low [PanelRows]float64 }

// Wide returns the column, which is not copied.
func (c *PanelColumn) Wide() Wide { return Wide{c.High[:], c.Low[:]} }

// Combine sets dst[r] to row r's Σ weights[j]·panel[j], rounded once, and adds its square to squares[r].
// Before that rounding the error is at most n²·2⁻¹⁰⁴ of the magnitudes of its n products.
func Combine(dst, squares *[PanelRows]float64, panel []PanelColumn, weights []dd.Float) {
	checkLength(len(panel), len(weights))
	if len(weights) == 0 {
		clear(dst[:])
		return
	}
	active.combine(dst, squares, panel, weights)
}

// combinePortable starts each sum at an anchor, as Gram does, which makes its rounding errors cheap to recover.
func combinePortable(dst, squares *[PanelRows]float64, panel []PanelColumn, weights []dd.Float) {
	for r := range dst {
		anchor := 0.0
		for j, w := range weights {
			anchor += math.Abs(panel[j].High[r] * w.Hi)
		}
		anchor *= 4
		high, low := anchor, 0.0
		for j, w := range weights {
			x := dd.Float{Hi: panel[j].High[r], Lo: panel[j].Low[r]}
			t := math.FMA(x.Hi, w.Hi, high)
			high, low = t, low+math.FMA(x.Lo, w.Hi, math.FMA(x.Hi, w.Lo, math.FMA(x.Hi, w.Hi, high-t)))
		}
		dst[r] = (high - anchor) + low
		squares[r] += float64(dst[r] * dst[r])
	}
}
