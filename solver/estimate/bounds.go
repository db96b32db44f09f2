package estimate

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/note"
)

// Box is the bounds on a model's reported coefficients. A coefficient's own take the place of its term's.
type Box struct {
	Terms        map[int]linalg.Interval // by their indexes in the model
	Coefficients map[string]linalg.Interval
}

// of returns each column's bounds, or nil for no box.
func (b *Box) of(c *Coding) []linalg.Interval {
	if b == nil {
		return nil
	}
	limits := slices.Repeat([]linalg.Interval{linalg.Everything}, len(c.Columns))
	for j, column := range c.Columns {
		if bounds, ok := b.Terms[column.ModelTerm]; ok {
			limits[j] = bounds
		}
	}
	if len(b.Coefficients) == 0 {
		return limits
	}
	index := c.NameIndex()
	for _, name := range slices.Sorted(maps.Keys(b.Coefficients)) {
		if j, ok := index.Find(name); ok {
			limits[j] = b.Coefficients[name]
		}
	}
	return limits
}

// NameIndex finds the listed coefficients by name.
type NameIndex map[string]int

// NameIndex returns the coding's.
func (c *Coding) NameIndex() NameIndex {
	index := NameIndex{}
	for _, spell := range []func(string) string{formula.Unspaced, strings.Clone} { // exact names win
		for j := c.FirstListed(); j < len(c.Columns); j++ {
			index[spell(c.Columns[j].Name)] = j
		}
	}
	return index
}

// Find returns a coefficient's column.
func (n NameIndex) Find(name string) (int, bool) {
	if j, ok := n[name]; ok {
		return j, true
	}
	j, ok := n[formula.Unspaced(name)]
	return j, ok
}

// holds reports whether some centred coefficients are within the box, which may be nil, but for rounding.
func (b *Box) holds(s *System, centred []dd.Float) bool {
	if b == nil {
		return true
	}
	plain, size := s.Uncentred(centred), 0.0
	for j, x := range plain {
		size += math.Abs(x.Hi) * s.Scales[j]
	}
	for j, bounds := range b.of(s.Coding) {
		if math.Abs(bounds.Clamp(plain[j]).Hi-plain[j].Hi)*s.Scales[j] > 1e-12*size {
			return false
		}
	}
	return true
}

// bounds returns those of the problem's own coefficients, or nil. They keep the intercept's place at 0.
func (p lassoProblem) bounds() []linalg.Interval {
	bounds := slices.Clone(p.limits)
	for j := range bounds {
		bounds[j] = linalg.Interval{Lower: bounds[j].Lower * p.unit(j), Upper: bounds[j].Upper * p.unit(j)}
	}
	clear(bounds[:min(p.FirstSlope(), len(bounds))])
	return bounds
}

// withoutUnit returns the plain slope for one of the problem's. At a bound, it is that bound to the bit.
func (p lassoProblem) withoutUnit(j int, w dd.Float) dd.Float {
	slope := w.Div(dd.New(p.unit(j)))
	if p.limits == nil {
		return slope
	}
	for _, end := range [...]float64{p.limits[j].Lower, p.limits[j].Upper} {
		if w.Hi == end*p.unit(j) {
			return dd.New(end)
		}
	}
	return p.limits[j].Clamp(slope)
}

// withIntercept returns the problem in which the plain intercept is given.
func (p lassoProblem) withIntercept(intercept dd.Float, penalised bool) lassoProblem {
	n := len(p.Columns)
	held := lassoProblem{System: p.System, limits: p.limits, gram: p.Gram.Clone(), scales: slices.Clone(p.Scales[:n]), intercept: intercept}
	held.uncentre(func(j int) bool { return j == 0 || penalised || p.limits[j] != linalg.Everything })
	held.gram.Shear(n, 0, intercept.Neg())
	return held
}

// pullsAtRest returns each column's product with the residual, when every slope is as near to 0 as it may be.
func (p lassoProblem) pullsAtRest(ctx context.Context) ([]dd.Float, error) {
	p.limits = slices.Clone(p.limits)
	for j := p.FirstSlope(); j < len(p.limits); j++ {
		rest := p.limits[j].Clamp(dd.Float{}).Hi
		p.limits[j] = linalg.Interval{Lower: rest, Upper: rest}
	}
	centred, _, err := p.solve(ctx, Lasso{})
	if err != nil {
		return nil, err
	}
	pulls := p.Gram.Times(p.Residual(centred))
	p.shears.applyToGradient(pulls)
	for j, unit := range p.units {
		pulls[j] = pulls[j].Div(dd.New(unit))
	}
	return pulls, nil
}

// allowForBounds counts no parameter for a coefficient that is at a bound, and says which are.
func (e *Estimate) allowForBounds(ctx context.Context, box *Box, reported []dd.Float) error {
	limits := box.of(e.Coding)
	var free []int
	var held []string
	for j, x := range reported {
		switch {
		case !limits[j].Inside(x):
			held = append(held, e.Columns[j].Name)
		case j < e.FirstSlope() || x.Hi != 0:
			free = append(free, j)
		}
	}
	e.Parameters = float64(len(free))
	reached := "none is at a bound"
	if held != nil {
		reached = "at a bound: " + note.JoinNames(held)
	}
	e.Notes.Add(note.Penalised, "the coefficients are bounded, so they have no standard errors, tests or likelihood; %s", reached)
	if e.OnlyBounds && !e.boundsAliased(limits) {
		e.Aliased, e.Relations = e.Factor.Aliased, e.Factor.Null
		e.Parameters = float64(e.Factor.Rank() - len(held))
	}
	if e.Ridge == 0 {
		return nil
	}
	return e.allowForRidge(ctx, free)
}

// boundsAliased reports whether some relation among the columns has a bounded one. If none has, they are aliased as in least squares.
func (s *System) boundsAliased(limits []linalg.Interval) bool {
	return slices.ContainsFunc(s.cleanRelations(), func(null []dd.Float) bool {
		for j, x := range s.Plain(null) {
			if x.Hi != 0 && limits[j] != linalg.Everything {
				return true
			}
		}
		return false
	})
}

// allowForRidge makes the parameters the trace of the free columns' hat matrix.
func (e *Estimate) allowForRidge(ctx context.Context, free []int) error {
	problem := e.lassoProblem(nil, true)
	if e.FirstSlope() == 1 && len(free) > 0 && free[0] == 0 {
		free = free[1:]
	} else if e.FirstSlope() == 1 {
		problem = problem.withIntercept(dd.Float{}, true)
	}
	gram := problem.gram.Select(free)
	for j := range free {
		gram.AddProduct(j, j, e.Ridge, 1)
	}
	factor, err := linalg.Factorize(ctx, gram, gram.Norms())
	if err != nil {
		return err
	}
	for _, unit := range factor.Basis {
		e.Parameters -= e.Ridge * linalg.Dot(unit, unit).Hi
	}
	e.Parameters = max(e.Parameters, 0)
	return nil
}

// BoxOf returns an estimator's, or nil.
func BoxOf(estimator Estimator) *Box {
	switch e := estimator.(type) {
	case Lasso:
		return e.Box
	case LassoCV:
		return e.Box
	}
	return nil
}
