package infer

import (
	"cmp"
	"math"
	"time"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
)

// Options say how to read a sum. The zero value is ordinary least squares on
// all the rows.
type Options struct {
	// ConfidenceLevel is the coverage of intervals; 0 means 0.95.
	ConfidenceLevel float64
	// Formula is a sub-model: the response, or a numeric term, on some of the terms.
	Formula string
	// Covariance is, when nil, Cluster for a spec with ClusterBy and else Classical.
	Covariance Covariance
	// Lags is how many steps NeweyWest looks back; nil means floor(4·(steps/100)^(2/9)).
	Lags *int

	// At most one of Ridge, RidgeGCV, Lasso, LassoCV and MinimumNorm may be set. The
	// objectives are scikit-learn's: on the coefficients as reported, with the
	// intercept unpenalised and the columns unscaled.

	// Ridge minimises RSS + Ridge·‖w‖².
	Ridge float64
	// RidgeGCV chooses Ridge by generalised cross-validation.
	RidgeGCV bool
	// Lasso minimises RSS/2n + Lasso·(L1Ratio·‖w‖₁ + (1 − L1Ratio)·‖w‖²/2).
	Lasso float64
	// LassoCV chooses Lasso by predicting each partition label from the others.
	LassoCV bool
	// Standardize penalises each slope times its column's standard deviation.
	Standardize bool
	// L1Ratio is 1 when nil.
	L1Ratio *float64
	// MinimumNorm gives the shortest slope vector among the least-squares solutions.
	MinimumNorm bool
	// ColdStart, under Ridge, answers from the prior for a level without rows.
	// A store does the same for a group, by solving no parts. The intercept is
	// then penalised too, and a factor without a declared reference has none.
	ColdStart bool

	// Window keeps the last Window/Step steps; 0 means all.
	Window float64
	// HalfLife halves a step's weight for each HalfLife of its age; 0 means no decay.
	HalfLife float64
	// AsOf ends the read with the step that holds it; nil means the newest.
	AsOf *float64
	// Now is the clock of Time.EpochSeconds; zero means the present.
	Now time.Time

	// These add to the Summary.
	Anova             bool
	Contrasts         []Contrast
	Tests             []Test
	CovarianceMatrix  bool
	VarianceInflation bool
	Eigenvalues       bool
	CrossValidate     bool

	// Lenient gives a note, in place of an error, to a contrast or a test that
	// names a coefficient which the fit lacks.
	Lenient bool
}

// Steps returns the window that the options put on a design's time.
func (o Options) Steps(d *design.Design) estimate.Window {
	return estimate.Window{Time: d.Spec().Time, Length: o.Window, HalfLife: o.HalfLife, AsOf: o.AsOf, Now: o.Now}
}

func (o Options) covariance() Covariance { return cmp.Or(o.Covariance, Classical) }

func (o Options) l1Ratio() float64 { return *cmp.Or(o.L1Ratio, new(1.0)) }

// withDefaults clusters the errors of a spec with ClusterBy, if the estimator has any.
func (o Options) withDefaults(d *design.Design) Options {
	if o.Covariance == nil && len(d.Spec().ClusterBy) > 0 && o.estimator().Traits().HasStdErrors {
		o.Covariance = Cluster
	}
	return o
}

// estimators lists all that the options ask for.
func (o Options) estimators() (asked []estimate.Estimator) {
	if o.Ridge > 0 {
		asked = append(asked, estimate.Ridge{Penalty: o.Ridge, Intercept: o.ColdStart})
	}
	if o.RidgeGCV {
		asked = append(asked, estimate.RidgeGCV{})
	}
	if o.Lasso > 0 {
		asked = append(asked, estimate.Lasso{Penalty: o.Lasso, L1Ratio: o.l1Ratio()})
	}
	if o.LassoCV {
		asked = append(asked, estimate.LassoCV{L1Ratio: o.l1Ratio()})
	}
	if o.MinimumNorm {
		asked = append(asked, estimate.MinimumNorm{})
	}
	return asked
}

func (o Options) estimator() estimate.Estimator {
	if asked := o.estimators(); len(asked) > 0 {
		return asked[0]
	}
	return estimate.LeastSquares{}
}

// Check refuses options that no rows could make good: those that are out of
// range, cannot be combined or, unless Lenient, name what the formula does not have.
func (o Options) Check(d *design.Design) error {
	m, err := o.model(d)
	if err != nil {
		return err
	}
	hypotheses, err := o.hypotheses(m, nil)
	if err != nil || o.Lenient {
		return err
	}
	for _, h := range hypotheses {
		for _, name := range h.names() {
			// Until the columns have their types, only a word that the formula lacks is surely no coefficient.
			decided := d.Settled() || h.advice != "" && couldBeLabel(m, name)
			if decided && !m.CouldHave(name) {
				return design.Refuse(design.BadOptions, "%s names %q, which is not a coefficient of %s%s", h.source, name, m.Text, h.advice)
			}
		}
	}
	return nil
}

// CheckDefaults is Check for options that are to become a model's own. It also
// refuses those that a read would answer only with a note.
func (o Options) CheckDefaults(d *design.Design) error {
	if o.ignoresClusters(d.Spec()) {
		return design.Refuse(design.BadOptions, "%s has no standard errors to cluster; leave out cluster_by, or set the covariance to classical",
			o.estimator().Traits().Name)
	}
	o.Lenient = false
	return o.Check(d)
}

// ignoresClusters reports whether the estimator leaves a spec's clusters unused, when no covariance says to.
func (o Options) ignoresClusters(spec design.Spec) bool {
	return o.Covariance == nil && len(spec.ClusterBy) > 0 && !o.estimator().Traits().HasStdErrors
}

// model checks the options and returns the model that they solve.
func (o Options) model(d *design.Design) (*design.Model, error) {
	if err := o.checkRanges(); err != nil {
		return nil, err
	}
	if err := o.checkFrozen(d); err != nil {
		return nil, err
	}
	m := d.Model
	if o.Formula != "" {
		var err error
		if m, err = d.SubModel(o.Formula); err != nil {
			return nil, err
		}
	}
	if o.ColdStart {
		m = d.WithFixedReferences(m)
	}
	return m, o.withDefaults(d).checkCombination(d.Spec(), m)
}

func (o Options) checkRanges() error {
	for _, option := range [...]struct {
		name  string
		value float64
	}{{"ridge", o.Ridge}, {"lasso", o.Lasso}, {"window", o.Window}, {"half_life", o.HalfLife}} {
		if !(option.value >= 0 && option.value <= design.MaxValue) {
			return design.Refuse(design.BadOptions, "%s must be from 0 to %g, not %v", option.name, design.MaxValue, option.value)
		}
	}
	switch {
	case !(o.ConfidenceLevel >= 0 && o.ConfidenceLevel < 1):
		return design.Refuse(design.BadOptions, "confidence_level must be between 0 and 1, such as 0.95, not %v", o.ConfidenceLevel)
	case o.L1Ratio != nil && !(*o.L1Ratio >= 0 && *o.L1Ratio <= 1):
		return design.Refuse(design.BadOptions, "l1_ratio must be from 0 to 1, not %v", *o.L1Ratio)
	case o.LassoCV && o.l1Ratio() == 0:
		return design.Refuse(design.BadOptions, "lasso_cv needs an l1_ratio above 0; ridge_gcv chooses a ridge penalty")
	case o.Lags != nil && (*o.Lags < 0 || *o.Lags > math.MaxInt32):
		return design.Refuse(design.BadOptions, "lags must be 0 or more, not %d", *o.Lags)
	case o.AsOf != nil && !finite(*o.AsOf):
		return design.Refuse(design.BadOptions, "as_of must be finite, not %v", *o.AsOf)
	}
	return nil
}

// setting is an option, or a part of the spec, by the name that users know.
type setting struct {
	name string
	on   bool
}

func firstOn(settings ...setting) setting {
	for _, s := range settings {
		if s.on {
			return s
		}
	}
	return setting{}
}

func (o Options) checkCombination(spec design.Spec, m *design.Model) error {
	if asked := o.estimators(); len(asked) > 1 {
		return design.Refuse(design.BadOptions, "%s cannot be combined with %s", asked[0].Traits().Name, asked[1].Traits().Name)
	}
	if err := o.covariance().check(spec); err != nil {
		return err
	}
	var (
		traits        = o.estimator().Traits()
		window, decay = setting{"window", o.Window > 0}, setting{"half_life", o.HalfLife > 0}
		anova, folds  = setting{"anova", o.Anova}, firstOn(setting{"cross_validate", o.CrossValidate}, setting{"lasso_cv", o.LassoCV})
		robust        = setting{"a robust covariance", o.covariance() != Classical}
		inference     = firstOn(robust, setting{"contrasts", len(o.Contrasts) > 0}, setting{"tests", len(o.Tests) > 0},
			setting{"covariance_matrix", o.CovarianceMatrix && !traits.HasPrior})
		coldStart = setting{"cold_start", o.ColdStart}
	)
	for _, pair := range [...][2]setting{
		{firstOn(window, decay, setting{"as_of", o.AsOf != nil}), {"a spec with time", spec.Time.Column != ""}},
		{{"lags", o.Lags != nil}, {"the Newey-West covariance", o.Covariance == NeweyWest}},
		{{"standardize", o.Standardize}, {"a penalty", traits.Shrinks}},
		{folds, {"a spec with partition_by", spec.PartitionBy != ""}},
		{{"l1_ratio", o.L1Ratio != nil}, {"lasso", o.Lasso > 0 || o.LassoCV}},
		{coldStart, {"ridge", o.Ridge > 0}},
	} {
		if pair[0].on && !pair[1].on {
			return design.Refuse(design.BadOptions, "%s needs %s", pair[0].name, pair[1].name)
		}
	}
	for _, pair := range [...][2]setting{
		{{traits.Name, !traits.HasStdErrors}, inference},
		{anova, firstOn(setting{traits.Name, traits.Shrinks}, decay, robust)},
		{{o.covariance().String(), o.covariance().NeedsRows()}, decay},
		{{"instruments", m.Instrumented()}, firstOn(setting{traits.Name, !traits.HasStdErrors}, anova, setting{o.covariance().String(), o.Covariance == HC2 || o.Covariance == HC3})},
		{{"standardize", o.Standardize}, {"cold_start", o.ColdStart}},
		{{"an absorbed effect", m.Absorbs()}, firstOn(decay, folds, coldStart)},
	} {
		if pair[0].on && pair[1].on {
			return design.Refuse(design.BadOptions, "%s cannot be combined with %s", pair[0].name, pair[1].name)
		}
	}
	if steps := o.Window / spec.Time.Step; window.on && !(steps > 0.5 && math.Abs(steps-math.Round(steps)) <= 1e-9*steps) {
		return design.Refuse(design.BadOptions, "window %v must be a multiple of the time step, %v", o.Window, spec.Time.Step)
	}
	return nil
}
