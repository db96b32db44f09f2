package infer

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// Contrast is a linear combination of coefficients. Set Weights or Expression.
type Contrast struct {
	Name    string
	Weights map[string]float64 // by the coefficients' names
	// Expression is "2 * a - b", or an equation, "a = b + 1", whose estimate is
	// its left side less its right. In "gap = a - b", a left side that is like
	// no coefficient is the contrast's name. Before a coefficient alone it
	// never is: set Name, or write "slope = x = 0".
	Expression string
}

// parse takes the fit's coefficients, if there is a fit yet.
func (c Contrast) parse(m *design.Model, coefficients []estimate.Column) (name string, l linear, err error) {
	name, text := cmp.Or(c.Name, strings.TrimSpace(c.Expression)), c.Expression
	switch {
	case (text == "") == (len(c.Weights) == 0):
		return name, l, design.Refuse(design.BadOptions, "contrast %q needs either weights or an expression", name)
	case text == "":
		l, err = c.weights(m)
		return name, l, err
	}
	if left, right, ok := c.sides(); ok && isLabel(m, coefficients, left, right) {
		name, text = strings.TrimSpace(left), right
	}
	if l, err = parseEquation(m, text); err != nil {
		return name, l, design.Refuse(design.BadOptions, "contrast %q cannot be read: %v; write it like 'gap = arm[b] - 0.5 * arm[c]' or 'a = b'", name, err)
	}
	return name, l, nil
}

func (c Contrast) weights(m *design.Model) (linear, error) {
	l := linear{weights: map[string]float64{}}
	for name, weight := range c.Weights {
		if !finite(weight) {
			return l, design.Refuse(design.BadOptions, "contrast %q gives %q the weight %v, which is not finite", c.Name, name, weight)
		}
		if respelt, ok := m.Respell(name); ok {
			name = respelt
		}
		l.weights[name] += weight
	}
	return l, nil
}

// hypothesis is a contrast, or an equation of a test.
type hypothesis struct {
	linear
	source string // such as `contrast "gap"`
	advice string // to follow a refusal of its names
}

// hypotheses parses all that the options hold, but for whole terms.
func (o Options) hypotheses(m *design.Model, coefficients []estimate.Column) (all []hypothesis, err error) {
	for _, c := range o.Contrasts {
		name, l, err := c.parse(m, coefficients)
		if err != nil {
			return nil, err
		}
		all = append(all, hypothesis{l, fmt.Sprintf("contrast %q", name), c.adviceOnNaming(m, name)})
	}
	for _, t := range o.Tests {
		_, equations, err := t.parse(m)
		if err != nil {
			return nil, err
		}
		for _, l := range equations {
			all = append(all, hypothesis{linear: l, source: fmt.Sprintf("test %q", t.name())})
		}
	}
	return all, nil
}

// checkHypotheses refuses a misspelt name. Where the name could be a level that
// other groups or later rows have, the summary has a note instead.
func (f *Fit) checkHypotheses() error {
	e := f.estimate
	all, err := f.options.hypotheses(e.Model, e.Columns)
	if err != nil || len(all) == 0 || f.options.Lenient {
		return err
	}
	index := newColumnIndex(f)
	levelsVary := e.Rows == 0 || len(e.Design.Spec().GroupBy) > 0
	for _, h := range all {
		for _, name := range h.names() {
			if _, ok := index.find(name); ok || levelsVary && e.Model.CouldHave(name) {
				continue
			}
			var names []string
			for _, column := range e.Columns[e.FirstListed():] {
				names = append(names, column.Name)
			}
			return design.Refuse(design.BadOptions, "%s names %q, which is not a coefficient; they are %s%s", h.source, name, design.List(names), h.advice)
		}
	}
	return nil
}

// columnIndex finds the listed coefficients by name.
type columnIndex map[string]int

func newColumnIndex(f *Fit) columnIndex {
	e, index := f.estimate, columnIndex{}
	for _, spell := range []func(string) string{unspaced, strings.Clone} { // exact names win
		for j := e.FirstListed(); j < len(e.Columns); j++ {
			index[spell(e.Columns[j].Name)] = j
		}
	}
	return index
}

func (c columnIndex) find(name string) (int, bool) {
	if j, ok := c[name]; ok {
		return j, true
	}
	j, ok := c[unspaced(name)]
	return j, ok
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

func (s *summariser) combine(l linear) (combination, *notEstimable) {
	if s.index == nil {
		s.index = newColumnIndex(s.Fit)
	}
	weights := make([]dd.Float, len(s.estimate.Columns))
	for _, name := range l.names() {
		j, ok := s.index.find(name)
		if !ok {
			return combination{}, &notEstimable{cause: fmt.Sprintf("names %q, which is not a coefficient of this fit", name)}
		}
		weights[j] = weights[j].Add(dd.New(l.weights[name]))
	}
	c := combination{linalg.Dot(s.estimate.Reported, weights).Add(dd.New(l.constant)), make([]dd.Float, len(s.inverse))}
	for k := range s.inverse {
		c.loadings[k] = linalg.Dot(s.inverse[k], weights)
	}
	return c, s.checkEstimable(weights, linalg.Rounded(c.loadings, len(c.loadings)))
}

// checkEstimable reads a combination of reported coefficients as they are. One that
// names an aliased column must have the same value under every solution, and any
// must stay the same as separated rows go to their limit.
func (s *summariser) checkEstimable(weights []dd.Float, loadings []float64) *notEstimable {
	namesAliased := slices.ContainsFunc(s.reporter.Aliased, func(j int) bool { return weights[j].Hi != 0 })
	for i, j := range s.reporter.Aliased {
		separated := s.separation().hasAliased(j)
		if separated && s.variesAlong(i, weights, loadings) {
			return &notEstimable{cause: "depends on a coefficient that separation leaves without a finite estimate"}
		}
		if !separated && namesAliased && s.variesAlong(i, weights, loadings) {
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

func (s *summariser) contrast(c Contrast) Coefficient {
	name, l, _ := c.parse(s.estimate.Model, s.estimate.Columns) // Solve has checked it
	combined, failure := s.combine(l)
	if failure != nil {
		s.Notes.Add(design.NoteNoContrast, "contrast %q %s", name, failure.cause)
		undefined := s.coefficient(name, math.NaN(), math.NaN())
		undefined.Aliased = failure.aliased
		return undefined
	}
	return s.coefficient(name, combined.value.Hi, s.errors.stdError(linalg.Rounded(combined.loadings, len(combined.loadings))))
}
