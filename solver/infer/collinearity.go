package infer

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/linalg"
)

// describeCollinearity fills in how near the columns are to depending on each
// other.
func (s *summariser) describeCollinearity() {
	e := s.estimate
	loadings := s.loadings[e.FirstListed():]
	first, rank := e.FirstListed(), e.Factor.Rank()
	if rank <= first {
		return
	}
	var unitColumns, kept, inverse [][]float64
	inflation := make([]float64, len(loadings))
	for j, coordinates := range e.PlainCoordinates()[first:] {
		whole := linalg.Rounded(coordinates, rank)
		column := whole[first:]
		length := floats.Norm(column, 2)
		if loadings[j] != nil && j+first >= e.FirstSlope() {
			inflation[j] = math.Pow(floats.Norm(whole[e.FirstSlope():], 2)*floats.Norm(loadings[j], 2), 2)
			if s.plan.VarianceInflation {
				s.Coefficients[j].VarianceInflation = inflation[j]
			}
		}
		if length > 1e-12*e.Scales[j+first] || loadings[j] != nil {
			floats.Scale(1/length, column)
		} else {
			clear(column) // it is only rounding
		}
		unitColumns = append(unitColumns, column)
		if loadings[j] != nil {
			kept, inverse = append(kept, column), append(inverse, floats.ScaleTo(make([]float64, rank), length, loadings[j]))
		}
	}
	s.ConditionNumber = linalg.SpectralNorm(kept) * linalg.SpectralNorm(inverse)
	if s.plan.Eigenvalues && finite(s.ConditionNumber) {
		s.Eigenvalues = gramEigenvalues(unitColumns)
	}
	s.noteCollinearity(inflation)
}

func gramEigenvalues(columns [][]float64) []float64 {
	var svd mat.SVD
	if !svd.Factorize(mat.NewDense(len(columns), len(columns[0]), slices.Concat(columns...)), mat.SVDNone) {
		return nil
	}
	eigenvalues := make([]float64, len(columns))
	for i, value := range svd.Values(nil) {
		eigenvalues[i] = value * value
	}
	return eigenvalues
}

// noteCollinearity names the terms whose variances inflate together. One term
// alone is a polynomial's own powers, which does no harm.
func (s *summariser) noteCollinearity(inflation []float64) {
	e := s.estimate
	const severe = 1000
	worst := slices.Max(inflation)
	var terms []string
	for j, factor := range inflation {
		if worst >= severe && factor >= min(worst/100, severe) {
			terms = append(terms, e.Model.Terms[e.Columns[j+e.FirstListed()].ModelTerm].Name)
		}
	}
	if terms = slices.Compact(terms); len(terms) > 1 && !e.Shrinks {
		s.Notes.Add(design.NoteNearlyCollinear, "%s are nearly collinear (variance inflation up to %.3g), so their separate coefficients are poorly determined",
			design.List(terms), worst)
	}
}
