package hypothesis

import (
	"cmp"
	"strings"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/vec"
	"example.com/gramian/solver/refusal"
)

// Contrast is a function of coefficients. Set Weights or Expression.
type Contrast struct {
	Name    string
	Weights map[string]float64 // by the coefficients' names
	// Expression is "2 * a - b" or "exp(a) - 1", or an equation, "a = b + 1", whose estimate is
	// its left side less its right. In "gap = a - b", a left side that is like
	// no coefficient is the contrast's name. Before a coefficient alone it
	// never is: set Name, or write "slope = x = 0".
	Expression string
}

// Parse takes the names of the fit's coefficients, if there is a fit yet.
func (c Contrast) Parse(m *design.Model, coefficients []string) (name string, e Expression, err error) {
	name, text := cmp.Or(c.Name, strings.TrimSpace(c.Expression)), c.Expression
	switch {
	case (text == "") == (len(c.Weights) == 0):
		return name, e, refusal.New(refusal.BadOptions, "contrast %q needs either weights or an expression", name)
	case text == "":
		e.Linear, err = c.weights(m)
		return name, e, err
	}
	if left, right, ok := c.sides(); ok && isLabel(m, coefficients, left, right) {
		name, text = strings.TrimSpace(left), right
	}
	if e, err = parseEquation(m, text); err != nil {
		return name, e, refusal.New(refusal.BadOptions, "contrast %q cannot be read: %v; write it like 'gap = arm[b] - 0.5 * arm[c]', 'exp(x) - 1' or 'a = b'", name, err)
	}
	return name, e, nil
}

func (c Contrast) weights(m *design.Model) (Linear, error) {
	l := Linear{Weights: map[string]float64{}}
	for name, weight := range c.Weights {
		if !vec.Finite(weight) {
			return l, refusal.New(refusal.BadOptions, "contrast %q gives %q the weight %v, which is not finite", c.Name, name, weight)
		}
		if respelt, ok := m.Respell(name); ok {
			name = respelt
		}
		l.Weights[name] += weight
	}
	return l, nil
}
