package hypothesis

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/formula"
)

// Linear is Σ Weights[name]·name + Constant. As a hypothesis, that is 0.
type Linear struct {
	Weights  map[string]float64
	Constant float64
}

// Names lists the coefficients that it has, sorted.
func (l Linear) Names() []string { return slices.Sorted(maps.Keys(l.Weights)) }

// add adds scale times other.
func (l *Linear) add(scale float64, other Linear) {
	if l.Weights == nil {
		l.Weights = map[string]float64{}
	}
	for name, weight := range other.Weights {
		l.Weights[name] += scale * weight
	}
	l.Constant += scale * other.Constant
}

// Expression is a Linear part, plus multiples of functions of other expressions.
type Expression struct {
	Linear
	calls []call
}

// call is scale·f(x, y).
type call struct {
	scale float64
	f     function
	x, y  Expression
}

// A function gives its value and its derivatives. One of x alone ignores y.
type function func(x, y float64) (value, inX, inY float64)

func product(x, y float64) (value, inX, inY float64)  { return x * y, y, x }
func quotient(x, y float64) (value, inX, inY float64) { return x / y, 1 / y, -x / y / y }

func power(x, y float64) (value, inX, inY float64) {
	inX, inY = formula.PowerSlopes(x, y)
	return math.Pow(x, y), inX, inY
}

func unary(f, slope func(float64) float64) function {
	return func(x, _ float64) (value, inX, inY float64) { return f(x), slope(x), 0 }
}

var functions = map[string]function{
	"abs":    unary(math.Abs, func(x float64) float64 { return x / math.Abs(x) }),
	"exp":    unary(math.Exp, math.Exp),
	"expm1":  unary(math.Expm1, math.Exp),
	"log":    unary(math.Log, func(x float64) float64 { return 1 / x }),
	"log10":  unary(math.Log10, func(x float64) float64 { return 1 / (x * math.Ln10) }),
	"log1p":  unary(math.Log1p, func(x float64) float64 { return 1 / (1 + x) }),
	"log2":   unary(math.Log2, func(x float64) float64 { return 1 / (x * math.Ln2) }),
	"plogis": unary(plogis, func(x float64) float64 { return plogis(x) * plogis(-x) }),
	"pnorm":  unary(pnorm, func(x float64) float64 { return math.Exp(-x*x/2) / math.Sqrt(2*math.Pi) }),
	"sqrt":   unary(math.Sqrt, func(x float64) float64 { return 0.5 / math.Sqrt(x) }),
}

func plogis(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
func pnorm(x float64) float64  { return math.Erfc(-x/math.Sqrt2) / 2 }

// IsLinear reports whether the Linear part is all of it.
func (e Expression) IsLinear() bool { return len(e.calls) == 0 }

func (e Expression) isConstant() bool { return e.IsLinear() && len(e.Weights) == 0 }

// Names lists the coefficients that it has anywhere, sorted.
func (e Expression) Names() []string {
	names := e.Linear.Names()
	for _, c := range e.calls {
		names = slices.Concat(names, c.x.Names(), c.y.Names())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (e Expression) isFinite() bool {
	for _, weight := range e.Weights {
		if !finite(weight) {
			return false
		}
	}
	return finite(e.Constant) && !slices.ContainsFunc(e.calls, func(c call) bool { return !finite(c.scale) || !c.x.isFinite() || !c.y.isFinite() })
}

// add adds scale times other.
func (e *Expression) add(scale float64, other Expression) {
	e.Linear.add(scale, other.Linear)
	for _, c := range other.calls {
		c.scale *= scale
		e.calls = append(e.calls, c)
	}
}

func (e Expression) times(scale float64) (scaled Expression) {
	scaled.add(scale, e)
	return scaled
}

// Tangent is a value with its derivatives, in any coordinates.
type Tangent struct {
	Value    float64
	Gradient []float64
}

// Evaluate applies the chain rule to the tangents of the linear parts, whose gradients it may
// change. It reports whether every step has a finite value and slope.
func (e Expression) Evaluate(linear func(Linear) Tangent) (t Tangent, defined bool) {
	t = linear(e.Linear)
	for _, c := range e.calls {
		x, xDefined := c.x.Evaluate(linear)
		y, yDefined := c.y.Evaluate(linear)
		if !xDefined || !yDefined {
			return t, false
		}
		value, inX, inY := c.f(x.Value, y.Value)
		t.Value += c.scale * value
		if !c.x.isConstant() {
			floats.AddScaled(t.Gradient, c.scale*inX, x.Gradient)
		}
		if !c.y.isConstant() { // a negative number has a square, though no slope in the exponent
			floats.AddScaled(t.Gradient, c.scale*inY, y.Gradient)
		}
	}
	return t, finite(t.Value) && !slices.ContainsFunc(t.Gradient, func(x float64) bool { return !finite(x) })
}
