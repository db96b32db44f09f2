package design

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
)

// Layout says which columns a Sum holds. They are the products of each term's
// variables, with an indicator for every level: which level is the reference
// is decided by the read, so the order of arrival changes nothing.
type Layout struct {
	Variables  []Variable // the formula's, then the response
	Terms      []Term     // the intercept, the response, the formula's, then hidden ones
	Families   []Family
	Scaled     []int // the variables that are a whole center() or scale(), and are summed without it
	termIndex  map[string]int
	FixedWidth int // columns of the terms without keys, which every Sum has first
}

// Every Sum starts with these columns, whether or not the formula has an
// intercept. They are also the indexes of their terms.
const (
	InterceptTerm = iota
	ResponseTerm
)

// InterceptName is the name of the intercept's coefficient.
const InterceptName = "(Intercept)"

// Role says how a variable makes columns.
type Role int

// The roles.
const (
	powers    Role = iota // (x − centre)^1 … ^width
	Expansion             // the columns of a numeric basis
	Factor                // an indicator for each level seen
	Counts                // a count for each key that a text basis has seen
)

// Keyed reports whether the columns depend on the text in the rows.
func (r Role) Keyed() bool { return r == Factor || r == Counts }

func roleOf(v *formula.Variable, input formula.Type) Role {
	if v.Kind == formula.Factor || v.Kind == formula.Bare && input == formula.TextType {
		return Factor
	}
	switch v.Basis.(type) {
	case basis.Text:
		return Counts
	case basis.Numeric:
		return Expansion
	}
	return powers
}

// Variable is one of the formula's, with the columns that it makes.
type Variable struct {
	*formula.Variable
	Role Role
	// Boolean marks a term that R codes as a factor of false and true. Where that
	// always gives the one column of 0 and 1, its Role is that of a number.
	Boolean bool
	Width   int   // columns, for each key if it has keys
	Terms   []int // those that it is in
	// Anchor is a term whose columns give the variable's distribution: the
	// main effect of one with keys, or the term that holds the moments of one
	// that is centred. It is 0 for the others.
	Anchor int
	// Centring is set for one that is centred.
	Centring Centring
}

// String names the variable as the formula does. The response is only an expression.
func (v *Variable) String() string { return cmp.Or(v.Variable.String(), v.Input.String()) }

// Centred reports whether sums subtract a centre from the variable.
func (v *Variable) Centred() bool { return v.Role == powers && v.Anchor != 0 }

// Term is a product of variables.
type Term struct {
	Variables []int // ascending
	Keyed     []int // those of them that have keys
	Width     int   // columns, for each combination of keys
	Family    int
	Offset    int // of its first column, in a cell of its family
	// Parents holds, for each of variables, the term without it, or -1.
	Parents []int
}

// Block is the columns of one term for one combination of keys.
type Block struct {
	Term int
	Cell string // the GroupKey of the keys
}

func newLayout(f *formula.Formula, typeOf func(column string) formula.Type, maxColumns int) (Layout, error) {
	l := Layout{termIndex: map[string]int{}}
	response := &formula.Variable{Kind: formula.Number, Input: f.Response}
	for _, v := range append(slices.Clip(f.Variables), response) {
		input := v.Input.Type(typeOf)
		boolean := input == formula.BooleanType && v != response && (v.Kind == formula.Bare || v.Kind == formula.Number)
		l.Variables = append(l.Variables, Variable{Variable: v, Role: roleOf(v, input), Boolean: boolean, Width: v.ColumnCount()})
		if _, ok := v.Input.Scaling(); ok {
			l.Scaled = append(l.Scaled, len(l.Variables)-1)
		}
	}
	for _, t := range f.AllTerms() {
		for _, v := range t {
			if l.Variables[v].Boolean && (len(t) > 1 || !f.Intercept) {
				l.Variables[v].Role = Factor
			}
		}
	}
	for _, random := range f.Random {
		for _, v := range slices.Concat(random.Terms...) {
			if l.Variables[v].Boolean && !random.Intercept {
				l.Variables[v].Role = Factor
			}
		}
	}
	l.addTerm(nil)
	l.addTerm([]int{l.Response()})
	for _, t := range f.AllTerms() {
		l.addTerm(t)
	}
	if err := l.addMargins(maxColumns); err != nil {
		return l, err
	}
	for v := range l.Variables {
		if l.Variables[v].Role.Keyed() {
			l.Variables[v].Anchor = l.addTerm([]int{v})
		}
	}
	for i := range l.Terms {
		t := &l.Terms[i]
		for at := range t.Variables {
			t.Parents = append(t.Parents, l.findTerm(slices.Delete(slices.Clone(t.Variables), at, at+1)))
		}
	}
	for v := range l.Variables {
		if l.Variables[v].Role == powers {
			l.Variables[v].Anchor = l.momentsTerm(v)
		}
		if l.Variables[v].Centred() {
			l.findCentring(v)
		}
	}
	return l, nil
}

// addMargins adds the hidden terms that let a read centre the Scaled variables
// anywhere: each alone, and each of its terms without it.
func (l *Layout) addMargins(most int) error {
	written := len(l.Terms)
	for _, v := range l.Scaled {
		l.addTerm([]int{v})
		for _, t := range l.Variables[v].Terms {
			l.addTerm(slices.DeleteFunc(slices.Clone(l.Terms[t].Variables), func(other int) bool { return other == v }))
			if len(l.Terms)-written > most {
				return refusal.Exceeds("columns", int64(most)+1, int64(most),
					"centring %s takes more than %d lower-order terms; give the constants, as in center(x, 10)", l.TermName(t), most)
			}
		}
	}
	return nil
}

// Response returns the index of the response among the Variables.
func (l *Layout) Response() int { return len(l.Variables) - 1 }

func (l *Layout) findTerm(variables []int) int {
	if i, ok := l.termIndex[fmt.Sprint(variables)]; ok {
		return i
	}
	return -1
}

func (l *Layout) addTerm(variables []int) int {
	if i := l.findTerm(variables); i >= 0 {
		return i
	}
	index := len(l.Terms)
	t := Term{Variables: variables, Width: 1}
	for _, v := range variables {
		l.Variables[v].Terms = append(l.Variables[v].Terms, index)
		t.Width = saturatedProduct(t.Width, l.Variables[v].Width)
		if l.Variables[v].Role.Keyed() {
			t.Keyed = append(t.Keyed, v)
		}
	}
	l.termIndex[fmt.Sprint(variables)] = index
	l.Terms = append(l.Terms, t)
	l.joinFamily(index)
	return index
}

// maxWidth is far above any limit. Widths stop there, where they could wrap.
const maxWidth = 1 << 29

func saturatedProduct(a, b int) int { return int(min(float64(a)*float64(b), maxWidth)) }

// Parent returns the term t without its variable v, or -1.
func (t *Term) Parent(v int) int { return t.Parents[slices.Index(t.Variables, v)] }

// Stride is the distance between the columns of t that differ by one in v.
// The first variable varies fastest.
func (l *Layout) Stride(t *Term, v int) int {
	stride := 1
	for _, earlier := range t.Variables[:slices.Index(t.Variables, v)] {
		stride *= l.Variables[earlier].Width
	}
	return stride
}

// momentsTerm returns a term that multiplies v by indicators at most, or 0 if
// there is none or v cannot be shifted: a shift spills into the terms without
// v, so the sum must hold them all.
func (l *Layout) momentsTerm(v int) int {
	found := 0
	for _, i := range l.Variables[v].Terms {
		t := &l.Terms[i]
		if t.Parent(v) < 0 {
			return 0
		}
		if alone := len(t.Variables) == 1; alone || found == 0 && !l.multiplies(i, v) {
			found = i
		}
	}
	return found
}

// TermName names a term as the formula does.
func (l *Layout) TermName(t int) string {
	if t == InterceptTerm {
		return InterceptName
	}
	var names []string
	for _, v := range l.Terms[t].Variables {
		names = append(names, l.Variables[v].String())
	}
	return strings.Join(names, ":")
}
