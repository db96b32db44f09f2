package estimate

import (
	"context"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
)

// Given is coefficients that passes over the rows have found.
type Given struct {
	// Centred and Reported are as in an Estimate. Without Centred, as in format 2,
	// it is worked out from Reported, which loses the digits of high powers.
	Centred, Reported []dd.Float
	Ridge             float64 // the penalty that they were found under, if any
}

// Traits implements Estimator.
func (g Given) Traits() Traits {
	return Traits{Name: "loss", HasStdErrors: g.Ridge == 0, HasIntervals: g.Ridge == 0, Shrinks: g.Ridge > 0}
}

func (g Given) solve(_ context.Context, s *System) (*Estimate, error) {
	if len(g.Reported) != len(s.Columns) || g.Centred != nil && len(g.Centred) != len(s.Columns) {
		return nil, design.Refuse(design.Damaged, "a stored fit has %d coefficients, and its model %d", len(g.Reported), len(s.Columns))
	}
	e := s.leastSquares(g)
	e.Traits, e.Ridge, e.Reported = g.Traits(), g.Ridge, slices.Clone(g.Reported)
	if s.FirstSlope() == 1 {
		e.Reported[0] = e.Reported[0].Sub(dd.New(s.ResponseCentre()))
	}
	e.Centred = g.Centred
	if g.Centred == nil {
		e.Centred = s.centred(e.Reported)
	}
	if g.Ridge > 0 {
		e.Aliased, e.Relations = nil, nil
		e.Notes.Add(design.NotePenalised, shrunkNote)
	}
	return e, nil
}

// Along returns the row's value in a combination of the columns.
func (r *Row) Along(combination []dd.Float) float64 { return r.dot(combination).Hi }
