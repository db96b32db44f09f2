package formula

import (
	"slices"
	"strconv"
	"strings"

	"example.com/gramian/solver/basis"
)

// Kind says how a Variable becomes design columns.
type Kind int

// The kinds of Variable.
const (
	Bare      Kind = iota // a lone column: a number, a boolean or a category, by its data
	Number                // an expression that gives numbers or booleans: log(x), I(a > b)
	Factor                // factor(x), C(x, ref="b"), i(x), or an expression that gives text
	Poly                  // poly(x, k)
	Expansion             // a basis
	offset                // moved to Formula.Offsets before Parse returns
)

// A Variable is one factor of a Term.
type Variable struct {
	Kind Kind
	// Input is a lone column for Bare and a basis.Text.
	Input *Expr
	// Degree is a Poly's highest power.
	Degree int
	// Ref is a Factor's reference level; "" means the first.
	Ref string
	// Levels lists the levels of a Factor that come first, in order.
	Levels []string
	// Indicators marks fixest's i(). It leaves out the levels in Omit whatever
	// the other terms are, and a boolean that it multiplies counts as 0 or 1.
	Indicators bool
	Omit       []string
	// Basis is an Expansion's basis.Numeric or basis.Text.
	Basis basis.Basis

	text    string
	stem    string // what its coefficients' names start with
	ordered bool   // Levels was written out
	written span   // where an Expansion first is
	anySize bool   // it is a smooth, written with neither k nor knots
}

func plainVariable(e *Expr) *Variable {
	v := &Variable{Kind: Number, Input: e, text: e.String(), stem: e.Name()}
	if _, ok := e.Column(); ok {
		v.Kind = Bare
	} else if e.root.result == TextType {
		v.Kind, v.Levels = Factor, e.root.unwrapped().levels
	}
	return v
}

// String returns the canonical text, which is unique within the formula.
func (v *Variable) String() string { return v.text }

// ColumnName names the coefficient of a level, a basis's label, a k-mer or a
// power ("2"). key is "" for a plain number.
func (v *Variable) ColumnName(key string) string {
	power := v.Kind == Poly && v.stem != v.text
	switch {
	case key == "", power && key == "1":
		return v.stem
	case power:
		return v.stem + "^" + key
	}
	return v.stem + "[" + key + "]"
}

// Reads calls visit for each use of a column, with the type that it is read as.
func (v *Variable) Reads(visit func(column string, as Type)) {
	want := NumberType
	if _, text := v.Basis.(basis.Text); text || v.Kind == Factor {
		want = TextType
	} else if v.Kind == Bare {
		want = AnyType
	}
	v.Input.Reads(want, visit)
}

// Check refuses a variable that does not suit the types of its columns.
func (v *Variable) Check(typeOf func(column string) Type) error {
	if b, ok := v.Basis.(basis.DatetimeChecker); ok && v.Input.root.isSeconds(typeOf) {
		if err := b.CheckDatetime(); err != nil {
			return &Error{Message: excerpt(v.text) + ": " + err.Error(), cause: err}
		}
	}
	// A row may need only one branch, so a term's type cannot wait for those of both columns.
	if n := v.Input.root.unwrapped(); v.Kind == Number && n.calls("ifelse") && n.result == NumberType &&
		n.args[1].typeGiven(typeOf) == BooleanType && n.args[2].typeGiven(typeOf) == BooleanType {
		return &Error{Message: excerpt(v.text) + ": this chooses between booleans; write I(ifelse(…) == TRUE) for a boolean, or as.numeric(ifelse(…)) for 0 and 1"}
	}
	return v.Input.Check(typeOf)
}

// ColumnCount is the number of columns, or 1 where only the data can tell.
func (v *Variable) ColumnCount() int {
	if numeric, ok := v.Basis.(basis.Numeric); ok {
		return len(numeric.Labels())
	}
	return max(v.Degree, 1)
}

// disambiguateNames lengthens the short names that could give two coefficients
// the same name, as in x + poly(x, 2).
func (f *Formula) disambiguateNames() {
	// A numeric basis's whole call can be very long, so repeats are numbered.
	uses := map[string]int{}
	for _, v := range f.Variables {
		if _, ok := v.Basis.(basis.Numeric); ok {
			uses[v.stem]++
			if uses[v.stem] > 1 {
				v.stem += "#" + strconv.Itoa(uses[v.stem])
			}
		}
	}

	// A column may be named like another's coefficient: `x^2`, `sex[male]`.
	stems := map[string]bool{}
	for _, v := range f.Variables {
		stems[v.stem] = true
	}
	for _, v := range f.Variables {
		if i := strings.LastIndexAny(v.stem, "[^"); v.stem == "(Intercept)" || i >= 0 && stems[v.stem[:i]] {
			v.stem = v.text
		}
	}

	alike := map[string][]Term{}
	for _, t := range f.AllTerms() {
		parts := make([]string, len(t))
		for i, v := range t {
			parts[i] = f.Variables[v].stem
		}
		name := strings.Join(parts, ":")
		alike[name] = append(alike[name], t)
	}
	for _, terms := range alike {
		count := map[int]int{}
		for _, t := range terms {
			for _, v := range t {
				count[v]++
			}
		}
		for v, n := range count {
			if n < len(terms) { // it tells these terms apart
				f.Variables[v].stem = f.Variables[v].text
			}
		}
	}
}

// isSeconds reports whether n is a datetime, even one that is moved or cast to a number.
func (n *node) isSeconds(typeOf func(string) Type) bool {
	n = n.unwrapped()
	if n.calls("as.numeric") || n.joins("+", "-") {
		return slices.ContainsFunc(n.args, func(arg *node) bool { return arg.isSeconds(typeOf) })
	}
	return n.typeGiven(typeOf) == DatetimeType
}
