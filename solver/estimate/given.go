package estimate

import (
	"context"
	"slices"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/refusal"
)

// Given is coefficients that passes over the rows have found with some estimator.
type Given struct {
	Estimator
	// Centred and Reported are as in an Estimate. Without Centred, as in format 2,
	// it is worked out from Reported, which loses the digits of high powers.
	Centred, Reported []dd.Float
}

func (g Given) solve(ctx context.Context, s *System) (*Estimate, error) {
	if len(g.Reported) != len(s.Columns) || g.Centred != nil && len(g.Centred) != len(s.Columns) {
		return nil, refusal.New(refusal.Damaged, "a stored fit has %d coefficients, and its model %d", len(g.Reported), len(s.Columns))
	}
	e, err := g.start(ctx, s)
	if err != nil {
		return nil, err
	}
	e.Centred, e.Reported = slices.Clone(g.Centred), s.withoutResponseCentre(g.Reported)
	if g.Centred == nil {
		e.Centred = s.centred(e.Reported)
	}
	if s.Model.Absorbs() { // the effects hold the intercept, so here it only undoes the means
		means := means(s.Gram)
		e.Centred[0] = means[len(s.Columns)].Sub(linalg.Dot(e.Centred[1:], means[1:]))
	}
	return e, nil
}

// start returns all of an estimate that does not depend on its coefficients.
func (g Given) start(ctx context.Context, s *System) (*Estimate, error) {
	if lasso, ok := g.Estimator.(Lasso); ok {
		return lasso.estimate(ctx, s, g.Reported)
	}
	e, err := g.Estimator.solve(ctx, s)
	if err == nil && g.Centred == nil { // format 2 did not keep the information that the penalty was added to
		e.Parameters = float64(s.Factor.Rank())
	}
	return e, err
}

// Report returns centred coefficients as R lists them.
func (s *System) Report(centred []dd.Float) []dd.Float {
	return s.withResponseCentre(s.Reporter(s.Factor).Report(centred))
}

// ReportSparse is Report for a lasso's. It makes exactly 0 the slopes that are marked, and returns the centred ones too.
func (s *System) ReportSparse(coefficients []dd.Float, zero []bool) (centred, reported []dd.Float) {
	plain := s.Plain(coefficients)
	for j := range zero {
		if zero[j] {
			plain[s.FirstSlope()+j] = dd.Float{}
		}
	}
	return s.centred(plain), s.withResponseCentre(plain)
}

// Uncentred returns centred coefficients as those of the plain columns and response, which any coding of the model can take.
func (s *System) Uncentred(centred []dd.Float) []dd.Float {
	return s.withResponseCentre(s.Plain(centred))
}

// Recentred undoes Uncentred.
func (s *System) Recentred(plain []dd.Float) []dd.Float {
	return s.centred(s.withoutResponseCentre(plain))
}

// withoutResponseCentre returns a copy.
func (s *System) withoutResponseCentre(plain []dd.Float) []dd.Float {
	plain = slices.Clone(plain)
	if s.FirstSlope() == 1 {
		plain[0] = plain[0].Sub(dd.New(s.ResponseCentre()))
	}
	return plain
}

func (s *System) withResponseCentre(plain []dd.Float) []dd.Float {
	if s.FirstSlope() == 1 {
		plain[0] = plain[0].Add(dd.New(s.ResponseCentre()))
	}
	return plain
}
