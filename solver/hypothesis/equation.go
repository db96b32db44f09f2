// Package hypothesis reads contrasts and tests: linear equations in the names of coefficients.
package hypothesis

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
)

// Linear is Σ Weights[name]·name + Constant. As a hypothesis, that is 0.
type Linear struct {
	Weights  map[string]float64
	Constant float64
}

// Names lists the coefficients that it has, sorted.
func (l Linear) Names() []string { return slices.Sorted(maps.Keys(l.Weights)) }

// add adds scale times other.
func (l *Linear) add(scale float64, other Linear) {
	if l.Weights == nil {
		l.Weights = map[string]float64{}
	}
	for name, weight := range other.Weights {
		l.Weights[name] += scale * weight
	}
	l.Constant += scale * other.Constant
}

// parseEquation reads "2 * a = b + 1" as its left side less its right, which
// may be left out.
func parseEquation(m *design.Model, text string) (Linear, error) {
	p := &equationParser{model: m, rest: text}
	l := p.sum(0)
	if p.take("=") {
		p.take("=")
		l.add(-1, p.sum(0))
	}
	switch {
	case p.err != nil:
		return l, p.err
	case strings.TrimSpace(p.rest) != "":
		return l, fmt.Errorf("it goes on with %.40q", p.rest)
	case len(l.Weights) == 0:
		return l, errors.New("it names no coefficient")
	case !finite(l.Constant) || slices.ContainsFunc(slices.Collect(maps.Values(l.Weights)), func(w float64) bool { return !finite(w) }):
		return l, errors.New("its numbers are not all finite")
	}
	return l, nil
}

type equationParser struct {
	model *design.Model
	rest  string
	err   error
}

func (p *equationParser) fail(cause string) {
	if p.err == nil {
		p.err = errors.New(cause)
	}
	p.rest = ""
}

func (p *equationParser) take(token string) (ok bool) {
	p.rest, ok = strings.CutPrefix(strings.TrimSpace(p.rest), token)
	return ok
}

func (p *equationParser) sum(depth int) (total Linear) {
	for first := true; ; first = false {
		sign := 1.0
		if p.take("-") {
			sign = -1
		} else if !p.take("+") && !first {
			return total
		}
		total.add(sign, p.product(depth))
	}
}

func (p *equationParser) product(depth int) Linear {
	factor, scale := p.operand(depth), 1.0
	for {
		divide := p.take("/")
		if !divide && !p.take("*") {
			var product Linear
			product.add(scale, factor)
			return product
		}
		other := p.operand(depth)
		if !divide && len(factor.Weights) == 0 {
			factor, other = other, factor
		}
		switch {
		case len(other.Weights) > 0:
			p.fail("it is not linear; put backticks around a name that holds + - * / or =")
		case divide:
			scale /= other.Constant
		default:
			scale *= other.Constant
		}
	}
}

// number matches one that is a whole operand, and not the start of a name.
var number = regexp.MustCompile(`^((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?:$|[-+*/=)])`)

const maxEquationDepth = 32

func (p *equationParser) operand(depth int) (l Linear) {
	p.rest = strings.TrimSpace(p.rest)
	if match := number.FindStringSubmatch(p.rest); match != nil {
		p.rest = p.rest[len(match[1]):]
		l.Constant, _ = strconv.ParseFloat(match[1], 64) // one out of range is infinite
		return l
	}
	if !strings.HasPrefix(p.rest, design.InterceptName) && p.take("(") {
		if depth == maxEquationDepth {
			p.fail("its brackets nest too deeply")
			return l
		}
		l = p.sum(depth + 1)
		if !p.take(")") {
			p.fail(`a "(" is never closed`)
		}
		return l
	}
	end := formula.IndexOutsideBrackets(p.rest, "+-*/=)")
	typed := strings.TrimSpace(p.rest[:end])
	p.rest = p.rest[end:]
	name, ok := p.model.Respell(typed)
	if !ok {
		name = strings.ReplaceAll(typed, "`", "")
	}
	if name == "" {
		p.fail("a coefficient or a number is missing")
	}
	return Linear{Weights: map[string]float64{name: 1}}
}

// Unspaced is a name as it is matched when no coefficient has it exactly, so I(a/b) may be typed as I(a / b).
func Unspaced(name string) string { return strings.ReplaceAll(name, " ", "") }

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
