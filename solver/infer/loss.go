package infer

import (
	"math"
	"slices"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/dist"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/note"
)

// lossFit is what a fit under another loss has beside its estimate.
type lossFit struct {
	design.Loss                           // at any θ that was fitted
	iterations                            int
	deviance, nullDeviance, logLikelihood float64
	theta, pearson                        float64 // θ, or 0, and the χ² for each degree of freedom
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
	if err := r.sumRandom(system); err != nil {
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
	l.pearson = r.meanPearson(f.estimate)
	if loss, ok := l.Loss.(family.NegativeBinomial); ok {
		l.Loss, l.theta = loss.At(found.Theta), found.Theta
	}
	if l.separation, err = newSeparation(found.Separation, plain, r.record); err != nil {
		return err
	}
	if (r.plan.MinimumNorm || f.estimate.OnlyBounds) && len(l.separation.Columns) > 0 { // no choice among the other rows' fits is near the limit
		f.estimate.Relations = system.Factor.Null
	}
	if f.estimate.Mixed != nil {
		f.errors = r.mixedUncertainty(f.estimate)
		return nil
	}
	f.errors, err = r.lossUncertainty(f.estimate, l)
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

// meanPearson is Pearson's estimate of the dispersion.
func (r *read) meanPearson(e *estimate.Estimate) float64 {
	df := e.N - e.Parameters
	if !(df > 0) {
		return math.NaN()
	}
	if e.Decayed { // from the effective rows to the decayed ones
		df *= r.parts.Observations(2) / r.parts.Observations(1)
	}
	return r.record.Loss.Pearson / df
}

func (l *lossFit) dispersed() bool {
	_, ok := l.Loss.(family.Dispersed)
	return ok
}

func (r *read) lossUncertainty(e *estimate.Estimate, l *lossFit) (uncertainty, error) {
	found, variance := r.record.Loss, r.record.Loss.Variance
	if l.dispersed() {
		variance = l.pearson
	}
	informed := (found.Normal || l.dispersed()) && found.Information != nil
	u := uncertainty{sigma: found.Scale, errorDF: max(e.N-e.Parameters, 0), unit: math.Sqrt(variance), normal: found.Normal}
	u.df, u.variance = u.errorDF, spherical(u.unit)
	if found.Normal {
		u.df = normalDF
	}
	if informed { // the iteration leaves about this much of scores that add up to 0
		u.noise = 1e-7 * math.Sqrt(max(found.Deviance, 0)/e.N)
	}
	var err error
	switch {
	case e.Shrinks && !informed, e.Factor.Rank() == 0:
		u.variance = spherical(math.NaN())
	case e.Shrinks:
	case u.df == 0:
		u.withhold(note.NoResidualDF, noResidualDF)
	case l.dispersed() && variance == 0:
		u.notes.Add(note.ExactFit, "the fit is exact to rounding, so there are no tests and no likelihood")
	case !(variance > 0):
		u.withholdForLoss(r.plan.Covariance, e.Design.Spec().Loss)
	case r.plan.Covariance == covariance.Classical:
		err = r.useClassicalMeat(&u, e.Equation(), variance)
	default:
		err = r.useRobustMeat(&u, e.Equation())
	}
	u.setCritical(r.plan.ConfidenceLevel)
	return u, err
}

func (u *uncertainty) withholdForLoss(kind covariance.Kind, loss design.Loss) {
	u.withhold(note.NoRobustErrors, "the residuals give no %v covariance under the %v loss: too many are tied, or a row has a leverage of 1", kind, loss)
}

// useClassicalMeat leaves the variance spherical if the record has no such meat.
func (r *read) useClassicalMeat(u *uncertainty, q estimate.Equation, variance float64) error {
	meat, err := r.meat(covariance.Classical, q)
	if meat == nil || err != nil {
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
	if l.nullDeviance > 0 {
		s.PseudoRSquared = 1 - l.deviance/l.nullDeviance
	}
	s.ResidualDF = s.errors.errorDF
	parameters := e.Parameters
	switch {
	case l.dispersed():
		s.Dispersion, parameters = l.pearson, parameters+1
	case l.theta > 0:
		s.Theta, parameters = l.theta, parameters+1
	}
	if !e.Shrinks && s.Dispersion != 0 {
		s.LogLikelihood = l.logLikelihood
		s.AIC = 2*parameters - 2*l.logLikelihood
		s.BIC = math.Log(e.N)*parameters - 2*l.logLikelihood
	}
	if s.plan.Anova {
		s.listDeviances()
	}
	s.noteDispersion()
	s.noteDecay()
	s.describeSeparation()
}

// listDeviances tests each by χ² or, if the dispersion is estimated, by F.
func (s *summariser) listDeviances() {
	for _, found := range s.loss.anova {
		df := float64(found.DF)
		row := AnovaRow{Term: found.Term, DF: found.DF, Deviance: found.Deviance, FStatistic: math.NaN()}
		row.PValue = dist.FPValue(row.Deviance/df, df, normalDF)
		if s.Dispersion > 0 {
			row.FStatistic = row.Deviance / df / s.Dispersion
		}
		if s.loss.dispersed() {
			row.PValue = dist.FPValue(row.FStatistic, df, s.ResidualDF)
		}
		s.Anova = append(s.Anova, row)
	}
}

func (s *summariser) noteDispersion() {
	// Less would widen the errors by under a tenth, or could be chance.
	const leastDispersion, level = 1.2, 0.001
	l := s.loss
	_, poisson := l.Loss.(family.Poisson)
	switch {
	case math.IsInf(l.theta, 1):
		s.Notes.Add(note.PoissonLimit, "the counts vary no more than Poisson's, so theta is infinite and this is the Poisson fit")
	case !poisson || s.Covariance != covariance.Classical || !s.estimate.HasStdErrors:
	case l.pearson > leastDispersion && dist.FPValue(l.pearson, s.ResidualDF, normalDF) < level:
		other := ", or a robust covariance"
		if s.estimate.Mixed != nil {
			other = ""
		}
		s.Notes.Add(note.Overdispersed, "the counts vary %.3g times as much as Poisson's, so the standard errors and p-values are too small; "+
			"use the quasi-Poisson or the negative binomial loss%s", l.pearson, other)
	}
}
