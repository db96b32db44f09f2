package design

import (
	"math"
	"slices"
	"strconv"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/arena"
)

// source is a column that has been checked, and the type that it is read as.
type source struct {
	*Column
	missing []bool // by row; nil when Missing is empty
	reading
}

// reading is how a design reads one of its inputs.
type reading struct {
	as       InputType
	dateKeys bool
	design   *Design
}

func (d *Design) newSource(c *Column, in Input) source {
	dateKeys := in.Type == Datetime && in.KeysByValue
	return source{Column: c, reading: reading{in.Type, dateKeys, d}}
}

// readsNumbers reports whether a key is spelt from the row's number, and not from its text.
func (s source) readsNumbers() bool {
	return s.holdsNumbers() || s.as == Boolean || s.as == Datetime || s.as == Numeric && s.holdsText()
}

func (s source) listedMissing(row int) bool { return s.missing != nil && s.missing[row] }

func (s source) isMissing(row int) bool {
	if s.holdsNumbers() {
		return math.IsNaN(s.number(row))
	}
	return s.listedMissing(row) || s.holdsText() && s.text(row) == ""
}

// text returns a row's value as it was sent, or "" when it is missing.
func (s source) text(row int) string {
	switch {
	case s.listedMissing(row):
		return ""
	case len(s.Codes) > 0:
		return s.Strings[s.Codes[row]]
	case len(s.Strings) > 0:
		return s.Strings[row]
	case len(s.Integers) > 0:
		return strconv.FormatInt(s.Integers[row], 10)
	}
	return formula.NumberKey(s.number(row))
}

// number returns a row's value, or NaN when it is missing or cannot be read.
func (s source) number(row int) float64 {
	switch {
	case s.listedMissing(row):
		return math.NaN()
	case len(s.Numbers) > 0:
		return s.Numbers[row]
	case s.Sparse != nil:
		return s.Sparse.At(row)
	case len(s.Integers) > 0:
		return float64(s.Integers[row])
	case len(s.Booleans) == 0:
		return s.parse(s.text(row))
	case s.Booleans[row]:
		return 1
	}
	return 0
}

// parse reads text as a number, a datetime or a boolean.
func (s source) parse(text string) float64 {
	switch s.as {
	case Numeric:
		if x, ok := formula.ParseNumber(text); ok {
			return x
		}
	case Datetime:
		if len(text) == len("2024-02") {
			text += "-01" // a month is its first day
		}
		if seconds, ok := formula.ParseTime(text, s.design.zone); ok {
			return seconds
		}
	case Boolean:
		if i := slices.Index(booleanKeys, s.design.normalBoolean(text)); i >= 0 {
			return float64(i)
		}
	}
	return math.NaN()
}

// numbers returns rows [from, to). It copies only when it must.
func (s source) numbers(from, to int, scratch *arena.Arena) []float64 {
	if len(s.Numbers) > 0 && s.missing == nil {
		return s.Numbers[from:to]
	}
	x := scratch.Floats(to - from)
	if s.Sparse != nil {
		s.Sparse.Fill(x, from)
		return x
	}
	if len(s.Integers) > 0 && s.missing == nil {
		for i, value := range s.Integers[from:to] {
			x[i] = float64(value)
		}
		return x
	}
	for i := range x {
		x[i] = s.number(from + i)
	}
	return x
}

// key returns a row's value as a level, a group or a label.
func (s source) key(row int) string {
	switch {
	case s.dateKeys, s.as == Text && s.Type == Datetime && !s.holdsText():
		return timeKey(s.number(row), s.design.zone)
	case s.as == Datetime || s.as == Boolean:
		return formula.NumberKey(s.number(row))
	case s.as == Numeric && s.holdsText():
		if id, err := strconv.ParseInt(s.text(row), 10, 64); err == nil {
			return strconv.FormatInt(id, 10) // exact beyond 2^53
		}
		return formula.NumberKey(s.number(row))
	}
	return s.design.spec.LevelCase.Apply(s.text(row))
}

// keys returns rows [from, to) as keys, formatting each distinct value once.
func (s source) keys(from, to int) Coded {
	var c classes
	switch {
	case s.missing != nil:
		texts := make([]string, to-from)
		for i := range texts {
			texts[i] = s.text(from + i)
		}
		c = classify(texts)
	case len(s.Codes) > 0:
		c = classifyNumbers(s.Codes[from:to])
	case len(s.Strings) > 0:
		c = classify(s.Strings[from:to])
	case len(s.Integers) > 0:
		c = classifyNumbers(s.Integers[from:to])
	case len(s.Booleans) > 0:
		c = classify(s.Booleans[from:to])
	default:
		c = classifyNumbers(s.numbers(from, to, new(arena.Arena)))
	}
	return c.named(func(row int) string { return s.key(from + row) })
}
