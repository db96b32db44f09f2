package infer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hbollon/go-edlib"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/formula"
)

// isLabel reports whether the left side of a contrast's equation is only its name.
// To take a mistyped coefficient for a name would test another hypothesis, so in doubt it is none.
func isLabel(m *design.Model, coefficients []estimate.Column, left, right string) bool {
	if !couldBeLabel(m, left) {
		return false
	}
	if isEquation(right) {
		return true
	}
	combination, err := parseEquation(m, right)
	if err != nil || len(combination.weights) < 2 {
		return false
	}
	return !slices.ContainsFunc(coefficients, func(c estimate.Column) bool {
		_, onTheRight := combination.weights[c.Name]
		return !onTheRight && alike(left, c.Name)
	})
}

// withLevel matches what is written like a level's coefficient, even if misspelt.
var withLevel = regexp.MustCompile(`\S\[.*\]`)

// couldBeLabel reports whether a text is no number, and mentions nothing that the formula has.
func couldBeLabel(m *design.Model, text string) bool {
	p := &equationParser{model: m, rest: text}
	l := p.sum(0)
	if p.err == nil && len(l.weights) == 0 {
		return false
	}
	return !slices.ContainsFunc(l.names(), func(name string) bool {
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
	const shortestWord, longestWord = 4, 100 // the distance takes quadratic time
	if length := max(len(a), len(b)); length < shortestWord || length > longestWord {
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
	sides := formula.SplitOutsideBrackets(c.Expression, '=')
	if name != strings.TrimSpace(c.Expression) || len(sides) != 2 || !couldBeLabel(m, sides[0]) {
		return ""
	}
	return fmt.Sprintf("; if that is only a name for the contrast, write '%s = 0'", name)
}
