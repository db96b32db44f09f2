package formula

import (
	"cmp"
	"maps"
	"slices"
)

// An Operation is a step of an expression, for those who translate it.
type Operation struct {
	// Name is "column", "number", "text", or an operator or function as a formula
	// writes it. A binary one has two Args, and %in% has its list after the first.
	Name string
	Args []Operation
	Type Type
	// Text is a column's name, or some text. A Number is NaN if it is not finite.
	Text   string
	Number float64
	// Settings is round's digits, a calendar function's *time.Location, a Scaling,
	// a Cut, or the levels in order that a comparison goes by.
	Settings any
}

// Cut holds the arguments of cut.
type Cut struct {
	Breaks        []float64
	Labels        []string
	Right, Closed bool
}

// Operation returns the last step of the expression, given the types of the columns.
func (e *Expr) Operation(typeOf func(column string) Type) Operation { return e.root.operation(typeOf) }

func (n *node) operation(typeOf func(string) Type) Operation {
	o := Operation{Name: n.text, Type: n.typeGiven(typeOf), Settings: n.settings}
	switch {
	case n.kind == nameNode && n.result == AnyType:
		return Operation{Name: "column", Type: o.Type, Text: n.text}
	case n.kind == stringNode:
		return Operation{Name: "text", Type: TextType, Text: n.text}
	case len(n.args) == 0:
		return Operation{Name: "number", Type: o.Type, Number: n.number}
	case n.kind == groupNode, n.calls("I"), n.scaling != nil:
		return n.args[0].operation(typeOf)
	case n.joins("%in%"):
		o.Name = "%in%"
		for _, arg := range slices.Concat(n.args[:1], n.args[1].args) {
			o.Args = append(o.Args, arg.operation(typeOf))
		}
		return o
	case n.ranks != nil:
		o.Settings = slices.SortedFunc(maps.Keys(n.ranks), func(a, b string) int { return cmp.Compare(n.ranks[a], n.ranks[b]) })
	}
	for i, arg := range n.args {
		if i > 1 && !n.calls("ifelse") {
			o.Args = []Operation{o}
		}
		o.Name, o.Args = cmp.Or(arg.operator, n.text), append(o.Args, arg.operation(typeOf))
	}
	if o.Type != TextType && !slices.ContainsFunc(o.Args, func(arg Operation) bool { return arg.Name != "number" }) {
		x := n.eval(make([]float64, 1), Numbers(nil))[0]
		return Operation{Name: "number", Type: o.Type, Number: x + taint(x)}
	}
	return o
}
