package sqlgen

import (
	"fmt"
	"math"
	"slices"
	"unicode"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/refusal"
)

// A translator makes the expression for a model's prediction.
type translator struct {
	builder
	*Model
	inputs   map[string]design.Input
	names    map[string]string // of the columns read, by their sameName
	alphabet map[rune]bool     // of the formula and the keys, in lower case

	variables  []variable
	matchers   map[key]*matcher
	joins      map[*table]*join
	joinCount  int
	parameters map[*parameter]*expr
	complete   map[*table]bool // a row that one of these lacks has no prediction
	conditions []*expr         // that a row must meet to have one

	term     string // that is being read
	optional bool   // only some fits read it
	err      error
}

func (m *Model) newTranslator(d *Dialect) *translator {
	t := &translator{
		builder: builder{d, map[string]*expr{}}, Model: m, inputs: map[string]design.Input{}, names: map[string]string{},
		alphabet: map[rune]bool{}, variables: make([]variable, len(m.design.Variables)), matchers: map[key]*matcher{},
		joins: map[*table]*join{}, parameters: map[*parameter]*expr{}, complete: map[*table]bool{},
	}
	for _, in := range m.design.Inputs() {
		t.inputs[in.Name] = in
	}
	learn := func(texts ...string) {
		for _, text := range texts {
			for _, r := range text {
				t.alphabet[unicode.ToLower(r)] = true
			}
		}
	}
	learn(m.model.Text)
	for _, table := range m.tables {
		learn(table.rows...)
	}
	for _, runs := range m.runs {
		for run := range runs {
			learn(run)
		}
	}
	return t
}

// refuse keeps the first reason why the dialect cannot express the model.
func (t *translator) refuse(format string, args ...any) *expr {
	if t.err == nil {
		t.err = refusal.New(refusal.BadOptions, "%.200s cannot be written as SQL, since %s %s", t.term, t.name, fmt.Sprintf(format, args...))
	}
	return t.null()
}

func (t *translator) require(condition *expr) { t.conditions = append(t.conditions, condition) }

// prediction follows infer's answerBlock.
func (t *translator) prediction() *expr {
	if t.fits == 0 && (!t.coldStart || len(t.design.Spec().GroupBy) == 0) {
		return t.null()
	}
	t.readVariables()
	if t.err != nil {
		return nil
	}
	t.requireKeys()
	eta := []*expr{t.total(quantity{kind: linear}, false)}
	for _, offset := range t.model.Formula.Offsets {
		t.term, t.optional = "the offset "+offset.String(), false
		eta = append(eta, t.bounded(t.number(offset.Operation(t.typeOf)), 0, design.MaxValue))
	}
	value := t.mean(t.design.Spec().Loss, t.sum(eta...))
	if estimable := t.all(t.unbroken(breach, breachScale), t.small(gap, 1e-5)); estimable != nil {
		t.require(t.known(t.sum(eta...)))
		value = t.choose(estimable, value, t.limit())
	}
	return t.when(t.all(t.conditions...), value)
}

func (t *translator) readVariables() {
	read := slices.DeleteFunc(slices.Clone(t.model.Regressors), func(v int) bool { return t.readers[v] == 0 && !t.coldStart })
	for _, v := range read {
		t.readVariable(v)
	}
	for _, v := range read {
		if base := t.variables[v].base; base != nil {
			t.variables[v].base = t.sub(base, t.setting(quantity{centre, v}))
		}
	}
}

// requireKeys says what becomes of a row whose keys are missing, or were not fitted.
func (t *translator) requireKeys() {
	var group place
	for _, column := range t.design.Spec().GroupBy {
		group = group.with(key{column: column}, "")
	}
	t.requireSeen(group, len(group.keys), t.coldStart)
	if failed := t.setting(quantity{kind: unsolved}); !failed.is(0) {
		t.require(t.not(t.truth(failed)))
	}
	for _, effect := range t.model.Formula.Effects {
		t.requireSeen(group.withColumns(effect, design.GroupKey(effect...)), len(effect), false)
	}
	for _, random := range t.model.Random {
		t.requireSeen(group.withColumns(random.Grouping, design.GroupKey(random.Grouping...)), len(random.Grouping), true)
	}
	for _, v := range t.model.Regressors {
		at, others := group.with(key{variable: v}, ""), t.conditions
		t.conditions = nil
		switch {
		case t.variables[v].runs != nil && !t.coldStart:
			t.require(t.op("($1 = $2)", t.total(quantity{seenRuns, v}, false), t.variables[v].runs))
		case t.design.Variables[v].Role != design.Factor || t.matchers[key{variable: v}] == nil:
		case t.readers[v] < t.fits && t.byID[at.id] != nil:
			t.require(t.has(t.byID[at.id]))
		default:
			t.requireSeen(at, 1, t.coldStart)
		}
		t.unlessDropped(v, others)
	}
}

// requireSeen requires a row in a table. If new keys are allowed, it requires only that its last few are there, and not misspelt.
func (t *translator) requireSeen(in place, last int, allowNew bool) {
	table := t.byID[in.id]
	switch {
	case last == 0:
	case allowNew:
		for _, k := range in.keys[len(in.keys)-last:] {
			t.require(t.matcher(k).present)
		}
		t.requireSpelling(table)
	case table == nil:
		t.require(t.boolean(false))
	default:
		t.complete[table] = true
	}
}

// total adds up a quantity over the tables, or the sizes of its terms.
func (t *translator) total(q quantity, sizes bool) *expr {
	var parts []*expr
	for _, table := range t.tables {
		own := slices.DeleteFunc(slices.Clone(table.columns), func(p *parameter) bool { return p.quantity != q })
		absent := t.num(0)
		if q.kind == linear && t.complete[table] {
			absent = nil
		} else if len(own) == 0 {
			continue
		}
		parts = append(parts, t.lookUp(table, absent, func(value func(*parameter) *expr) *expr {
			terms := make([]term, len(own))
			for i, p := range own {
				terms[i] = term{value(p), p.monomial}
			}
			return t.polynomial(terms, q.kind != linear, sizes)
		}))
	}
	return t.sum(parts...)
}

// setting is total for a quantity without monomials. It is one parameter, if any.
func (t *translator) setting(q quantity) *expr {
	for _, table := range t.tables {
		if p := table.byName[parameterName{quantity: q}]; p != nil {
			return t.lookUp(table, t.num(0), func(value func(*parameter) *expr) *expr { return value(p) })
		}
	}
	return t.num(0)
}

// small is the condition that a quantity is under a size, or nil if it is always 0.
func (t *translator) small(k kind, size float64) *expr {
	x := t.total(quantity{kind: k}, false)
	if x.is(0) {
		return nil
	}
	return t.op("(abs($1) < $2)", x, t.num(size))
}

// unbroken is the condition that a row keeps some relations, or nil if there are none.
func (t *translator) unbroken(k, scale kind) *expr {
	miss := t.total(quantity{kind: k}, false)
	if miss.is(0) {
		return nil
	}
	rounding := t.sum(t.setting(quantity{kind: scale}), t.total(quantity{kind: k}, true))
	return t.op("(abs($1) <= $2)", miss, t.times(rounding, estimate.BreachTolerance))
}

// limit is the prediction of a row that is not estimable: NULL, unless it goes with the separated rows.
func (t *translator) limit() *expr {
	limit := t.null()
	if t.escapes == 0 {
		return limit
	}
	low, high := t.design.Spec().Loss.Range()
	for i := t.escapes - 1; i >= 0; i-- {
		move := t.total(quantity{escape, i}, false)
		limit = t.op("CASE WHEN $1 < -$2 THEN $3 WHEN $1 > $2 THEN $4 ELSE $5 END", move, t.num(pass.LeastEscape), t.num(low), t.num(high), limit)
	}
	return t.when(t.all(t.unbroken(overall, overallScale), t.small(islands, math.SmallestNonzeroFloat64)), limit)
}
