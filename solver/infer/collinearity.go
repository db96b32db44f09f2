package infer

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/internal/vec"
	"example.com/gramian/solver/note"
)

// describeCollinearity fills in how near the columns are to depending on each
// other.
func (s *summariser) describeCollinearity() {
	e := s.estimate
	first, rank := e.FirstListed(), e.Factor.Rank()
	if rank <= first {
		return
	}
	coordinates := e.PlainCoordinates()[first:]
	columns, all := make([][]float64, len(coordinates)), make([]float64, len(coordinates)*rank)
	inflation := make([]float64, len(coordinates))
	for j, loadings := range s.loadings[first:] {
		columns[j] = all[j*rank:][:rank]
		for k, x := range coordinates[j] {
			columns[j][k] = x.Hi
		}
		if loadings != nil && j+first >= e.FirstSlope() {
			root := norm(columns[j][e.FirstSlope():]) * norm(loadings)
			inflation[j] = root * root
			if s.plan.VarianceInflation {
				s.Coefficients[j].VarianceInflation = inflation[j]
			}
		}
	}
	s.noteCollinearity(inflation)
	if s.details.hasAny(Conditioning) {
		s.describeConditioning(columns)
	}
}

// describeConditioning takes the listed columns in the factor's basis, and scales them in place.
func (s *summariser) describeConditioning(columns [][]float64) {
	e := s.estimate
	first, rank := e.FirstListed(), e.Factor.Rank()
	kept, inverse := make([][]float64, 0, rank), make([][]float64, 0, rank)
	all := make([]float64, rank*rank)
	for j, loadings := range s.loadings[first:] {
		columns[j] = columns[j][first:]
		length := norm(columns[j])
		if length > 1e-12*e.Scales[j+first] || loadings != nil {
			floats.Scale(1/length, columns[j])
		} else {
			clear(columns[j]) // it is only rounding
		}
		if loadings != nil {
			inverse = append(inverse, floats.ScaleTo(all[len(kept)*rank:][:rank], length, loadings))
			kept = append(kept, columns[j])
		}
	}
	s.ConditionNumber = linalg.SpectralNorm(kept) * linalg.SpectralNorm(inverse)
	if s.plan.Eigenvalues && vec.Finite(s.ConditionNumber) {
		s.Eigenvalues = gramEigenvalues(columns)
	}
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
			terms = append(terms, formula.WithoutKnots(e.Model.Terms[e.Columns[j+e.FirstListed()].ModelTerm].Name))
		}
	}
	if terms = slices.Compact(terms); len(terms) > 1 && !e.Shrinks {
		s.Notes.Add(note.NearlyCollinear, "%s are nearly collinear (variance inflation up to %.3g), so their separate coefficients are poorly determined",
			note.JoinNames(terms), worst)
	}
}
