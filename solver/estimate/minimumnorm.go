package estimate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/note"
)

// MinimumNorm gives the shortest slope vector among the least-squares solutions.
type MinimumNorm struct{}

// Traits implements Estimator.
func (MinimumNorm) Traits() Traits { return Traits{Name: "minimum_norm", HasIntervals: true} }

// solve takes out of the slopes all that the null space can.
func (m MinimumNorm) solve(ctx context.Context, s *System) (*Estimate, error) {
	e := s.leastSquares(m)
	if len(e.Aliased) == 0 || s.Rows == 0 {
		return e, nil
	}
	r, first := s.Reporter(&linalg.Cholesky{Aliased: s.Factor.Aliased, Null: s.cleanRelations()}), s.FirstSlope()
	// Gram–Schmidt on the vectors themselves, and twice over, since their
	// entries can differ by more than a Gram matrix of them would hold.
	var units [][]dd.Float
	project := func(w []dd.Float) {
		for range 2 {
			for _, unit := range units {
				linalg.AddScaled(w, linalg.Dot(unit[first:], w[first:]).Neg(), unit)
			}
		}
	}
	for _, null := range r.Null {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		direction := slices.Clone(null)
		project(direction)
		direction = linalg.Scaled(direction, dd.New(1/floats.Norm(linalg.Rounded(direction, len(direction))[first:], 2)))
		units = append(units, linalg.Scaled(direction, dd.New(1).Div(linalg.Dot(direction[first:], direction[first:]).Sqrt())))
	}
	shortest := r.Report(e.Centred)
	project(shortest)

	w, p := s.centred(shortest), len(s.Columns)
	moved := slices.Clone(w)
	linalg.AddScaled(moved, dd.New(-1), e.Centred)
	if !(math.Sqrt(math.Abs(s.Gram.Quadratic(moved).Hi)) <= 1e-6*math.Sqrt(math.Abs(s.Gram.At(p, p).Hi))+s.Rounding(s.Residual(e.Centred))) {
		e.Notes.Add(note.MinimumNorm, "the dependent columns differ too much in scale to find the shortest coefficients, so the aliased ones have no estimate; centre or rescale them")
		return e, nil
	}
	e.Traits, e.Centred, e.Reported = m.Traits(), w, shortest
	e.Aliased, e.Relations = nil, nil
	e.Notes.Add(note.MinimumNorm, "the columns are dependent, and these are the shortest coefficients of many that fit alike, so they have no standard errors")
	return e, nil
}

// cleanRelations returns the null vectors without the entries that are only
// rounding. In a column of small units, such an entry would outweigh the true ones.
func (s *System) cleanRelations() (relations [][]dd.Float) {
	norms := s.Gram.Norms()
	for _, null := range s.Factor.Null {
		clean, rounding := slices.Clone(null), s.Rounding(null)
		for j := s.FirstSlope(); j < len(null)-1; j++ {
			if math.Abs(null[j].Hi)*norms[j] <= rounding {
				clean[j] = dd.Float{}
			}
		}
		relations = append(relations, clean)
	}
	return relations
}
