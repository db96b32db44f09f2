package infer

import (
	"math"
	"slices"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/dist"
	"example.com/gramian/solver/multipass"
)

// lossFit is what a fit under another loss has beside its estimate.
type lossFit struct {
	design.Loss
	iterations                            int
	deviance, nullDeviance, logLikelihood float64
	anova                                 []multipass.AnovaRow
	separation                            separation
}

// restoreLoss takes the fit that the record has.
func (r *read) restoreLoss(f *Fit, plain *estimate.System) error {
	found := r.record.Loss
	if found == nil || found.Columns != nil && !slices.Equal(found.Columns, plain.Names()) {
		return damaged("its coefficients")
	}
	system, err := r.lossSystem(plain)
	if err != nil {
		return err
	}
	estimator, err := r.chooseEstimator(system)
	if err != nil {
		return err
	}
	if f.estimate, err = system.Solve(r.ctx, estimate.Given{Estimator: estimator, Centred: found.Centred, Reported: found.Reported}); err != nil {
		return err
	}
	f.estimate.RSS = dd.New(math.NaN()) // the fit is not one of squares, and a 0 would pass for an exact fit
	l := f.loss
	l.iterations, l.anova = found.Iterations, found.Anova
	l.deviance, l.nullDeviance, l.logLikelihood = found.Deviance, found.NullDeviance, found.LogLikelihood
	if l.separation, err = newSeparation(found.Separation, plain, r.record); err != nil {
		return err
	}
	if r.plan.MinimumNorm && len(l.separation.Columns) > 0 { // no choice among the other rows' fits is near the limit
		f.estimate.Relations = system.Factor.Null
	}
	f.errors, err = r.lossUncertainty(f.estimate)
	return err
}

// lossSystem returns the one in whose directions the record's meats are.
func (r *read) lossSystem(plain *estimate.System) (*estimate.System, error) {
	found, p := r.record.Loss, r.plan
	if found.Information == nil {
		if p.Standardize {
			plain.Standardise()
		}
		return plain, nil
	}
	system, err := plain.Reweighed(r.ctx, *found.Information, false)
	if err != nil {
		return nil, err
	}
	if separated := found.Separation; separated != nil {
		system.Rows, system.N = system.Rows-separated.Rows, separated.N
	}
	if !p.Model.Absorbs() {
		return system, nil
	}
	effects := r.record.EffectsOf(p.Design, p.Model)
	if effects == nil {
		return nil, damaged("its absorbed effects")
	}
	return system, system.KeepEffects(effects)
}

// normalDF makes t normal, and F a chi-squared over its degrees of freedom, to the last bit.
const normalDF = 1e30

func (r *read) lossUncertainty(e *estimate.Estimate) (uncertainty, error) {
	found := r.record.Loss
	u := uncertainty{sigma: found.Scale, errorDF: max(e.N-e.Parameters, 0), unit: math.Sqrt(found.Variance), normal: found.Normal}
	u.df, u.variance = u.errorDF, spherical(u.unit)
	if found.Normal {
		u.df = normalDF
	}
	if found.Normal && found.Information != nil { // the iteration leaves about this much of scores that add up to 0
		u.noise = 1e-7 * math.Sqrt(max(found.Deviance, 0)/e.N)
	}
	var err error
	switch {
	case e.Shrinks && (!found.Normal || found.Information == nil), e.Factor.Rank() == 0:
		u.variance = spherical(math.NaN())
	case e.Shrinks:
	case u.df == 0:
		u.withhold(design.NoteNoResidualDF, noResidualDF)
	case !(found.Variance > 0):
		u.withholdForLoss(r.plan.Covariance, e.Design.Spec().Loss)
	case r.plan.Covariance == covariance.Classical:
		err = r.useClassicalMeat(&u, e.Equation(), found.Variance)
	default:
		err = r.useRobustMeat(&u, e.Equation())
	}
	u.setCritical(r.plan.ConfidenceLevel)
	return u, err
}

func (u *uncertainty) withholdForLoss(kind covariance.Kind, loss design.Loss) {
	u.withhold(design.NoteNoRobustErrors, "the residuals give no %v covariance under the %v loss: too many are tied, or a row has a leverage of 1", kind, loss)
}

// useClassicalMeat leaves the variance spherical if the record has no such meat.
func (r *read) useClassicalMeat(u *uncertainty, q estimate.Equation, variance float64) error {
	meat, err := r.meat(covariance.Classical, q)
	if meat == nil {
		return err
	}
	if len(meat.Matrix) == 0 {
		u.withholdForLoss(covariance.Classical, q.Design.Spec().Loss)
		return nil
	}
	u.variance = sandwich{scaled(meat, variance, q), u.noise}
	return nil
}

func (s *summariser) describeLoss() {
	e, l := s.estimate, s.loss
	s.Iterations, s.Deviance, s.NullDeviance = l.iterations, l.deviance, l.nullDeviance
	s.ResidualDF = s.errors.errorDF
	if !e.Shrinks {
		s.LogLikelihood = l.logLikelihood
		s.AIC = 2*e.Parameters - 2*l.logLikelihood
		s.BIC = math.Log(e.N)*e.Parameters - 2*l.logLikelihood
	}
	if s.plan.Anova {
		for _, row := range l.anova {
			df, nan := float64(row.DF), math.NaN()
			s.Anova = append(s.Anova, AnovaRow{
				Term: row.Term, DF: row.DF, Deviance: row.Deviance, FStatistic: nan, PValue: dist.FPValue(row.Deviance/df, df, normalDF),
			})
		}
	}
	s.noteDecay()
	s.describeSeparation()
}
