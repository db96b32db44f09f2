package plan

import (
	"cmp"
	"math"
	"time"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/hypothesis"
	"example.com/gramian/solver/refusal"
)

// Options say how to read a sum. The zero value is ordinary least squares on
// all the rows.
type Options struct {
	// ConfidenceLevel is the coverage of intervals; 0 means 0.95.
	ConfidenceLevel float64
	// Formula is a sub-model: the response, or a numeric term, on some of the terms.
	Formula string
	// Covariance is by default Cluster for a spec with ClusterBy, and else Classical.
	Covariance covariance.Kind
	// Lags is how many steps NeweyWest looks back; nil means floor(4·(steps/100)^(2/9)).
	Lags *int

	// At most one of Ridge, RidgeGCV, Lasso, LassoCV and MinimumNorm may be set. The
	// objectives are scikit-learn's: on the coefficients as reported, with the
	// intercept unpenalised and the columns unscaled. Under another loss, the deviance stands for the RSS.

	// Ridge minimises RSS + Ridge·‖w‖².
	Ridge float64
	// RidgeGCV chooses Ridge by generalised cross-validation.
	RidgeGCV bool
	// Lasso minimises RSS/2n + Lasso·(L1Ratio·‖w‖₁ + (1 − L1Ratio)·‖w‖²/2).
	Lasso float64
	// LassoCV chooses Lasso by predicting each fold from the others.
	LassoCV bool
	// OneStandardError makes that the greatest whose error is within one standard error of the least.
	OneStandardError bool
	// Folds is how many to draw from the rows; 0 means the partition's labels or, without those, 10.
	Folds int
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
	// Bounds keep coefficients within limits, by the name of a coefficient or of its term. A coefficient's
	// own take the place of its term's. They combine with Ridge, Lasso and LassoCV.
	Bounds map[string]Bounds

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
	Contrasts         []hypothesis.Contrast
	Tests             []hypothesis.Test
	CovarianceMatrix  bool
	VarianceInflation bool
	Eigenvalues       bool
	CrossValidate     bool
	MarginalEffects   bool
	PartialEffects    bool

	// Lenient gives a note, in place of an error, to a contrast, a test or a bound that
	// names a coefficient which the fit lacks.
	Lenient bool
}

const (
	defaultFolds = 10
	mostFolds    = 1000
)

// Steps returns the window that the options put on a design's time.
func (o Options) Steps(d *design.Design) estimate.Window {
	return estimate.Window{Time: d.Spec().Time, Length: o.Window, HalfLife: o.HalfLife, AsOf: o.AsOf, Now: o.Now}
}

func (o Options) l1Ratio() float64 { return *cmp.Or(o.L1Ratio, new(1.0)) }

// drawnFolds returns how many folds to draw from the rows, if any.
func (o Options) drawnFolds(spec design.Spec) int {
	switch {
	case !o.CrossValidate && !o.LassoCV:
		return 0
	case spec.PartitionBy != "":
		return o.Folds
	}
	return cmp.Or(o.Folds, defaultFolds)
}

// estimator returns the first that the options ask for.
func (o Options) estimator() estimate.Estimator {
	switch {
	case o.Ridge > 0:
		return estimate.Ridge{Penalty: o.Ridge, Intercept: o.ColdStart}
	case o.RidgeGCV:
		return estimate.RidgeGCV{}
	case o.Lasso > 0:
		return estimate.Lasso{Penalty: o.Lasso, L1Ratio: o.l1Ratio()}
	case o.LassoCV:
		return estimate.LassoCV{L1Ratio: o.l1Ratio(), OneStandardError: o.OneStandardError}
	case o.MinimumNorm:
		return estimate.MinimumNorm{}
	}
	return estimate.LeastSquares{}
}

func (o Options) checkRanges() error {
	for _, option := range [...]struct {
		name  refusal.Setting
		value float64
	}{{"ridge", o.Ridge}, {"lasso", o.Lasso}, {"window", o.Window}, {"half_life", o.HalfLife}} {
		if !(option.value >= 0 && option.value <= design.MaxValue) {
			return refusal.New(refusal.BadOptions, "%s must be from 0 to %g, not %v", option.name, design.MaxValue, option.value)
		}
	}
	switch {
	case !(o.ConfidenceLevel >= 0 && o.ConfidenceLevel < 1):
		return refusal.New(refusal.BadOptions, "%s must be between 0 and 1, such as 0.95, not %v", refusal.Setting("confidence_level"), o.ConfidenceLevel)
	case o.L1Ratio != nil && !(*o.L1Ratio >= 0 && *o.L1Ratio <= 1):
		return refusal.New(refusal.BadOptions, "%s must be from 0 to 1, not %v", refusal.Setting("l1_ratio"), *o.L1Ratio)
	case o.LassoCV && o.l1Ratio() == 0:
		return refusal.New(refusal.BadOptions, "%s needs an %s above 0; %s chooses a ridge penalty",
			refusal.Setting("lasso_cv"), refusal.Setting("l1_ratio"), refusal.Setting("ridge_gcv"))
	case o.Lags != nil && (*o.Lags < 0 || *o.Lags > math.MaxInt32):
		return refusal.New(refusal.BadOptions, "lags must be 0 or more, not %d", *o.Lags)
	case o.Folds != 0 && (o.Folds < 2 || o.Folds > mostFolds):
		return refusal.New(refusal.BadOptions, "folds must be from 2 to %d, not %d", mostFolds, o.Folds)
	case !o.Covariance.Known():
		return refusal.New(refusal.BadOptions, "covariance %d is unknown", int(o.Covariance))
	case o.AsOf != nil && !(math.Abs(*o.AsOf) <= math.MaxFloat64):
		return refusal.New(refusal.BadOptions, "%s must be finite, not %v", refusal.Setting("as_of"), *o.AsOf)
	}
	return o.checkBounds()
}

var (
	specWithClusters = refusal.Say("a spec with %s or %s", refusal.Setting("cluster_by"), refusal.Setting("partition_by"))
	anyValidation    = refusal.Say("%s or %s", refusal.Setting("cross_validate"), refusal.Setting("lasso_cv"))
)

// checkQualifiers refuses an option that qualifies something which is not there.
func (o Options) checkQualifiers(spec design.Spec) error {
	timed, lasso := spec.Time.Column != "", o.Lasso > 0 || o.LassoCV
	for _, q := range [...]struct {
		option any // text, a Setting or a Phrase
		set    bool
		needs  any
		has    bool
	}{
		{"the cluster covariance", o.Covariance == covariance.Cluster, specWithClusters, len(spec.Clusters()) > 0},
		{"the Newey-West covariance", o.Covariance == covariance.NeweyWest, "a spec with time", timed},
		{"window", o.Window > 0, "a spec with time", timed},
		{refusal.Setting("half_life"), o.HalfLife > 0, "a spec with time", timed},
		{refusal.Setting("as_of"), o.AsOf != nil, "a spec with time", timed},
		{"lags", o.Lags != nil, "the Newey-West covariance", o.Covariance == covariance.NeweyWest},
		{"standardize", o.Standardize, "a penalty", lasso || o.Ridge > 0 || o.RidgeGCV},
		{refusal.Setting("l1_ratio"), o.L1Ratio != nil, "lasso", lasso},
		{refusal.Setting("one_standard_error"), o.OneStandardError, refusal.Setting("lasso_cv"), o.LassoCV},
		{"folds", o.Folds > 0, anyValidation, o.CrossValidate || o.LassoCV},
		{refusal.Setting("cold_start"), o.ColdStart, "ridge", o.Ridge > 0},
	} {
		if q.set && !q.has {
			return refusal.New(refusal.BadOptions, "%s needs %s", q.option, q.needs)
		}
	}
	steps := o.Window / spec.Time.Step
	if o.Window > 0 && !(steps > 0.5 && math.Abs(steps-math.Round(steps)) <= 1e-9*steps) {
		return refusal.New(refusal.BadOptions, "window %v must be a multiple of the time step, %v", o.Window, spec.Time.Step)
	}
	return nil
}
