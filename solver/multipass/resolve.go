package multipass

import (
	"cmp"
	"context"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
)

// Resolve returns spec with what its formula takes from the data written into
// it: the knots of df= and of s(), the constants of scale and center inside another
// function, and the event of a response that is text. columns are the data's.
// It reads no rows for a formula that takes nothing.
func Resolve(ctx context.Context, spec design.Spec, columns []string, rows Rows) (design.Spec, error) {
	r := &resolver{ctx: ctx, limits: localLimits}
	r.run = func(x *formula.Expr, p probe) error { return p.read(ctx, unresolved{spec, columns, rows}, x) }
	return r.resolve(spec, columns)
}

// resolver answers the parser's questions about the data.
type resolver struct {
	ctx    context.Context
	run    func(x *formula.Expr, p probe) error // makes a pass
	limits selectionLimits
	set    distinct

	// known has the answers so far, in the order of their questions. A partition is given
	// those, so that its own parser comes to the same expression.
	known  [][]float64
	asked  int
	failed error // the parser would make it an error of the formula's
}

func (r *resolver) resolve(spec design.Spec, columns []string) (design.Spec, error) {
	r.set.most = localLimits.values
	resolved, err := design.Resolve(spec, columns, design.Statistics{
		Quantiles: r.quantiles, DistinctQuantiles: r.distinctQuantiles, Moments: r.moments, FirstLevels: r.firstLevels,
	})
	return resolved, cmp.Or(r.failed, err)
}

// answer finds the next, unless it is known.
func (r *resolver) answer(find func() ([]float64, error)) ([]float64, error) {
	if r.asked == len(r.known) {
		found, err := find()
		if err != nil {
			return nil, err
		}
		r.known = append(r.known, found)
	}
	r.asked++
	return append([]float64(nil), r.known[r.asked-1]...), nil
}

func (r *resolver) pass(x *formula.Expr, p probe) error {
	r.failed = cmp.Or(r.failed, r.run(x, p))
	return r.failed
}

func (r *resolver) noValues(x *formula.Expr) error {
	r.failed = refusal.New(refusal.BadTable, "the formula takes constants from the values of %s, and no row has one", x)
	return r.failed
}

func (r *resolver) quantiles(x *formula.Expr, probabilities []float64) ([]float64, error) {
	return r.answer(func() ([]float64, error) {
		found, err := quantiles(func(p valueProbe) error { return r.pass(x, p) }, probabilities, r.limits)
		if err == nil && found == nil {
			return nil, r.noValues(x)
		}
		return found, err
	})
}

func (r *resolver) distinctQuantiles(x *formula.Expr, k int) ([]float64, error) {
	return r.answer(func() (found []float64, _ error) {
		found, r.failed = r.set.quantiles(r.ctx, func(visit func([]float64) error) error {
			values := &inFit{visit: visit}
			if err := r.pass(x, values); err != nil || values.found || values.Invalid == nil {
				return err
			}
			return values.Invalid
		}, k)
		return found, r.failed
	})
}

func (r *resolver) moments(x *formula.Expr) (*formula.Moments, error) {
	found, err := r.answer(func() ([]float64, error) {
		var s spread
		if err := r.pass(x, &s); err != nil {
			return nil, err
		}
		if s.Weight.Hi == 0 {
			return nil, r.noValues(x)
		}
		return []float64{s.Weight.Hi, s.Mean.Hi, s.Squares.Hi}, nil
	})
	if err != nil {
		return nil, err
	}
	return &formula.Moments{Count: found[0], Mean: found[1], SumOfSquares: found[2]}, nil
}

func (r *resolver) firstLevels(column string, factor bool) ([]string, formula.Type, error) {
	found := &firstLevels{Column: column, Factor: factor}
	err := r.pass(nil, found)
	return found.Levels, found.Type, err
}
