package solver

import (
	"slices"
	"strings"

	"example.com/gramian/solver/formula"
)

// model is a formula to solve, the design's own or a sub-model, matched to
// the terms that the design sums.
type model struct {
	formula    *formula.Formula
	text       string
	variables  []int // the design's index of each of the formula's
	terms      []modelTerm
	predicting needs
}

type modelTerm struct {
	name    string
	summed  int // the design's term
	members []member
}

// member is a variable within a term.
type member struct {
	variable int
	width    int  // a sub-model may use fewer powers than were summed
	contrast bool // a factor that leaves out its reference level
}

func (m *model) absorbs() bool { return m.formula.Absorb != "" }

func (d *Design) subModel(text string) (*model, error) {
	spec := d.spec
	spec.Formula = text
	f, err := spec.parse(inputNames(d.inputs), nil)
	if err != nil {
		return nil, err
	}
	if err := checkUnused(f, inputNames(d.inputs)); err != nil {
		return nil, err
	}
	if response := d.full.formula.Response; f.Response.String() != response.String() {
		return nil, refuse(BadOptions, "a sub-model must have the model's response, %v, not %v", response, f.Response)
	}
	return d.newModel(f)
}

func (d *Design) newModel(f *formula.Formula) (*model, error) {
	m := &model{formula: f, text: f.String()}
	exact := map[string]int{}
	for i := range d.response() {
		exact[d.variables[i].String()] = i
	}
	for _, v := range f.Variables {
		i, ok := exact[v.String()]
		if !ok {
			i = slices.IndexFunc(d.variables[:d.response()], func(summed variable) bool { return summed.covers(v) })
		}
		if i < 0 || slices.Contains(m.variables, i) {
			return nil, refuse(BadOptions, "the sub-model has %v, which is not in the model, %s", v, d.spec.Formula)
		}
		m.variables = append(m.variables, i)
	}
	for i, t := range f.Terms {
		var names []string
		var summed []int
		var members []member
		for _, v := range t {
			index := m.variables[v]
			names, summed = append(names, f.Variables[v].String()), append(summed, index)
			members = append(members, member{
				variable: index,
				width:    widthOf(f.Variables[v]),
				contrast: d.variables[index].role == factor && marginPrecedes(f.Terms[:i], t, v),
			})
		}
		slices.Sort(summed)
		term := modelTerm{strings.Join(names, ":"), d.findTerm(summed), members}
		if term.summed < 0 {
			return nil, refuse(BadOptions, "the sub-model has the term %s, which is not in the model, %s", term.name, d.spec.Formula)
		}
		m.terms = append(m.terms, term)
	}
	if !f.Intercept {
		d.promoteFirstFactor(m)
	}
	m.predicting = d.withInputs(needs{variables: m.variables, label: m.absorbs()})
	return m, nil
}

// covers reports whether v's columns are among the summed variable's: lower
// powers of the same number, or the same factor with another reference.
func (summed *variable) covers(v *formula.Variable) bool {
	if summed.Input.String() != v.Input.String() {
		return false
	}
	if summed.role == factor {
		return v.Kind == formula.Factor || v.Kind == formula.Bare && summed.Kind == formula.Factor
	}
	return summed.role == powers && roleOf(v, Numeric) == powers && widthOf(v) <= summed.width
}

// marginPrecedes is R's rule for coding factor v of term t by contrasts: the
// rest of the term is empty, or lies within an earlier one.
func marginPrecedes(earlier []formula.Term, t formula.Term, v int) bool {
	return len(t) == 1 || slices.ContainsFunc(earlier, func(e formula.Term) bool {
		return !slices.ContainsFunc(t, func(other int) bool { return other != v && !slices.Contains(e, other) })
	})
}

// promoteFirstFactor lets it stand in for the missing intercept, as R does.
func (d *Design) promoteFirstFactor(m *model) {
	for _, t := range m.terms {
		if i := slices.IndexFunc(t.members, func(v member) bool { return d.variables[v.variable].role == factor }); i >= 0 {
			t.members[i].contrast = false
			return
		}
	}
}

// checkUnused refuses the removal of a column that is not there, since
// "y ~ . - yr" would silently keep year.
func checkUnused(f *formula.Formula, columns []string) error {
	for _, name := range f.Unused {
		if len(columns) > 0 && !slices.Contains(columns, name) {
			return refuse(BadTable, "the formula removes column %q, which the data does not have", name).at(name, -1)
		}
	}
	return nil
}
