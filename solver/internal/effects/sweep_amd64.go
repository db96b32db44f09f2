//go:build !purego

package effects

import "example.com/gramian/solver/internal/kernel"

func init() {
	if kernel.Name() != "portable" {
		sweep = sweepAVX2
	}
}

func sweepAVX2(dst, x, scratch []quad, movers []mover, unknowns []int32, weights []float64, others int)
