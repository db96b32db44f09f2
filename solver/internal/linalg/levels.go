package linalg

import (
	"context"
	"math"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// The levels of a factor are orthogonal to each other, so each is known by its
// coordinates in the few columns before them. Its projection on all the rest is
// linear in those, and so a level costs a few vector operations, where another
// column costs one for each column before it.

// findLevels returns the longest run of mutually orthogonal columns among the
// first n, or an empty one if it is too short to repay the columns before it.
func findLevels(gram Symmetric, n int) (from, to int) {
	start := 0
	for j := range n {
		row := gram.Row(j)
		for i := j - 1; i >= start; i-- {
			if row[i].Hi != 0 {
				start = i + 1
			}
		}
		if j+1-start > to-from {
			from, to = start, j+1
		}
	}
	if to-from < max(2*kernel.PanelWidth, 8*from) {
		return n, n
	}
	return from, to
}

// A projection is put together from the leads' only while they are at most
// this many times its length, as their rounding is in proportion to theirs.
const maxGrowth = 1e3

// addLevels factors the columns that are next, up to the given one.
func (c *Cholesky) addLevels(ctx context.Context, gram Symmetric, scales []float64, to int) error {
	// A lead is a column that has one basis vector's coordinates so far, and is
	// orthogonal to the levels.
	leads, lengths, zeros := make([]candidate, c.Rank()), make([]float64, c.Rank()), make([]dd.Float, to)
	for k := range leads {
		leads[k] = candidate{zeros, make([]dd.Float, len(leads), to), make([]dd.Float, to)}
		leads[k].coordinates[k], lengths[k] = dd.New(1), 1
		copy(leads[k].coefficients, c.Basis[k])
	}
	for j := len(c.Coordinates); j < to; j++ {
		if j%kernel.PanelWidth == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		level, size := newCandidate(gram, j), 0.0
		first := make([]dd.Float, 0, len(leads))
		for k := range leads {
			first = append(first, c.coordinate(level.products, first))
			size += math.Abs(first[k].Hi) * lengths[k]
		}
		if size <= maxGrowth*math.Sqrt(math.Abs(gram.At(j, j).Hi)) {
			level.coordinates = level.coordinates[:c.Rank()]
			for k, x := range first {
				kernel.AddScaled(level.coordinates, x, leads[k].coordinates)
				kernel.AddScaled(level.coefficients, x, leads[k].coefficients[:j])
			}
		}
		c.add([]candidate{level}, scales)
		for k := range leads {
			c.explain(&leads[k])
			lengths[k] = max(lengths[k], math.Abs(leads[k].coordinates[c.Rank()-1].Hi))
		}
	}
	return nil
}
