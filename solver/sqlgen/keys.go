package sqlgen

import (
	"maps"
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
)

// A matcher is how a row's key is matched with those that the model holds.
type matcher struct {
	*expr
	// present holds unless the key is missing.
	present *expr
	// number gives a held key as the expression does, unless that is text.
	number func(held string) (float64, bool)
	prints map[string][]string // other texts or numbers that match a held one
}

// spellings returns the texts, or the numbers, that match a held key.
func (t *translator) spellings(m *matcher, held string) []string {
	if m.number != nil {
		x, _ := m.number(held)
		return append([]string{spell(x)}, m.prints[held]...)
	}
	if !t.holds(held) {
		return nil
	}
	return append([]string{held}, m.prints[held]...)
}

// matcher must have been given a variable's by reading it.
func (t *translator) matcher(k key) *matcher {
	if t.matchers[k] == nil {
		t.term = "the column " + formula.QuoteName(k.column)
		t.matchers[k] = t.columnMatcher(k.column, t.held(k))
	}
	return t.matchers[k]
}

// held lists the values that a key has in any table.
func (m *Model) held(k key) []string {
	values := map[string]bool{}
	for _, t := range m.tables {
		if i := slices.Index(t.keys, k); i >= 0 {
			for _, row := range t.rows {
				values[design.GroupValues(row)[i]] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(values))
}

// exactNumber reads a key that is a number's own, and that no other integer rounds to.
func exactNumber(key string) (float64, bool) {
	x, ok := formula.ParseNumber(key)
	return x, ok && math.Abs(x) < 1<<53 && formula.NumberKey(x) == key
}

func (t *translator) numberMatcher(x *expr) *matcher {
	return &matcher{expr: x, present: t.known(x), number: formula.ParseNumber}
}

// columnMatcher goes by value where all the held keys are numbers or datetimes, since databases spell those in many ways.
func (t *translator) columnMatcher(column string, held []string) *matcher {
	all := func(read func(string) (float64, bool)) bool {
		return !slices.ContainsFunc(held, func(key string) bool {
			_, ok := read(key)
			return !ok
		})
	}
	typed := t.inputs[column].Type
	m := &matcher{expr: t.texts(column), present: t.op("($1 <> '')", t.texts(column))}
	switch {
	case typed == design.Boolean, typed == design.Numeric && all(exactNumber), typed == design.Datetime && all(formula.ParseNumber):
		m = t.numberMatcher(t.finite(t.numbers(column)))
		m.prints = singlePrints(held)
	case len(held) > 0 && all(t.design.TimeOfKey):
		m.expr = t.floor(t.plus(t.times(t.confine(t.seconds(column), formula.MaxSeconds), 1e6), 0.5))
		m.number = func(key string) (float64, bool) {
			seconds, ok := t.design.TimeOfKey(key)
			return math.Floor(float64(seconds*1e6) + 0.5), ok
		}
	case len(held) > 0 && all(exactNumber) && !t.design.KeepsSpellings():
		booleans := !slices.ContainsFunc(held, func(key string) bool { return key != "0" && key != "1" })
		m.expr, m.number, m.prints = t.printedNumbers(column, booleans), exactNumber, singlePrints(held)
	default:
		words := slices.DeleteFunc(slices.Clone(held), func(key string) bool { return !isAnswer(key) && key != "0" && key != "1" })
		m.expr, m.prints = t.textsAmong(column, words), t.textPrints(held)
	}
	return m
}

// factorMatcher is for the levels of a variable.
func (t *translator) factorMatcher(v int, o formula.Operation) *matcher {
	held := t.held(key{variable: v})
	switch {
	case o.Name == "column":
		return t.columnMatcher(o.Text, held)
	case o.Name == "cut":
		labels := o.Settings.(formula.Cut).Labels
		number := func(label string) (float64, bool) { return float64(slices.Index(labels, label)), true }
		m := t.numberMatcher(t.cut(o, func(i int) *expr { return t.num(float64(slices.Index(labels, labels[i]))) }))
		m.number = number
		return m
	case o.Type != formula.TextType:
		return t.numberMatcher(t.finite(t.number(o)))
	}
	level := t.key(o)
	return &matcher{expr: level, present: t.known(level), prints: t.design.Prints(held)}
}
