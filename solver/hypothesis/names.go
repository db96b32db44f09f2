package hypothesis

import (
	"fmt"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/refusal"
)

// Mention is a name that a contrast or a test takes for a coefficient's.
type Mention struct {
	Name   string
	Source string // such as `contrast "gap"`
	Advice string // to follow a refusal of the name
}

// Mentions parses contrasts and tests, and lists their names, but for those of whole terms.
func Mentions(m *design.Model, coefficients []string, contrasts []Contrast, tests []Test) (all []Mention, err error) {
	add := func(names []string, source, advice string) {
		for _, name := range names {
			all = append(all, Mention{name, source, advice})
		}
	}
	for _, c := range contrasts {
		name, e, err := c.Parse(m, coefficients)
		if err != nil {
			return nil, err
		}
		add(e.Names(), fmt.Sprintf("contrast %q", name), c.adviceOnNaming(m, name))
	}
	for _, t := range tests {
		_, equations, err := t.Parse(m)
		if err != nil {
			return nil, err
		}
		for _, l := range equations {
			add(l.Names(), fmt.Sprintf("test %q", t.Title()), "")
		}
	}
	return all, nil
}

// Check refuses a name that no rows could make a coefficient of the model.
func (n Mention) Check(d *design.Design, m *design.Model) error {
	// Until the columns have their types, only a word that the formula lacks is surely no coefficient.
	decided := d.Settled() || n.Advice != "" && couldBeLabel(m, n.Name)
	if decided && !m.CouldHave(n.Name) {
		return refusal.New(refusal.BadOptions, "%s names %q, which is not a coefficient of %s%s", n.Source, n.Name, m.Brief, n.Advice)
	}
	return nil
}
