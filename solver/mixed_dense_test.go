package solver_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	. "example.com/gramian/solver/internal/solvertest"
)

// denseMixed is y ~ x with some random terms, by the covariance matrix of all its rows.
type denseMixed struct {
	table solver.Table
	terms []solver.RandomEffect
}

// value returns a row's in a random term's column.
func (d denseMixed) value(term string, row int) float64 {
	if term == design.InterceptName {
		return 1
	}
	return Column(d.table, term).Numbers[row]
}

// between returns the covariance that the random effects give two rows.
func (d denseMixed) between(covariances []*mat.Dense, a, b int) (total float64) {
	for k, t := range d.terms {
		apart := func(name string) bool { return Column(d.table, name).Strings[a] != Column(d.table, name).Strings[b] }
		if slices.ContainsFunc(strings.Split(t.Name, ":"), apart) {
			continue
		}
		for i, first := range t.Terms {
			for j, second := range t.Terms {
				total += d.value(first, a) * covariances[k].At(i, j) * d.value(second, b)
			}
		}
	}
	return total
}

// denseFit is of all the rows but the last, which it predicts.
type denseFit struct {
	criterion            float64
	estimates, stdErrors []float64
	prediction, ofMean   float64
}

func (d denseMixed) fit(covariances []*mat.Dense, sigma float64) (f denseFit) {
	n := RowCount(d.table) - 1
	v, x, withLast := mat.NewSymDense(n, nil), mat.NewDense(n, 2, nil), mat.NewVecDense(n, nil)
	for a := range n {
		x.SetRow(a, []float64{1, d.value("x", a)})
		withLast.SetVec(a, d.between(covariances, a, n))
		for b := range a + 1 {
			v.SetSym(a, b, d.between(covariances, a, b))
		}
		v.SetSym(a, a, v.At(a, a)+sigma*sigma/d.value("w", a))
	}
	var factor mat.Cholesky
	var precision, information, covariance, solver mat.Dense
	var estimates, residuals, left mat.VecDense
	factor.Factorize(v)
	_ = precision.Inverse(v)
	information.Product(x.T(), &precision, x)
	_ = covariance.Inverse(&information)
	solver.Product(&covariance, x.T(), &precision)
	y := mat.NewVecDense(n, Column(d.table, "y").Numbers[:n])
	estimates.MulVec(&solver, y)
	residuals.MulVec(x, &estimates)
	residuals.SubVec(y, &residuals)
	f.criterion = float64(n-2)*math.Log(2*math.Pi) + factor.LogDet() + math.Log(mat.Det(&information)) + mat.Inner(&residuals, &precision, &residuals)
	f.estimates, f.stdErrors = estimates.RawVector().Data, []float64{math.Sqrt(covariance.At(0, 0)), math.Sqrt(covariance.At(1, 1))}

	last := mat.NewVecDense(2, []float64{1, d.value("x", n)})
	f.prediction = mat.Dot(last, &estimates) + mat.Inner(withLast, &precision, &residuals)
	var through mat.Dense
	through.Mul(x.T(), &precision)
	left.MulVec(&through, withLast)
	left.SubVec(last, &left)
	f.ofMean = math.Sqrt(d.between(covariances, n, n) - mat.Inner(withLast, &precision, withLast) + mat.Inner(&left, &covariance, &left))
	return f
}

func covariancesOf(terms []solver.RandomEffect) (all []*mat.Dense) {
	for _, t := range terms {
		covariance, correlations := mat.NewDense(len(t.Terms), len(t.Terms), nil), t.Correlations
		for j, own := range t.StdDevs {
			covariance.Set(j, j, own*own)
			for i := j + 1; i < len(t.Terms) && correlations != nil; i, correlations = i+1, correlations[1:] {
				if own*t.StdDevs[i] > 0 {
					covariance.Set(i, j, correlations[0]*own*t.StdDevs[i])
					covariance.Set(j, i, covariance.At(i, j))
				}
			}
		}
		all = append(all, covariance)
	}
	return all
}

// nudged returns other covariance matrices nearby, of the same pattern.
func nudged(rng *rand.Rand, terms []solver.RandomEffect, size, sigma float64) []*mat.Dense {
	all := covariancesOf(terms)
	for k, covariance := range all {
		width := len(terms[k].Terms)
		turn, rise := mat.NewDense(width, width, nil), mat.NewVecDense(width, nil)
		for i := range width {
			for j := range width {
				if i == j || terms[k].Correlations != nil {
					turn.Set(i, j, size*rng.NormFloat64())
				}
			}
			turn.Set(i, i, turn.At(i, i)+1)
			if i == 0 || terms[k].Correlations != nil {
				rise.SetVec(rng.IntN(width), float64(rng.IntN(2))*size*sigma*rng.NormFloat64())
			}
		}
		covariance.Product(turn, mat.DenseCopyOf(covariance), turn.T())
		covariance.RankOne(covariance, 1, rise, rise)
	}
	return all
}

// unevenLevels has many levels of one row and a few of many. Its slopes may follow its intercepts, and z may all but equal x.
func unevenLevels(rng *rand.Rand, n int) solver.Table {
	spread, follows, apart := []float64{0, 0.3, 1, 30}[rng.IntN(4)], float64(rng.IntN(2)), []float64{1, 1, 0.01}[rng.IntN(3)]
	a := Generate(n, func(int) int { return int(math.Pow(rng.Float64(), 3) * float64(n) / 2) })
	b, c := Generate(n, func(int) int { return rng.IntN(3) }), Generate(n, func(int) int { return rng.IntN(6) })
	x, w := Generate(n, func(int) float64 { return 2 + rng.NormFloat64() }), Generate(n, func(int) float64 { return 0.2 + rng.ExpFloat64() })
	effects := Generate(8*n, func(int) float64 { return spread * rng.NormFloat64() })
	y := Generate(n, func(i int) float64 {
		slope := follows*effects[a[i]] + (1-follows)*effects[n+a[i]]
		return 3 + x[i] + effects[a[i]] + slope*x[i]/2 + effects[2*n+3*a[i]+b[i]]/2 + effects[7*n+c[i]] + rng.NormFloat64()/math.Sqrt(w[i])
	})
	text := func(name string, codes []int) solver.Column {
		return Texts(name, Generate(n, func(i int) string { return fmt.Sprintf(`%s:\%d`, name, codes[i]) })...)
	}
	z := Generate(n, func(i int) float64 { return x[i] + apart*rng.NormFloat64() })
	return solver.Table{Numbers("y", y...), Numbers("x", x...), Numbers("z", z...), Numbers("w", w...), text("a", a), text("b", b), text("c", c)}
}

func TestStreamedMixedFitsAreTheDenseOptimum(t *testing.T) {
	formulas := []string{"(1 | a)", "(x | a)", "(x || a)", "(0 + x | a)", "(x + z | a)", "(1 | a/b)", "(x | a/b)", "(1 | a) + (1 | c)", "(x | c) + (x | a)", "(1 | c) + (z || a) + (1 | a:b)"}
	const n = 70
	const noVariance = 148 // both of a crossed term's variances are 0
	for _, seed := range append(Generate(*denseSeeds, func(i int) int { return i }), noVariance) {
		rng := Seeded(seed)
		table, spec := unevenLevels(rng, n+1), solver.Spec{Formula: "y ~ x + " + formulas[seed%len(formulas)], Weights: "w"}
		t.Run(fmt.Sprint(seed, " ", spec.Formula), func(t *testing.T) {
			rows, d := Where(table, func(row int) bool { return row < n }), Must(solver.NewDesign(spec, table))
			fit, err := d.Solve(t.Context(), InBatches(t, rng, d, rows), solver.Options{})
			if err != nil {
				t.Fatal(err)
			}
			s := fit.Summary()
			oracle := denseMixed{table, s.RandomEffects}
			want := oracle.fit(covariancesOf(s.RandomEffects), s.Sigma)
			Near(t, "criterion", []float64{s.REMLCriterion}, []float64{want.criterion}, 1e-8)
			Near(t, "estimates", Estimates(s), want.estimates, 1e-6)
			Near(t, "standard errors", StdErrors(s), want.stdErrors, 1e-6)
			predicted := Must(fit.Predict(t.Context(), Take(table, []int{n}), solver.PredictionInterval))
			Near(t, "prediction", slices.Concat(predicted.Values, predicted.StdErrors), []float64{want.prediction, want.ofMean}, 1e-5)
			Near(t, "its error", predicted.PredictionStdErrors, []float64{math.Hypot(want.ofMean, s.Sigma/math.Sqrt(oracle.value("w", n)))}, 1e-5)
			for _, size := range []float64{1e-2, 1e-2, 1e-3, 1e-3, 1e-4} {
				near := oracle.fit(nudged(rng, s.RandomEffects, size, s.Sigma), s.Sigma*(1+size*rng.NormFloat64()))
				if near.criterion < want.criterion-1e-7 {
					t.Errorf("variances within %v of %v have a criterion of %v, under %v", size, s.RandomEffects, near.criterion, want.criterion)
				}
			}
			atOnce := Fitted(t, spec, rows, solver.Options{}).Summary()
			Near(t, "the estimates of one call", Estimates(atOnce), Estimates(s), 1e-8)
		})
	}
}
