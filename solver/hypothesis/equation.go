// Package hypothesis reads contrasts and tests: equations in the names of coefficients.
package hypothesis

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
)

// parseEquation reads "2 * a = b + 1" as its left side less its right, which
// may be left out.
func parseEquation(m *design.Model, text string) (Expression, error) {
	p := &equationParser{model: m, rest: text}
	e := p.sum(0)
	if p.take("=") {
		p.take("=")
		e.add(-1, p.sum(0))
	}
	switch {
	case p.err != nil:
		return e, p.err
	case strings.TrimSpace(p.rest) != "":
		return e, fmt.Errorf("it goes on with %.40q", p.rest)
	case e.isConstant():
		return e, errors.New("it names no coefficient")
	case !e.isFinite():
		return e, errors.New("its numbers are not all finite")
	}
	return e, nil
}

type equationParser struct {
	model *design.Model
	rest  string
	calls int
	err   error
}

const (
	maxEquationDepth = 32
	maxCalls         = 100 // each costs a summary as much as a linear contrast
)

func (p *equationParser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	p.rest = ""
}

func (p *equationParser) take(token string) (ok bool) {
	p.rest, ok = strings.CutPrefix(strings.TrimSpace(p.rest), token)
	return ok
}

func (p *equationParser) sum(depth int) (total Expression) {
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

func (p *equationParser) product(depth int) Expression {
	factor, scale := p.power(depth), 1.0
	for {
		divide := p.take("/")
		if !divide && !p.take("*") {
			return factor.times(scale)
		}
		other := p.signedPower(depth)
		if !divide && factor.isConstant() {
			factor, other = other, factor
		}
		switch constant := other.isConstant(); {
		case divide && constant:
			scale /= other.Constant
		case constant:
			scale *= other.Constant
		case divide:
			factor = p.call(quotient, factor, other)
		default:
			factor = p.call(product, factor, other)
		}
	}
}

func (p *equationParser) signedPower(depth int) Expression {
	if p.take("-") {
		return p.power(depth).times(-1)
	}
	return p.power(depth)
}

func (p *equationParser) power(depth int) Expression {
	if depth > maxEquationDepth {
		p.fail("its brackets nest too deeply")
		return Expression{}
	}
	base := p.operand(depth)
	if !p.take("^") {
		return base
	}
	return p.call(power, base, p.signedPower(depth+1))
}

// call computes a function of constants at once.
func (p *equationParser) call(f function, x, y Expression) Expression {
	if x.isConstant() && y.isConstant() {
		value, _, _ := f(x.Constant, y.Constant)
		return Expression{Linear: Linear{Constant: value}}
	}
	p.calls++
	if p.calls > maxCalls {
		p.fail("it has more than %d steps that are not linear", maxCalls)
	}
	return Expression{calls: []call{{1, f, x, y}}}
}

// number matches one that is a whole operand, and not the start of a name.
var number = regexp.MustCompile(`^((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?:$|[-+*/=)^])`)

func (p *equationParser) operand(depth int) (e Expression) {
	p.rest = strings.TrimSpace(p.rest)
	typed := p.upTo("+-*/=)")
	isPower := typed != p.upTo("+-*/=)^")
	namesPower := isPower && p.isName(typed)
	if !namesPower && !strings.HasPrefix(p.rest, design.InterceptName) && p.take("(") {
		return p.bracketed(depth)
	}
	if match := number.FindStringSubmatch(p.rest); match != nil && !namesPower {
		p.rest = p.rest[len(match[1]):]
		e.Constant, _ = strconv.ParseFloat(match[1], 64) // one out of range is infinite
		return e
	}
	if isPower && !namesPower {
		base := p.upTo("^")
		p.checkPower(base, typed)
		typed = base
	}
	if f, argument, ok := cutCall(typed); ok && !p.isName(typed) {
		p.rest = p.rest[argument:]
		return p.call(f, p.bracketed(depth), Expression{})
	}
	p.rest = strings.TrimPrefix(p.rest, typed)
	name, ok := p.model.Respell(typed)
	if !ok {
		name = strings.ReplaceAll(typed, "`", "")
	}
	if name == "" {
		p.fail("a coefficient or a number is missing")
	}
	return Expression{Linear: Linear{Weights: map[string]float64{name: 1}}}
}

// upTo returns the text before the first of some characters that is in no brackets.
func (p *equationParser) upTo(chars string) string {
	return strings.TrimSpace(p.rest[:formula.IndexOutsideBrackets(p.rest, chars)])
}

// bracketed reads what follows a "(".
func (p *equationParser) bracketed(depth int) Expression {
	e := p.sum(depth + 1)
	if !p.take(")") {
		p.fail(`a "(" is never closed`)
	}
	return e
}

// isName reports whether a text that looks like arithmetic, as log(x) and x^2 do, names a coefficient.
// It does so even if a sub-model has left that out.
func (p *equationParser) isName(text string) bool {
	_, respelt := p.model.Respell(text)
	return respelt || p.model.CouldHave(text) || p.model.IsSummed(text)
}

// checkPower refuses a power of a coefficient that may have been meant for the coefficient of a power.
func (p *equationParser) checkPower(base, typed string) {
	if p.model.IsSummed("I("+typed+")") || p.model.IsSummed(base+"^2") {
		p.fail("%.40s is not a coefficient; name that of a power as the summary does, and for a power of a coefficient write (%.40s)%.40s", typed, base, typed[len(base):])
	}
}

// cutCall reads a text that is one call of a known function, and returns where its argument starts.
func cutCall(text string) (f function, argument int, ok bool) {
	name, rest, _ := strings.Cut(text, "(")
	f, ok = functions[strings.TrimSpace(name)]
	return f, len(name) + 1, ok && rest != "" && formula.IndexOutsideBrackets(rest, ")") >= len(rest)-1
}
