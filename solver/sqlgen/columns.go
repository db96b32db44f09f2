package sqlgen

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
)

// read applies one of the dialect's forms to a column of the table.
func (t *translator) read(form, column string, args ...*expr) *expr {
	name := t.sameName(column)
	if other, seen := t.names[name]; seen && other != column {
		return t.refuse("takes the columns %.80q and %.80q for one", other, column)
	}
	t.names[name] = column
	if strings.Contains(column, "\x00") {
		return t.refuse("cannot name the column %.80q", column)
	}
	raw := t.op("t." + quoteName(column))
	raw.named = t.shape == packed
	e := t.sized(smallest-1, math.Inf(1), form, append([]*expr{raw}, args...)...)
	e.named = true
	return e
}

// checked keeps a number that is not finite from arithmetic that would raise.
func (t *translator) checked(x *expr) *expr {
	if t.raises {
		return t.finite(x)
	}
	return x
}

func (t *translator) typeOf(column string) formula.Type { return formula.Type(t.inputs[column].Type) }

// numbers reads a column of numbers, booleans or datetimes.
func (t *translator) numbers(column string) *expr {
	switch t.inputs[column].Type {
	case design.Boolean:
		return t.whole(0, "CASE WHEN $1 IN (0, 1) THEN $1 END", t.printedNumbers(column, true))
	case design.Datetime:
		return t.seconds(column)
	}
	return t.checked(t.read(t.Dialect.number, column))
}

// printedNumbers reads numbers and booleans that may be text. Letters says that t and f are among them.
func (t *translator) printedNumbers(column string, letters bool) *expr {
	return t.read(t.printed, column, t.boolean(letters))
}

func (t *translator) seconds(column string) *expr {
	clock := t.checked(t.read(t.clock, column))
	if instant := t.fromWallClock(clock, t.design.Zone()); instant != clock {
		return t.choose(t.read(t.zoned, column), clock, instant)
	}
	return clock
}

// texts reads a column as keys, of which "" is missing.
func (t *translator) texts(column string) *expr {
	return t.recase(t.read(t.text, column), t.design.Spec().LevelCase)
}

// textsAmong is texts for a column that is matched with some. Where loading has made one
// of those a boolean or a number, it is spelt as it was.
func (t *translator) textsAmong(column string, known []string) *expr {
	key := t.texts(column)
	var cases, results []*expr
	for _, text := range known {
		if loaded := t.loaded(text); loaded != text && !slices.Contains(known, loaded) {
			cases, results = append(cases, t.str(loaded)), append(results, t.str(text))
		}
	}
	if cases == nil {
		return key
	}
	return t.choose(t.read(t.isText, column), key, t.match(key, cases, append(results, key)))
}

// recase changes the case of the letters that the model has. Beyond ASCII, databases differ.
func (t *translator) recase(text *expr, to design.LevelCase) *expr {
	switch to {
	case design.LowerCase:
		text = t.op("lower($1)", text)
	case design.UpperCase:
		text = t.op("replace(upper($1), 'ẞ', 'ß')", text)
	default:
		return text
	}
	if t.lowersAll && to == design.LowerCase {
		return text
	}
	for _, letters := range unicode.CaseRanges {
		for r := max(rune(letters.Lo), utf8.RuneSelf); r <= rune(letters.Hi); r++ {
			if changed := to.Apply(string(r)); changed != string(r) && t.alphabet[unicode.ToLower([]rune(changed)[0])] {
				text = t.op("replace($1, $2, $3)", text, t.str(string(r)), t.str(changed))
			}
		}
	}
	return text
}
