// Package compare tests nested fits against one another, from their summaries alone.
package compare

import (
	"context"
	"slices"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/limits"
	"example.com/gramian/solver/infer"
)

// mostFits is many times what a table can show.
const mostFits = 100

// Tests tests each fit against the last before it that is of the same group.
func Tests(ctx context.Context, given []*gramianv1.ComparedFit, l *limits.Limits) ([]*gramianv1.NestedTest, error) {
	fits, err := readFits(ctx, given, l)
	if err != nil {
		return nil, err
	}
	var pairs []*pair
	for i, second := range fits {
		for _, first := range slices.Backward(fits[:i]) {
			if slices.Equal(first.Group, second.Group) {
				pairs = append(pairs, newPair(ctx, first, second))
				break
			}
		}
	}
	var tests []*gramianv1.NestedTest
	for _, p := range pairs {
		if p.Kind == gramianv1.NestedTestKind_NESTED_TEST_KIND_F {
			p.finishF(largestAbove(p.larger, pairs))
		}
		tests = append(tests, p.NestedTest)
	}
	return tests, ctx.Err()
}

func readFits(ctx context.Context, given []*gramianv1.ComparedFit, l *limits.Limits) (fits []*fit, err error) {
	if len(given) == 0 || len(given) > mostFits {
		return nil, model.Invalid("a comparison takes from 1 to %d fits, with each group as one, not %d", mostFits, len(given))
	}
	for i, g := range given {
		if g.GetSpec() == nil || g.GetSummary() == nil {
			return nil, model.Invalid("fit %d needs both its spec and its summary", i)
		}
		f, err := newFit(i, g, l)
		if err != nil {
			return nil, model.Invalid("the summary of fit %d: %v", i, err)
		}
		if err := f.span.findWhole(ctx); err != nil {
			return nil, err
		}
		fits = append(fits, f)
	}
	return fits, nil
}

// largestAbove follows a chain of F tests up from a fit. As in R's anova, its end gives the scale of them all.
func largestAbove(f *fit, pairs []*pair) *fit {
	for _, p := range pairs {
		if p.smaller == f && p.Kind == gramianv1.NestedTestKind_NESTED_TEST_KIND_F {
			return largestAbove(p.larger, pairs)
		}
	}
	return f
}

func (p *pair) finishF(largest *fit) {
	df := float64(p.Df)
	f := max(p.smaller.deviance()-p.larger.deviance(), 0) / df / largest.scale()
	p.Statistic, p.DenominatorDf, p.PValue = &f, largest.ResidualDf, new(infer.FPValue(f, df, largest.GetResidualDf()))
}
