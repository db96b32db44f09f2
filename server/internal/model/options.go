package model

import (
	"cmp"
	"math"
	"time"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/hypothesis"
	"example.com/gramian/solver/plan"
)

// Options are the solver's, with a key for caches.
type Options struct {
	plan.Options
	// Key is equal for options that give the same fit.
	Key string
	// MaxStaleness is the age of the writes that an answer may lack.
	MaxStaleness time.Duration

	message *gramianv1.Options
}

var covariances = map[gramianv1.Covariance]covariance.Kind{
	gramianv1.Covariance_COVARIANCE_CLASSICAL:  covariance.Classical,
	gramianv1.Covariance_COVARIANCE_CLUSTER:    covariance.Cluster,
	gramianv1.Covariance_COVARIANCE_NEWEY_WEST: covariance.NeweyWest,
	gramianv1.Covariance_COVARIANCE_HC0:        covariance.HC0,
	gramianv1.Covariance_COVARIANCE_HC1:        covariance.HC1,
	gramianv1.Covariance_COVARIANCE_HC2:        covariance.HC2,
	gramianv1.Covariance_COVARIANCE_HC3:        covariance.HC3,
}

func newOptions(o *gramianv1.Options) Options {
	if o == nil {
		return Options{}
	}
	keyed := o
	if o.MaxStaleness != nil {
		keyed = proto.CloneOf(o)
		keyed.MaxStaleness = nil
	}
	key, _ := proto.MarshalOptions{Deterministic: true}.Marshal(keyed) // it was decoded, so it encodes
	var contrasts []hypothesis.Contrast
	for _, c := range o.GetContrasts() {
		contrasts = append(contrasts, hypothesis.Contrast{Name: c.GetName(), Weights: c.GetWeights(), Expression: c.GetExpression()})
	}
	var tests []hypothesis.Test
	for _, t := range o.GetTests() {
		tests = append(tests, hypothesis.Test{Name: t.GetName(), Hypotheses: t.GetHypotheses()})
	}
	var lags *int
	if o.Lags != nil {
		lags = new(int(o.GetLags()))
	}
	const century = 100 * 365 * 86400
	staleness := time.Duration(min(o.GetMaxStaleness(), century) * float64(time.Second))
	return Options{message: o, Key: string(key), MaxStaleness: staleness, Options: plan.Options{
		ConfidenceLevel:   o.GetConfidenceLevel(),
		Formula:           o.GetFormula(),
		Covariance:        covariances[o.GetCovariance()],
		Ridge:             o.GetRidge(),
		RidgeGCV:          o.GetRidgeGcv(),
		Lasso:             o.GetLasso(),
		LassoCV:           o.GetLassoCv(),
		OneStandardError:  o.GetOneStandardError(),
		Folds:             int(o.GetFolds()),
		Standardize:       o.GetStandardize(),
		Lags:              lags,
		L1Ratio:           o.L1Ratio,
		MinimumNorm:       o.GetMinimumNorm(),
		ColdStart:         o.GetColdStart(),
		Window:            o.GetWindow(),
		HalfLife:          o.GetHalfLife(),
		AsOf:              o.AsOf,
		Anova:             o.GetAnova(),
		Contrasts:         contrasts,
		Tests:             tests,
		CovarianceMatrix:  o.GetCovarianceMatrix(),
		VarianceInflation: o.GetVarianceInflation(),
		Eigenvalues:       o.GetEigenvalues(),
		CrossValidate:     o.GetCrossValidate(),
		MarginalEffects:   o.GetMarginalEffects(),
		PartialEffects:    o.GetPartialEffects(),
		Bounds:            solverBounds(o.GetBounds()),
		Lenient:           true, // a default may name a level that has yet to come, or has gone
	}}
}

func solverBounds(messages map[string]*gramianv1.Bounds) map[string]plan.Bounds {
	bounds := make(map[string]plan.Bounds, len(messages))
	for name, b := range messages {
		b = cmp.Or(b, &gramianv1.Bounds{})
		bounds[name] = plan.Bounds{Lower: b.Lower, Upper: b.Upper}
	}
	return bounds
}

// checkOptions refuses what would be lost on the way to the solver, which checks the rest.
func checkOptions(o *gramianv1.Options) error {
	if o == nil {
		return nil
	}
	if o.ConfidenceLevel != nil && o.GetConfidenceLevel() == 0 {
		return Errorf(BadOptions, "confidence_level must be between 0 and 1, such as 0.95, not 0").Naming("confidence_level")
	}
	if !(o.GetMaxStaleness() >= 0) {
		return Errorf(BadOptions, "max_staleness must be 0 or more seconds, not %v", o.GetMaxStaleness()).Naming("max_staleness")
	}
	return cmp.Or(checkSpecSize("the options", o), CheckEnum("covariance", o.GetCovariance()))
}

// Override returns a model's default options, with each that a read sets in its place.
func (o Options) Override(set *gramianv1.Options) (Options, error) {
	if set == nil {
		return o, nil
	}
	if err := checkOptions(set); err != nil {
		return Options{}, err
	}
	merged := &gramianv1.Options{}
	proto.Merge(merged, o.message)
	if len(set.GetContrasts()) > 0 {
		merged.Contrasts = nil
	}
	if len(set.GetTests()) > 0 {
		merged.Tests = nil
	}
	if len(set.GetBounds()) > 0 {
		merged.Bounds = nil
	}
	proto.Merge(merged, set)
	dropQualifiers(merged, set)
	// These have no zero with which to turn a default off.
	if math.IsInf(set.GetAsOf(), 1) {
		merged.AsOf = nil
	}
	if contrasts := set.GetContrasts(); len(contrasts) == 1 && proto.Size(contrasts[0]) == 0 {
		merged.Contrasts = nil
	}
	if tests := set.GetTests(); len(tests) == 1 && proto.Size(tests[0]) == 0 {
		merged.Tests = nil
	}
	if unnamed, ok := set.GetBounds()[""]; ok && len(set.GetBounds()) == 1 && proto.Size(unnamed) == 0 {
		merged.Bounds = nil
	}
	overridden := newOptions(merged)
	overridden.Lenient = len(set.GetContrasts())+len(set.GetTests())+len(set.GetBounds()) == 0
	return overridden, nil
}

// CovarianceMessage names a covariance as the API does.
func CovarianceMessage(c covariance.Kind) gramianv1.Covariance {
	for message, known := range covariances {
		if known == c {
			return message
		}
	}
	return gramianv1.Covariance_COVARIANCE_UNSPECIFIED
}

// OptionsInForce returns the options that a read of a model with this spec uses.
func OptionsInForce(spec *gramianv1.ModelSpec, set *gramianv1.Options) (*gramianv1.Options, error) {
	set, err := ReadOptions(spec, set)
	if err != nil {
		return nil, err
	}
	merged, err := newOptions(spec.GetOptions()).Override(set)
	return merged.message, err
}

// forPredict leaves out what only adds to a summary, so that a prediction
// neither pays for it nor fails with it.
func (o Options) forPredict() Options {
	if o.message == nil {
		return o
	}
	m := proto.CloneOf(o.message)
	m.Anova = nil
	m.Contrasts = nil
	m.Tests = nil
	m.CovarianceMatrix = nil
	m.VarianceInflation = nil
	m.Eigenvalues = nil
	m.CrossValidate = nil
	m.MarginalEffects = nil
	m.PartialEffects = nil
	if !m.GetLassoCv() {
		m.Folds = nil
	}
	return newOptions(m)
}

// dropQualifiers drops the defaults that only qualify an option which a read has turned off.
func dropQualifiers(merged, set *gramianv1.Options) {
	lasso := merged.GetLasso() > 0 || merged.GetLassoCv()
	if !lasso {
		merged.L1Ratio = set.L1Ratio
	}
	if !merged.GetLassoCv() {
		merged.OneStandardError = set.OneStandardError
	}
	if !merged.GetLassoCv() && !merged.GetCrossValidate() {
		merged.Folds = set.Folds
	}
	if merged.GetRidge() == 0 {
		merged.ColdStart = set.ColdStart
	}
	if !lasso && merged.GetRidge() == 0 && !merged.GetRidgeGcv() {
		merged.Standardize = set.Standardize
	}
	if merged.GetCovariance() != gramianv1.Covariance_COVARIANCE_NEWEY_WEST {
		merged.Lags = set.Lags
	}
}
