package linalg

import (
	"context"
	"math"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// A column is aliased when its residual on the earlier ones is below this
// share of the rounding scale of the whole combination. Columns that must
// alias score under 7e-15, and millisecond timestamps over one second 8e-11.
const aliasTolerance = 1e-12

// Cholesky is Gram–Schmidt carried out on a Gram matrix: it orthonormalises
// the columns in order, and sets aside each that the earlier ones explain.
//
// Vectors here are ragged: entries past the end are 0.
type Cholesky struct {
	// Kept and Aliased split the columns.
	Kept, Aliased []int
	// Coordinates holds each column in the orthonormal basis.
	Coordinates [][]dd.Float
	// Basis holds each basis vector as a combination of the kept columns.
	Basis [][]dd.Float
	// Null holds, for each aliased column, the combination of it and earlier
	// kept ones that vanishes. The column's own entry is 1.
	Null [][]dd.Float
}

// Factorize factors the first len(scales) columns of gram. A column's scale is
// the norm that its rounding errors are relative to.
func Factorize(ctx context.Context, gram Symmetric, scales []float64) (*Cholesky, error) {
	c := &Cholesky{Coordinates: make([][]dd.Float, 0, len(scales))}
	for j := range scales {
		if j%32 == 31 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		coordinates := c.Project(gram.Row(j))
		squares := gram.At(j, j).Sub(kernel.Dot(coordinates, coordinates))
		residual := c.Combine(coordinates, j+1)
		scale := scales[j]
		for i, x := range residual[:j] {
			residual[i] = x.Neg()
			scale += math.Abs(x.Hi) * scales[i]
		}
		residual[j] = dd.New(1)
		if !(math.Sqrt(squares.Hi) > aliasTolerance*scale) {
			c.Aliased, c.Null = append(c.Aliased, j), append(c.Null, residual)
			c.Coordinates = append(c.Coordinates, coordinates)
			continue
		}
		norm := squares.Sqrt()
		unit := make([]dd.Float, j+1)
		kernel.AddScaled(unit, dd.New(1).Div(norm), residual)
		c.Kept, c.Basis = append(c.Kept, j), append(c.Basis, unit)
		c.Coordinates = append(c.Coordinates, append(coordinates, norm))
	}
	return c, nil
}

// Rank returns the number of kept columns.
func (c *Cholesky) Rank() int { return len(c.Kept) }

// Project returns the coordinates of a vector, given its products with the
// columns, by forward substitution.
func (c *Cholesky) Project(products []dd.Float) []dd.Float {
	coordinates := make([]dd.Float, c.Rank(), c.Rank()+1)
	for k, j := range c.Kept {
		explained := kernel.Dot(c.Coordinates[j][:k], coordinates[:k])
		coordinates[k] = products[j].Sub(explained).Mul(c.Basis[k][j])
	}
	return coordinates
}

// Combine returns the coefficients, on n columns, of the vector that has the
// given coordinates.
func (c *Cholesky) Combine(coordinates []dd.Float, n int) []dd.Float {
	coefficients := make([]dd.Float, n)
	for k, x := range coordinates {
		kernel.AddScaled(coefficients[:len(c.Basis[k])], x, c.Basis[k])
	}
	return coefficients
}

// Solve returns the least-squares coefficients, with 0 for aliased columns.
func (c *Cholesky) Solve(products []dd.Float) []dd.Float {
	return c.Combine(c.Project(products), len(c.Coordinates))
}

// Whiten writes to dst a row of the columns as a row of the basis vectors.
func (c *Cholesky) Whiten(dst []float64, row []dd.Float) {
	for k, unit := range c.Basis {
		dst[k] = kernel.Dot(unit, row[:len(unit)]).Hi
	}
}
