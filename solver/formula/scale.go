package formula

import (
	"errors"
	"maps"
	"math"
	"slices"

	"example.com/gramian/solver/internal/vec"
)

// Moments describes an expression's values over the rows where it is not NaN.
type Moments struct {
	Count float64
	Mean  float64
	// SumOfSquares is taken about the mean.
	SumOfSquares float64
}

// Scaling turns x into (x − Center) / Scale. A constant is NaN while it is still
// to come from the data.
type Scaling struct{ Center, Scale float64 }

// Apply returns the scaled x.
func (s Scaling) Apply(x float64) float64 { return (x - s.Center) / s.Scale }

func (s Scaling) complete() bool { return !math.IsNaN(s.Center + s.Scale) }

// Given fills in the constants that are still to come, as R's scale would.
func (s Scaling) Given(m Moments) Scaling {
	if math.IsNaN(s.Center) {
		s.Center = m.Mean
	}
	if math.IsNaN(s.Scale) {
		gap := m.Mean - s.Center
		s.Scale = math.Sqrt((m.SumOfSquares + float64(m.Count*gap*gap)) / max(m.Count-1, 1))
	}
	return s
}

// Scaling returns that of a whole variable or response, center(x) or scale(x),
// which takes a constant from the rows of each fit. Eval then gives x itself.
func (e *Expr) Scaling() (s Scaling, ok bool) {
	if e.root.scaling == nil {
		return Scaling{}, false
	}
	return *e.root.scaling, true
}

// leaveScalingToFit marks an expression that is a whole variable or response.
// Centring and scaling one is affine, so its sums can be taken first.
func (n *node) leaveScalingToFit() { n.ungrouped().whole = true }

// checkScale checks scale(x, center, scale) and center(x, center). Unless the
// call is whole, it writes into it the constants that it takes from the data.
func (b *builder) checkScale(n *node) error {
	params := []string{"center", "scale"}
	if n.calls("center") {
		params = params[:1]
	}
	c, err := b.operandAndConstants(n, params...)
	if err != nil {
		return err
	}
	maps.DeleteFunc(c.Args, func(_ string, value any) bool { return value == true }) // the default
	constants := map[string]float64{"center": 0, "scale": 1}
	for _, param := range params {
		switch c.Args[param] {
		case nil:
			constants[param] = math.NaN()
		case false:
		default:
			constants[param] = c.Number(param)
		}
	}
	if err := c.Err(); err != nil {
		return b.errorf(n.span, "%v", err)
	}
	scaling := Scaling{constants["center"], constants["scale"]}
	if scaling.Scale == 0 {
		return b.errorf(n.span, "the scale cannot be 0")
	}
	if n.whole && !scaling.complete() {
		n.scaling = &scaling
		n.constants = formatArguments(c.Args, params, 0)
		return nil
	}
	if scaling, err = b.resolveScaling(newExpr(n.args[0]), scaling); err != nil {
		return b.locate(n.span, &Error{Message: err.Error(), cause: err})
	}
	if n.unresolved = !scaling.complete(); !n.unresolved {
		c.Args["center"], c.Args["scale"] = scaling.Center, scaling.Scale
	}
	b.unresolved = b.unresolved || n.unresolved
	n.constants = formatArguments(c.Args, params, 0)
	n.settings = scaling
	n.apply, n.derivative = scaling.Apply, func(float64) float64 { return 1 / scaling.Scale }
	return nil
}

// resolveScaling completes a scaling from all the rows, unless their moments are not known yet.
func (b *builder) resolveScaling(x *Expr, s Scaling) (Scaling, error) {
	if s.complete() || x.Unresolved() {
		return s, nil
	}
	if len(x.columns) == 0 {
		return s, errors.New(usesNoColumn)
	}
	if b.Moments == nil {
		return s, errors.New("inside another function, the mean and the standard deviation are worked out from all the rows, which are not at hand in a stream; " +
			"give them, as in scale(x, center=10, scale=2) or center(x, 10), fit all the rows at once, or keep them")
	}
	m, err := b.Moments(x)
	if err != nil || m == nil {
		return s, err
	}
	s = s.Given(*m)
	switch {
	case m.Count == 0:
		return s, errors.New("there are no values to take the mean of")
	case s.Scale == 0:
		return s, errors.New("the input never varies, so it cannot be scaled")
	case !vec.Finite(s.Center) || !vec.Finite(s.Scale):
		return s, errors.New("the input is too large to scale")
	}
	return s, nil
}

// Unresolved reports whether e still waits for constants from the data.
func (e *Expr) Unresolved() bool { return e.root.waits() }

func (n *node) waits() bool { return n.unresolved || slices.ContainsFunc(n.args, (*node).waits) }
