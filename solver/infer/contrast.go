package infer

import (
	"fmt"
	"math"
	"slices"

	"example.com/gramian/solver/hypothesis"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/refusal"
)

// checkHypotheses refuses a misspelt name. Where the name could be a level that
// other groups or later rows have, the summary has a note instead.
func (f *Fit) checkHypotheses() error {
	e := f.estimate
	if len(f.plan.Contrasts)+len(f.plan.Tests) == 0 {
		return nil
	}
	names := e.Names()
	mentions, err := hypothesis.Mentions(e.Model, names, f.plan.Contrasts, f.plan.Tests)
	if err != nil || f.plan.Lenient {
		return err
	}
	index := e.NameIndex()
	levelsVary := e.Rows == 0 || len(e.Design.Spec().GroupBy) > 0
	for _, m := range mentions {
		if _, ok := index.Find(m.Name); ok || levelsVary && e.Model.CouldHave(m.Name) {
			continue
		}
		return refusal.New(refusal.BadOptions, "%s names %q, which is not a coefficient; they are %s%s", m.Source, m.Name, note.JoinNames(names[e.FirstListed():]), m.Advice)
	}
	return nil
}

// combination is a linear function of the coefficients, evaluated.
type combination struct {
	value    dd.Float
	loadings []dd.Float
}

// notEstimable is why a combination has no value.
type notEstimable struct {
	cause   string
	aliased bool
}

func (s *summariser) combine(l hypothesis.Linear) (combination, *notEstimable) {
	if s.index == nil {
		s.index = s.estimate.NameIndex()
	}
	weights := make([]dd.Float, len(s.estimate.Columns))
	for _, name := range l.Names() {
		j, ok := s.index.Find(name)
		if !ok {
			return combination{}, &notEstimable{cause: fmt.Sprintf("names %q, which is not a coefficient of this fit", name)}
		}
		weights[j] = weights[j].Add(dd.New(l.Weights[name]))
	}
	c := s.weigh(weights, dd.New(l.Constant))
	namesAliased := slices.ContainsFunc(s.reporter.Aliased, func(j int) bool { return weights[j].Hi != 0 })
	return c, s.checkEstimable(weights, c.rounded(), namesAliased)
}

// weigh takes a weight for each reported coefficient.
func (s *summariser) weigh(weights []dd.Float, constant dd.Float) combination {
	c := combination{linalg.Dot(s.estimate.Reported, weights).Add(constant), make([]dd.Float, len(s.inverse))}
	// A factor has an effect for each level, and each mostly weighs one column.
	from, to := 0, len(weights)
	for from < to && weights[from].Hi == 0 {
		from++
	}
	for from < to && weights[to-1].Hi == 0 {
		to--
	}
	for k := range s.inverse {
		c.loadings[k] = linalg.Dot(s.inverse[k][from:to], weights[from:to])
	}
	return c
}

func (c combination) rounded() []float64 { return linalg.Rounded(c.loadings, len(c.loadings)) }

// checkEstimable reads a combination of reported coefficients as they are, unless it must
// have the same value under every solution. Any must stay the same as separated rows go to their limit.
func (s *summariser) checkEstimable(weights []dd.Float, loadings []float64, everySolution bool) *notEstimable {
	for i, j := range s.reporter.Aliased {
		separated := s.separation().hasAliased(j)
		if separated && s.variesAlong(i, weights, loadings) {
			return &notEstimable{cause: "depends on a coefficient that separation leaves without a finite estimate"}
		}
		if !separated && everySolution && s.variesAlong(i, weights, loadings) {
			return &notEstimable{cause: "depends on an aliased coefficient, so the data cannot estimate it", aliased: true}
		}
	}
	return nil
}

// variesAlong reports whether a combination changes along the i-th aliased column's relation.
func (s *summariser) variesAlong(i int, weights []dd.Float, loadings []float64) bool {
	null, size := s.reporter.Null[i], 0.0
	for j, x := range null {
		size += math.Abs(x.Hi * weights[j].Hi)
	}
	change := math.Abs(linalg.Dot(null, weights).Hi)
	return change > 1e-8*size && change > 1e-8*size+s.estimate.AliasRounding(i)(loadings)
}

// contrast gives one that is not linear the standard error of its tangent: the delta method.
func (s *summariser) contrast(c hypothesis.Contrast) Coefficient {
	name, expression, _ := c.Parse(s.estimate.Model, s.estimate.Names()) // Solve has checked it
	var failure *notEstimable
	tangent, defined := expression.Evaluate(func(l hypothesis.Linear) hypothesis.Tangent {
		if len(l.Weights) == 0 || failure != nil {
			return hypothesis.Tangent{Value: l.Constant, Gradient: make([]float64, len(s.inverse))}
		}
		var combined combination
		combined, failure = s.combine(l)
		return hypothesis.Tangent{Value: combined.value.Hi, Gradient: linalg.Rounded(combined.loadings, len(s.inverse))}
	})
	if failure == nil && !defined {
		failure = &notEstimable{cause: "has no finite value or slope at the estimates"}
	}
	if failure != nil {
		s.Notes.Add(note.NoContrast, "contrast %q %s", name, failure.cause)
		return s.absent(name, failure)
	}
	return s.coefficient(name, tangent.Value, tangent.Gradient)
}

func (s *summariser) absent(name string, failure *notEstimable) Coefficient {
	c := s.coefficient(name, math.NaN(), nil)
	c.Aliased = failure.aliased
	return c
}
