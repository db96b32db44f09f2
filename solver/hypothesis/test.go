package hypothesis

import (
	"cmp"
	"errors"
	"strings"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
)

// Test asks whether several hypotheses all hold.
type Test struct {
	Name string
	// Each is a term's name, for "all of its coefficients are 0", or a linear
	// equation in coefficients' names, such as "2 * a = b + 1". Commas separate
	// several in one text.
	Hypotheses []string
}

// Title returns the test's Name, or else its hypotheses.
func (t Test) Title() string { return cmp.Or(t.Name, strings.Join(t.Hypotheses, ", ")) }

// split cuts the hypotheses at the commas that are in no brackets or backticks.
func (t Test) split() (all []string) {
	for _, list := range t.Hypotheses {
		for _, text := range formula.SplitOutsideBrackets(list, ',') {
			all = append(all, strings.TrimSpace(text))
		}
	}
	return all
}

// Parse returns the model's terms that the test names whole, and its equations.
func (t Test) Parse(m *design.Model) (terms []int, equations []Linear, err error) {
	if len(t.Hypotheses) == 0 {
		return nil, nil, refusal.New(refusal.BadOptions, "test %q has no hypotheses", t.Name)
	}
	for _, text := range t.split() {
		if term := m.FindTerm(text); term >= 0 {
			terms = append(terms, term)
			continue
		}
		e, err := parseEquation(m, text)
		if err == nil && !e.IsLinear() {
			err = errors.New("it is not linear, as only a contrast may be; put backticks around a name that holds + - * / or =")
		}
		if err != nil {
			return nil, nil, refusal.New(refusal.BadOptions, "the hypothesis %.80q cannot be read: %v; write a term's name, or an equation such as '2 * a = b + 1'", text, err)
		}
		equations = append(equations, e.Linear)
	}
	return terms, equations, nil
}
