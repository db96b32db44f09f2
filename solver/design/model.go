package design

import (
	"cmp"
	"slices"
	"strings"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
)

// Model is a formula to solve, the design's own or a sub-model, matched to
// the terms that the design sums.
type Model struct {
	layout    *Layout
	config    formula.Config // for reading the names of its terms
	Formula   *formula.Formula
	Text      string
	Brief     string // the Text for messages
	Variables []int  // the design's index of each of the formula's
	// Terms have coefficients, the instrumented ones first. Regressors are their variables, and those of any random slopes.
	Terms, Instruments []ModelTerm
	Regressors         []int
	Random             []RandomTerm
	Smooths            []SmoothTerm
	// Response and ResponseTerm are the design's variable and term: its own
	// response's or, in a sub-model, perhaps a predictor's.
	Response, ResponseTerm int
	Predicting             Needs
}

// ModelTerm is a term of a Model.
type ModelTerm struct {
	Name    string
	Summed  int // the design's term
	Members []Member
}

// Member is a variable within a term.
type Member struct {
	Variable int
	Width    int  // a sub-model may use fewer powers than were summed
	Contrast bool // a factor that leaves out its reference levels
}

// Absorbs reports whether the formula absorbs an effect.
func (m *Model) Absorbs() bool { return len(m.Formula.Effects) > 0 }

// Instrumented reports whether the model is fitted by two-stage least squares.
func (m *Model) Instrumented() bool { return len(m.Instruments) > 0 }

// SubModel matches another formula to the design's terms.
func (d *Design) SubModel(text string) (*Model, error) {
	spec := d.spec
	spec.Formula = text
	f, err := spec.parse(InputNames(d.inputs), notYetKnown())
	if err != nil {
		return nil, err
	}
	f.ResolveFrom(d.Model.Formula)
	d.shareEvent(f)
	if err := cmp.Or(checkUnused(f, InputNames(d.inputs)), d.checkEffects(f), d.checkGroupings(f)); err != nil {
		return nil, err
	}
	response, err := d.findResponse(f)
	if err != nil {
		return nil, err
	}
	if offsetNames(f) != offsetNames(d.Model.Formula) {
		return nil, refusal.New(refusal.BadOptions, "a sub-model must have the offsets of the model, %s", d.brief(d.spec.Formula))
	}
	m, err := d.newModel(f)
	if err != nil {
		return nil, err
	}
	m.Response = response
	m.ResponseTerm = d.findTerm([]int{response})
	return m, nil
}

// findResponse returns the variable that a sub-model explains. A sum holds the
// products of all its columns, so a plain number among the terms serves too.
func (d *Design) findResponse(f *formula.Formula) (int, error) {
	own := d.Model.Formula.Response
	if f.Response.String() == own.String() {
		return d.Response(), nil
	}
	for i, v := range d.Variables[:d.Response()] {
		plain := v.Role == powers && v.Width == 1 && v.Input.String() == f.Response.String()
		interacts := slices.ContainsFunc(d.Terms, func(t Term) bool { return len(t.Variables) > 1 && slices.Contains(t.Variables, i) })
		if plain && !interacts && len(f.Offsets) == 0 {
			return i, nil
		}
	}
	return 0, refusal.New(refusal.BadOptions, "a sub-model must have the model's response, %v, or a numeric term that is in no interaction, not %v", own, f.Response)
}

// brief is formula.Brief for the design's columns.
func (d *Design) brief(text string) string {
	var datetimes []string
	for _, input := range d.inputs {
		if input.Type == Datetime {
			datetimes = append(datetimes, input.Name)
		}
	}
	return formula.Brief(text, datetimes, d.spec.Time.zone())
}

func offsetNames(f *formula.Formula) string {
	var names []string
	for _, offset := range f.Offsets {
		names = append(names, offset.String())
	}
	slices.Sort(names)
	return strings.Join(names, "\n")
}

func (d *Design) newModel(f *formula.Formula) (*Model, error) {
	m := &Model{layout: &d.Layout, Formula: f, Text: f.String(), Response: d.Response(), ResponseTerm: ResponseTerm}
	m.Brief = d.brief(m.Text)
	m.config = d.spec.config(nil, Statistics{})
	exact := map[string]int{}
	for i := range d.Response() {
		exact[d.Variables[i].String()] = i
	}
	for _, v := range f.Variables {
		i, ok := exact[v.String()]
		if !ok {
			i = slices.IndexFunc(d.Variables[:d.Response()], func(summed Variable) bool { return summed.covers(v) })
		}
		if i < 0 || slices.Contains(m.Variables, i) {
			return nil, refusal.New(refusal.BadOptions, "the sub-model has %v, which is not in the model, %s", v, d.brief(d.spec.Formula))
		}
		m.Variables = append(m.Variables, i)
	}
	exogenous, err := d.matchTerms(m, f.Terms, nil)
	if err != nil {
		return nil, err
	}
	endogenous, err := d.matchTerms(m, f.Endogenous, f.Terms)
	if err != nil {
		return nil, err
	}
	if m.Instruments, err = d.matchTerms(m, f.Instruments, f.Terms); err != nil {
		return nil, err
	}
	m.Terms = slices.Concat(endogenous, exogenous)
	if !f.Intercept {
		err := cmp.Or(d.promoteFirstFactor(m, slices.Concat(f.Terms, f.Endogenous), slices.Concat(exogenous, endogenous)),
			d.promoteFirstFactor(m, slices.Concat(f.Terms, f.Instruments), slices.Concat(exogenous, m.Instruments)))
		if err != nil {
			return nil, err
		}
	}
	d.findSmooths(m)
	if err := d.matchRandom(m); err != nil {
		return nil, err
	}
	for _, t := range slices.Concat(m.Terms, m.RandomSlopes()) {
		for _, member := range t.Members {
			m.Regressors = append(m.Regressors, member.Variable)
		}
	}
	slices.Sort(m.Regressors)
	m.Regressors = slices.Compact(m.Regressors)
	needs := Needs{variables: m.Regressors, offset: len(f.Offsets) > 0, label: m.Absorbs() && d.SumsLabels()}
	if !needs.label {
		needs.levels = slices.Concat(slices.Concat(f.Effects...), groupingColumns(f))
	}
	m.Predicting = d.withInputs(needs).Listing(d.Response())
	return m, nil
}

// matchTerms finds some of a model's terms among the design's. They are coded as if they followed others.
func (d *Design) matchTerms(m *Model, terms, others []formula.Term) (matched []ModelTerm, err error) {
	written := m.Formula.Variables
	for i, t := range terms {
		var names []string
		var summed []int
		var members []Member
		for _, v := range t {
			index := m.Variables[v]
			names, summed = append(names, written[v].String()), append(summed, index)
			members = append(members, Member{
				Variable: index,
				Width:    written[v].ColumnCount(),
				Contrast: d.Variables[index].Role == Factor && (d.alwaysContrast(m, t, v) || marginPrecedes(terms[:i], t, v) || marginPrecedes(others, t, v)),
			})
		}
		slices.Sort(summed)
		term := ModelTerm{strings.Join(names, ":"), d.findTerm(summed), members}
		if term.Summed < 0 {
			return nil, refusal.New(refusal.BadOptions, "the sub-model has the term %s, which is not in the model, %s", term.Name, d.brief(d.spec.Formula))
		}
		matched = append(matched, term)
	}
	return matched, nil
}

// covers reports whether v's columns are among the summed variable's: lower
// powers of the same number, or the same factor with another reference.
func (summed *Variable) covers(v *formula.Variable) bool {
	if summed.Input.String() != v.Input.String() {
		return false
	}
	if summed.Role == Factor {
		return v.Kind == formula.Factor || v.Kind == formula.Bare && summed.Kind == formula.Factor
	}
	return summed.Role == powers && roleOf(v, formula.NumberType) == powers && v.ColumnCount() <= summed.Width
}

// marginPrecedes is R's rule for coding factor v of term t by contrasts: the
// rest of the term is empty, or lies within an earlier one.
func marginPrecedes(earlier []formula.Term, t formula.Term, v int) bool {
	return len(t) == 1 || slices.ContainsFunc(earlier, func(e formula.Term) bool {
		return !slices.ContainsFunc(t, func(other int) bool { return other != v && !slices.Contains(e, other) })
	})
}

// alwaysContrast is fixest's rule for variable v of term t: i() leaves out its
// references whatever the margins, and multiplies a boolean as 0 or 1.
func (d *Design) alwaysContrast(m *Model, t formula.Term, v int) bool {
	written := m.Formula.Variables
	return written[v].Omit != nil ||
		d.Variables[m.Variables[v]].Boolean && slices.ContainsFunc(t, func(other int) bool { return written[other].Indicators })
}

// promoteFirstFactor lets it stand in for the missing intercept, as R does.
func (d *Design) promoteFirstFactor(m *Model, terms []formula.Term, matched []ModelTerm) error {
	for i, t := range terms {
		for at, v := range t {
			summed := &d.Variables[m.Variables[v]]
			if summed.Boolean && summed.Role != Factor {
				return refusal.New(refusal.BadOptions, "without the intercept, %v needs a column for false, which the model does not keep; fit this formula as a model of its own", summed)
			}
			if summed.Role == Factor && !d.alwaysContrast(m, t, v) {
				matched[i].Members[at].Contrast = false
				return nil
			}
		}
	}
	return nil
}

// checkUnused refuses the removal of a column that is not there, since
// "y ~ . - yr" would silently keep year.
func checkUnused(f *formula.Formula, columns []string) error {
	for _, name := range f.Unused {
		if len(columns) > 0 && !slices.Contains(columns, name) {
			return refusal.New(refusal.BadTable, "the formula removes column %q, which the data does not have", name).At(name, -1)
		}
	}
	return nil
}
