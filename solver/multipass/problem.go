package multipass

import (
	"context"
	"errors"
	"math"
	"slices"

	"example.com/gramian/solver/absorb"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/pass"
)

// problem is the weighted least-squares problem of one iteration. Its solution is the next coefficients.
type problem struct {
	*estimate.System // nil if the deviance was over the ceiling
	pass             pass.Pass
	projection       *absorb.Projection // nil without effects
	deviance         float64            // at the pass's coefficients
	also             pass.Totals
}

// posing says how a problem is posed.
type posing struct {
	exact   bool      // see absorb.Effects.Project
	ceiling float64   // on the deviance
	also    pass.Want // rides on the pass, unless nil
}

// iterating is for a problem that only leads to the next.
var iterating = posing{ceiling: math.Inf(1)}

// pose absorbs any effects, and sums the linearised rows.
func (f *fitter) pose(p pass.Pass, how posing) (*problem, error) {
	found, err := f.sum(p, how)
	if errors.Is(err, absorb.ErrOverCeiling) {
		return &problem{deviance: math.Inf(1)}, nil
	}
	if err != nil {
		return nil, err
	}
	weighted := estimate.Weighted{Gram: found.products.Gram, Weight: found.products.Weight.Hi}
	if found.projection == nil {
		weighted.Scales = f.plain.ScalesFor(weighted.Gram.Norms())
	} else {
		weighted.Scales = f.plain.ScalesFor(found.projection.Norms)
		for j, least := range found.projection.Scales {
			weighted.Scales[j] = max(weighted.Scales[j], least)
		}
	}
	if found.System, err = f.plain.Reweighed(f.ctx, weighted, found.projection != nil); err != nil {
		return nil, err
	}
	found.AddToResponse(p.At.Columns)
	return &found.problem, nil
}

// summed is a problem that has no system yet.
type summed struct {
	problem
	products *pass.Products
}

func (f *fitter) sum(p pass.Pass, how posing) (found *summed, err error) {
	found = &summed{}
	if f.effects != nil {
		if found.projection, err = f.effects.Project(f.ctx, p, how.exact, how.ceiling); err != nil {
			return nil, err
		}
		p.Absorbed, p.Loss = found.projection.Values(), family.WithoutDeviance(p.Loss)
	}
	found.pass = p
	if found.products, found.also, err = f.products(p, how.also); err != nil {
		return nil, err
	}
	found.deviance = found.products.Deviance.Hi
	if found.projection != nil {
		found.deviance = found.projection.Deviance
	}
	return found, nil
}

// products sums only the response's, if the columns' are those under the rows' own weights.
func (f *fitter) products(p pass.Pass, also pass.Want) (*pass.Products, pass.Totals, error) {
	if !family.KeepsWeights(p.Loss) || f.effects != nil || p.Select.Thin > 1 {
		return runWith[*pass.Products](f, p, pass.Gram{}, also)
	}
	score, others, err := runWith[*pass.ResponseProducts](f, p, pass.Score{}, also)
	if err != nil {
		return nil, nil, err
	}
	gram := f.plain.Gram.Clone()
	copy(gram.Row(len(f.plain.Columns)), score.Products)
	return &pass.Products{Gram: gram, Weight: dd.New(f.plain.Weight), Deviance: dd.New(score.Deviance)}, others, nil
}

// runWith makes a pass for a want, and for another unless that is nil.
func runWith[T pass.Totals](f *fitter, p pass.Pass, want, also pass.Want) (totals T, others pass.Totals, err error) {
	if also == nil {
		totals, err = pass.Run[T](f.ctx, f.source, p, want)
		return totals, nil, err
	}
	both, err := pass.Run[pass.Pair](f.ctx, f.source, p, pass.Both{want, also})
	if err != nil {
		return totals, nil, err
	}
	return both[0].(T), both[1], nil
}

// solve starts a lasso from some centred coefficients, which may be nil.
func (p *problem) solve(ctx context.Context, estimator estimate.Estimator, near []dd.Float) (*optimum, error) {
	if lasso, ok := estimator.(estimate.Lasso); ok {
		lasso.Start = near
		estimator = lasso
	}
	e, err := p.Solve(ctx, estimator)
	if err != nil {
		return nil, err
	}
	return &optimum{Coefficients: p.withEffects(e.Centred), reported: e.Reported, problem: p}, nil
}

// withEffects returns some columns' coefficients with the effects that are best beside them. Those hold the intercept.
func (p *problem) withEffects(columns []dd.Float) pass.Coefficients {
	c := pass.Coefficients{Columns: columns}
	if p.projection == nil {
		return c
	}
	c.Columns = slices.Clone(columns)
	c.Columns[0] = dd.Float{}
	residual := p.residualAt(c)
	c.Effects = p.projection.Of(linalg.Rounded(residual, len(residual)))
	return c.Plus(1, pass.Coefficients{Effects: p.pass.At.Effects})
}

// residualAt returns the combination of the pass's linearised columns that some coefficients leave over.
func (p *problem) residualAt(c pass.Coefficients) []dd.Float {
	step := pass.Coefficients{Columns: c.Columns}.Minus(pass.Coefficients{Columns: p.pass.At.Columns})
	return p.Residual(step.Columns)
}

// pearson returns the χ² of some coefficients, or 0 if rounding could explain it.
func (p *problem) pearson(columns []dd.Float) float64 {
	residual := p.Residual(columns)
	squares := p.Gram.Quadratic(residual).Hi
	ofResponse := 5e-14 * (1 + p.pass.At.LargestEffects()) * math.Sqrt(p.Weight)
	if !(math.Sqrt(squares) > p.Rounding(residual)+ofResponse) {
		return 0
	}
	return squares
}

// parameters counts the coefficients and the effects that the problem tells apart.
func (p *problem) parameters() float64 {
	if p.projection == nil {
		return float64(p.Factor.Rank())
	}
	return float64(p.Factor.Rank() + p.projection.Rank - 1)
}

// equation returns the one that has the problem's directions, and some combination of linearised columns as its errors.
func (p *problem) equation(errors []dd.Float) estimate.Equation {
	return estimate.Equation{System: p.System, Directions: p.Factor.Basis, Errors: errors}
}
