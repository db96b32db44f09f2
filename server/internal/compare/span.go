package compare

import (
	"context"
	"slices"
	"strconv"
	"strings"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
)

// A span is the linear predictors that a fit's terms and effects can make.
// It knows them from the formula alone, so it may miss that it holds a term, but never wrongly says so.
type span struct {
	terms   []*term // in the order that they are coded in, after the intercept
	effects []*term
}

// A term stands for every product of its variables' columns, with a column for each level of a category.
// That of the intercept has no variables.
type term struct {
	name      string
	variables []variable
	whole     bool // the span has all those products, although the term leaves out reference levels
}

type variable struct {
	text     string   // as the formula has it
	input    string   // the same, without poly() or factor()
	columns  []string // that it reads
	degree   int      // its highest power, or 0 if it is a category or a basis
	category bool
	spline   bool // so that with a constant it makes a straight line
	source   *formula.Variable
}

func newSpan(f *formula.Formula, coefficients []*gramianv1.Coefficient) *span {
	s := &span{}
	for _, effect := range f.Effects {
		t := &term{name: effect.String(), whole: true}
		for _, column := range effect {
			name := formula.QuoteName(column)
			t.variables = append(t.variables, variable{text: name, input: name, columns: []string{column}, category: true})
		}
		s.effects = append(s.effects, t)
	}
	if f.Intercept {
		s.terms = append(s.terms, &term{name: design.InterceptName})
	}
	withLevels := namesWithLevels(coefficients)
	for _, written := range slices.Concat(f.Terms, f.Endogenous) {
		s.terms = append(s.terms, newTerm(f, written, withLevels))
	}
	return s
}

// namesWithLevels finds "species" in "x:species[Gentoo]".
func namesWithLevels(coefficients []*gramianv1.Coefficient) set {
	names := set{}
	for _, c := range coefficients {
		for _, factor := range formula.SplitOutsideBrackets(c.Name, ':') {
			if name, _, found := strings.Cut(factor, "["); found {
				names[name] = true
			}
		}
	}
	return names
}

func newTerm(f *formula.Formula, written formula.Term, withLevels set) *term {
	// i() leaves levels out whatever the other terms are.
	partial := slices.ContainsFunc(written, func(i int) bool { return f.Variables[i].Indicators })
	t, names := &term{}, []string{}
	for _, i := range written {
		source := f.Variables[i]
		v := variable{text: source.String(), input: source.Input.String(), columns: source.Input.Columns(), source: source}
		switch {
		case source.Kind == formula.Expansion:
			v.spline = strings.HasPrefix(v.text, "ns(") || strings.HasPrefix(v.text, "bs(") || source.IsSmooth()
		case source.Kind == formula.Factor, withLevels[source.ColumnName("")]:
			v.category = !partial
		default:
			v.degree = max(source.Degree, 1)
		}
		t.variables, names = append(t.variables, v), append(names, v.text)
	}
	t.name = strings.Join(names, ":")
	return t
}

// findWhole follows R's coding: a term leaves out a category's reference level if the rest of the term lies within
// an earlier one. That loses nothing unless the earlier one also has a number, as in y ~ x:a + a:b.
func (s *span) findWhole(ctx context.Context) error {
	for i, t := range s.terms {
		if err := ctx.Err(); err != nil {
			return err
		}
		earlier := span{terms: s.terms[:i], effects: s.effects}
		t.whole = true
		for j, v := range t.variables {
			if !v.category || len(t.variables) == 1 { // alone it follows the intercept, or stands in for it
				continue
			}
			margin := &term{variables: slices.Delete(slices.Clone(t.variables), j, j+1)}
			if slices.ContainsFunc(earlier.terms, margin.liesWithin) && !earlier.holds(margin) {
				t.whole = false
			}
		}
	}
	return nil
}

func (t *term) liesWithin(other *term) bool {
	for _, v := range t.variables {
		if !slices.ContainsFunc(other.variables, func(w variable) bool { return w.text == v.text }) {
			return false
		}
	}
	return true
}

// lacks returns the terms and effects of another span that this one does not hold.
func (s *span) lacks(ctx context.Context, other *span) (missing []*term) {
	for _, t := range slices.Concat(other.terms, other.effects) {
		if ctx.Err() != nil || !s.holds(t) {
			missing = append(missing, t)
		}
	}
	return missing
}

func (s *span) holds(t *term) bool {
	covers := func(own *term) bool { return own.covers(t) }
	if slices.ContainsFunc(s.terms, covers) || slices.ContainsFunc(s.effects, covers) {
		return true
	}
	if len(t.variables) != 1 || t.variables[0].degree != 1 {
		return false
	}
	splineOfIt := func(own *term) bool {
		return len(own.variables) == 1 && own.variables[0].spline && own.variables[0].input == t.variables[0].input
	}
	return slices.ContainsFunc(s.terms, splineOfIt) && s.holds(&term{})
}

// covers reports whether the other's columns are combinations of this term's. Each of this one's numbers and bases must
// be in the other, and whatever else the other has must be the same in all the rows of a cell of this one's categories.
func (t *term) covers(other *term) bool {
	if !t.whole {
		return false
	}
	rest := other.variables
	for _, v := range t.variables {
		if v.category {
			continue
		}
		i := slices.IndexFunc(rest, v.covers)
		if i < 0 {
			return false
		}
		rest = slices.Delete(slices.Clone(rest), i, i+1)
	}
	return !slices.ContainsFunc(rest, func(v variable) bool { return !t.decides(v) })
}

func (v variable) covers(other variable) bool {
	if v.degree > 0 {
		return v.input == other.input && 0 < other.degree && other.degree <= v.degree
	}
	return v.text == other.text && !other.category
}

// decides reports whether the term's categories decide a variable's value.
func (t *term) decides(v variable) bool {
	isCategory := func(input string) bool {
		return slices.ContainsFunc(t.variables, func(own variable) bool { return own.category && own.input == input })
	}
	return isCategory(v.input) || !slices.ContainsFunc(v.columns, func(column string) bool { return !isCategory(formula.QuoteName(column)) })
}

// hypotheses says, as a Test does, that the term adds nothing to a smaller span. That may have a polynomial's lower powers.
func (t *term) hypotheses(smaller *span) []string {
	if len(t.variables) != 1 || t.variables[0].degree < 2 {
		return []string{t.name}
	}
	var powers []string
	for lower := t.variables[0]; lower.degree > 0 && !smaller.holds(&term{variables: []variable{lower}}); lower.degree-- {
		powers = append(powers, formula.QuoteName(lower.source.ColumnName(strconv.Itoa(lower.degree))))
	}
	return powers
}
