package infer

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/hypothesis"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/dist"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/note"
)

// TestResult is a joint Wald test, under the covariance in use.
type TestResult struct {
	Name          string
	DF            int // the hypotheses that do not follow from the others, or a smooth's ReferenceDF, rounded
	FStatistic    float64
	PValue        float64
	DenominatorDF float64 // NaN where it is the summary's ResidualDF, or infinite
}

// FPValue returns the chance of a greater F. With an infinite denominatorDF, F is a chi-squared over its df.
func FPValue(f, df, denominatorDF float64) float64 {
	return dist.FPValue(f, df, min(denominatorDF, normalDF))
}

func (s *summariser) test(t hypothesis.Test) TestResult {
	result := TestResult{Name: t.Title(), FStatistic: math.NaN(), PValue: math.NaN(), DenominatorDF: math.NaN()}
	terms, equations, _ := t.Parse(s.estimate.Model) // Solve has checked it
	if i := slices.IndexFunc(s.estimate.Model.Smooths, func(smooth design.SmoothTerm) bool { return slices.Contains(terms, smooth.Term) }); i >= 0 {
		return s.testOfSmooth(result, i, len(equations) == 0 && slices.Min(terms) == slices.Max(terms))
	}
	combinations, failure := s.restrictions(terms, equations)
	if failure != nil {
		s.Notes.Add(note.NoTest, "test %q %s", result.Name, failure.cause)
		return result
	}
	units, written, consistent := orthonormalise(combinations)
	result.DF = len(units)
	switch {
	case !consistent:
		s.Notes.Add(note.NoTest, "the hypotheses of test %q contradict each other", result.Name)
		return result
	case len(units) == 0:
		s.Notes.Add(note.NoTest, "test %q bears on no coefficient that has an estimate", result.Name)
		return result
	case !s.errors.known() || s.estimate.RSS.Hi == 0:
		return result // other notes say why there are no tests
	}
	z, directions := make([]float64, len(units)), mat.NewDense(len(units), len(s.inverse), nil)
	for i, unit := range units {
		z[i] = unit.value.Hi
		directions.SetRow(i, linalg.Rounded(unit.loadings, len(s.inverse)))
	}
	result.FStatistic = s.errors.fStatistic(z, s.errors.along(directions))
	df := s.errors.df
	if s.errors.satterthwaite != nil {
		df = s.errors.satterthwaite.jointDF(written)
		result.DenominatorDF = df
	}
	if s.loss != nil && !s.errors.normal && df != s.errors.errorDF {
		result.DenominatorDF = df
	}
	result.PValue = dist.FPValue(result.FStatistic, float64(len(z)), df)
	if math.IsNaN(result.FStatistic) {
		s.Notes.Add(note.NoTest, "too few rows, clusters or time steps bear on test %q to give it a robust covariance", result.Name)
	}
	return result
}

// testOfSmooth completes a test that names a smooth.
func (s *summariser) testOfSmooth(result TestResult, i int, alone bool) TestResult {
	if !alone {
		s.Notes.Add(note.NoTest, "test %q joins %s to other hypotheses, but a smooth has a test of its own kind; test it alone", result.Name, s.estimate.Model.Smooths[i].Name)
	} else if s.estimate.Mixed != nil {
		var df float64
		if df, result.FStatistic, result.PValue = s.testSmooth(i); df > 0 {
			result.DF = int(math.Round(df))
		}
	}
	return result
}

// restrictions returns the combinations that a test says are 0.
func (s *summariser) restrictions(terms []int, equations []hypothesis.Linear) (combinations []combination, failure *notEstimable) {
	e := s.estimate
	for _, j := range slices.Concat(e.Factor.Kept, s.separation().Columns) {
		if slices.Contains(terms, e.Columns[j].ModelTerm) {
			equations = append(equations, hypothesis.Linear{Weights: map[string]float64{e.Columns[j].Name: 1}})
		}
	}
	for _, l := range equations {
		c, failure := s.combine(l)
		if failure != nil {
			return nil, failure
		}
		combinations = append(combinations, c)
	}
	return combinations, nil
}

// orthonormalise restates combinations so that their loadings are orthonormal,
// and leaves out those that follow from earlier ones. The powers of a
// polynomial have nearly parallel loadings, so this is done in double-double.
// It also returns the loadings of those that it keeps, as they were written.
func orthonormalise(combinations []combination) (units []combination, written [][]float64, consistent bool) {
	const dependent = 1e-14 // just over the rounding of typed multipliers
	for _, c := range combinations {
		length, size := math.Sqrt(linalg.Dot(c.loadings, c.loadings).Hi), math.Abs(c.value.Hi)
		loadings := c.rounded()
		for range 2 {
			for _, unit := range units {
				along := linalg.Dot(unit.loadings, c.loadings).Neg()
				linalg.AddScaled(c.loadings, along, unit.loadings)
				c.value = c.value.Add(along.Mul(unit.value))
				size += math.Abs(along.Hi * unit.value.Hi)
			}
		}
		left := linalg.Dot(c.loadings, c.loadings)
		if math.Sqrt(left.Hi) > dependent*length {
			scale := dd.New(1).Div(left.Sqrt())
			units = append(units, combination{c.value.Mul(scale), linalg.Scaled(c.loadings, scale)})
			written = append(written, loadings)
		} else if math.Abs(c.value.Hi) > 1e-9*size {
			return units, written, false
		}
	}
	return units, written, true
}
