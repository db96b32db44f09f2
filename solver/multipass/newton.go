package multipass

import (
	"math"

	"example.com/gramian/solver/absorb"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/refusal"
)

// newton is the method of a smooth loss: iteratively reweighted least squares.
type newton struct{ family.Smooth }

func (n newton) heldOutLoss() family.Linearisation { return family.Newton{Smooth: n.Smooth} }

func (n newton) minimise(f *fitter, estimator estimate.Estimator, near *optimum) (*optimum, error) {
	d := &descent{Smooth: n.Smooth, fitter: f, estimator: estimator}
	if near == nil {
		return d.minimise()
	}
	// Its last problem foretells most of the change, and along a path often all.
	foretold, err := near.problem.solve(f.ctx, estimator, near.Columns)
	if err != nil {
		return nil, err
	}
	if f.rough && d.stepLength(foretold.problem, foretold.Minus(foretold.problem.pass.At)) <= d.tolerance() {
		return foretold, nil
	}
	d.latest = foretold
	return d.minimise()
}

func (n newton) withoutSlopes(f *fitter) (*estimate.System, error) {
	null, err := n.minimise(f, estimate.Leading{Columns: f.plain.FirstSlope()}, nil)
	if err != nil {
		return nil, err
	}
	return null.problem.System, nil
}

func (n newton) record(f *fitter, estimator estimate.Estimator, r *Record) error {
	all := f.selected.Rows()
	d, found, err := n.fit(f, estimator)
	if err != nil {
		return err
	}
	n.Smooth = d.Smooth
	if err := d.expectInformation(found); err != nil {
		return err
	}
	loss, err := d.recordFit(found, all, r)
	if err != nil {
		return err
	}
	loss.Pearson = found.problem.pearson(found.Columns)
	if likelihood, ok := n.Smooth.(family.Likelihood); ok && !f.selected.Decayed() {
		loss.LogLikelihood = family.LogLikelihood(likelihood, d.null.saturated, loss.Deviance, f.plain.Weight)
	}
	if err := n.recordMeats(f, found, r); err != nil || !f.plan.Anova {
		return err
	}
	loss.Anova, err = n.anova(f, found)
	return err
}

// recordFit writes down what any fit of a family has, given how many rows there were before any was separated.
func (d *descent) recordFit(found *optimum, all int64, r *Record) (*LossFit, error) {
	if err := d.null.finish(d.fitter); err != nil {
		return nil, err
	}
	p := found.problem
	loss := d.newLossFit(found, p, r)
	_, dispersed := d.Smooth.(family.Dispersed)
	loss.Normal, loss.Variance, loss.Information = !dispersed, 1, p.Weighted()
	loss.Deviance, loss.NullDeviance, loss.Theta = p.deviance, d.null.deviance, d.theta
	if loss.Start != nil {
		loss.Start.NullIntercept, loss.Start.NullCurvature = d.null.intercept, d.null.curvature
	}
	if d.total < all {
		d.separation.Escapes, d.separation.Rows, d.separation.N = d.pass.Select.Escapes, all-d.total, d.plain.N
		d.separation.Islands = absorb.Islands(d.pass.Effects)
		loss.Separation = &d.separation
	}
	return loss, nil
}

// fit is minimise for a record: from any earlier fit, beside that of the intercept alone, and with any θ.
func (n newton) fit(f *fitter, estimator estimate.Estimator) (d *descent, found *optimum, err error) {
	d = n.descent(f, estimator)
	if found, err = d.minimiseFrom(f.warm); err == nil && d.theta > 0 {
		found, err = d.withTheta(found)
	}
	return d, found, err
}

// descent returns one that also fits the intercept alone, and starts from any earlier θ.
func (n newton) descent(f *fitter, estimator estimate.Estimator) *descent {
	d := &descent{Smooth: n.Smooth, fitter: f, estimator: estimator, null: &nullFit{Smooth: n.Smooth, hasIntercept: f.plain.FirstSlope() == 1}}
	if loss, ok := n.Smooth.(family.NegativeBinomial); ok {
		theta := loss.Theta()
		if f.warm != nil && f.warm.theta > 0 {
			theta = f.warm.theta
		}
		d.setTheta(theta)
	}
	return d
}

// useFisher reports whether the steps now go by the expected information, and did not before.
func (d *descent) useFisher() bool {
	loss, ok := d.Smooth.(family.NonCanonical)
	if !ok || d.expected != nil {
		return false
	}
	d.expected = loss.Expected()
	return true
}

// expectInformation gives an optimum the problem of Fisher's scoring, unless it has that.
func (d *descent) expectInformation(found *optimum) (err error) {
	if !d.useFisher() {
		return nil
	}
	found.problem = nil // or two systems would be in memory
	found.problem, err = d.linearise(found.Coefficients, false, 1, math.Inf(1))
	if err == nil && found.problem.System == nil {
		return refusal.New(refusal.NotConverged, "the %v fit has means too far from its responses to have errors", d.Smooth)
	}
	return err
}

// recordMeats takes the scores from the last problem, in whose directions the bread is the identity.
func (n newton) recordMeats(f *fitter, found *optimum, r *Record) error {
	if f.plan.Estimator.Traits().Shrinks {
		return nil
	}
	p := found.problem
	scores, err := f.scores(p, []estimate.Equation{p.equation(p.residualAt(found.Coefficients))})
	if err != nil {
		return err
	}
	if r.Meats, err = f.robustMeats(scores); err != nil || !f.selected.Decayed() {
		return err
	}
	decayed, err := f.classicalMeats(p, false)
	r.Meats = append(r.Meats, decayed...)
	return err
}

// anova fits the terms up to each in turn, and lists those that add a column, as R does.
func (n newton) anova(f *fitter, whole *optimum) (rows []AnovaRow, err error) {
	s := f.plain
	ends := []int{s.FirstSlope()}
	for _, j := range whole.problem.Factor.Kept[min(s.FirstSlope(), whole.problem.Factor.Rank()):] {
		if name := s.Model.Terms[s.Columns[j].ModelTerm].Name; len(rows) == 0 || rows[len(rows)-1].Term != name {
			rows, ends = append(rows, AnovaRow{Term: name}), append(ends, 0)
		}
		rows[len(rows)-1].DF++
		ends[len(rows)] = j + 1
	}
	deviances := make([]float64, len(ends))
	deviances[len(rows)] = whole.problem.deviance
	var near *optimum
	for i, end := range ends[:len(rows)] {
		if near, err = n.minimise(f, estimate.Leading{Columns: end}, near); err != nil {
			return nil, err
		}
		deviances[i] = near.problem.deviance
	}
	for i := range rows {
		rows[i].Deviance = max(deviances[i]-deviances[i+1], 0)
	}
	return rows, nil
}
