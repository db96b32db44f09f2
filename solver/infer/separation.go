package infer

import (
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
)

// LeastEscape is how far one of a fit's Escapes must move a row's linear
// predictor for the row to go with it. They move the nearest by about 1.
const LeastEscape = 1e-3

// separation is what a fit knows of the rows that it left out. Their columns
// are aliased in its system, but unlike other aliased columns they are not at 0:
// they are on their way to infinity. The zero value is for a fit of all its rows.
type separation struct {
	rows      int64
	escapes   [][]dd.Float
	aliased   []int        // the columns that only leaving those rows out has aliased
	relations [][]dd.Float // of the others that are aliased
}

// newSeparation compares the system of all of a fit's rows with that of those which it kept.
func newSeparation(all, kept *estimate.System, escapes [][]dd.Float) separation {
	if escapes == nil {
		return separation{}
	}
	aliased := slices.DeleteFunc(slices.Clone(kept.Factor.Aliased), func(j int) bool { return slices.Contains(all.Factor.Aliased, j) })
	return separation{rows: all.Rows - kept.Rows, escapes: escapes, aliased: aliased, relations: all.Factor.Relations().Null}
}

func (f *Fit) separation() separation {
	loss, _ := f.objective.(otherLoss)
	return loss.separation
}

func (s separation) hasAliased(column int) bool {
	_, found := slices.BinarySearch(s.aliased, column)
	return found
}

// limit returns the prediction of a row that goes with the separated ones.
func (s *scorer) limit() (value float64, ok bool) {
	separated := s.fit.separation()
	if _, broken := s.Breaks(separated.relations); broken {
		return 0, false
	}
	for _, escape := range separated.escapes {
		low, high := s.design.Spec().Loss.Range()
		switch move := s.Along(escape); {
		case move < -LeastEscape:
			return low, finite(low)
		case move > LeastEscape:
			return high, finite(high)
		}
	}
	return 0, false
}

// divergent returns the columns whose coefficients have no finite limit.
func (s *summariser) divergent() (columns []int) {
	e := s.estimate
	diverges := make([]bool, len(e.Columns))
	for i, j := range e.Aliased {
		if !s.separation().hasAliased(j) {
			continue
		}
		diverges[j] = true
		noise := e.AliasRounding(i)
		for k, x := range s.reporter.Null[i][:j] {
			if x.Hi != 0 && !diverges[k] && s.loadings[k] != nil {
				diverges[k] = math.Abs(x.Hi) > noise(s.loadings[k])
			}
		}
	}
	for j := range diverges {
		if diverges[j] {
			columns = append(columns, j)
		}
	}
	return columns
}

// describeSeparation takes the estimates from the coefficients that diverge, and says why.
func (s *summariser) describeSeparation() {
	s.SeparatedRows = s.separation().rows
	if s.SeparatedRows == 0 {
		return
	}
	nan, n := math.NaN(), len(s.Coefficients)
	var names []string
	divergent := s.divergent()
	for _, j := range divergent {
		names = append(names, s.Coefficients[j].Name)
		s.Coefficients[j] = s.coefficient(s.Coefficients[j].Name, nan, nan)
		if s.CovarianceMatrix == nil {
			continue
		}
		for k := range n {
			s.CovarianceMatrix[j*n+k], s.CovarianceMatrix[k*n+j] = nan, nan
		}
	}
	advice := ""
	if s.estimate.FirstSlope() == 1 && slices.Contains(divergent, 0) {
		advice = "; if those rows are a reference level's, choose another with factor(column, ref=…)"
	}
	s.Notes.Add(design.NoteSeparated, "the terms predict the response exactly in %d of the rows, which were left out, so there is no finite estimate of %s%s",
		s.SeparatedRows, design.List(names), advice)
}
