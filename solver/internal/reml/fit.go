package reml

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/internal/vec"
)

// Fit is the optimum of a problem. It never changes.
type Fit struct {
	// Criterion is minus twice the restricted log-likelihood, for free directions that are orthonormal.
	Criterion float64
	// Scale is the residual variance, and RSS leaves out the penalty.
	Scale, RSS float64
	// Parameters counts the variances and covariances.
	Parameters int

	// Coefficients are those of the Gram matrix's columns.
	Coefficients []dd.Float
	// Directions are the free ones, and then the smooths', less what the free ones explain.
	// Covariance is that of their coefficients, over the Scale, by rows. It is the Bayesian one.
	Directions [][]dd.Float
	Covariance []float64

	// These are by term, the random ones first. Only those have Effects: by level, one for each column.
	Variances Variances
	EDF       []float64
	Effects   [][]float64
	// AlternativeEDF is the trace of 2F − F², where EDF is that of F. It allows for the bias of shrinking.
	AlternativeEDF []float64

	Posterior *Posterior
	// Sensitivities say how much of Covariance is unsure, since the variances are estimates. With vⱼ a combination's
	// variance under each, and v under Covariance, Satterthwaite's degrees of freedom are 1 / (1/DF + Σ (vⱼ/v)²).
	Sensitivities [][]float64
}

func (s *slopes) fit(ctx context.Context) (*Fit, error) {
	spherical := s.sphericalParameters()
	s.dropFaint()
	f := &Fit{
		Parameters: s.parameters, Directions: s.directions, Scale: s.unit * s.unit / s.precision(),
		RSS:       s.unit * s.unit * max(s.squares-dot(s.values, s.squared), 0),
		Posterior: &Posterior{Problem: s.Problem, values: s.values, covariance: s.covariance()},
	}
	f.Criterion = s.logDet + s.squares*s.precision() + s.df*math.Log(2*math.Pi*f.Scale)
	f.Covariance = f.Posterior.covariance.leading(len(s.directions)).data
	f.Coefficients = s.coefficients()
	for k, t := range s.terms {
		edf, squared := 0.0, 0.0
		for _, e := range t.entries {
			edf += s.values[e.parameter] * s.traces[e.parameter]
			squared += s.values[e.parameter] * dot(s.values, s.pairs.row(e.parameter))
		}
		var rows [][]float64
		for i := range s.variances[k].rank() {
			rows = append(rows, t.appendSummed(nil, s.variances[k].row(i)))
		}
		f.EDF, f.Variances = append(f.EDF, edf), append(f.Variances, rows)
		f.AlternativeEDF = append(f.AlternativeEDF, 2*edf-squared)
	}
	if s.random > 0 && !s.knownScale {
		f.Sensitivities = s.sensitivities(f.Covariance, spherical)
	}
	var err error
	f.Effects, err = s.effects(ctx)
	return f, err
}

func (s *slopes) coefficients() []dd.Float {
	coefficients := linalg.Scaled(s.response[:len(s.response)-1], dd.New(-s.unit))
	for j, direction := range s.directions {
		linalg.AddScaled(coefficients, dd.Product(-s.unit, s.residual[j]), direction)
	}
	return coefficients
}

// appendSummed appends coefficients of the term's columns as those of the columns that were summed.
func (t *term) appendSummed(dst, coefficients []float64) []float64 {
	dst = append(dst, make([]float64, len(t.coordinates))...)
	summed := dst[len(dst)-len(t.coordinates):]
	for i, column := range t.basis {
		for j, x := range column {
			summed[j] += coefficients[i] * x.Hi
		}
	}
	return dst
}

func (s *slopes) effects(ctx context.Context) ([][]float64, error) {
	if s.random == 0 {
		return nil, nil
	}
	ofBlocks := make([]float64, s.starts[s.count()].column)
	_, err := sweep(ctx, s.Problem, func() *[]float64 { return new([]float64) }, func(scores *[]float64, b *block, index int) {
		b.load(index, s.values)
		b.findProducts()
		*scores = vec.Resize(*scores, b.size)
		b.findScores(*scores, s.residual)
		b.timesCovariance(ofBlocks[b.first:][:b.size], *scores, s.values)
	})
	effects := make([][]float64, s.random)
	for k := range effects {
		t, found, scale := &s.terms[k], ofBlocks, s.unit
		if !t.inBlocks {
			found, scale = s.residual, -s.unit
		}
		effects[k] = make([]float64, 0, t.levels*len(t.coordinates))
		for level := range t.levels {
			effects[k] = t.appendSummed(effects[k], found[t.column(level):])
		}
		floats.Scale(scale, effects[k])
	}
	return effects, err
}

// sensitivities are the slopes of the covariance, residual variance included, along the principal errors of the parameters.
func (s *slopes) sensitivities(covariance []float64, toSpherical matrix) (all [][]float64) {
	f := s.face()
	inverse, ok := f.hessian.inverse()
	if !ok {
		return nil
	}
	errors, _ := inverse.root()
	errors = errors.times(f.changes)
	spherical, slopes := errors.times(toSpherical), s.covarianceSlopes()
	for j := range s.parameters {
		sensitivity := floats.ScaleTo(make([]float64, len(covariance)), -dot(errors.row(j), s.squared)/s.squares, covariance)
		for a, slope := range slopes {
			floats.AddScaled(sensitivity, spherical.at(j, a), slope.data)
		}
		all = append(all, sensitivity)
	}
	return all
}

// covarianceSlopes returns those of the directions' covariance, by each spherical parameter.
func (s *slopes) covarianceSlopes() []matrix {
	n, slopes := len(s.directions), make([]matrix, s.parameters)
	columns := matrix{n, s.border, s.inverse.data[:n*s.border]}.transposed()
	for a, loss := range s.losses {
		slopes[a] = zeros(n, n)
		if loss.data != nil {
			slopes[a] = matrix{n, s.border, loss.data[:n*s.border]}.times(columns)
		}
	}
	for _, e := range s.borderEntries() {
		for i := range n {
			addScaled(slopes[e.parameter].row(i), e.count()/2*columns.at(e.i, i), columns.row(e.j))
			addScaled(slopes[e.parameter].row(i), e.count()/2*columns.at(e.j, i), columns.row(e.i))
		}
	}
	scales := slices.Repeat([]float64{1}, s.border)
	s.fromSpherical(matrix{s.border, 1, scales})
	for _, slope := range slopes {
		for i := range n {
			floats.Scale(scales[i], slope.row(i))
			floats.Mul(slope.row(i), scales[:n])
		}
	}
	return slopes
}

// Bytes estimates the memory that the fit holds, apart from its Posterior.
func (f *Fit) Bytes() int {
	bytes := 256 + linalg.Bytes(f.Directions) + 8*len(f.Covariance)*(1+len(f.Sensitivities))
	for _, effects := range f.Effects {
		bytes += 8 * len(effects)
	}
	return bytes
}
