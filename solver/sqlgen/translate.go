package sqlgen

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
)

// functions has those of one number that the databases share, and cannot fail on a finite one.
var functions = map[string]string{"sin": "sin($1)", "cos": "cos($1)", "asinh": "asinh($1)"}

// number translates an expression that gives numbers.
func (t *translator) number(o formula.Operation) *expr {
	switch o.Name {
	case "column":
		return t.numbers(o.Text)
	case "number":
		return t.num(o.Number)
	case "==", "!=", "<", "<=", ">", ">=", "%in%":
		return t.indicator(t.compare(o))
	case "ifelse", "&", "|":
		t.checkColumns(o)
	}
	x := t.number(o.Args[0])
	switch len(o.Args) {
	case 1:
		return t.unary(o, x)
	case 2:
		return t.binary(o.Name, x, t.number(o.Args[1]))
	}
	return t.choose(t.truth(x), t.number(o.Args[1]), t.number(o.Args[2]))
}

// checkColumns refuses a row with an infinite value, even where the answer does not depend on it.
func (t *translator) checkColumns(o formula.Operation) {
	if o.Name == "column" && o.Type == formula.NumberType {
		t.require(t.op("coalesce(abs($1) <> "+t.infinity+", 1 = 1)", t.read(t.Dialect.number, o.Text)))
	}
	for _, arg := range o.Args {
		t.checkColumns(arg)
	}
}

func (t *translator) unary(o formula.Operation, x *expr) *expr {
	switch settings := o.Settings.(type) {
	case formula.Scaling:
		return t.div(t.plus(x, -settings.Center), t.num(settings.Scale))
	case *time.Location:
		return t.calendar(o.Name, x, settings)
	case int:
		return t.round(x, settings)
	}
	switch o.Name {
	case "+", "as.numeric":
		return x
	case "-":
		return t.neg(x)
	case "!":
		return t.indicator(t.not(t.truth(x)))
	case "abs":
		return t.abs(x)
	case "floor":
		return t.floor(x)
	case "ceiling":
		return t.whole(x.most, "ceil($1)", x)
	case "sqrt":
		return t.sized(x.least/2, keeps(x, x.most/2), "CASE WHEN $1 >= 0 THEN sqrt($1) END", x)
	case "exp":
		return t.exp(x)
	case "log":
		return t.log(x)
	case "log10":
		return t.times(t.log(x), 1/math.Ln10)
	case "log1p":
		return t.log1p(x)
	case "log2":
		return t.log2(x)
	}
	if functions[o.Name] == "" {
		return t.refuse("has no function %s", o.Name)
	}
	return t.sized(min(x.least, -20), 3, functions[o.Name], t.finite(x))
}

func (t *translator) binary(name string, x, y *expr) *expr {
	switch name {
	case "+":
		return t.sum(x, y)
	case "-":
		return t.sub(x, y)
	case "*":
		return t.mul(x, y)
	case "/":
		return t.div(x, y)
	case "^":
		return t.pow(x, y)
	case "%%":
		return t.modulo(x, y)
	case "%/%":
		return t.round(t.div(t.sub(x, t.modulo(x, y)), y), 0)
	case "pmin":
		return t.like(0, "CASE WHEN $1 <= $2 THEN $1 WHEN $1 > $2 THEN $2 END", t.finite(x), t.finite(y))
	case "pmax":
		return t.like(0, "CASE WHEN $1 >= $2 THEN $1 WHEN $1 < $2 THEN $2 END", t.finite(x), t.finite(y))
	case "&":
		return t.indicator(t.op("($1 AND $2)", t.truth(x), t.truth(y)))
	case "|":
		return t.indicator(t.either(t.truth(x), t.truth(y)))
	}
	return t.refuse("has no function %s", name)
}

// key translates an expression as the levels of a category.
func (t *translator) key(o formula.Operation) *expr {
	switch o.Name {
	case "text":
		return t.literal(o.Text)
	case "cut":
		labels := o.Settings.(formula.Cut).Labels
		return t.cut(o, func(i int) *expr { return t.literal(labels[i]) })
	case "ifelse":
		t.checkColumns(o)
		return t.choose(t.truth(t.number(o.Args[0])), t.key(o.Args[1]), t.key(o.Args[2]))
	}
	if o.Type == formula.TextType {
		return t.op("nullif($1, '')", t.textsAmong(o.Text, t.design.ComparedTexts(o.Text)))
	}
	return t.op(t.text, t.finite(t.number(o)))
}

func (t *translator) literal(text string) *expr {
	if !t.holds(text) {
		return t.refuse("cannot hold the text %.80q", text)
	}
	return t.str(text)
}

// cut gives the result for the interval that holds its operand.
func (t *translator) cut(o formula.Operation, result func(interval int) *expr) *expr {
	c, x := o.Settings.(formula.Cut), t.finite(t.number(o.Args[0]))
	last, results := len(c.Labels), make([]*expr, len(c.Labels))
	for i := range results {
		results[i] = result(i)
	}
	low, high := max(c.Breaks[0], -math.MaxFloat64), min(c.Breaks[last], math.MaxFloat64)
	inside := "(" + spell(low) + " " + below(!c.Right || c.Closed) + " $1 AND $1 " + below(c.Right || c.Closed) + " " + spell(high) + ")"
	return t.when(t.op(inside, x), t.search(x, below(c.Right), c.Breaks[1:last], results))
}

// below returns the operator that says so.
func below(orEqual bool) string {
	if orEqual {
		return "<="
	}
	return "<"
}

// comparisons has the operators that SQL spells otherwise.
var comparisons = map[string]string{"==": "=", "!=": "<>"}

// compare translates a comparison or a test of membership.
func (t *translator) compare(o formula.Operation) *expr {
	has := func(kind formula.Type) bool {
		return slices.ContainsFunc(o.Args, func(arg formula.Operation) bool { return arg.Type == kind })
	}
	sides := make([]*expr, len(o.Args))
	for i, arg := range o.Args {
		value, boolean := formula.ParseBoolean(arg.Text)
		switch {
		case !has(formula.TextType):
			sides[i] = t.finite(t.number(arg))
		case boolean && arg.Name == "text" && has(formula.BooleanType):
			sides[i] = t.str(booleanKey(value))
		default:
			sides[i] = t.key(arg)
		}
		if levels, ordered := o.Settings.([]string); ordered && has(formula.TextType) {
			sides[i] = t.rank(sides[i], levels)
		}
		if arg.Name == "column" && arg.Type == formula.TextType {
			t.checkSpelling(arg.Text)
		}
	}
	if o.Name == "%in%" {
		return t.in(sides[0], sides[1:])
	}
	return t.op("($1 "+cmp.Or(comparisons[o.Name], o.Name)+" $2)", sides...)
}

func booleanKey(value bool) string {
	if value {
		return "1"
	}
	return "0"
}

func (t *translator) rank(key *expr, levels []string) *expr {
	cases, ranks := make([]*expr, len(levels)), make([]*expr, len(levels))
	for i, level := range levels {
		cases[i], ranks[i] = t.literal(level), t.num(float64(i))
	}
	return t.match(key, cases, ranks)
}

// checkSpelling refuses a row that respells a text which its column is compared with.
func (t *translator) checkSpelling(column string) {
	texts := t.design.ComparedTexts(column)
	if len(texts) == 0 || t.design.KeepsSpellings() {
		return
	}
	var exact, alike []*expr
	prints := t.design.Prints(texts)
	for _, text := range texts {
		exact = append(exact, t.literal(text))
		for _, other := range append(prints[text], text) {
			alike = append(alike, t.literal(normal(other)))
		}
	}
	key := t.textsAmong(column, texts)
	t.require(t.op("CASE WHEN $1 THEN 1 = 1 WHEN $2 THEN 1 = 0 ELSE 1 = 1 END", t.in(key, exact), t.in(t.normal(key), alike)))
}

// normal is what texts that look alike have in common, as far as databases can tell.
func normal(text string) string { return strings.ToLower(strings.TrimRight(text, " .")) }

func (t *translator) normal(text *expr) *expr {
	return t.recase(t.op("rtrim($1, ' .')", text), design.LowerCase)
}
