package multipass

import (
	"math"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/plan"
)

// squares is the method of the squared loss, whose first problem is its last.
type squares struct{}

func (squares) heldOutLoss() family.Linearisation { return family.Squared{} }

func (squares) minimise(f *fitter, estimator estimate.Estimator, near *optimum) (*optimum, error) {
	own, err := f.ownProblem()
	if err != nil {
		return nil, err
	}
	return own.solve(f.ctx, estimator, near.columns())
}

func (squares) withoutSlopes(f *fitter) (*estimate.System, error) {
	own, err := f.ownProblem()
	if err != nil {
		return nil, err
	}
	return own.System, nil
}

// record leaves the estimator to the read, which solves from the sums and the effects.
// So its meats are those of least squares, for a read that has no penalty.
func (squares) record(f *fitter, _ estimate.Estimator, r *Record) (err error) {
	if f.pass.Random.Terms != nil {
		found, err := pass.Run[*pass.LevelProducts](f.ctx, f.source, f.at(pass.Coefficients{}, family.Squared{}), pass.ByLevel{})
		if err != nil {
			return err
		}
		r.Random = f.randomSums(found)
	}
	if r.Meats, err = f.recordSquares(r); err != nil || !fitsOwnModelToo(f.plan) {
		return err
	}
	whole, err := f.ofOwnModel()
	if err != nil {
		return err
	}
	r.OwnMeats, err = whole.recordSquares(r)
	return err
}

// ofOwnModel returns the fitter of the design's own model, under the classical covariance.
func (f *fitter) ofOwnModel() (_ *fitter, err error) {
	d, whole, levels := f.plan.Design, *f, *f.levels
	if whole.plan, err = plan.New(d, plan.Options{Covariance: covariance.Classical}); err != nil {
		return nil, err
	}
	if whole.plain, err = estimate.NewSystem(f.ctx, d, d.Model, f.selected); err != nil {
		return nil, err
	}
	levels.by.Steps = false
	whole.levels, whole.effects, whole.own = &levels, nil, nil
	whole.pass = pass.Pass{Coding: whole.plain.Coding, Effects: levels.ownEffects}
	whole.startEffects()
	return &whole, nil
}

// recordSquares adds any effects to the record, and returns the meats.
func (f *fitter) recordSquares(r *Record) ([]covariance.Meat, error) {
	p := &problem{System: f.plain, pass: f.at(pass.Coefficients{}, family.Squared{})}
	if f.effects != nil {
		var err error
		if p, err = f.absorbSquares(r); err != nil {
			return nil, err
		}
	}
	e, err := p.Solve(f.ctx, estimate.LeastSquares{})
	if err != nil {
		return nil, err
	}
	scores, err := f.scores(p, e.Equations())
	if err != nil {
		return nil, err
	}
	meats, err := f.robustMeats(scores)
	if err != nil || !f.needsDecayedMeat() {
		return meats, err
	}
	decayed, err := scores.Classical(f.ctx, false)
	return append(meats, decayed...), err
}

// needsDecayedMeat reports whether a least-squares fit has decay and effects that its sums cannot take out.
func (f *fitter) needsDecayedMeat() bool {
	d := f.plan.Design
	return d.Spec().Loss == nil && f.selected.Decayed() && f.plan.Model.Absorbs() && !d.Summable()
}

// absorbSquares returns the problem in the system that a read will have.
func (f *fitter) absorbSquares(r *Record) (*problem, error) {
	p := f.at(pass.Coefficients{}, family.Squared{})
	if f.plan.Design.Summable() { // the sums take the labels out, and only the scores need the rows'
		projection, err := f.effects.Project(f.ctx, p, true, math.Inf(1))
		if err != nil {
			return nil, err
		}
		p.Absorbed = projection.Values()
		system, err := estimate.NewSystem(f.ctx, f.plan.Design, f.plan.Model, f.selected)
		return &problem{System: system, pass: p, projection: projection}, err
	}
	f.plain.ForgetBasis()
	found, err := f.sum(p, posing{exact: true, ceiling: math.Inf(1)})
	if err != nil {
		return nil, err
	}
	d, m, selected := f.plan.Design, f.plan.Model, f.selected
	selected.Effects = found.projection.Stored(f.levels.keys(m.Formula.Effects))
	selected.Effects.Within = found.products.Gram
	if m.Text != d.Model.Text {
		selected.Effects.Formula = m.Text
	}
	r.Effects = append(r.Effects, selected.Effects)
	found.System, err = estimate.NewSystem(f.ctx, d, m, selected)
	return &found.problem, err
}
