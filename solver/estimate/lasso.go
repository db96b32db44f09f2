package estimate

import (
	"context"
	"errors"
	"slices"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/refusal"
)

// Lasso minimises RSS/2n + Penalty·(L1Ratio·‖w‖₁ + (1 − L1Ratio)·‖w‖²/2). A bound is a penalty
// with a corner too, so least squares and ridge within a Box are lassos whose Penalty is 0.
type Lasso struct {
	Penalty, L1Ratio float64
	Box              *Box        // nil for no bounds
	Ridge            float64     // adds Ridge·‖w‖² to the RSS
	Path             []PathPoint // along which the penalty was chosen, if it was
	Start            []dd.Float  // centred coefficients near the solution, or nil
}

// Traits implements Estimator.
func (l Lasso) Traits() Traits {
	if l.Box != nil && l.Penalty == 0 {
		return Traits{Name: "a bounded fit", Shrinks: true, OnlyBounds: l.Ridge == 0}
	}
	return Traits{Name: "lasso", Shrinks: true}
}

func (l Lasso) solve(ctx context.Context, s *System) (*Estimate, error) {
	if s.Rows == 0 {
		return s.leastSquares(l), nil
	}
	// Where many solutions fit alike, an earlier one must have no say in the choice.
	if l.Traits().OnlyBounds && (l.Start == nil || len(s.Factor.Aliased) > 0) {
		l.Start = s.Factor.Solve(s.ResponseProducts())
	}
	problem := s.lassoProblem(l.Box, !l.Traits().OnlyBounds)
	centred, plain, err := problem.solve(ctx, l)
	if err != nil {
		return nil, err
	}
	e, err := l.estimate(ctx, s, s.withResponseCentre(slices.Clone(plain)))
	if err != nil {
		return nil, err
	}
	e.Centred, e.Reported = centred, plain
	if e.Aliased != nil {
		for j, x := range s.Reporter(s.Factor).Report(centred) {
			if problem.limits[j] == linalg.Everything {
				e.Reported[j] = x
			}
		}
	}
	return e, nil
}

// estimate returns one without coefficients. It spends a parameter on each that is neither at a bound nor a slope of 0.
func (l Lasso) estimate(ctx context.Context, s *System, reported []dd.Float) (*Estimate, error) {
	e := &Estimate{System: s, Traits: l.Traits(), refit: l, Hat: s.Factor, Lasso: l.Penalty, Ridge: l.Ridge, Path: l.Path}
	for j, x := range reported {
		if j < s.FirstSlope() || x.Hi != 0 {
			e.Parameters++
		}
	}
	if l.Penalty > 0 || l.Ridge > 0 || l.Box == nil {
		e.Notes.Add(note.Penalised, shrunkNote)
	}
	if l.Box == nil {
		return e, nil
	}
	return e, e.allowForBounds(ctx, l.Box, reported)
}

// lassoProblem is a system with its intercept taken out. The slopes that are penalised or bounded are the plain ones, each in its unit.
type lassoProblem struct {
	*System
	limits  []linalg.Interval // of the reported coefficients, or nil
	gram    linalg.Symmetric
	scales  []float64
	isPlain []bool
	undone  shears // from the centred coefficients to the problem's

	means     []dd.Float // nil unless the intercept is free
	intercept dd.Float   // the plain one, if it is not
}

// lassoProblem takes a box that may be nil.
func (s *System) lassoProblem(box *Box, penalised bool) lassoProblem {
	p := lassoProblem{System: s, limits: box.of(s.Coding), gram: s.Gram.Clone(), scales: slices.Clone(s.Scales[:len(s.Columns)])}
	if s.FirstSlope() == 1 {
		p.means = RemoveMeans(p.gram)
	}
	p.uncentre(func(j int) bool { return j >= s.FirstSlope() && (penalised || p.limits[j] != linalg.Everything) })
	return p
}

// uncentre gives some columns their plain coefficients. The others keep what digits their centres save.
func (p *lassoProblem) uncentre(wanted func(column int) bool) {
	p.isPlain = make([]bool, len(p.Columns))
	for j := range p.isPlain {
		p.isPlain[j] = wanted(j)
	}
	p.undone = p.shears.into(p.isPlain)
	for _, shear := range p.undone {
		p.gram.Shear(shear.from, shear.to, shear.by.Neg())
	}
	for j := p.FirstSlope(); j < len(p.units); j++ {
		p.gram.Divide(j, p.units[j])
		p.scales[j] /= p.units[j]
	}
}

// solve returns the coefficients as an estimator does.
func (p lassoProblem) solve(ctx context.Context, l Lasso) (centred, plain []dd.Float, err error) {
	if centred, plain, err = p.solveSlopes(ctx, l); err != nil || p.limits == nil || p.FirstSlope() == 0 {
		return centred, plain, err
	}
	// The objective is convex, so an intercept that would pass a bound is best at it.
	free := plain[0].Add(dd.New(p.ResponseCentre()))
	if p.limits[0].Inside(free) {
		return centred, plain, nil
	}
	intercept := p.limits[0].Clamp(free).Sub(dd.New(p.ResponseCentre()))
	return p.withIntercept(intercept, !l.Traits().OnlyBounds).solveSlopes(ctx, l)
}

func (p lassoProblem) solveSlopes(ctx context.Context, l Lasso) (centred, plain []dd.Float, err error) {
	gram, strength := p.gram, l.Penalty*p.OwnWeight()
	if squared := dd.Product(strength, 1-l.L1Ratio).Add(dd.New(l.Ridge)); squared.Hi > 0 {
		gram = gram.Clone()
		for j := p.FirstSlope(); j < len(p.Columns); j++ {
			gram.Set(j, j, gram.At(j, j).Add(squared))
		}
	}
	w, err := linalg.Lasso(ctx, gram, p.scales, strength*l.L1Ratio, p.bounds(), p.coordinates(l.Start))
	switch {
	case errors.Is(err, linalg.ErrNotConverged) && l.Penalty == 0 && l.Box != nil:
		return nil, nil, refusal.New(refusal.NotConverged, "the bounded fit did not converge; centre the predictors, or leave out those that others nearly explain")
	case errors.Is(err, linalg.ErrNotConverged):
		return nil, nil, refusal.New(refusal.NotConverged, "the lasso did not converge; centre the predictors, raise the penalty or lower %s", refusal.Setting("l1_ratio"))
	case err != nil:
		return nil, nil, err
	}
	centred, plain = p.coefficients(w)
	return centred, plain, nil
}

// coordinates turns centred coefficients, which may be nil, into a start.
func (p lassoProblem) coordinates(centred []dd.Float) []dd.Float {
	if centred == nil {
		return nil
	}
	w := make([]dd.Float, len(p.Columns))
	copy(w, centred)
	p.undone.apply(w)
	for j, unit := range p.units {
		w[j] = w[j].Scale(unit)
	}
	clear(w[:p.FirstSlope()])
	return w
}

// coefficients turns a solution into an Estimate's.
func (p lassoProblem) coefficients(w []dd.Float) (centred, plain []dd.Float) {
	own := slices.Clone(w)
	for j := p.FirstSlope(); j < len(p.units); j++ {
		own[j] = p.withoutUnit(j, w[j])
	}
	if p.FirstSlope() == 1 {
		own[0] = p.intercept
	}
	centred = slices.Clone(own)
	p.undone.undo(centred)
	if n := len(p.Columns); p.means != nil {
		centred[0] = p.means[n].Sub(linalg.Dot(p.means[1:n], centred[1:]))
	}
	plain = p.Plain(centred)
	for j := range plain {
		if p.isPlain[j] {
			plain[j] = own[j]
		}
	}
	return centred, plain
}
