package design

import (
	"slices"
	"strings"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/formula"
)

// An Axis is a number that some of a model's variables are functions of, as age is for age + I(age^2).
type Axis struct {
	Input *formula.Expr
	// Variables starts with one whose own input this is.
	Variables []int
	Datetime  bool
	Periodic  bool // it is that of one fourier()
	Straight  bool // it has one variable, of one column
	design    *Design
}

// Axes returns those of a model's numeric variables. The straight ones come last.
func (d *Design) Axes(m *Model) []*Axis {
	var axes []*Axis
	for _, v := range d.curveVariables(m) {
		i := slices.IndexFunc(axes, func(a *Axis) bool { return a.takes(&d.Variables[v]) })
		if i >= 0 {
			axes[i].Variables, axes[i].Straight = append(axes[i].Variables, v), false
		} else {
			axes = append(axes, d.newAxis(v))
		}
	}
	first := func(a *Axis) int { return slices.Index(m.Variables, a.Variables[0]) }
	slices.SortFunc(axes, func(a, b *Axis) int { return first(a) - first(b) })
	return firstThose(axes, func(a *Axis) bool { return !a.Straight })
}

// curveVariables lists the numeric ones. Those of a lone column come first, so that its other functions can join them.
func (d *Design) curveVariables(m *Model) (variables []int) {
	for _, t := range m.Terms {
		for _, member := range t.Members {
			v := &d.Variables[member.Variable]
			if !v.Role.Keyed() && !slices.Contains(variables, member.Variable) {
				variables = append(variables, member.Variable)
			}
		}
	}
	return firstThose(variables, func(v int) bool { return loneColumn(d.Variables[v].Input) != "" })
}

// firstThose moves some items to the front, and keeps their order.
func firstThose[T any](items []T, wanted func(T) bool) []T {
	var front, back []T
	for _, item := range items {
		if wanted(item) {
			front = append(front, item)
		} else {
			back = append(back, item)
		}
	}
	return append(front, back...)
}

// loneColumn returns the column whose values an expression gives as they are, or "".
func loneColumn(e *formula.Expr) string {
	if _, scaled := e.Scaling(); scaled {
		if operand := e.Operation(formula.Numbers(nil).Type); operand.Name == "column" {
			return operand.Text
		}
	}
	name, _ := e.Column()
	return name
}

func (d *Design) newAxis(index int) *Axis {
	v := &d.Variables[index]
	_, periodic := v.Basis.(basis.Periodic)
	datetime := v.Input.Type(d.typeOf) == formula.DatetimeType
	if column := loneColumn(v.Input); column != "" {
		datetime = d.typeOf(column) == formula.DatetimeType
	}
	return &Axis{Input: v.Input, Variables: []int{index}, Datetime: datetime, Periodic: periodic, Straight: v.Role == powers && v.Width == 1, design: d}
}

// takes reports whether a variable belongs on the axis. Seasons do not belong on a trend's: they are too quick for its points.
func (a *Axis) takes(v *Variable) bool {
	if _, periodic := v.Basis.(basis.Periodic); periodic || a.Periodic {
		return false
	}
	if v.Input.String() == a.Input.String() {
		return true
	}
	column := a.Column()
	if !slices.Equal(v.Input.Columns(), []string{column}) {
		return false
	}
	return v.Input.HasSlope(column) || !a.Datetime
}

// Column returns the one that the axis is of, or "" if it is of an expression.
func (a *Axis) Column() string { return loneColumn(a.Input) }

// Name is that of the column or the expression.
func (a *Axis) Name() string {
	if column := a.Column(); column != "" {
		return column
	}
	if _, scaled := a.Input.Scaling(); scaled {
		_, operand, _ := strings.Cut(strings.TrimSuffix(a.Input.Name(), ")"), "(")
		return operand
	}
	return a.Input.Name()
}

// Terms names the variables, and any bases without their knots.
func (a *Axis) Terms() string {
	var names []string
	for _, index := range slices.Sorted(slices.Values(a.Variables)) {
		if v := &a.design.Variables[index]; v.Kind == formula.Poly {
			names = append(names, v.String())
		} else {
			names = append(names, v.ColumnName(""))
		}
	}
	return strings.Join(names, " + ")
}

// InputOf returns that of one of the variables, at some values of the axis.
func (a *Axis) InputOf(v int, at []float64) []float64 {
	input := a.design.Variables[v].Input
	if input.String() == a.Input.String() {
		return at
	}
	values := make([]float64, len(at))
	input.Eval(values, axisRows{func(string) []float64 { return at }, a.design})
	return values
}

// axisRows lends the values of an axis to an expression.
type axisRows struct {
	values formula.Numbers
	design *Design
}

func (r axisRows) Type(column string) formula.Type { return r.design.typeOf(column) }
func (r axisRows) Numbers(column string) []float64 { return r.values(column) }
func (r axisRows) Keys(column string) []string     { return r.values.Keys(column) }

// Range returns the stretch that the axis's first basis is made for, if it has one.
func (a *Axis) Range() (low, high float64, ok bool) {
	for _, v := range a.Variables {
		variable := &a.design.Variables[v]
		if variable.Input.String() != a.Input.String() {
			continue
		}
		switch b := variable.Basis.(type) {
		case basis.Spline:
			low, high = b.Boundary()
			return low, high, true
		case basis.Periodic:
			return 0, b.Period(), true
		case basis.Radial:
			centers, width := b.Bumps()
			return slices.Min(centers) - width, slices.Max(centers) + width, true
		}
	}
	return 0, 0, false
}
