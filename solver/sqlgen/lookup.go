package sqlgen

import (
	"iter"
	"math"
	"slices"
	"strconv"

	"example.com/gramian/solver/design"
)

// A join is a list of values that some keys choose a row of.
type join struct {
	id      int
	keys    []*matcher
	rows    iter.Seq2[int, []string] // a table's row, and a spelling of its keys
	columns []*parameter
}

// A table of one key and so few rows is a CASE, and any other is joined.
const fewRows = 16

// joinColumns is how many parameters a join may have.
const joinColumns = 1000

// lookUp computes something from the parameters in a table's row. If it has no such row the result is absent, or NULL for nil.
func (t *translator) lookUp(from *table, absent *expr, compute func(value func(*parameter) *expr) *expr) *expr {
	inRow := func(row int) *expr { return compute(func(p *parameter) *expr { return t.num(p.at(row)) }) }
	if len(from.keys) == 0 {
		return inRow(0)
	}
	if absent == nil {
		absent = t.null()
	}
	first := t.joinOf(from, false)
	var cases, results []*expr
	for row, spelling := range first.rows {
		if len(from.keys) > 1 || len(from.rows) > fewRows {
			value := compute(func(p *parameter) *expr { return t.joined(from, p) })
			result := t.like(1, "CASE WHEN $1 THEN $2 ELSE $3 END", t.found(first), value, absent)
			result.named = true // so that it needs few joins at once
			return result
		}
		cases, results = append(cases, t.op(t.keyLiteral(first.keys[0], spelling[0]))), append(results, inRow(row))
	}
	if cases == nil {
		return absent
	}
	return t.match(first.keys[0].expr, cases, append(results, absent))
}

func (d *Dialect) keyLiteral(m *matcher, spelling string) string {
	if m.number != nil {
		return spelling
	}
	return d.quote(spelling)
}

// has is the condition that a table has a row for the keys.
func (t *translator) has(from *table) *expr {
	return t.known(t.lookUp(from, nil, func(func(*parameter) *expr) *expr { return t.num(1) }))
}

// joinOf returns a table's last join, or a new one if that is full and more room is wanted.
func (t *translator) joinOf(from *table, room bool) *join {
	j := t.joins[from]
	if j != nil && (!room || len(j.columns) < joinColumns) {
		return j
	}
	var keys []*matcher
	for _, k := range from.keys {
		keys = append(keys, t.matcher(k))
	}
	t.joins[from] = t.newJoin(keys, from.rows)
	return t.joins[from]
}

func (t *translator) newJoin(keys []*matcher, rows []string) *join {
	t.joinCount++
	return &join{id: t.joinCount, keys: keys, rows: func(yield func(int, []string) bool) {
		for row, values := range rows {
			spellings := [][]string{nil}
			for i, held := range design.GroupValues(values) {
				var longer [][]string
				for _, spelling := range t.spellings(keys[i], held) {
					for _, start := range spellings {
						longer = append(longer, append(slices.Clip(start), spelling))
					}
				}
				spellings = longer
			}
			for _, spelling := range spellings {
				if !yield(row, spelling) {
					return
				}
			}
		}
	}}
}

func (j *join) name() string { return "j" + strconv.Itoa(j.id) }

// column names one of a join's, of which the keys come first.
func (j *join) column(i int) string { return j.name() + ".column" + strconv.Itoa(i+1) }

func (t *translator) found(j *join) *expr {
	e := t.op("(" + j.column(0) + " IS NOT NULL)")
	e.join = j
	for _, k := range j.keys {
		k.named = true
	}
	return e
}

// joined returns a parameter as a column of a join, unless it is the same in every row.
func (t *translator) joined(from *table, p *parameter) *expr {
	if e := t.parameters[p]; e != nil {
		return e
	}
	if p.isUniform(from) {
		return t.num(p.values[0])
	}
	least, most := math.MaxFloat64, math.SmallestNonzeroFloat64
	for _, x := range p.values {
		if x != 0 {
			least, most = min(least, math.Abs(x)), max(most, math.Abs(x))
		}
	}
	j := t.joinOf(from, true)
	e := t.sized(math.Log10(least), min(math.Log10(most), largest), j.column(len(j.keys)+len(j.columns)))
	e.join, j.columns, t.parameters[p] = j, append(j.columns, p), e
	return e
}

func (p *parameter) isUniform(in *table) bool {
	return len(p.values) == len(in.rows) && !slices.ContainsFunc(p.values, func(x float64) bool { return x != p.values[0] })
}

// requireSpelling refuses a row that a table lacks if its keys look like those of one that it has.
func (t *translator) requireSpelling(from *table) {
	if from == nil || t.design.KeepsSpellings() {
		return
	}
	keys := slices.Clone(t.joinOf(from, false).keys)
	if !slices.ContainsFunc(keys, func(m *matcher) bool { return m.number == nil }) {
		return
	}
	isNew := t.not(t.has(from))
	for i, m := range keys {
		if m.number == nil {
			keys[i] = &matcher{expr: t.when(isNew, t.op("($1 || '.')", t.normal(m.expr)))} // no key may be empty
		}
	}
	rows := make([]string, len(from.rows))
	for i, row := range from.rows {
		values := design.GroupValues(row)
		for k, m := range keys {
			if m.number == nil {
				values[k] = normal(values[k]) + "."
			}
		}
		rows[i] = design.GroupKey(values...)
	}
	slices.Sort(rows)
	alike := t.newJoin(keys, slices.Compact(rows))
	for range alike.rows { // unless it has none
		unlike := t.not(t.found(alike))
		unlike.named = true
		t.require(unlike)
		break
	}
}
