package formula

import (
	"slices"
	"strings"
)

// An Effect is an absorbed factor: it has a level for each combination of the
// values in these columns.
type Effect []string

// String returns the effect as a formula writes it, such as firm^year.
func (e Effect) String() string { return strings.Join(e.names(), "^") }

// key is the same for any order of the columns.
func (e Effect) key() string { return Effect(slices.Sorted(slices.Values(e))).String() }

func (e Effect) names() []string {
	names := make([]string, len(e))
	for i, name := range e {
		names[i] = QuoteName(name)
	}
	return names
}

// readEffects reads what follows the first bar: firm + state^year.
func (b *builder) readEffects(n *node) ([]Effect, error) {
	items := []*node{n}
	if n.joins("+") {
		items = n.args
	}
	var effects []Effect
	seen := map[string]bool{}
	for _, item := range items {
		if item.operator == "-" {
			return nil, b.errorf(n.span, effectAdvice)
		}
		if item.isRandom() {
			return nil, b.errorf(item.ungrouped().span, misplacedRandom)
		}
		effect, err := b.appendColumns(nil, item, effectAdvice, "the response cannot be absorbed")
		if err != nil {
			return nil, err
		}
		if hasRepeats(effect) {
			return nil, b.errorf(item.span, "this effect names a column twice")
		}
		if key := Effect(effect).key(); !seen[key] {
			seen[key] = true
			effects = append(effects, effect)
		}
	}
	return effects, nil
}

const effectAdvice = "absorbed effects are names of columns, joined by + or combined by ^, as in y ~ x | firm + state^year; " +
	"instruments follow a second ~, as in y ~ x | price ~ tariff"

func hasRepeats(names []string) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names)
}

// appendColumns reads the columns of an effect or a grouping. It refuses other
// syntax with advice, and the response with notResponse.
func (b *builder) appendColumns(columns []string, n *node, advice, notResponse string) (_ []string, err error) {
	switch {
	case n.kind == nameNode && !n.is("."):
		if slices.Contains(b.response.columns, n.text) {
			return nil, b.errorf(n.span, "%s", notResponse)
		}
		return append(columns, n.text), nil
	case n.kind == powerNode, n.joins(":"), n.calls(factorNames...) && len(n.args) == 1:
		for _, arg := range n.args {
			if columns, err = b.appendColumns(columns, arg, advice, notResponse); err != nil {
				return nil, err
			}
		}
		return columns, nil
	}
	return nil, b.errorf(n.span, "%s", advice)
}

// reserve keeps the columns after the bars, and those of groupings, out of ".".
func (b *builder) reserve(parts ...*node) {
	for _, part := range parts {
		if part == nil {
			continue
		}
		part.walk(func(n *node) {
			if n.kind == nameNode {
				b.reserved[n.text] = true
			}
		})
	}
}

// stageTerms reads the endogenous terms or the instruments, none of which may
// be among the earlier ones.
func (b *builder) stageTerms(n *node, earlier []Term) ([]Term, error) {
	intercept, dots := b.intercept, b.dots
	b.intercept = true
	terms, err := b.terms(n, true)
	if err != nil {
		return nil, err
	}
	if len(terms) == 0 || !b.intercept || b.dots != dots {
		return nil, b.errorf(n.span, "name the terms on both sides of the second ~, without 0 or a dot, as in y ~ x | price ~ tariff")
	}
	b.intercept = intercept
	taken := b.newSet(n)
	taken.add(earlier)
	for _, t := range terms {
		if _, ok := taken.find(t); ok {
			return nil, b.errorf(n.span, "a term here is also earlier in the formula; write each once, as exogenous terms instrument themselves")
		}
		if slices.ContainsFunc(t, func(v int) bool { return v == 0 || b.variables[v].Kind == offset }) {
			return nil, b.errorf(n.span, "neither the response nor an offset can be instrumented or be an instrument")
		}
	}
	return sortByDegree(terms), taken.err
}
