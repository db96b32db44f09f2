package multipass_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"example.com/gramian/solver"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

// unevenTrade is flows between countries, of very different sizes, and many of them 0.
func unevenTrade(seed uint64) solver.Table {
	rng := rand.New(rand.NewPCG(seed, 5))
	countries, years := 5+rng.IntN(16), 2+rng.IntN(5)
	spread, level, kept, noise := 0.5+3*rng.Float64(), -3+12*rng.Float64(), 0.3+0.7*rng.Float64(), 2*rng.Float64()
	effects := Generate(3000, func(int) float64 { return spread * rng.NormFloat64() })
	zeros := 0.7 * rng.Float64()
	table := solver.Table{Numbers("y"), Numbers("x"), Numbers("z"), Numbers("pair"), Numbers("from"), Numbers("to")}
	for row := range countries * countries * years {
		pair, year := row/years, row%years
		from, to := pair/countries*years+year, pair%countries*years+year
		if from == to || rng.Float64() > kept {
			continue
		}
		x, z := rng.NormFloat64(), float64(rng.IntN(2))
		mean := math.Exp(level + 0.5*x + 0.3*z + effects[pair] + effects[1000+from] + effects[2000+to] + noise*rng.NormFloat64())
		y := math.Round(mean)
		if mean < 50 {
			y = 0
			for arrival := rng.ExpFloat64(); arrival < mean; arrival += rng.ExpFloat64() {
				y++
			}
		}
		if rng.Float64() < zeros {
			y = 0
		}
		for j, value := range []float64{y, x, z, float64(pair), float64(from), float64(to)} {
			table[j].Numbers = append(table[j].Numbers, value)
		}
	}
	return table
}

// In these panels the fitted means, or those of a step on the way, are from 1e10 to over 1e30 times apart.
// In some, a row with a flow has one of the least.
func TestMeansFarApartHaveTheFitOfDummies(t *testing.T) {
	SkipIfShort(t)
	for _, seed := range []uint64{27, 38, 89, 267, 337, 365, 458, 883} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			fit := func(formula string) *solver.Summary {
				return Fitted(t, solver.Spec{Formula: formula, Loss: multipass.Poisson{}}, unevenTrade(seed), solver.Options{}).Summary()
			}
			got, want := fit("y ~ x + z | pair + from + to"), fit("y ~ 0 + x + z + factor(pair) + factor(from) + factor(to)")
			Near(t, "estimates", Estimates(got), Estimates(want)[:2], 1e-8)
			Near(t, "standard errors", StdErrors(got), StdErrors(want)[:2], 1e-6)
		})
	}
}
