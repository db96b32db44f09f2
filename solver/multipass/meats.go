package multipass

import (
	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/estimate"
)

// needsEffectLeverages reports whether some covariance of the fit needs what its effects give each row.
func (f *fitter) needsEffectLeverages() bool {
	return f.plan.Model.Absorbs() && f.plan.Covariance.LeveragePower() > 0 || f.needsDecayedMeat()
}

// scores returns those of some equations in the linearised columns of a problem.
func (f *fitter) scores(p *problem, equations []estimate.Equation) (_ *covariance.Rows, err error) {
	rows := &covariance.Rows{Source: f.source, Pass: p.pass, Bread: p.System, Equations: equations, Kept: f.kept, Several: f.levels.Several}
	if f.needsEffectLeverages() {
		rows.EffectLeverages, err = p.projection.Leverages(f.ctx)
	}
	return rows, err
}

// wantsRobustMeats reports whether robustMeats gives any.
func (f *fitter) wantsRobustMeats() bool {
	return len(f.levels.clusters) > 0 || f.levels.by.Steps || f.plan.Covariance.ByRow()
}

// robustMeats returns those of the clusters, and of the covariance that is asked for, unless sums give them.
func (f *fitter) robustMeats(scores *covariance.Rows) (meats []covariance.Meat, err error) {
	if len(f.levels.clusters) > 0 {
		if meats, err = scores.Clusters(f.ctx, f.levels.clusters); err != nil {
			return nil, err
		}
	}
	var asked []covariance.Meat
	switch kind := f.plan.Covariance; {
	case kind.ByRow():
		asked, err = scores.HC(f.ctx, kind)
	case f.levels.by.Steps:
		decays := make([]float64, len(f.levels.StepList))
		for i, step := range f.levels.StepList {
			decays[i] = f.selected.Decay(step)
		}
		asked, err = scores.NeweyWest(f.ctx, f.levels.Steps, decays, f.plan.Lags)
	}
	return append(meats, asked...), err
}

// enclosedMeats is robustMeats for a loss that is read in the directions of the rows'
// own problem, where its bread is not the identity. The bread's pass is at the optimum.
func (f *fitter) enclosedMeats(own, bread *problem, others []covariance.Meat) ([]covariance.Meat, error) {
	scores, err := f.scores(bread, []estimate.Equation{own.equation(bread.Residual(nil))})
	if err != nil {
		return nil, err
	}
	meats, err := f.robustMeats(scores)
	if err != nil {
		return nil, err
	}
	matrix, err := bread.Gram.GramOf(f.ctx, own.Factor.Basis)
	if err != nil {
		return nil, err
	}
	meats = append(meats, others...)
	covariance.Enclose(meats, matrix)
	return meats, nil
}

// classicalMeats returns that of a problem's working weights, in its own directions.
func (f *fitter) classicalMeats(p *problem, timesPrecision bool) ([]covariance.Meat, error) {
	scores := covariance.Rows{Source: f.source, Pass: p.pass, Equations: []estimate.Equation{p.equation(nil)}}
	return scores.Classical(f.ctx, timesPrecision)
}
