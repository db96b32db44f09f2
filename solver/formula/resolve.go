package formula

import (
	"slices"
	"strings"
)

// Unresolved returns the config that leaves as written whatever needs the data.
func (c Config) Unresolved() Config {
	c.Quantiles = func(*Expr, []float64) ([]float64, error) { return nil, nil }
	c.DistinctQuantiles = func(*Expr, int) ([]float64, error) { return nil, nil }
	c.Moments = func(*Expr) (*Moments, error) { return nil, nil }
	return c
}

// ResolveFrom gives f's calls the constants that the same calls took from the
// data in a model, so that ns(x, df=3) is the model's spline of three columns.
func (f *Formula) ResolveFrom(model *Formula) {
	f.Response = model.resolveExpr(f.Response)
	for i, offset := range f.Offsets {
		f.Offsets[i] = model.resolveExpr(offset)
	}
	for i, v := range f.Variables {
		f.Variables[i] = model.resolveVariable(v)
	}
}

// resolveExpr returns the one expression of f that typed stands for, or else typed.
func (f *Formula) resolveExpr(typed *Expr) *Expr {
	if _, scaled := typed.Scaling(); !scaled && !typed.Unresolved() {
		return typed
	}
	all := append([]*Expr{f.Response}, f.Offsets...)
	for _, v := range f.Variables {
		all = append(all, v.Input)
	}
	var alike []*Expr
	for _, e := range all {
		if _, scaled := e.Scaling(); e.text == typed.text {
			return e
		} else if !scaled && e.Name() == typed.Name() {
			alike = append(alike, e)
		}
	}
	if len(alike) == 0 || slices.ContainsFunc(alike, func(e *Expr) bool { return e.text != alike[0].text }) {
		return typed
	}
	return alike[0]
}

// resolveVariable returns typed with the constants that f took from the data, if it has them.
func (f *Formula) resolveVariable(typed *Variable) *Variable {
	resolved := *typed
	resolved.Input = f.resolveExpr(typed.Input)
	resolved.text = strings.Replace(typed.text, typed.Input.text, resolved.Input.text, 1)
	for _, v := range f.Variables {
		if resolved.isUnplaced(v) {
			return v
		}
	}
	return &resolved
}

// isUnplaced reports whether v is a spline as it was written, before the data placed its knots.
func (v *Variable) isUnplaced(placed *Variable) bool {
	if v.IsSmooth() && placed.IsSmooth() && !strings.Contains(v.text, ", knots=") {
		return slices.Equal(v.callParts()[:2], placed.callParts()[:2]) && (v.anySize || v.ColumnCount() == placed.ColumnCount())
	}
	if v.Kind != Expansion || v.ColumnCount() != placed.ColumnCount() {
		return false
	}
	written, all := v.callParts(), placed.callParts()
	written = slices.DeleteFunc(written, func(part string) bool { return strings.HasPrefix(part, " df=") })
	all = slices.DeleteFunc(all, func(part string) bool {
		name, _, _ := strings.Cut(part, "=")
		return (name == " knots" || name == " Boundary.knots") && !strings.Contains(v.text, ","+name+"=")
	})
	return slices.Equal(written, all)
}

// callParts returns a call's name, and then its arguments.
func (v *Variable) callParts() []string {
	name, arguments, _ := strings.Cut(strings.TrimSuffix(v.text, ")"), "(")
	return append([]string{name}, SplitOutsideBrackets(arguments, ',')...)
}
