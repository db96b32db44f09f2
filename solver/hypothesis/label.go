package hypothesis

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hbollon/go-edlib"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
)

// isLabel reports whether the left side of a contrast's equation is only its name.
// To take a mistyped coefficient for a name would test another hypothesis, so in doubt it is none.
func isLabel(m *design.Model, coefficients []string, left, right string) bool {
	if !couldBeLabel(m, left) {
		return false
	}
	if isEquation(right) {
		return true
	}
	combination, err := parseEquation(m, right)
	if err != nil || comparesTwo(m, left, right) {
		return false
	}
	named := combination.Names()
	return !slices.ContainsFunc(coefficients, func(name string) bool {
		_, onTheRight := slices.BinarySearch(named, name)
		return !onTheRight && (alike(left, name) || alike(left, name+"TRUE")) // as R names a boolean's
	})
}

// comparesTwo reports whether "left = right" reads as an equation of two coefficients, by the
// formula alone. It does if the right has one, unless that is a multiple or a function, and the left is like no column.
func comparesTwo(m *design.Model, left, right string) bool {
	combination, err := parseEquation(m, right)
	if err != nil || isEquation(right) || len(combination.Names()) != 1 {
		return false
	}
	if combination.IsLinear() && combination.Weights[combination.Names()[0]] == 1 {
		return true
	}
	return slices.ContainsFunc(m.Formula.Variables, func(v *formula.Variable) bool {
		return slices.ContainsFunc(v.Input.Columns(), func(column string) bool { return withinOneSlip(letters(left), letters(column)) })
	})
}

// Stored returns a contrast of a stored model's defaults, with its name set if its text
// leaves that in doubt. New defaults are refused such a text, but format 2 took it for a name.
func (c Contrast) Stored(m *design.Model) Contrast {
	left, right, ok := c.sides()
	if ok && couldBeLabel(m, left) && comparesTwo(m, left, right) {
		return Contrast{Name: strings.TrimSpace(left), Expression: strings.TrimSpace(right)}
	}
	return c
}

// sides cuts the expression of a contrast without a name at its first "=".
func (c Contrast) sides() (left, right string, ok bool) {
	at := formula.IndexOutsideBrackets(c.Expression, "=")
	if c.Name != "" || at == len(c.Expression) {
		return "", "", false
	}
	return c.Expression[:at], c.Expression[at+1:], true
}

// withLevel matches what is written like a level's coefficient, even if misspelt.
var withLevel = regexp.MustCompile(`\S\[.*\]`)

// couldBeLabel reports whether a text is no number, and mentions nothing that the formula has.
func couldBeLabel(m *design.Model, text string) bool {
	p := &equationParser{model: m, rest: text}
	l := p.sum(0)
	if p.err == nil && l.isConstant() {
		return false
	}
	return !slices.ContainsFunc(l.Names(), func(name string) bool {
		return m.CouldHave(name) || m.FindTerm(name) >= 0 || withLevel.MatchString(name)
	})
}

// isEquation reports whether a text has an "=" between two sides.
func isEquation(text string) bool {
	at := formula.IndexOutsideBrackets(text, "=")
	return at > 0 && at < len(text)
}

// alike reports whether two names have the same letters and digits or, if they are words, differ by one slip.
func alike(a, b string) bool {
	a, b = letters(a), letters(b)
	const shortestWord = 4
	if max(len(a), len(b)) < shortestWord {
		return a == b
	}
	return withinOneSlip(a, b)
}

func withinOneSlip(a, b string) bool {
	const longestWord = 100 // the distance takes quadratic time
	if max(len(a), len(b)) > longestWord {
		return a == b
	}
	return edlib.OSADamerauLevenshteinDistance(a, b) <= 1
}

func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// adviceOnNaming is for a contrast that has the given name, and whose left side may have been meant as one.
func (c Contrast) adviceOnNaming(m *design.Model, name string) string {
	left, _, ok := c.sides()
	if !ok || name != strings.TrimSpace(c.Expression) || !couldBeLabel(m, left) {
		return ""
	}
	return fmt.Sprintf("; if that is only a name for the contrast, write '%s = 0'", name)
}
