package solver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/formula"
)

// layout says which columns a Sum holds. They are the products of each term's
// variables, with an indicator for every level: which level is the reference
// is decided by the read, so the order of arrival changes nothing.
type layout struct {
	variables  []variable // the formula's, then the response
	terms      []term     // the intercept, the response, the formula's, then hidden ones
	termIndex  map[string]int
	fixedWidth int // columns of the terms without keys, which every Sum has first
}

// Every Sum starts with these columns, whether or not the formula has an
// intercept. They are also the indexes of their terms.
const (
	interceptTerm = iota
	responseTerm
)

// role says how a variable makes columns.
type role int

const (
	powers    role = iota // (x − centre)^1 … ^width
	expansion             // the columns of a numeric basis
	factor                // an indicator for each level seen
	counts                // a count for each key that a text basis has seen
)

// keyed reports whether the columns depend on the text in the rows.
func (r role) keyed() bool { return r == factor || r == counts }

func roleOf(v *formula.Variable, column InputType) role {
	if v.Kind == formula.Factor || v.Kind == formula.Bare && column == Text {
		return factor
	}
	switch v.Basis.(type) {
	case basis.Text:
		return counts
	case basis.Numeric:
		return expansion
	}
	return powers
}

type variable struct {
	*formula.Variable
	role  role
	width int   // columns, for each key if it has keys
	terms []int // those that it is in
	// anchor is a term whose columns give the variable's distribution: the
	// main effect of one with keys, or the term that holds the moments of one
	// that is centred. It is 0 for the others.
	anchor int
}

// String names the variable as the formula does. The response is only an expression.
func (v *variable) String() string { return cmp.Or(v.Variable.String(), v.Input.String()) }

func (v *variable) centred() bool { return v.role == powers && v.anchor != 0 }

type term struct {
	variables []int // ascending
	keyed     []int // those of them that have keys
	width     int   // columns, for each combination of keys
	offset    int   // of its first column, if it has no keys
	// parents holds, for each of variables, the term without it, or -1.
	parents []int
}

// block is the columns of one term for one combination of keys.
type block struct {
	term int
	cell string // the GroupKey of the keys
}

func newLayout(f *formula.Formula, typeOf func(column string) InputType) layout {
	l := layout{termIndex: map[string]int{}}
	response := &formula.Variable{Kind: formula.Number, Input: f.Response}
	for _, v := range append(slices.Clip(f.Variables), response) {
		column := Numeric
		if name, _ := v.Input.Column(); v.Kind == formula.Bare {
			column = typeOf(name)
		}
		l.variables = append(l.variables, variable{Variable: v, role: roleOf(v, column), width: widthOf(v)})
	}
	l.addTerm(nil)
	l.addTerm([]int{l.response()})
	for _, t := range f.Terms {
		l.addTerm(t)
	}
	for v := range l.variables {
		if l.variables[v].role.keyed() {
			l.variables[v].anchor = l.addTerm([]int{v})
		}
	}
	for i := range l.terms {
		t := &l.terms[i]
		for at := range t.variables {
			t.parents = append(t.parents, l.findTerm(slices.Delete(slices.Clone(t.variables), at, at+1)))
		}
	}
	for v := range l.variables {
		if l.variables[v].role == powers {
			l.variables[v].anchor = l.momentsTerm(v)
		}
	}
	return l
}

func widthOf(v *formula.Variable) int {
	if b, ok := v.Basis.(basis.Numeric); ok {
		return len(b.Labels())
	}
	return max(v.Degree, 1)
}

func (l *layout) response() int { return len(l.variables) - 1 }

func (l *layout) findTerm(variables []int) int {
	if i, ok := l.termIndex[fmt.Sprint(variables)]; ok {
		return i
	}
	return -1
}

func (l *layout) addTerm(variables []int) int {
	if i := l.findTerm(variables); i >= 0 {
		return i
	}
	index := len(l.terms)
	t := term{variables: variables, width: 1, offset: l.fixedWidth}
	for _, v := range variables {
		l.variables[v].terms = append(l.variables[v].terms, index)
		t.width = saturatedProduct(t.width, l.variables[v].width)
		if l.variables[v].role.keyed() {
			t.keyed = append(t.keyed, v)
		}
	}
	if t.keyed == nil {
		l.fixedWidth += t.width
	}
	l.termIndex[fmt.Sprint(variables)] = index
	l.terms = append(l.terms, t)
	return index
}

// saturatedProduct stops far above any limit, where a true product could wrap.
func saturatedProduct(a, b int) int { return int(min(float64(a)*float64(b), 1<<30)) }

// parent returns the term t without its variable v, or -1.
func (t *term) parent(v int) int { return t.parents[slices.Index(t.variables, v)] }

// stride is the distance between the columns of t that differ by one in v.
// The first variable varies fastest.
func (l *layout) stride(t *term, v int) int {
	stride := 1
	for _, earlier := range t.variables[:slices.Index(t.variables, v)] {
		stride *= l.variables[earlier].width
	}
	return stride
}

// momentsTerm returns a term that multiplies v by indicators at most, or 0 if
// there is none or v cannot be shifted: a shift spills into the terms without
// v, so the sum must hold them all.
func (l *layout) momentsTerm(v int) int {
	found := 0
	for _, i := range l.variables[v].terms {
		t := &l.terms[i]
		if t.parent(v) < 0 {
			return 0
		}
		weighs := func(other int) bool { return other != v && l.variables[other].role != factor }
		if found == 0 && !slices.ContainsFunc(t.variables, weighs) {
			found = i
		}
	}
	return found
}

// checkWidth refuses a sum whose keyed blocks make the design too wide. Every
// combination of levels counts, seen or not, since a read lists them all.
func (d *Design) checkWidth(blocks []block) error {
	blocksOf := map[int]int{}
	for _, b := range blocks {
		blocksOf[b.term]++
	}
	columns, widest, widestColumns := -1, 0, 0 // the response is not a design column
	for i, t := range d.terms {
		width := t.width
		for _, v := range t.keyed {
			levels := blocksOf[d.variables[v].anchor]
			if levels > d.limits.Levels {
				return d.tooManyLevels(v)
			}
			width = saturatedProduct(width, levels)
		}
		if columns += width; width >= widestColumns {
			widest, widestColumns = i, width
		}
	}
	if columns > d.limits.Columns {
		return overLimit("columns", int64(columns), int64(d.limits.Columns), "the design needs %d columns, over the limit of %d; its widest term is %s, with %d",
			columns, d.limits.Columns, d.termName(widest), widestColumns)
	}
	return nil
}

func (d *Design) tooManyLevels(v int) error {
	name, _ := d.variables[v].Input.Column()
	return overLimit("levels", int64(d.limits.Levels)+1, int64(d.limits.Levels),
		"%v has more levels than the limit of %d; if column %q is an id, leave it out, or use it as group_by or an absorbed effect",
		d.variables[v].Variable, d.limits.Levels, name).at(name, -1)
}

func (l *layout) termName(t int) string {
	if t == interceptTerm {
		return interceptName
	}
	var names []string
	for _, v := range l.terms[t].variables {
		names = append(names, l.variables[v].String())
	}
	return strings.Join(names, ":")
}
