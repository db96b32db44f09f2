package reml

import (
	"context"
	"math"
	"slices"
)

// Variances has, for each term, the rows of an R whose R'R is its covariance matrix, in the columns that were summed.
type Variances [][][]float64

// Search finds the best variances, or fails with a *Failure. Those of an earlier fit, which may be nil, only speed it up.
// They are passed over if they could lead to another minimum: when they are singular, far from the best, or of few levels.
func (p *Problem) Search(ctx context.Context, earlier Variances) (*Fit, error) {
	best := p.descendFromNear(ctx, p.restore(earlier))
	if best == nil {
		var err error
		if best, err = p.descendFrom(ctx, p.evenVariances()); err != nil {
			return nil, err
		}
	}
	best, err := best.explore(ctx)
	if err != nil {
		return nil, err
	}
	return best.fit(ctx)
}

// descendFromNear returns nil for a start that is to be passed over.
func (p *Problem) descendFromNear(ctx context.Context, start []variance) *slopes {
	const farGain = 10
	if start == nil || slices.ContainsFunc(start, variance.singular) || p.random > 0 && p.small() {
		return nil
	}
	s, err := p.begin(ctx, start)
	if err != nil || !(s.score().gain < farGain) {
		return nil
	}
	if s, err = s.descend(ctx); err != nil {
		return nil
	}
	return s
}

// Resume is Search from the given variances, if they suit the terms, wherever they lie.
func (p *Problem) Resume(ctx context.Context, from Variances) (*Fit, error) {
	if start := p.restore(from); start != nil {
		if s, err := p.descendFrom(ctx, start); err == nil {
			return s.fit(ctx)
		}
	}
	return p.Search(ctx, nil)
}

// evenVariances gives each random term the noise of an average level, and leaves each smooth about half free.
func (p *Problem) evenVariances() (variances []variance) {
	for _, t := range p.terms {
		variances = append(variances, spherical(t.width, 1))
	}
	return variances
}

func (p *Problem) descendFrom(ctx context.Context, start []variance) (*slopes, error) {
	s, err := p.begin(ctx, start)
	if err != nil {
		return nil, err
	}
	return s.descend(ctx)
}

func (v variance) singular() bool { return v.rank() < v.columns }

// restore returns nil for the variances of other terms.
func (p *Problem) restore(stored Variances) (variances []variance) {
	if len(stored) != len(p.terms) {
		return nil
	}
	for k, t := range p.terms {
		if len(stored[k]) > len(t.coordinates) {
			return nil
		}
		r := zeros(len(stored[k]), t.width)
		for i, row := range stored[k] {
			if len(row) != len(t.coordinates) {
				return nil
			}
			for column, coordinates := range t.coordinates {
				for j, x := range coordinates {
					r.row(i)[j] += row[column] * x.Hi
				}
			}
		}
		variances = append(variances, varianceOf(r))
	}
	return variances
}

// begin refuses variances that the rows cannot tell.
func (p *Problem) begin(ctx context.Context, start []variance) (*slopes, error) {
	at, err := p.evaluate(ctx, start)
	if err != nil {
		return nil, err
	}
	if math.IsInf(at.criterion, 1) {
		return nil, p.failure(NoResidual, func(int) bool { return true })
	}
	s, err := at.differentiate(ctx)
	if err != nil {
		return nil, err
	}
	return s, s.checkIdentified()
}
