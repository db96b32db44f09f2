package formula

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"example.com/gramian/solver/internal/vec"
)

// Rows gives an expression the values of its columns. It does not change them.
type Rows interface {
	Type(column string) Type
	// Numbers has NaN for a missing value.
	Numbers(column string) []float64
	// Keys returns the values as the levels of a category, with "" for a missing one.
	Keys(column string) []string
}

// Numbers is Rows whose columns all hold numbers.
type Numbers func(column string) []float64

// Type is always NumberType.
func (Numbers) Type(string) Type { return NumberType }

// Numbers returns a column.
func (n Numbers) Numbers(column string) []float64 { return n(column) }

// Keys returns a column as levels.
func (n Numbers) Keys(column string) []string {
	values := n(column)
	keys := make([]string, len(values))
	for i, x := range values {
		keys[i] = NumberKey(x)
	}
	return keys
}

// Eval computes a number for each element of dst, which must not overlap a
// column. A row where any step is not finite gets NaN, so 1/(1/0) is as invalid
// as 1/0. As in R, that leaves out the branch that ifelse does not take, and the
// side of & or | that cannot change the answer.
func (e *Expr) Eval(dst []float64, rows Rows) {
	for i, x := range e.root.eval(dst, rows) {
		dst[i] = x + taint(x)
	}
}

// Keys computes n rows as the levels of a category, with "" for NaN.
func (e *Expr) Keys(n int, rows Rows) []string { return e.root.keys(n, rows) }

// taint is 0 for a finite x and NaN for any other. Most operations keep a
// value that is not finite so; the few that could lose it add its taint.
func taint(x float64) float64 { return x * 0 }

// eval returns n's values, either in dst or as a column that must not be changed.
func (n *node) eval(dst []float64, rows Rows) []float64 {
	switch {
	case n.kind == nameNode && n.result == AnyType:
		return rows.Numbers(n.text)[:len(dst)]
	case len(n.args) == 0:
		return vec.Fill(dst, n.number)
	case n.joins("%in%"):
		return n.lookUp(dst, rows)
	case n.compares():
		return n.compare(dst, rows)
	}
	x := n.args[0].eval(dst, rows)
	switch {
	case n.apply != nil:
		for i, v := range x {
			dst[i] = n.apply(v)
		}
	case n.kind == signNode && n.text == "-":
		for i, v := range x {
			dst[i] = -v
		}
	case n.kind == powerNode && n.args[1].kind == numberNode && n.args[1].number == 2:
		combine(dst, x, "*", x)
	case n.calls("cbind"):
		n.share(dst, x, rows)
	case n.calls("ifelse"):
		n.choose(dst, x, rows)
	case len(n.args) > 1:
		buffer := borrow(len(dst))
		defer buffers.Put(buffer)
		for _, arg := range n.args[1:] {
			combine(dst, x, cmp.Or(arg.operator, n.text), arg.eval(*buffer, rows))
			x = dst
		}
	default: // parentheses, I(), unary plus, and a scaling that is left to the fit
		return x
	}
	return dst
}

var buffers = sync.Pool{New: func() any { return new([]float64) }}

// borrow returns n numbers from buffers.
func borrow(n int) *[]float64 {
	buffer := buffers.Get().(*[]float64)
	*buffer = vec.Resize(*buffer, n)
	return buffer
}

func combine(dst, x []float64, operator string, y []float64) {
	x, y = x[:len(dst)], y[:len(dst)]
	switch operator {
	case "+":
		for i := range dst {
			dst[i] = x[i] + y[i]
		}
	case "-":
		for i := range dst {
			dst[i] = x[i] - y[i]
		}
	case "*":
		for i := range dst {
			dst[i] = x[i] * y[i]
		}
	case "/":
		for i := range dst {
			dst[i] = x[i]/y[i] + taint(y[i])
		}
	default:
		f := binaryFunctions[operator]
		for i := range dst {
			dst[i] = f(x[i], y[i])
		}
	}
}

var binaryFunctions = map[string]func(x, y float64) float64{
	"^":    func(x, y float64) float64 { return math.Pow(x, y) + taint(x) + taint(y) },
	"%%":   modulo,
	"%/%":  func(x, y float64) float64 { return math.Round((x - modulo(x, y)) / y) },
	"pmin": func(x, y float64) float64 { return min(x, y) + taint(x) + taint(y) },
	"pmax": func(x, y float64) float64 { return max(x, y) + taint(x) + taint(y) },
	"&":    and,
	"|":    func(x, y float64) float64 { return not(and(not(x), not(y))) },
}

// modulo has the sign of y, as in R.
func modulo(x, y float64) float64 {
	rest := math.Mod(x, y)
	if rest != 0 && (rest < 0) != (y < 0) {
		rest += y
	}
	return rest + taint(y)
}

func not(x float64) float64 { return number(x == 0) + taint(x) }

func and(x, y float64) float64 {
	if x == 0 || y == 0 {
		return 0
	}
	return 1 + taint(x) + taint(y)
}

func number(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// choose computes ifelse, given its test.
func (n *node) choose(dst, test []float64, rows Rows) {
	first, second := borrow(len(dst)), borrow(len(dst))
	defer buffers.Put(first)
	defer buffers.Put(second)
	yes, no := n.args[1].eval(*first, rows), n.args[2].eval(*second, rows)
	for i, t := range test {
		if t == 0 {
			dst[i] = no[i]
		} else {
			dst[i] = yes[i] + taint(t)
		}
	}
}

// keys returns n's values as levels, which must not be changed.
func (n *node) keys(count int, rows Rows) []string {
	switch {
	case n.kind == nameNode && n.result == AnyType:
		return rows.Keys(n.text)[:count]
	case n.kind == stringNode:
		return slices.Repeat([]string{n.text}, count)
	case n.kind == groupNode, n.calls("I"):
		return n.args[0].keys(count, rows)
	}
	buffer := borrow(count)
	defer buffers.Put(buffer)
	keys := make([]string, count)
	if n.calls("ifelse") {
		no, yes := n.args[2].keys(count, rows), n.args[1].keys(count, rows)
		for i, test := range n.args[0].eval(*buffer, rows) {
			if test == 0 {
				keys[i] = no[i]
			} else if vec.Finite(test) {
				keys[i] = yes[i]
			}
		}
		return keys
	}
	for i, x := range n.eval(*buffer, rows) {
		if n.levels != nil && !math.IsNaN(x) {
			keys[i] = n.levels[int(x)]
		} else {
			keys[i] = NumberKey(x + taint(x))
		}
	}
	return keys
}

// compare computes a comparison.
func (n *node) compare(dst []float64, rows Rows) []float64 {
	left, right, operator := n.args[0], n.args[1], n.args[1].operator
	clear(dst)
	types := []Type{left.typeGiven(rows.Type), right.typeGiven(rows.Type)}
	if slices.Contains(types, TextType) {
		keys := func(side *node) []string {
			if value, ok := ParseBoolean(side.text); ok && side.kind == stringNode && slices.Contains(types, BooleanType) {
				return slices.Repeat([]string{NumberKey(number(value))}, len(dst))
			}
			return side.keys(len(dst), rows)
		}
		markMatches(dst, n.sortKeys(keys(left)), operator, n.sortKeys(keys(right)), func(key string) bool { return key == "" })
		return dst
	}
	first, second := borrow(len(dst)), borrow(len(dst))
	defer buffers.Put(first)
	defer buffers.Put(second)
	markMatches(dst, left.eval(*first, rows), operator, right.eval(*second, rows), func(v float64) bool { return !vec.Finite(v) })
	return dst
}

// outcomes says whether a comparison holds when its left side is less, equal and greater.
var outcomes = map[string][3]bool{
	"==": {false, true, false}, "!=": {true, false, true},
	"<": {true, false, false}, "<=": {true, true, false}, ">": {false, false, true}, ">=": {false, true, true},
}

// markMatches sets dst to 1 where the comparison holds, and to NaN where it is unknown.
func markMatches[T cmp.Ordered](dst []float64, x []T, operator string, y []T, unknown func(T) bool) {
	holds := outcomes[operator]
	for i := range dst {
		if unknown(x[i]) || unknown(y[i]) {
			dst[i] = math.NaN()
		} else if holds[cmp.Compare(x[i], y[i])+1] {
			dst[i] = 1
		}
	}
}
