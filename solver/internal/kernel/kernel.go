// Package kernel holds the solver's inner loops: Gram matrices and vector
// operations in double-double precision, exponentials and logarithms of columns, and plain products of matrices.
//
// Each loop has a portable form and, without the purego tag, AVX2 and AVX-512 forms
// on amd64 and a NEON form on arm64. The widest that the CPU runs is chosen at start-up.
// Exponentials, logarithms, Scatter, panels and tiles have only the portable and AVX2 forms, and the
// methods of a Column or a Wide have none for NEON.
// The forms agree to the precision documented, not bit for bit.
package kernel

import "example.com/gramian/solver/internal/dd"

//go:generate go run -C _asm . -out ../kernel_amd64.s
//go:generate go run -C _asm ./neon -out ../kernel_arm64.s

// A variant is the set of leaf routines for one instruction set. Each is
// specified by its portable form. Assembly has no code for ragged ends and cannot
// be preempted, so callers pass it whole vectors, a bounded number at a time.
type variant struct {
	name  string
	lanes int // float64 values in a vector: a power of two

	// These take a positive multiple of unroll·lanes rows.
	extremes  func(x []float64) (low, high float64)
	pack      func(dst, values, rowScale []float64, shift float64) (squares float64)
	columnDot func(x, values []float64, shift float64) (total float64)
	addColumn func(dst, values []float64, shift, scale float64)
	addWide   func(high, low, xHigh, xLow []float64, scaleHigh, scaleLow float64)
	rectangle func(out *strip, a *[stripHeight]slot, b []slot, rows int)
	triangle  func(out *strip, at int, a *[stripHeight]slot, rows int)

	// These take a positive multiple of lanes elements.
	dot       func(a, b []dd.Float) (high, middle, low float64)
	addScaled func(dst, x []dd.Float, high, low float64)
	exp       func(dst, x []float64)
	log       func(dst, x []float64)
	log1p     func(dst, x []float64)

	// These take any positive number of rows.
	scatter [3]scatterLeaf

	// These take at least one term.
	combine func(dst *PanelRow, a []dd.Float, x Panel)
	tile    func(dst []float64, down int, a Strided, b []TileRow, scale float64)

	// prefetch starts to load x into the cache.
	prefetch func(x []dd.Float)

	// peak is the benchmarks' yardstick: 12·lanes fused multiply-adds a step. Assembly only.
	peak func(steps int)
}

const (
	unroll  = 4       // vectors in one step of a loop over rows
	maxSpan = 1 << 15 // elements in one call of a leaf: some tens of microseconds
)

// active is the fastest variant that this CPU runs.
var active = supported()[0]

// Name returns the instruction set in use: "avx512", "avx2", "neon" or "portable".
func Name() string { return active.name }

// span returns how many of n elements to give a leaf that takes them step at a time.
func span(n, step int) int { return min(n, maxSpan) &^ (step - 1) }
