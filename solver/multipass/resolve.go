package multipass

import (
	"cmp"
	"context"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/moments"
	"example.com/gramian/solver/refusal"
)

// Resolve returns spec with what its formula takes from the data written into
// it: the knots of df= and of s(), the constants of scale and center inside another
// function, and the event of a response that is text. columns are the data's.
// It reads no rows for a formula that takes nothing.
func Resolve(ctx context.Context, spec design.Spec, columns []string, rows Rows) (design.Spec, error) {
	var failed error // the parser would make it an error of the formula's
	valuesOf := func(x *formula.Expr) values {
		return func(visit func(x, frequencies []float64)) error {
			failed = eachValues(ctx, spec, x, rows, visit)
			return failed
		}
	}
	set := distinct{most: mostSorted}
	resolved, err := design.Resolve(spec, columns, design.Statistics{
		Quantiles: func(x *formula.Expr, probabilities []float64) ([]float64, error) {
			return quantiles(valuesOf(x), probabilities, mostSorted)
		},
		DistinctQuantiles: func(x *formula.Expr, k int) (quantiles []float64, _ error) {
			quantiles, failed = set.quantiles(ctx, func(visit func([]float64) error) error {
				return spec.EachInFit(x, columns, rows, func(some []float64) error { return cmp.Or(ctx.Err(), visit(some)) })
			}, k)
			return quantiles, failed
		},
		Tables:  rows,
		Moments: func(x *formula.Expr) (*formula.Moments, error) { return momentsOf(valuesOf(x)) },
	})
	return resolved, cmp.Or(failed, err)
}

// values makes a pass over an expression's finite values, of which there is at
// least one. Their frequencies are nil unless the spec has such weights.
type values func(visit func(x, frequencies []float64)) error

func eachValues(ctx context.Context, spec design.Spec, x *formula.Expr, rows Rows, visit func(x, frequencies []float64)) error {
	batch, count := 0, 0
	for t, err := range rows(spec.ColumnsToEvaluate(x)) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		some, frequencies, err := spec.Evaluate(x, t)
		if err != nil {
			return refusal.InBatch(err, batch)
		}
		visit(some, frequencies)
		batch++
		count += len(some)
	}
	if count == 0 {
		return refusal.New(refusal.BadTable, "the formula takes constants from the values of %s, and no row has one", x)
	}
	return nil
}

func momentsOf(each values) (*formula.Moments, error) {
	var m moments.Moments
	err := each(func(x, frequencies []float64) { m = m.Add(moments.Of(x, frequencies)) })
	return &formula.Moments{Count: m.Weight.Hi, Mean: m.Mean.Hi, SumOfSquares: m.Squares.Hi}, err
}
