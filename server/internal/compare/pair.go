package compare

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/hypothesis"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/note"
)

// The codes of a test's note. Only with the last is there a test.
const (
	notComparable = "NOT_COMPARABLE"
	notNested     = "NOT_NESTED"
	noTest        = note.NoTest
	needsWaldTest = "NEEDS_WALD_TEST"
	boundary      = "BOUNDARY"
)

// A pair is two fits, and their test.
type pair struct {
	*gramianv1.NestedTest
	smaller, larger *fit    // in their own order until one is found to be nested
	added           []*term // by the larger
}

func newPair(ctx context.Context, first, second *fit) *pair {
	p := &pair{NestedTest: &gramianv1.NestedTest{First: int32(first.place), Second: int32(second.place)}, smaller: first, larger: second}
	if why := whyNotComparable(first, second); why != "" {
		p.Note = say(notComparable, "%s", why)
	} else if p.Note = p.nest(ctx); p.Note == nil {
		p.Note = p.test()
	}
	return p
}

func say(code, format string, args ...any) *gramianv1.Note {
	return &gramianv1.Note{Code: code, Message: fmt.Sprintf(format, args...)}
}

// whyNotComparable returns "" for unpenalised fits of the same rows under the same loss.
func whyNotComparable(a, b *fit) string {
	switch {
	case a.Rows == 0 || b.Rows == 0:
		return "one of them has no fit"
	case a.formula.Response.String() != b.formula.Response.String():
		return "they have different responses"
	case a.Loss != b.Loss || a.lossParameter() != b.lossParameter():
		return "they have different losses"
	case a.hasFrequencies() != b.hasFrequencies(), a.spec.GetWeights() != b.spec.GetWeights() && !sameResponse(a, b):
		return "they have different weights"
	case !slices.Equal(a.offsets(), b.offsets()):
		return "they have different offsets"
	case a.penalised() || b.penalised():
		return "a fit under a penalty or bounds has no tests"
	case a.instrumented() != b.instrumented():
		return "only one has instruments; its Wu-Hausman test compares it with least squares"
	case a.folding() != b.folding():
		return "they read the letter case of levels differently"
	case a.spec.GetTime().GetZone() != b.spec.GetTime().GetZone():
		return "they have different time zones"
	case a.Rows != b.Rows && !proto.Equal(a.Span, b.Span) && a.Span != nil && b.Span != nil:
		return "they are fits of different rows, since they cover different times; read both under the same window"
	case a.Rows+a.SeparatedRows != b.Rows+b.SeparatedRows:
		return fmt.Sprintf("they are fits of different rows, %d and %d; fit both to the rows that have every value", a.Rows+a.SeparatedRows, b.Rows+b.SeparatedRows)
	case a.SeparatedRows != b.SeparatedRows:
		return "their terms separate different rows, so some added coefficient is infinite"
	case a.ResponseMean == nil || b.ResponseMean == nil:
		return "a summary from an earlier release does not tell which rows it is of; read the model again"
	case !sameResponse(a, b):
		return "they are fits of different rows, or of the same under different weights"
	}
	return ""
}

// sameResponse compares the moments, which other rows or weights would change.
func sameResponse(a, b *fit) bool {
	const tolerance = 1e-9
	spread := math.Sqrt(a.GetResponseSquares() / float64(a.Rows))
	sameMean := math.Abs(a.GetResponseMean()-b.GetResponseMean()) <= tolerance*(math.Abs(a.GetResponseMean())+spread)
	return sameMean && math.Abs(a.GetResponseSquares()-b.GetResponseSquares()) <= tolerance*a.GetResponseSquares()
}

// nest finds which fit is the larger, or says why neither is.
func (p *pair) nest(ctx context.Context) *gramianv1.Note {
	first, second := p.smaller, p.larger
	onlyFirst, onlySecond := second.span.lacks(ctx, first.span), first.span.lacks(ctx, second.span)
	secondHasAll := onlyFirst == nil && second.hasRandomTermsOf(first)
	firstHasAll := onlySecond == nil && first.hasRandomTermsOf(second)
	switch {
	case firstHasAll && secondHasAll:
		return say(notNested, "they have the same terms")
	case secondHasAll:
		p.added = onlySecond
	case firstHasAll:
		p.smaller, p.larger, p.added = second, first, onlyFirst
	case onlyFirst != nil && onlySecond != nil:
		return say(notNested, "neither is nested in the other: only %s has %s, and only %s has %s",
			first.name, formula.WithoutKnots(onlyFirst[0].name), second.name, formula.WithoutKnots(onlySecond[0].name))
	default:
		return say(notNested, "neither is nested in the other, once their random terms are counted")
	}
	return nil
}

// test chooses one that is valid, and makes it.
func (p *pair) test() *gramianv1.Note {
	added := p.larger.Rank - p.smaller.Rank
	switch {
	case !p.smaller.hasRandomTermsOf(p.larger):
		return p.testRandomTerms()
	case len(p.smaller.Smooths) != len(p.larger.Smooths):
		return say(noTest, "they differ in a smooth, which has only the approximate test in its summary")
	case added <= 0:
		return say(noTest, "the terms that %s adds are combinations of the others", p.larger.name)
	case p.smaller.robust() && !p.larger.robust():
		return say(noTest, "%s has robust errors and the larger %s has not; give both the same covariance", p.smaller.name, p.larger.name)
	case p.larger.hasNote(note.Overdispersed):
		return say(noTest, "the counts vary more than Poisson's, so its p-value would be too small; use the quasi-Poisson or the negative binomial loss, or a robust covariance")
	case p.smaller.hasDeviance() && p.larger.hasDeviance():
		return p.testDeviances(added)
	}
	return p.testByWald(added)
}

// testDeviances leaves an F for finishF.
func (p *pair) testDeviances(df int32) *gramianv1.Note {
	known := p.larger.hasKnownScale()
	if !known && !(p.larger.scale() > 0) {
		return say(noTest, "%s fits its rows exactly", p.larger.name)
	}
	fall := p.smaller.deviance() - p.larger.deviance()
	if !(fall >= -1e-7*math.Abs(p.smaller.deviance())) {
		return say(notNested, "%s fits worse for all its terms, so a column has other values in the two fits", p.larger.name)
	}
	if known {
		p.setLikelihoodRatio(fall, df)
	} else {
		p.Kind, p.Df = gramianv1.NestedTestKind_NESTED_TEST_KIND_F, df
	}
	return nil
}

func (p *pair) setLikelihoodRatio(fall float64, df int32) {
	fall = max(fall, 0)
	p.Kind, p.Statistic, p.Df = gramianv1.NestedTestKind_NESTED_TEST_KIND_LIKELIHOOD_RATIO, &fall, df
	p.PValue = new(infer.FPValue(fall/float64(df), float64(df), math.Inf(1)))
}

// testRandomTerms is lme4's anova(refit = FALSE). The criterion depends on how the fixed terms are coded.
func (p *pair) testRandomTerms() *gramianv1.Note {
	df := len(p.larger.variances()) - len(p.smaller.variances())
	switch {
	case p.added != nil || !slices.Equal(p.smaller.estimated(), p.larger.estimated()):
		return say(noTest, "REML compares random terms only under the same fixed terms; change one kind at a time")
	case p.larger.RemlCriterion == nil || len(p.larger.Smooths) > 0 || df <= 0:
		return say(noTest, "random terms have a test only under least squares, without absorbed effects, smooths or decay")
	}
	criterion := p.smaller.RemlCriterion
	if len(p.smaller.RandomEffects) == 0 && !p.smaller.robust() {
		criterion = p.larger.NullRemlCriterion
	}
	if criterion == nil {
		return say(noTest, "%s has no REML criterion to compare", p.smaller.name)
	}
	p.setLikelihoodRatio(*criterion-*p.larger.RemlCriterion, int32(df))
	return say(boundary, "a variance cannot be under 0, so the p-value is too large, by about twice for one variance")
}

// testByWald takes the test from the larger fit's summary, or asks for it. Only its model can make it to every digit.
func (p *pair) testByWald(df int32) *gramianv1.Note {
	wanted := &gramianv1.Test{}
	for _, t := range p.added {
		if slices.Contains(p.larger.span.effects, t) {
			return say(noTest, "the absorbed %s has no coefficients for a Wald test, and these fits allow no other", t.name)
		}
		wanted.Hypotheses = append(wanted.Hypotheses, t.hypotheses(p.smaller.span)...)
	}
	name := hypothesis.Test{Hypotheses: wanted.Hypotheses}.Title()
	i := slices.IndexFunc(p.larger.Tests, func(t *gramianv1.TestResult) bool { return t.Name == name })
	if i < 0 {
		p.WaldTest, p.Larger = wanted, int32(p.larger.place)
		return say(needsWaldTest, "these fits allow only a Wald test, which needs the model of %s as it was when it was read", p.larger.name)
	}
	result := p.larger.Tests[i]
	switch {
	case result.PValue == nil:
		return say(noTest, "the covariance of %s is too poorly known for a Wald test of the terms that it adds", p.larger.name)
	case result.Df != df: // only then do the terms that are left make the smaller fit
		return say(noTest, "these fits allow only a Wald test, for which %s must be written as %s and more terms", p.larger.name, p.smaller.name)
	}
	p.Kind, p.Df, p.Statistic, p.PValue = gramianv1.NestedTestKind_NESTED_TEST_KIND_WALD, df, result.FStatistic, result.PValue
	if !p.larger.hasKnownScale() {
		p.DenominatorDf = cmp.Or(result.DenominatorDf, p.larger.ResidualDf)
	}
	return nil
}
