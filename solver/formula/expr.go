package formula

import (
	"slices"
	"strings"
)

// Type is what a column holds, or an expression gives.
type Type int

// The types. Booleans are computed as 0 and 1, and datetimes as seconds since 1970.
const (
	AnyType Type = iota // not known, or left to the data
	NumberType
	TextType
	BooleanType
	DatetimeType
)

// An Expr is a computation on columns, or a lone column. It is safe for concurrent use.
type Expr struct {
	root    *node
	text    string
	columns []string
}

func newExpr(root *node) *Expr {
	e := &Expr{root: root}
	seen := map[string]bool{}
	w := writer{name: func(name string) string {
		if !seen[name] {
			seen[name] = true
			e.columns = append(e.columns, name)
		}
		return QuoteName(name)
	}}
	w.write(root)
	e.text = w.String()
	return e
}

// String returns the expression as R would print it.
func (e *Expr) String() string { return e.text }

// Name is how coefficients are named: String without backticks, and without
// the constants of scale, center and cut.
func (e *Expr) Name() string {
	w := writer{name: func(name string) string { return name }, short: true}
	w.write(e.root)
	return w.String()
}

// Column returns the column's name, if the expression is nothing more.
func (e *Expr) Column() (name string, ok bool) {
	if e.root.kind != nameNode {
		return "", false
	}
	return e.root.text, true
}

// Columns lists the columns that the expression reads, in order of first appearance.
func (e *Expr) Columns() []string { return slices.Clone(e.columns) }

// Type returns the type of the expression's values, given those of the columns.
func (e *Expr) Type(typeOf func(column string) Type) Type { return e.root.typeGiven(typeOf) }

func (n *node) typeGiven(typeOf func(string) Type) Type {
	switch {
	case n.kind == nameNode && n.result == AnyType:
		return typeOf(n.text)
	case n.result == AnyType:
		return n.args[0].typeGiven(typeOf)
	case n.joins("+", "-") && slices.ContainsFunc(n.args, func(arg *node) bool { return arg.typeGiven(typeOf) == DatetimeType }):
		return DatetimeType // moved, or a difference: either way in seconds
	}
	return n.result
}

// Reads calls visit for each use of a column, with the type that it is read as
// when the whole expression is read as want. AnyType leaves it to the data.
func (e *Expr) Reads(want Type, visit func(column string, as Type)) { e.root.reads(want, visit) }

func (n *node) reads(want Type, visit func(string, Type)) {
	if n.kind == nameNode && n.result == AnyType {
		visit(n.text, want)
	}
	for i, arg := range n.args {
		arg.reads(n.operandType(i, want), visit)
	}
}

// operandType is the type that n reads its ith operand as, when n is read as want.
func (n *node) operandType(i int, want Type) Type {
	switch {
	case n.kind == groupNode, n.calls("I", "c"):
		return want
	case n.calls("ifelse") && i > 0 && (want == TextType || n.result == TextType):
		return TextType
	case n.kind == callNode && calendarFields[n.text] != nil:
		return DatetimeType
	case n.compares():
		return n.args[1-i].comparedAs()
	}
	return NumberType
}

// compares reports whether n is a comparison or a test of membership.
func (n *node) compares() bool { return n.joins(comparisons...) || n.joins("%in%") }

// comparedAs is the type that a column is read as, to compare it with n.
func (n *node) comparedAs() Type {
	if n.calls("c") {
		n = n.args[0]
	}
	if _, boolean := ParseBoolean(n.text); boolean && n.kind == stringNode {
		return AnyType
	}
	if n.result == BooleanType {
		return NumberType
	}
	return n.result
}

// A writer prints expressions as R deparses them.
type writer struct {
	strings.Builder
	name  func(column string) string
	short bool
}

func (w *writer) write(n *node) {
	switch n.kind {
	case numberNode:
		w.WriteString(formatNumber(n.number))
	case booleanNode:
		w.WriteString(formatConstant(n.number != 0))
	case stringNode, timeNode:
		w.WriteString(quote(n.text, '"'))
	case nameNode:
		if n.is("pi") {
			w.WriteString("pi")
		} else {
			w.WriteString(w.name(n.text))
		}
	case callNode, groupNode:
		w.writeCall(n)
	case signNode:
		w.WriteString(n.text)
		w.write(n.args[0])
	case powerNode, chainNode:
		w.write(n.args[0])
		for _, arg := range n.args[1:] {
			if slices.Contains([]string{"^", "/", "%%", "%/%"}, arg.operator) {
				w.WriteString(arg.operator)
			} else {
				w.WriteString(" " + arg.operator + " ")
			}
			w.write(arg)
		}
	}
}

func (w *writer) writeCall(n *node) {
	if n.kind == callNode {
		w.WriteString(n.text)
	}
	w.WriteByte('(')
	for i, arg := range n.args {
		if i > 0 {
			w.WriteString(", ")
		}
		w.write(arg)
	}
	if !w.short || !n.calls("scale", "center", "cut") {
		w.WriteString(n.constants)
	}
	w.WriteByte(')')
}
