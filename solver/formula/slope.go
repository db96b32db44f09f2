package formula

import (
	"cmp"
	"math"
	"slices"

	"example.com/gramian/solver/internal/vec"
)

// HasSlope reports whether the expression moves with a column otherwise than by steps.
func (e *Expr) HasSlope(column string) bool { return e.root.hasSlope(column) }

// Slope returns the derivative in a column of each of n rows. A step counts for
// nothing, and at a corner it is the mean of both sides.
func (e *Expr) Slope(n int, rows Rows, column string) []float64 { return e.root.slope(n, rows, column) }

func (n *node) hasSlope(column string) (has bool) {
	switch {
	case n.kind == nameNode:
		return n.result == AnyType && n.text == column
	case n.result == BooleanType, n.result == TextType, n.apply != nil && n.derivative == nil:
		return false
	case n.calls("ifelse"):
		return n.args[1].hasSlope(column) || n.args[2].hasSlope(column)
	}
	for i, arg := range n.args {
		has = (has || arg.hasSlope(column)) && (i == 0 || arg.operator != "%/%")
	}
	return has
}

func (n *node) slope(count int, rows Rows, column string) []float64 {
	values := func(n *node) []float64 { return n.eval(make([]float64, count), rows) }
	slopes := func(n *node) []float64 { return n.slope(count, rows, column) }
	switch {
	case !n.hasSlope(column):
		return make([]float64, count)
	case n.kind == nameNode:
		return vec.Fill(make([]float64, count), 1)
	case n.calls("ifelse"):
		yes, no := slopes(n.args[1]), slopes(n.args[2])
		for i, test := range values(n.args[0]) {
			if test == 0 {
				yes[i] = no[i]
			}
		}
		return yes
	}
	dx := slopes(n.args[0])
	switch {
	case n.derivative != nil:
		for i, x := range values(n.args[0]) {
			dx[i] = Chain(n.derivative(x), dx[i])
		}
	case n.kind == signNode && n.text == "-":
		for i := range dx {
			dx[i] = -dx[i]
		}
	case len(n.args) > 1:
		x := slices.Clone(values(n.args[0]))
		for _, arg := range n.args[1:] {
			operator, y, dy := cmp.Or(arg.operator, n.text), values(arg), slopes(arg)
			partials := partialDerivatives[operator]
			for i := range dx {
				inX, inY := partials(x[i], y[i])
				dx[i] = Chain(inX, dx[i]) + Chain(inY, dy[i])
			}
			combine(x, x, operator, y)
		}
	}
	return dx
}

// Chain is the chain rule. What does not move moves nothing, even where the outer slope is infinite.
func Chain(outer, inner float64) float64 {
	if inner == 0 {
		return 0
	}
	return outer * inner
}

// derivatives has those of the unaryFunctions that are not steps.
var derivatives = map[string]func(float64) float64{
	"abs":        sign,
	"as.numeric": func(float64) float64 { return 1 },
	"asinh":      func(x float64) float64 { return 1 / math.Hypot(x, 1) },
	"cos":        func(x float64) float64 { return -math.Sin(x) },
	"exp":        math.Exp,
	"log":        func(x float64) float64 { return 1 / x },
	"log10":      func(x float64) float64 { return 1 / (x * math.Ln10) },
	"log1p":      func(x float64) float64 { return 1 / (1 + x) },
	"log2":       func(x float64) float64 { return 1 / (x * math.Ln2) },
	"sin":        math.Cos,
	"sqrt":       func(x float64) float64 { return 0.5 / math.Sqrt(x) },
}

// Function returns one of a formula's functions of one number, and its derivative. Either may be nil.
func Function(name string) (f, derivative func(float64) float64) {
	return unaryFunctions[name], derivatives[name]
}

func sign(x float64) float64 { return float64(cmp.Compare(x, 0)) }

var partialDerivatives = map[string]func(x, y float64) (inX, inY float64){
	"+":    func(_, _ float64) (float64, float64) { return 1, 1 },
	"-":    func(_, _ float64) (float64, float64) { return 1, -1 },
	"*":    func(x, y float64) (float64, float64) { return y, x },
	"/":    func(x, y float64) (float64, float64) { return 1 / y, -x / y / y },
	"^":    PowerSlopes,
	"%%":   func(x, y float64) (float64, float64) { return 1, -math.Floor(x / y) },
	"%/%":  func(_, _ float64) (float64, float64) { return 0, 0 },
	"pmin": func(x, y float64) (float64, float64) { return (1 - sign(x-y)) / 2, (1 + sign(x-y)) / 2 },
	"pmax": func(x, y float64) (float64, float64) { return (1 + sign(x-y)) / 2, (1 - sign(x-y)) / 2 },
}

// PowerSlopes returns the derivatives of x^y.
func PowerSlopes(x, y float64) (inX, inY float64) {
	return Chain(math.Pow(x, y-1), y), Chain(math.Log(x), math.Pow(x, y))
}
