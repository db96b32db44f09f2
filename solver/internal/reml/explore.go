package reml

import (
	"context"
	"math"
	"slices"
)

// The criterion can have several minima. A smooth often has one as a line and one as a
// curve, and a random term of few levels may have one that is singular beside one that is not.

// small reports whether the random terms have so few levels.
func (p *Problem) small() bool {
	const fewColumns = 200
	columns := 0
	for _, t := range p.terms[:p.random] {
		columns += t.columns()
	}
	return columns < fewColumns
}

// explore looks for a lower minimum by each term in turn, until no term leads to one.
func (s *slopes) explore(ctx context.Context) (*slopes, error) {
	const rounding = 1e-6
	for k, tried := 0, 0; tried < len(s.terms); k, tried = (k+1)%len(s.terms), tried+1 {
		starts, err := s.otherStarts(ctx, k)
		if err != nil {
			return nil, err
		}
		for _, start := range starts {
			if other, err := s.descendFrom(ctx, start); err == nil && other.criterion < s.criterion-rounding {
				s, tried = other, 0
			}
		}
	}
	return s, ctx.Err()
}

func (s *slopes) otherStarts(ctx context.Context, k int) ([][]variance, error) {
	const far = 100
	switch t := &s.terms[k]; {
	case t.width == 0, k < s.random && !s.small():
		return nil, nil
	case t.width == 1:
		return s.dips(ctx, k)
	case s.variances[k].singular():
		return [][]variance{s.with(k, far)}, nil
	}
	return nil, nil
}

// with returns the variances with one term's as a multiple of the identity.
func (at *point) with(k int, multiple float64) []variance {
	variances := slices.Clone(at.variances)
	variances[k] = spherical(at.terms[k].width, multiple)
	return variances
}

// dips scans the variance of a term that has only one, and returns where the criterion has other minima that are not much higher.
func (at *point) dips(ctx context.Context, k int) (starts [][]variance, err error) {
	const least, ratio, count, mostRise = 1e-4, 5, 16, 10
	own := at.values[at.terms[k].entries[0].parameter]
	multiples := []float64{0, own}
	for i := range count {
		if multiple := least * math.Pow(ratio, float64(i)); !(math.Abs(math.Log(multiple/own)) < 0.5) {
			multiples = append(multiples, multiple)
		}
	}
	slices.Sort(multiples)
	multiples = slices.Compact(multiples)
	criteria := []float64{math.Inf(1)}
	for _, multiple := range multiples {
		other, err := at.changed(ctx, k, at.with(k, multiple))
		if err != nil {
			return nil, err
		}
		criteria = append(criteria, other.criterion)
	}
	criteria = append(criteria, math.Inf(-1)) // one that still falls at the end has no minimum in sight
	for i, multiple := range multiples {
		if here := criteria[i+1]; multiple != own && here < min(criteria[i], criteria[i+2], at.criterion+mostRise) {
			starts = append(starts, at.with(k, multiple))
		}
	}
	return starts, nil
}
