package design

import (
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/basis"
)

// SmoothTerm is one of a Model's: s(x).
type SmoothTerm struct {
	basis.Smooth
	Name  string
	Term  int // among the model's
	Shape func() *Shape
}

// Shape splits a smooth's columns as a mixed model would, by combinations of them.
type Shape struct {
	// Line has no roughness. It is the input less the first knot.
	Line []float64
	// Wiggles have a roughness of 1 each, and that of any combination of them is its sum of squares. Nil means that they could not be found.
	Wiggles [][]float64
}

func (d *Design) findSmooths(m *Model) {
	for i, t := range m.Terms {
		v := &d.Variables[t.Members[0].Variable]
		if smooth, ok := v.Basis.(basis.Smooth); ok {
			m.Smooths = append(m.Smooths, SmoothTerm{smooth, v.ColumnName(""), i, sync.OnceValue(func() *Shape { return shapeOf(smooth) })})
		}
	}
}

// ColumnsAt returns the smooth's at some inputs.
func (s *SmoothTerm) ColumnsAt(inputs []float64) [][]float64 { return Expand(s.Smooth, inputs) }

// Expand returns the columns of a basis at some inputs.
func Expand(b basis.Numeric, inputs []float64) [][]float64 {
	columns := make([][]float64, len(b.Labels()))
	for j := range columns {
		columns[j] = make([]float64, len(inputs))
	}
	b.Expand(inputs, columns)
	return columns
}

func shapeOf(smooth basis.Smooth) *Shape {
	knots := smooth.Knots()
	width, heights := len(knots)-1, slices.Clone(knots[1:])
	floats.AddConst(-knots[0], heights)
	var line mat.VecDense
	atKnots := mat.NewDense(width, width, slices.Concat(Expand(smooth, knots[1:])...))
	var svd mat.SVD
	if line.SolveVec(atKnots.T(), mat.NewVecDense(width, heights)) != nil ||
		!svd.Factorize(mat.NewDense(width-1, width, slices.Concat(smooth.Roughness()...)), mat.SVDThinV) {
		return &Shape{}
	}
	var directions mat.Dense
	svd.VTo(&directions)
	shape := &Shape{Line: line.RawVector().Data}
	for j, value := range svd.Values(nil) {
		wiggle := mat.Col(nil, j, &directions)
		floats.Scale(1/value, wiggle)
		shape.Wiggles = append(shape.Wiggles, wiggle)
	}
	return shape
}
