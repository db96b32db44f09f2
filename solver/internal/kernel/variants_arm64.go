//go:build !purego

package kernel

import "example.com/gramian/solver/internal/dd"

// supported returns the variants that this CPU runs, fastest first. Go requires
// NEON of every arm64 CPU.
func supported() []variant {
	neon := variant{
		name: "neon", lanes: 2,
		extremes: extremesNEON, pack: packNEON,
		rectangle: rectangleNEON, triangle: triangleNEON,
		dot: dotNEON, addScaled: addScaledNEON,
		exp: expPortable, log: logPortable, log1p: log1pPortable, // these have no NEON form
		columnDot: columnDotPortable, addColumn: addColumnPortable, addWide: addWidePortable, combine: combinePortable, // nor do these
		scatter: scatterPortable, tile: tilePortable,
		prefetch: prefetch, peak: peakNEON,
	}
	return []variant{neon, portable}
}

func prefetch(x []dd.Float)

func extremesNEON(x []float64) (low, high float64)
func packNEON(dst, values, rowScale []float64, shift float64) (squares float64)
func rectangleNEON(out *strip, a *[stripHeight]slot, b []slot, rows int)
func triangleNEON(out *strip, at int, a *[stripHeight]slot, rows int)
func dotNEON(a, b []dd.Float) (high, middle, low float64)
func addScaledNEON(dst, x []dd.Float, high, low float64)
func peakNEON(steps int)
