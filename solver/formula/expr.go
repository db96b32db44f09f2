package formula

import (
	"math"
	"slices"
	"sync"
)

// An Expr is arithmetic on columns, or a lone column. It is safe for concurrent use.
type Expr struct {
	root    *node
	text    string
	columns []string
}

func newExpr(root *node) *Expr {
	e := &Expr{root: root}
	seen := map[string]bool{}
	e.text = root.format(func(name string) string {
		if !seen[name] {
			seen[name] = true
			e.columns = append(e.columns, name)
		}
		return quoteName(name)
	})
	return e
}

// String returns the expression as R would print it.
func (e *Expr) String() string { return e.text }

// Name is String without backticks, as coefficients are named.
func (e *Expr) Name() string { return e.root.format(func(name string) string { return name }) }

// Column returns the column's name, if the expression is nothing more.
func (e *Expr) Column() (name string, ok bool) {
	if e.root.kind != nameNode {
		return "", false
	}
	return e.root.text, true
}

// Columns lists the columns that the expression reads, in order of first appearance.
func (e *Expr) Columns() []string { return slices.Clone(e.columns) }

// Eval computes a row for each element of dst, which must not overlap a column.
// A row where any step is not finite gets NaN, so 1/(1/0) is as invalid as 1/0.
func (e *Expr) Eval(dst []float64, column func(name string) []float64) {
	for i, x := range e.root.eval(dst, column) {
		dst[i] = x + taint(x)
	}
}

// taint is 0 for a finite x and NaN for any other. Most operations keep a
// value that is not finite so; the few that could lose it add its taint.
func taint(x float64) float64 { return x * 0 }

var functions = map[string]func(float64) float64{
	"I":     nil,
	"abs":   math.Abs,
	"cos":   math.Cos,
	"exp":   func(x float64) float64 { return math.Exp(x) + taint(x) },
	"log":   math.Log,
	"log10": math.Log10,
	"log1p": math.Log1p,
	"log2":  log2,
	"sin":   math.Sin,
	"sqrt":  math.Sqrt,
}

// log2 avoids math.Log2 just above 1, where that loses digits to cancellation.
func log2(x float64) float64 {
	if 1 < x && x < 2 {
		return math.Log(x) / math.Ln2
	}
	return math.Log2(x)
}

// eval returns n's values, either in dst or as a column that must not be changed.
func (n *node) eval(dst []float64, column func(string) []float64) []float64 {
	switch n.kind {
	case numberNode:
		return fill(dst, n.number)
	case nameNode:
		if n.is("pi") {
			return fill(dst, math.Pi)
		}
		return column(n.text)[:len(dst)]
	}
	x := n.args[0].eval(dst, column)
	switch {
	case n.kind == callNode && functions[n.text] != nil:
		f := functions[n.text]
		for i, v := range x {
			dst[i] = f(v)
		}
	case n.kind == signNode && n.text == "-":
		for i, v := range x {
			dst[i] = -v
		}
	case n.kind == powerNode && n.args[1].kind == numberNode && n.args[1].number == 2:
		combine(dst, x, '*', x)
	case n.kind == powerNode || n.kind == chainNode:
		buffer := buffers.Get().(*[]float64)
		*buffer = slices.Grow((*buffer)[:0], len(dst))[:len(dst)]
		for _, arg := range n.args[1:] {
			combine(dst, x, arg.operator, arg.eval(*buffer, column))
			x = dst
		}
		buffers.Put(buffer)
	default: // parentheses, I() and unary plus
		return x
	}
	return dst
}

var buffers = sync.Pool{New: func() any { return new([]float64) }}

func fill(dst []float64, x float64) []float64 {
	for i := range dst {
		dst[i] = x
	}
	return dst
}

func combine(dst, x []float64, operator byte, y []float64) {
	x, y = x[:len(dst)], y[:len(dst)]
	switch operator {
	case '+':
		for i := range dst {
			dst[i] = x[i] + y[i]
		}
	case '-':
		for i := range dst {
			dst[i] = x[i] - y[i]
		}
	case '*':
		for i := range dst {
			dst[i] = x[i] * y[i]
		}
	case '/':
		for i := range dst {
			dst[i] = x[i]/y[i] + taint(y[i])
		}
	case '^':
		for i := range dst {
			dst[i] = math.Pow(x[i], y[i]) + taint(x[i]) + taint(y[i])
		}
	}
}
