package plan

import (
	"math"
	"math/bits"
	"slices"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/refusal"
)

// feature is a set of the things that a fit or a call can ask for.
type feature uint64

const (
	ridge feature = 1 << iota
	ridgeGCV
	lasso
	lassoCV
	minimumNorm
	bounds
	elasticNet
	standardize
	coldStart
	decay
	robust
	leveragedHC
	unusedClusters
	anova
	contrasts
	tests
	covarianceMatrix
	foldsOfRows
	drawnFolds
	keptRows
	foldsOfEffect
	effect
	severalEffects
	instruments
	randomTerm
	randomSlope
	smooth
	averageEffects
	crossValidate
	scaledResponse
	otherResponse
	likelihood
	huber
	quantile

	// These are a call's.
	onSpark
	clusteredFit
	clusteredIntervals
	intervals
	predictionIntervals
	diagnose
	diagnoseHC
	diagnoseLeveragedHC

	penalty   = ridge | ridgeGCV | lasso | lassoCV
	estimator = penalty | minimumNorm
	otherLoss = likelihood | huber | quantile
	mixed     = randomTerm | smooth
	ofSpec    = otherLoss | effect | instruments | scaledResponse | mixed
)

// featureNames are those that users know.
var featureNames = map[feature]string{
	ridge: "ridge", ridgeGCV: "ridge_gcv", lasso: "lasso", lassoCV: "lasso_cv", minimumNorm: "minimum_norm", bounds: "bounds",
	elasticNet: "an l1_ratio under 1", standardize: "standardize", coldStart: "cold_start", decay: "half_life",
	robust: "a robust covariance", leveragedHC: "HC2 or HC3", unusedClusters: "a penalty, bounds or minimum_norm",
	anova: "anova", contrasts: "contrasts", tests: "tests", covarianceMatrix: "covariance_matrix",
	foldsOfRows: "cross-validation by passes over the rows", foldsOfEffect: "cross-validation over its own levels",
	drawnFolds: "folds that are drawn", keptRows: "keep_rows", onSpark: "Spark",
	effect: "an absorbed effect", severalEffects: "several absorbed effects", instruments: "instruments",
	randomTerm: "a random term", randomSlope: "a random slope", smooth: "a smooth", averageEffects: "marginal_effects", crossValidate: "cross_validate",
	scaledResponse: "a centred or scaled response", otherResponse: "a sub-model of another response",
	likelihood: "a family of glm", huber: "the Huber loss", quantile: "the quantile loss",
	clusteredFit: "cluster_by in a fit", clusteredIntervals: "cluster_by in an interval", intervals: "an interval", predictionIntervals: "a prediction interval",
	diagnose: "Diagnose", diagnoseHC: "an HC covariance in Diagnose", diagnoseLeveragedHC: "HC2 or HC3 in Diagnose",
}

// featureSettings are the settings in those names.
var featureSettings = map[feature][]refusal.Setting{
	ridgeGCV: {"ridge_gcv"}, lassoCV: {"lasso_cv"}, minimumNorm: {"minimum_norm"}, elasticNet: {"l1_ratio"}, coldStart: {"cold_start"},
	averageEffects: {marginalEffects}, crossValidate: {"cross_validate"}, decay: {"half_life"}, covarianceMatrix: {"covariance_matrix"},
	keptRows: {"keep_rows"}, bounds: {"bounds"}, unusedClusters: {"bounds", "minimum_norm"}, clusteredFit: {"cluster_by"}, clusteredIntervals: {"cluster_by"},
}

// first returns the lowest of the set.
func (f feature) first() feature { return 1 << bits.TrailingZeros64(uint64(f)) }

func (p *Plan) findFeatures() (found feature) {
	has := func(f feature, on bool) {
		if on {
			found |= f
		}
	}
	spec, effects := p.Design.Spec(), p.Model.Formula.Effects
	has(ridge, p.Ridge > 0)
	has(ridgeGCV, p.RidgeGCV)
	has(lasso, p.Lasso > 0)
	has(lassoCV, p.LassoCV)
	has(minimumNorm, p.MinimumNorm)
	has(bounds, p.bounded())
	has(elasticNet, p.L1Ratio != nil && *p.L1Ratio < 1)
	has(standardize, p.Standardize)
	has(coldStart, p.ColdStart)
	has(decay, p.HalfLife > 0)
	has(robust, p.Covariance != covariance.Classical)
	has(leveragedHC, p.Covariance.LeveragePower() > 0)
	has(unusedClusters, p.IgnoresClusters)
	has(anova, p.Anova)
	has(contrasts, len(p.Contrasts) > 0)
	has(tests, len(p.Tests) > 0)
	has(covarianceMatrix, p.CovarianceMatrix)
	has(foldsOfRows, p.ValidatesRows())
	has(drawnFolds, p.DrawnFolds > 0)
	has(keptRows, spec.KeepRows)
	has(foldsOfEffect, p.Validates() && p.DrawnFolds == 0 && slices.Contains(slices.Concat(effects...), spec.PartitionBy))
	has(effect, len(effects) > 0)
	has(severalEffects, len(effects) > 1)
	has(instruments, p.Model.Instrumented())
	has(randomTerm, len(p.Model.Random) > 0)
	has(randomSlope, len(p.Model.RandomSlopes()) > 0)
	has(smooth, len(p.Model.Smooths) > 0)
	has(averageEffects, p.MarginalEffects)
	has(crossValidate, p.CrossValidate)
	has(otherResponse, p.Model.Response != p.Design.Response())
	if spec.Loss != nil {
		_, scaled := p.Model.Formula.Response.Scaling()
		low, high := spec.Loss.Range()
		has(scaledResponse, scaled && !(math.IsInf(low, 0) && math.IsInf(high, 0)))
	}
	return found | lossFeature(spec.Loss)
}

func lossFeature(loss design.Loss) feature {
	switch loss.(type) {
	case nil:
		return 0
	case family.Huber:
		return huber
	case family.Quantile:
		return quantile
	}
	return likelihood
}
