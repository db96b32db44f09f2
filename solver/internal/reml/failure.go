package reml

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Failure says why a model has no fit.
type Failure struct {
	Cause Cause
	// Terms are those at fault. They count the random ones, and then the smooths.
	Terms []int
	// Columns is how many would be needed, if that is too many.
	Columns int
}

// Cause is that of a Failure.
type Cause int

// The causes.
const (
	TooManyColumns Cause = iota
	Confounded           // the free directions explain all that the terms could
	Unidentified         // other variances would fit the rows just as well
	NoResidual           // the terms explain the response exactly
	NotConverged
)

func (f *Failure) Error() string {
	return fmt.Sprintf("reml: failure %d of terms %v", f.Cause, f.Terms)
}

func (s *slopes) checkIdentified() error {
	const leastFreedom, rounding = 1e-7, 1e-10
	flat, scales := make([]bool, s.parameters), zeros(s.parameters, s.parameters)
	for _, t := range s.terms {
		information := make([]float64, t.width) // on each variance
		for _, e := range t.entries {
			if a := e.parameter; e.i == e.j {
				flat[a], information[e.i] = !(s.traces[a]*(1+s.values[a]) > leastFreedom), s.pairs.at(a, a)
			}
		}
		for _, e := range t.entries {
			scales.row(e.parameter)[e.parameter] = math.Pow(information[e.i]*information[e.j], -0.25)
		}
	}
	if slices.Contains(flat, true) {
		return s.failure(Confounded, func(a int) bool { return flat[a] })
	}
	scaled := s.expected().between(scales)
	if _, ok := scaled.plus(-rounding, identity(s.parameters)).root(); ok {
		return nil
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(s.parameters, scaled.data), true) {
		return s.failure(NotConverged, func(int) bool { return true })
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	return s.failure(Unidentified, func(a int) bool { return math.Abs(vectors.At(a, 0)) > 0.01 })
}

// failure blames the terms of some parameters.
func (p *Problem) failure(cause Cause, atFault func(parameter int) bool) *Failure {
	failure := &Failure{Cause: cause}
	for k, t := range p.terms {
		if slices.ContainsFunc(t.entries, func(e entry) bool { return atFault(e.parameter) }) {
			failure.Terms = append(failure.Terms, k)
		}
	}
	return failure
}

// checkResidual refuses variances that are only on their way to infinity, beside the residual one.
func (s *slopes) checkResidual() error {
	const leastFreedom = 1e-3
	if s.knownScale || s.df-dot(s.values, s.traces) > leastFreedom {
		return nil
	}
	return s.failure(NoResidual, func(a int) bool { return s.values[a] > 1 })
}
