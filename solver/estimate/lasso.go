package estimate

import (
	"context"
	"errors"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// Lasso minimises RSS/2n + Penalty·(L1Ratio·‖w‖₁ + (1 − L1Ratio)·‖w‖²/2).
type Lasso struct {
	Penalty, L1Ratio float64
	Path             []PathPoint // along which the penalty was chosen, if it was
	Start            []dd.Float  // centred coefficients near the solution, or nil
}

// Traits implements Estimator.
func (Lasso) Traits() Traits { return Traits{Name: "lasso", Shrinks: true} }

func (l Lasso) solve(ctx context.Context, s *System) (*Estimate, error) {
	if s.Rows == 0 {
		return s.leastSquares(l), nil
	}
	problem := s.lassoProblem()
	w, err := problem.solve(ctx, l, problem.coordinates(l.Start))
	if err != nil {
		return nil, err
	}
	e := l.estimate(s, w)
	e.Centred, e.Reported = problem.coefficients(w)
	return e, nil
}

// estimate returns one without coefficients. It spends a parameter on each plain slope that is not 0.
func (l Lasso) estimate(s *System, plain []dd.Float) *Estimate {
	e := &Estimate{System: s, Traits: l.Traits(), refit: l, Hat: s.Factor, Lasso: l.Penalty, Path: l.Path, Parameters: float64(s.FirstSlope())}
	for _, x := range plain[s.FirstSlope():] {
		if x.Hi != 0 {
			e.Parameters++
		}
	}
	e.Notes.Add(design.NotePenalised, shrunkNote)
	return e
}

// lassoProblem is a system in the slopes that are penalised: the plain ones,
// each in its unit, with the intercept taken out.
type lassoProblem struct {
	*System
	gram   linalg.Symmetric
	scales []float64
	means  []dd.Float
}

func (s *System) lassoProblem() lassoProblem {
	p := lassoProblem{System: s, gram: s.Gram.Clone(), scales: slices.Clone(s.Scales[:len(s.Columns)])}
	if s.FirstSlope() == 1 {
		p.means = RemoveMeans(p.gram)
	}
	for _, shear := range s.shears {
		if shear.to >= s.FirstSlope() {
			p.gram.Shear(shear.from, shear.to, shear.by.Neg())
		}
	}
	for j, unit := range s.units {
		p.gram.Divide(j, unit)
		p.scales[j] /= unit
	}
	return p
}

func (p lassoProblem) solve(ctx context.Context, l Lasso, start []dd.Float) ([]dd.Float, error) {
	gram, strength := p.gram, l.Penalty*p.OwnWeight()
	if l.L1Ratio < 1 {
		gram = gram.Clone()
		for j := p.FirstSlope(); j < len(p.Columns); j++ {
			gram.AddProduct(j, j, strength, 1-l.L1Ratio)
		}
	}
	w, err := linalg.Lasso(ctx, gram, p.scales, strength*l.L1Ratio, start)
	if errors.Is(err, linalg.ErrNotConverged) {
		return nil, design.Refuse(design.NotConverged, "the lasso did not converge; centre the predictors, raise the penalty or lower %s", design.Setting("l1_ratio"))
	}
	return w, err
}

// coordinates turns centred coefficients, which may be nil, into a start.
func (p lassoProblem) coordinates(centred []dd.Float) []dd.Float {
	if centred == nil {
		return nil
	}
	return append(make([]dd.Float, p.FirstSlope()), p.penalised(centred)...)
}

// coefficients turns a solution into an Estimate's.
func (p lassoProblem) coefficients(w []dd.Float) (centred, plain []dd.Float) {
	plain = slices.Clone(w)
	for j, unit := range p.units {
		plain[j] = plain[j].Div(dd.New(unit))
	}
	centred = p.centred(plain)
	if n := len(p.Columns); p.FirstSlope() == 1 {
		centred[0] = p.means[n].Sub(linalg.Dot(p.means[1:n], centred[1:]))
		plain[0] = p.Plain(centred)[0]
	}
	return centred, plain
}
