package solvertest

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/multipass"
)

// SkipIfShort spares the race detector a slow test of arithmetic, whose parallel work other tests do too.
func SkipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("arithmetic, and slow")
	}
}

// Absent is what a test wants where a statistic must be NaN. It is a NaN that
// no computation gives, so two results that are both NaN never match by accident.
var Absent = math.Float64frombits(absentBits)

const absentBits = 0x7ff8_0000_00ab_5e47

func matches(got, want, tolerance float64) bool {
	if math.Float64bits(want) == absentBits {
		return math.IsNaN(got)
	}
	if math.IsInf(want, 0) {
		return got == want
	}
	return math.Abs(got-want) <= tolerance*math.Abs(want)
}

// Near compares each value to a relative tolerance. NaN matches only [Absent].
func Near(t testing.TB, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if len(want) == 0 {
		t.Errorf("%s: there is nothing to compare %v with", what, got)
	}
	if !slices.EqualFunc(got, want, func(g, w float64) bool { return matches(g, w, tolerance) }) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// AbsentAtProblems returns values that go with a prediction's rows, with [Absent]
// for each row of which it reports a problem.
func AbsentAtProblems(p *solver.Prediction, values []float64) []float64 {
	values = slices.Clone(values)
	for _, problem := range p.Problems {
		values[problem.Row] = Absent
	}
	return values
}

// The parts of a summary that a test can tell [SameFit] are absent.
const (
	AllStdErrors = "standard errors"
	Sigma        = "sigma"
	RSquared     = "R²"
	FStatistic   = "F"
	AIC          = "AIC"
)

// Undefined lists the parts of a summary that have no meaning for such a fit, whatever its rows.
func Undefined(spec solver.Spec, o solver.Options) (absent []string) {
	switch spec.Loss.(type) {
	case nil:
	case multipass.Huber:
		absent = []string{RSquared, FStatistic, AIC}
	case multipass.Quantile:
		absent = []string{Sigma, RSquared, FStatistic, AIC}
	default:
		absent = []string{Sigma, RSquared, FStatistic}
	}
	if o.Ridge > 0 || o.RidgeGCV || o.Lasso > 0 || o.LassoCV {
		absent = append(absent, AllStdErrors, FStatistic, AIC)
	}
	instrumented := strings.Count(spec.Formula, "~") > 1
	if instrumented || o.HalfLife > 0 {
		absent = append(absent, AIC)
	}
	return absent
}

// SameFit compares two summaries. The parts and the coefficients that absent
// names must be NaN in both, and all the others must be numbers.
func SameFit(t testing.TB, got, want *solver.Summary, tolerance float64, absent ...string) {
	t.Helper()
	if len(got.Coefficients) != len(want.Coefficients) {
		t.Fatalf("the coefficients are %q, want %q", Names(got), Names(want))
	}
	same := func(what string, got, want float64, names ...string) {
		t.Helper()
		if slices.ContainsFunc(names, func(name string) bool { return slices.Contains(absent, name) }) {
			Near(t, what+" in both fits", []float64{got, want}, []float64{Absent, Absent}, 0)
		} else {
			Near(t, what, []float64{got}, []float64{want}, tolerance)
		}
	}
	for j, c := range got.Coefficients {
		same("estimate of "+c.Name, c.Estimate, want.Coefficients[j].Estimate, c.Name)
		same("standard error of "+c.Name, c.StdError, want.Coefficients[j].StdError, c.Name, AllStdErrors)
	}
	same("rank", float64(got.Rank), float64(want.Rank))
	same("residual degrees of freedom", got.ResidualDF, want.ResidualDF)
	same("sigma", got.Sigma, want.Sigma, Sigma)
	same("R²", got.RSquared, want.RSquared, RSquared)
	same("adjusted R²", got.AdjustedRSquared, want.AdjustedRSquared, RSquared)
	same("F", got.FStatistic, want.FStatistic, FStatistic)
	same("AIC", got.AIC, want.AIC, AIC)
}

// WantNote checks that a note has the code and mentions the text.
func WantNote(t testing.TB, notes []solver.Note, code, mention string) {
	t.Helper()
	if !slices.ContainsFunc(notes, func(n solver.Note) bool { return n.Code == code && strings.Contains(n.Message, mention) }) {
		t.Errorf("want a %s note that mentions %q, got %v", code, mention, notes)
	}
}

// WantError stops the test unless the error is of the kind and mentions the text.
func WantError(t testing.TB, err error, kind solver.ErrorKind, mention string) {
	t.Helper()
	e, ok := errors.AsType[*solver.Error](err)
	if !ok || e.Kind != kind || !strings.Contains(e.Error(), mention) {
		t.Fatalf("want an error of kind %d that mentions %q, got %#v", kind, mention, err)
	}
}
