package estimate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/sum"
)

// Rotation returns the matrix that turns coordinates along another equation's
// directions into those along q's. The two are of one total, with its levels in
// different orders. It returns nil if their directions span different spaces.
func (q Equation) Rotation(ctx context.Context, other Equation, total *sum.Sum) (*mat.Dense, error) {
	if other.Rank() != q.Rank() {
		return nil, nil
	}
	recoded, err := q.recode(ctx, other.Coding, total)
	if err != nil {
		return nil, err
	}
	rotation := mat.NewDense(q.Rank(), q.Rank(), nil)
	coordinates := make([]float64, q.Rank())
	for k, direction := range other.Directions {
		combination := make([]dd.Float, q.Gram.N)
		for j, x := range direction {
			linalg.AddScaled(combination, x, recoded[j])
		}
		q.Along(coordinates, q.Gram.Times(combination))
		if length := floats.Norm(coordinates, 2); !(math.Abs(length-1) < 1e-9) {
			return nil, nil
		}
		rotation.SetCol(k, coordinates)
	}
	return rotation, nil
}

// recode writes each column of another coding's Gram matrix as a combination of c's.
func (c *Coding) recode(ctx context.Context, other *Coding, total *sum.Sum) ([][]dd.Float, error) {
	own := len(c.addresses)
	total = total.CentredAt(c.Centres)
	both := total.Gram(slices.Concat(c.addresses, other.addresses))
	c.divideByScales(both, 0, c.gramColumns)
	other.divideByScales(both, own, other.gramColumns)
	factor, err := linalg.Factorize(ctx, both, c.scalesOf(total))
	if err != nil {
		return nil, err
	}
	var recoded [][]dd.Float
	for j := own; j < both.N; j++ {
		recoded = append(recoded, factor.Solve(both.Row(j)))
	}
	return recoded, nil
}
