package hypothesis

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/vec"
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

// fromFormula returns the function that a formula has under a name.
func fromFormula(name string) function { return unary(formula.Function(name)) }

// inverseLink returns the function that turns a loss's linear predictor into its mean.
func inverseLink(loss design.Loss) function {
	return func(x, _ float64) (value, inX, inY float64) {
		value, inX = loss.Mean(x)
		return value, inX, 0
	}
}

var functions = map[string]function{
	"abs":    unary(math.Abs, func(x float64) float64 { return x / math.Abs(x) }), // unlike a formula's, it has no slope at 0
	"exp":    fromFormula("exp"),
	"expm1":  unary(math.Expm1, math.Exp),
	"log":    fromFormula("log"),
	"log10":  fromFormula("log10"),
	"log1p":  fromFormula("log1p"),
	"log2":   fromFormula("log2"),
	"plogis": inverseLink(family.Logistic{}),
	"pnorm":  inverseLink(family.Probit{}),
	"sqrt":   fromFormula("sqrt"),
}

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
		if !vec.Finite(weight) {
			return false
		}
	}
	return vec.Finite(e.Constant) && !slices.ContainsFunc(e.calls, func(c call) bool { return !vec.Finite(c.scale) || !c.x.isFinite() || !c.y.isFinite() })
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
	return t, vec.Finite(t.Value) && !slices.ContainsFunc(t.Gradient, func(x float64) bool { return !vec.Finite(x) })
}
