//go:build !purego

package kernel

import (
	"golang.org/x/sys/cpu"

	"example.com/gramian/solver/internal/dd"
)

// supported returns the variants that this CPU runs, fastest first.
func supported() []variant {
	var variants []variant
	scatter := [3]scatterLeaf{scatter1AVX2, scatter2AVX2, scatter4AVX2}
	hasAVX2 := cpu.X86.HasAVX2 && cpu.X86.HasFMA
	if hasAVX2 && cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
		variants = append(variants, variant{
			name: "avx512", lanes: 8,
			extremes: extremesAVX512, pack: packAVX512,
			columnDot: columnDotAVX512, addColumn: addColumnAVX512, addWide: addWideAVX512,
			rectangle: rectangleAVX512, triangle: triangleAVX512,
			dot: dotAVX512, addScaled: addScaledAVX512,
			exp: expAVX2, log: logAVX2, log1p: log1pAVX2, scatter: scatter, combine: combineAVX2, tile: tileAVX2, // these have no AVX-512 form
			prefetch: prefetch, peak: peakAVX512,
		})
	}
	if hasAVX2 {
		variants = append(variants, variant{
			name: "avx2", lanes: 4,
			extremes: extremesAVX2, pack: packAVX2,
			columnDot: columnDotAVX2, addColumn: addColumnAVX2, addWide: addWideAVX2, combine: combineAVX2,
			rectangle: rectangleAVX2, triangle: triangleAVX2,
			dot: dotAVX2, addScaled: addScaledAVX2,
			exp: expAVX2, log: logAVX2, log1p: log1pAVX2, scatter: scatter, tile: tileAVX2,
			prefetch: prefetch, peak: peakAVX2,
		})
	}
	return append(variants, portable)
}

func prefetch(x []dd.Float)

func extremesAVX2(x []float64) (low, high float64)
func packAVX2(dst, values, rowScale []float64, shift float64) (squares float64)
func columnDotAVX2(x, values []float64, shift float64) (total float64)
func addColumnAVX2(dst, values []float64, shift, scale float64)
func addWideAVX2(high, low, xHigh, xLow []float64, scaleHigh, scaleLow float64)
func combineAVX2(dst *PanelRow, a []dd.Float, x Panel)
func tileAVX2(dst []float64, down int, a Strided, b []TileRow, scale float64)
func rectangleAVX2(out *strip, a *[stripHeight]slot, b []slot, rows int)
func triangleAVX2(out *strip, at int, a *[stripHeight]slot, rows int)
func dotAVX2(a, b []dd.Float) (high, middle, low float64)
func addScaledAVX2(dst, x []dd.Float, high, low float64)
func expAVX2(dst, x []float64)
func logAVX2(dst, x []float64)
func log1pAVX2(dst, x []float64)
func scatter1AVX2(dst []dd.Float, room int, places []int32, rowScale []float64, x Column, columns fourColumns)
func scatter2AVX2(dst []dd.Float, room int, places []int32, rowScale []float64, x Column, columns fourColumns)
func scatter4AVX2(dst []dd.Float, room int, places []int32, rowScale []float64, x Column, columns fourColumns)
func peakAVX2(steps int)

func extremesAVX512(x []float64) (low, high float64)
func packAVX512(dst, values, rowScale []float64, shift float64) (squares float64)
func columnDotAVX512(x, values []float64, shift float64) (total float64)
func addColumnAVX512(dst, values []float64, shift, scale float64)
func addWideAVX512(high, low, xHigh, xLow []float64, scaleHigh, scaleLow float64)
func rectangleAVX512(out *strip, a *[stripHeight]slot, b []slot, rows int)
func triangleAVX512(out *strip, at int, a *[stripHeight]slot, rows int)
func dotAVX512(a, b []dd.Float) (high, middle, low float64)
func addScaledAVX512(dst, x []dd.Float, high, low float64)
func peakAVX512(steps int)
