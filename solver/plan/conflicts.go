package plan

import (
	"fmt"
	"slices"

	"example.com/gramian/solver/refusal"
)

// A rule refuses any of some features together with any of some others.
type rule struct {
	these, those feature
	// A rule that has it holds only with one of these too.
	under  feature
	reason string
	// settings are those that the reason names.
	settings []refusal.Setting
}

var rules = []rule{
	{these: mixed, those: estimator | bounds, reason: "REML chooses the penalties, and needs the other coefficients to be free"},
	{these: mixed, those: huber | quantile | instruments, reason: "REML needs a likelihood, and this has none; for a curve, write ns(x, df=4)"},
	{these: mixed, those: robust, reason: "the errors come from the variances that REML finds; leave out cluster_by and covariance, and give the clusters a random term",
		settings: []refusal.Setting{"cluster_by"}},
	{these: mixed, those: anova, reason: "REML's criterion cannot compare fits that have other coefficients; the option tests gives Wald's"},
	{these: mixed, those: diagnose, reason: "influence is defined for a fit without bias; Predict, with score set, gives each row's residual and z-score"},
	{these: mixed, those: crossValidate, reason: "REML has chosen the penalties from the rows that would be held out; Predict scores other rows, and History each step's"},
	{these: randomTerm, those: effect, reason: "taking out one factor's means would tie all the other's levels together; write it as a term, such as factor(year), or give it a random term"},
	{these: randomSlope, those: averageEffects, reason: "each level has a slope of its own; the coefficient is their mean, and ListEffects gives the others"},

	{these: estimator, those: estimator, reason: "each is an objective of its own; l1_ratio mixes the lasso with ridge",
		settings: []refusal.Setting{"l1_ratio"}},
	{these: estimator, those: robust | contrasts | tests, reason: "coefficients that are pulled towards 0 are biased, so they have no standard errors"},
	{these: bounds, those: robust | contrasts | tests | covarianceMatrix | intervals | anova | diagnose,
		reason: "a coefficient that may stop at a bound is biased and not normal, so it has no standard error"},
	{these: bounds, those: ridgeGCV, reason: "generalised cross-validation is a formula for a fit that is linear in the response; cross_validate scores a given penalty",
		settings: []refusal.Setting{"cross_validate"}},
	{these: bounds, those: minimumNorm, reason: "the shortest solution is that of a faint ridge, which can be bounded"},
	{these: bounds, those: coldStart, reason: "it answers from a normal prior, which is unbounded"},
	{these: lasso | lassoCV | minimumNorm, those: covarianceMatrix, reason: "these coefficients have neither a covariance nor a normal posterior"},
	{these: intervals, those: lasso | lassoCV, reason: "the lasso has neither a covariance nor a normal posterior"},
	{these: clusteredFit | clusteredIntervals, those: unusedClusters, reason: "there are no standard errors to cluster; leave out cluster_by, or set the covariance to classical",
		settings: []refusal.Setting{"cluster_by"}},
	{these: standardize, those: coldStart, reason: "a prior must be known before the rows, and their spread is not"},
	{these: anova, those: penalty | decay | robust | huber | quantile,
		reason: "its tests need the maximum of a likelihood of independent rows; the option tests gives Wald's"},

	{these: instruments, those: estimator | bounds | foldsOfRows, reason: "two-stage estimates do not minimise an error of prediction, which these are about"},
	{these: instruments, those: anova | leveragedHC | diagnose, reason: "a two-stage fit is no orthogonal projection, so it has neither sums of squares nor leverages"},
	{these: otherLoss, those: instruments, reason: "two stages are consistent only for a linear mean under the squared loss"},

	{these: effect, those: coldStart, reason: "an absorbed level has no prior; write it as a term, such as factor(firm)"},
	{these: effect, those: foldsOfEffect, reason: "a level that is held out has no estimate; set folds, to draw them from the rows"},
	{these: intervals, those: severalEffects, reason: "the variance of a sum of effects needs the inverse of their whole matrix, which absorbing never forms"},
	{these: intervals, those: robust | decay, under: effect, reason: "the scores of an absorbed level add up to 0, and tell nothing of its variance"},
	{these: diagnoseLeveragedHC, those: severalEffects, reason: "leverages need the inverse of the effects' whole matrix; ask for it in the fit that makes the model"},

	{these: likelihood, those: scaledResponse | otherResponse, reason: "that response is not in the loss's range"},
	{these: otherLoss, those: ridgeGCV, reason: "generalised cross-validation is a formula for squared errors; cross_validate scores a given penalty",
		settings: []refusal.Setting{"cross_validate"}},
	{these: predictionIntervals, those: otherLoss, reason: "the loss says nothing of a new observation's error; there can be a confidence interval"},
	{these: intervals | covarianceMatrix, those: ridge, under: huber, reason: "the loss is no likelihood, so there is no posterior"},
	{these: quantile, those: ridge | minimumNorm | elasticNet, reason: "the fit is the exact optimum of a linear program, which a squared norm would not be; the lasso is"},
	{these: quantile, those: bounds, reason: "its linear program has a constraint for each row, and none for a coefficient"},
	{these: quantile, those: effect, reason: "a linear program has no projection to absorb by; write it as a term, such as factor(firm)"},

	{these: diagnose, those: penalty | decay, reason: "influence is defined for a fit without bias, whose weights are precisions"},
	{these: diagnoseHC, those: huber | quantile, reason: "the bread depends on all the residuals at once; ask for it in the fit that makes the model"},

	{these: onSpark, those: quantile, reason: "its linear program needs the rows on one machine; fit them there, or use the Huber loss"},
	{these: onSpark, those: drawnFolds, reason: "drawing them sorts all the rows; put each row's fold in a column, name that as partition_by, and leave out folds",
		settings: []refusal.Setting{"partition_by"}},
	{these: onSpark, those: keptRows, reason: "the rows stay on the executors, and only their totals leave"},
}

// Conflict is two things that cannot be combined, by the names that users know.
type Conflict struct {
	This, That, Reason string
	kind               refusal.Kind
	settings           []refusal.Setting
}

// Refusal returns the conflict as an error.
func (c *Conflict) Refusal() *refusal.Error {
	return refusal.New(c.kind, "%s cannot be combined with %s: %s", c.This, c.That, refusal.Phrase{Text: c.Reason, Settings: c.settings})
}

func (p *Plan) conflict(asked feature) error {
	if c := p.findConflict(asked); c != nil {
		return c.Refusal()
	}
	return nil
}

func (p *Plan) findConflict(asked feature) *Conflict {
	for _, r := range rules {
		these := asked & r.these
		if these == 0 || r.under != 0 && asked&r.under == 0 {
			continue
		}
		those := asked & r.those &^ these.first()
		if those == 0 {
			continue
		}
		settings := slices.Concat(featureSettings[these.first()], featureSettings[those.first()], r.settings)
		c := &Conflict{p.name(these.first()), p.name(those.first()), r.reason, refusal.BadOptions, settings}
		if (these.first()|those.first())&^ofSpec == 0 && p.Formula == "" {
			c.kind = refusal.BadSpec
		}
		if r.under != 0 {
			c.That = fmt.Sprintf("both %s and %s", p.name((asked & r.under).first()), c.That)
		}
		return c
	}
	return nil
}

// name says which loss a plan has.
func (p *Plan) name(f feature) string {
	if f&otherLoss != 0 {
		return fmt.Sprintf("the %v loss", p.Design.Spec().Loss)
	}
	return featureNames[f]
}
