package solver_test

import (
	"fmt"
	"math"
	"math/big"
	"runtime"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
)

// exactCase is a formula in x, z and g, and its design row written out by hand.
type exactCase struct {
	name, formula string
	x, z          [2]float64 // the least value and the spread
	levels        int
	weighted      bool
	row           func(x, z *big.Rat, is func(level int) *big.Rat) []*big.Rat
	tolerance     float64 // in standard errors
}

func exactCases() []exactCase {
	type indicator = func(int) *big.Rat
	line := func(x, z *big.Rat, _ indicator) []*big.Rat { return []*big.Rat{Rat(1), x, z} }
	unit, stamps := [2]float64{-1, 2}, [2]float64{1.7e12, 1000}
	return []exactCase{
		{"plain", "y ~ x + z", unit, unit, 1, false, line, 1e-14},
		{"timestamps", "y ~ x + z", stamps, unit, 1, false, line, 1e-14},
		{"weighted timestamps", "y ~ x + z", stamps, unit, 1, true, line, 1e-13},
		{"extreme units", "y ~ x + z", [2]float64{1e100, 3e100}, [2]float64{1e-100, 3e-100}, 1, false, line, 1e-14},
		{"no intercept", "y ~ 0 + x + z", [2]float64{1e6, 1}, [2]float64{2e6, 1}, 1, false,
			func(x, z *big.Rat, _ indicator) []*big.Rat { return []*big.Rat{x, z} }, 1e-13},
		{"degree ten", "y ~ poly(x, 10)", [2]float64{-9, 6}, unit, 1, false,
			func(x, _ *big.Rat, _ indicator) []*big.Rat { return PowersOf(x, 10) }, 1e-11},
		{"cubic in time by level", "y ~ 0 + g + g:poly(x, 3)", [2]float64{1.7e9, 3600}, unit, 2, true,
			func(x, _ *big.Rat, is indicator) (row []*big.Rat) {
				for _, power := range PowersOf(x, 3) {
					row = append(row, Times(power, is(0)), Times(power, is(1)))
				}
				return row
			}, 1e-12},
		{"product of timestamps", "y ~ x * z", stamps, stamps, 1, false,
			func(x, z *big.Rat, _ indicator) []*big.Rat { return []*big.Rat{Rat(1), x, z, Times(x, z)} }, 1e-13},
		{"many levels", "y ~ x + g", stamps, unit, 10, true,
			func(x, _ *big.Rat, is indicator) []*big.Rat {
				return append([]*big.Rat{Rat(1), x}, Generate(9, func(l int) *big.Rat { return is(l + 1) })...)
			}, 1e-13},
	}
}

func TestOrderBatchesAndThreadsDoNotChangeTheAnswer(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed, c := range exactCases() {
		t.Run(c.name, func(t *testing.T) {
			const n, copies = 90, 200
			rng := Seeded(seed)
			uniform := func(r [2]float64) []float64 {
				return Generate(n, func(int) float64 { return r[0] + r[1]*rng.Float64() })
			}
			x, z, y, w := uniform(c.x), uniform(c.z), uniform([2]float64{5, 3}), slices.Repeat([]float64{1}, n)
			if c.weighted {
				w = uniform([2]float64{0.1, 5})
			}
			table := solver.Table{Numbers("x", x...), Numbers("z", z...), Numbers("y", y...), Numbers("w", w...),
				Texts("g", Generate(n, func(i int) string { return fmt.Sprint(i % c.levels) })...)}
			want, wantErrors := ExactFit(Generate(n, func(i int) []*big.Rat {
				is := func(level int) *big.Rat { return Rat(map[bool]float64{true: 1}[i%c.levels == level]) }
				return append(c.row(Rat(x[i]), Rat(z[i]), is), Rat(y[i]))
			}), w)

			spec := solver.Spec{Formula: c.formula}
			if c.weighted {
				spec.Weights = "w"
			}
			d, whole := Summed(t, spec, table)
			check := func(how string, parts solver.Parts) *solver.Summary {
				s := Must(d.Solve(t.Context(), parts, solver.Options{})).Summary()
				for j, got := range Estimates(s) {
					if off := math.Abs(got-want[j]) / wantErrors[j]; !(off <= c.tolerance) {
						t.Errorf("%s: %s is %v, %.1e standard errors from %v", how, s.Coefficients[j].Name, got, off, want[j])
					}
				}
				return s
			}
			Near(t, "standard errors", StdErrors(check("whole", whole)), wantErrors, 10*c.tolerance)
			for range 5 {
				Near(t, "standard errors", StdErrors(check("in batches", InBatches(t, rng, d, table))), wantErrors, 10*c.tolerance)
			}
			// Copies of every row have the same solution, and fill several chunks.
			order := rng.Perm(n * copies)
			repeated := Take(table, Generate(len(order), func(i int) int { return order[i] % n }))
			for _, threads := range []int{1, 2, 5} {
				runtime.GOMAXPROCS(threads)
				check(fmt.Sprint(threads, " threads"), Must(d.Sum(t.Context(), repeated)))
			}
		})
	}
}

// A centre between the levels would round the small values away.
func TestSmallValuesKeepTheirDigitsBesideLargeOnes(t *testing.T) {
	for degree, large := range map[int]float64{1: 1e13, 3: 1000} {
		const n = 40
		rng := Seeded(degree)
		x := Generate(n, func(i int) float64 { return rng.Float64() + float64(i%2)*large*(1+rng.Float64()) })
		y := Generate(n, func(int) float64 { return rng.NormFloat64() })
		table := solver.Table{Numbers("x", x...), Numbers("y", y...), Texts("g", Generate(n, func(i int) string { return fmt.Sprint(i % 2) })...)}
		want, _ := ExactFit(Generate(n, func(i int) (row []*big.Rat) {
			for _, power := range PowersOf(Rat(x[i]), degree) {
				row = append(row, Times(power, Rat(float64(1-i%2))), Times(power, Rat(float64(i%2))))
			}
			return append(row, Rat(y[i]))
		}), slices.Repeat([]float64{1}, n))

		d, parts := Summed(t, solver.Spec{Formula: fmt.Sprintf("y ~ 0 + g + g:poly(x, %d)", degree)}, table)
		Near(t, "whole", Estimates(Must(d.Solve(t.Context(), parts, solver.Options{})).Summary()), want, 1e-11)
		parts = Must(d.Sum(t.Context(), Take(table, []int{1})))
		if err := parts.Add(Must(d.Sum(t.Context(), Where(table, func(row int) bool { return row != 1 })))); err != nil {
			t.Fatal(err)
		}
		Near(t, "after a large row", Estimates(Must(d.Solve(t.Context(), parts, solver.Options{})).Summary()), want, 1e-11)
	}
}

func TestPredictionFarFromTheCentreKeepsItsDigits(t *testing.T) {
	x := []float64{1e12, 1e12 + 1, 1e12 + 2, 1e12 + 4}
	fit := Fitted(t, solver.Spec{Formula: "y ~ x"}, solver.Table{Numbers("x", x...), Numbers("y", x...)}, solver.Options{})
	Near(t, "y = x", Must(fit.Predict(t.Context(), solver.Table{Numbers("x", 0.1)}, solver.NoInterval)).Values, []float64{0.1}, 1e-14)
}

func TestAliasing(t *testing.T) {
	const n = 200
	rng := Seeded(1)
	start := Generate(n, func(int) float64 { return 1.7e9 + 1e4*rng.Float64() })
	duration := Generate(n, func(int) float64 { return 60 * rng.Float64() })
	g := Generate(n, func(i int) string { return []string{"a", "b"}[i%2] })
	table := solver.Table{
		Numbers("start", start...), Numbers("duration", duration...), Texts("g", g...),
		Numbers("end", Generate(n, func(i int) float64 { return start[i] + duration[i] })...),
		Numbers("dose", Generate(n, func(i int) float64 { return float64(i%2) * (0.3 + 0.1*float64(i%7)) })...),
		Numbers("three", Generate(n, func(i int) float64 { return 0.1 * float64(i%3) })...),
		Numbers("w", Generate(n, func(int) float64 { return 0.1 + rng.Float64() })...),
		Numbers("y", Generate(n, func(int) float64 { return rng.NormFloat64() })...),
	}
	for formula, want := range map[string]struct {
		aliased []string
		note    string
	}{
		"y ~ start + end + duration": {[]string{"duration"}, "duration is a combination of start and end,"},
		"y ~ start + duration + end": {[]string{"end"}, "end is a combination of start and duration,"},
		"y ~ g / dose":               {[]string{"g[a]:dose"}, "g[a]:dose is 0 in every row"},
		"y ~ g / poly(dose, 2)":      {[]string{"g[a]:dose", "g[a]:dose^2"}, "g[a]:dose and g[a]:dose^2 are 0 in every row"},
		"y ~ poly(three, 4)":         {[]string{"three^3", "three^4"}, "three^3 is a combination of three and three^2,"},
	} {
		t.Run(formula, func(t *testing.T) {
			d, whole := Summed(t, solver.Spec{Formula: formula, Weights: "w"}, table)
			reference := Must(d.Solve(t.Context(), whole, solver.Options{})).Summary()
			for _, parts := range append(Generate(20, func(int) solver.Parts { return InBatches(t, rng, d, table) }), whole) {
				s := Must(d.Solve(t.Context(), parts, solver.Options{})).Summary()
				for _, c := range s.Coefficients {
					if c.Aliased != slices.Contains(want.aliased, c.Name) {
						t.Fatalf("%s: aliased is %v", c.Name, c.Aliased)
					}
				}
				WantNote(t, s.Notes, note.Aliased, want.note)
				SameFit(t, s, reference, 1e-10, want.aliased...)
			}
		})
	}
}
