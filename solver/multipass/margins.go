package multipass

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/pass"
)

// Margins are a fit's average marginal effects, in the plain columns of these names.
type Margins struct {
	Columns []string `cbor:"Columns"`
	Each    []Margin `cbor:"Each"`
}

// Margin is one effect, as a linear function of the reported coefficients. Without a link
// that is exact, and so serves a read under any penalty. With one, it is the tangent at the fit.
type Margin struct {
	Name     string     `cbor:"Name"`
	Constant dd.Float   `cbor:"Constant"`
	Columns  []int      `cbor:"Columns"` // in which the Gradient is not 0
	Gradient []dd.Float `cbor:"Gradient"`
	Lack     Lack       `cbor:"Lack,omitempty"`
}

// Lack is why the rows give an effect no value.
type Lack int

// The kinds of Lack.
const (
	OnlySteps Lack = iota + 1 // a number that enters by steps alone
	NoLevels                  // text that is no factor
	Undefined                 // in some row
)

// recordMargins makes one pass, at the fit that the record has.
func (f *fitter) recordMargins(r *Record) error {
	d, p := f.plan.Design, f.pass
	want := pass.Margins{Direct: !f.plan.MarginsHaveErrors()}
	reported := make([]dd.Float, len(p.Coding.Columns))
	if design.HasLink(d.Spec().Loss) {
		p.At, reported = r.Loss.at, r.Loss.Reported
	}
	averages, err := pass.Run[*pass.Averages](f.ctx, f.source, p, want)
	if err != nil {
		return err
	}
	r.Margins = &Margins{Columns: p.Coding.Names()}
	for i, in := range d.Influences(f.plan.Model) {
		effects, ok := averages.Of(i)
		switch {
		case !ok && in.Type == formula.TextType:
			r.Margins.Each = append(r.Margins.Each, Margin{Name: in.Column, Lack: NoLevels})
		case !ok:
			r.Margins.Each = append(r.Margins.Each, Margin{Name: in.Column, Lack: OnlySteps})
		}
		for _, effect := range effects {
			r.Margins.Each = append(r.Margins.Each, f.tangent(effect, reported))
		}
	}
	return nil
}

// tangent takes an effect's total at some reported coefficients.
func (f *fitter) tangent(a pass.Average, reported []dd.Float) Margin {
	floats.Scale(1/a.Weight, a.Gradient)
	notFinite := func(x float64) bool { return !(math.Abs(x) <= math.MaxFloat64) }
	if notFinite(a.Total) || slices.ContainsFunc(a.Gradient, notFinite) {
		return Margin{Name: a.Name, Lack: Undefined}
	}
	gradient := f.pass.Coding.PlainGradient(a.Gradient)
	m := Margin{Name: a.Name, Constant: dd.New(a.Total / a.Weight).Sub(linalg.Dot(gradient, reported))}
	for j, x := range gradient {
		if x.Hi != 0 {
			m.Columns, m.Gradient = append(m.Columns, j), append(m.Gradient, x)
		}
	}
	return m
}
