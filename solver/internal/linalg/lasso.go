package linalg

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// ErrNotConverged says that Lasso found no point that is optimal.
var ErrNotConverged = errors.New("the lasso did not converge")

// Lasso minimises RSS/2 + penalty·‖w‖₁, with each coefficient within its bounds, unless those are nil.
// The response is the last column of gram, and scales are as for Factorize. start may be nil, or a nearby solution.
//
// Coordinate descent finds which coefficients are held at 0 or at a bound, but crawls
// when columns are correlated. So it alternates with exact solves for the others.
func Lasso(ctx context.Context, gram Symmetric, scales []float64, penalty float64, bounds []Interval, start []dd.Float) ([]dd.Float, error) {
	p := len(scales)
	l := &lasso{
		gram: gram.Leading(p), products: gram.Row(p)[:p], responseNorm: math.Sqrt(math.Abs(gram.At(p, p).Hi)),
		scales: scales, penalty: penalty, bounds: bounds,
	}
	for j, product := range l.products { // a response that is only rounding may seem shorter than these allow
		if !l.constant(j) {
			l.responseNorm = max(l.responseNorm, math.Abs(product.Hi)/math.Sqrt(gram.At(j, j).Hi))
		}
	}
	if bounds != nil {
		return l.solveBounded(ctx, start)
	}
	l.bounds = slices.Repeat([]Interval{Everything}, p)
	l.moveTo(start)
	for range mostRounds {
		if err := l.round(ctx); err != nil {
			return nil, err
		}
		if l.optimal(1e-10, 1e-14) { // to within what the rounding of the data could do
			return l.w, nil
		}
	}
	return nil, ErrNotConverged
}

const mostRounds = 500

type lasso struct {
	gram         Symmetric
	products     []dd.Float
	responseNorm float64
	scales       []float64
	penalty      float64
	bounds       []Interval
	w            []dd.Float
	pull         []dd.Float // each column's product with the residual
}

// solveBounded goes on to the last digit. Without a penalty, the faintest pull
// on a column that the others nearly explain can move its coefficient far.
func (l *lasso) solveBounded(ctx context.Context, start []dd.Float) ([]dd.Float, error) {
	l.moveTo(nil)
	atZero := l.objective()
	l.responseNorm = math.Hypot(l.responseNorm, math.Sqrt(2*max(atZero.Hi, 0))) // bounds may force a residual far longer
	l.moveTo(start)
	if !(l.objective().Sub(atZero).Hi <= 0) {
		l.moveTo(nil)
	}
	var least dd.Float
	for round := range mostRounds {
		if l.optimal(1e-24, 1e-24) {
			return l.w, nil
		}
		if err := l.round(ctx); err != nil {
			return nil, err
		}
		// A faint pull that a round cannot gain from is on an aliased column, or is rounding.
		objective := l.objective()
		if round > 0 && objective.Sub(least).Hi >= 0 && l.optimal(1e-10, 1e-6) {
			return l.w, nil
		}
		least = objective
	}
	return nil, ErrNotConverged
}

func (l *lasso) round(ctx context.Context) error {
	err := l.descend(ctx)
	for settled := false; !settled && err == nil; {
		settled, err = l.solveActive(ctx)
	}
	return err
}

// moveTo goes as near as it may to some coefficients, which are 0 if nil.
func (l *lasso) moveTo(start []dd.Float) {
	l.w = make([]dd.Float, len(l.bounds))
	copy(l.w, start)
	for j, bounds := range l.bounds {
		l.w[j] = bounds.Clamp(l.w[j])
	}
	l.refresh()
}

func (l *lasso) refresh() {
	l.pull = l.gram.Times(l.w)
	for j, x := range l.pull {
		l.pull[j] = l.products[j].Sub(x)
	}
}

// objective leaves out the response's own squares.
func (l *lasso) objective() dd.Float {
	total := kernel.Dot(l.w, l.products).Add(kernel.Dot(l.w, l.pull)).Scale(-0.5)
	for _, x := range l.w {
		total = total.Add(x.Scale(math.Copysign(l.penalty, x.Hi)))
	}
	return total
}

// constant reports whether column j is nothing but rounding.
func (l *lasso) constant(j int) bool {
	return !(math.Sqrt(l.gram.At(j, j).Hi) > aliasTolerance*l.scales[j])
}

// net takes the penalty off a pull on a coefficient of the given sign.
func (l *lasso) net(pull dd.Float, sign float64) dd.Float {
	return pull.Sub(dd.New(math.Copysign(l.penalty, sign)))
}

// active reports whether coefficient j is neither at 0 nor at a bound.
func (l *lasso) active(j int) bool { return l.w[j].Hi != 0 && l.bounds[j].Inside(l.w[j]) }

// optimal checks the Karush–Kuhn–Tucker conditions: that no coefficient is pulled a way that it may
// go, by more than some shares of the penalty and of its column's scale times the response's norm.
func (l *lasso) optimal(ofPenalty, ofScale float64) bool {
	for j, pull := range l.pull {
		for _, way := range [...]float64{-1, 1} {
			if l.w[j] == dd.New(l.bounds[j].End(way)) || l.constant(j) {
				continue
			}
			if gain := way * l.net(pull, cmp.Or(l.w[j].Hi, way)).Hi; !(gain <= ofPenalty*l.penalty+ofScale*l.scales[j]*l.responseNorm) {
				return false
			}
		}
	}
	return true
}
