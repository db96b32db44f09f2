package estimate_test

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"example.com/gramian/solver"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
)

// box has the least and the greatest value of each coefficient.
type box [][2]float64

// drawBox draws bounds of every kind. Some leave out 0, and some leave one value.
func drawBox(rng *rand.Rand, n int) box {
	return Generate(n, func(int) [2]float64 {
		a, inf := rng.NormFloat64(), math.Inf(1)
		return [][2]float64{{-inf, inf}, {-inf, inf}, {0, inf}, {-inf, 0}, {a, inf}, {-inf, a}, {a, a + rng.Float64()}, {a, a}}[rng.IntN(8)]
	})
}

func (b box) named(names []string) map[string]solver.Bounds {
	bounds := map[string]solver.Bounds{}
	for j, name := range names {
		bounds[name] = solver.Bounds{Lower: &b[j][0], Upper: &b[j][1]}
	}
	return bounds
}

// checkBounded checks the Karush–Kuhn–Tucker conditions of RSS/2 + l1·‖units·w‖₁ + l2·‖units·w‖²/2, and counts the coefficients at a bound.
func (c penaltyCase) checkBounded(t *testing.T, fit *solver.Fit, b box, l1, l2 float64, standardised bool) (held int) {
	t.Helper()
	w, y, weights := Estimates(fit.Summary()), Column(c.table, "y").Numbers, Column(c.table, "w").Numbers
	for j, coefficient := range fit.Summary().Coefficients {
		if coefficient.Aliased {
			w[j] = 0
		}
	}
	values := Generate(len(y), func(i int) float64 { return floats.Dot(c.x.RawRowView(i), w) })
	Near(t, "predictions", Must(fit.Predict(t.Context(), c.table, solver.NoInterval)).Values, values, 1e-9)
	weighted, size := Generate(len(y), func(i int) float64 { return weights[i] * (y[i] - values[i]) }), floats.Norm(y, 2)
	for j := range w {
		size += math.Abs(w[j]) * mat.Norm(c.x.ColView(j), 2)
	}
	for j := range w {
		x, unit := mat.Col(nil, j, c.x), 1.0
		switch {
		case j < c.first:
			unit = 0
		case standardised && c.first == 1:
			unit = stat.PopStdDev(x, weights)
		case standardised:
			unit = math.Sqrt(stat.MomentAbout(2, x, 0, weights))
		}
		if !(b[j][0] <= w[j] && w[j] <= b[j][1]) {
			t.Errorf("%s: coefficient %d is %v, outside %v", c.spec.Formula, j, w[j], b[j])
		}
		for side, way := range []float64{-1, 1} {
			sign := math.Copysign(1, w[j])
			if w[j] == 0 {
				sign = way
			}
			gain := way * (floats.Dot(x, weighted) - l1*unit*sign - l2*unit*unit*w[j])
			if w[j] == b[j][side] {
				held++
			} else if !(gain < 1e-13*floats.Norm(x, 2)*size+1e-13*l2*unit*unit*math.Abs(w[j])) {
				t.Errorf("%s, l1 %g, l2 %g: coefficient %d is %v in %v, and would gain %g", c.spec.Formula, l1, l2, j, w[j], b[j], gain)
			}
		}
	}
	return held
}

func TestBoundedFitsAreOptimal(t *testing.T) {
	held := 0
	for seed := range 96 {
		rng, c := Seeded(seed), newPenaltyCase(seed, []int{4, 12, 60, 200}[seed/6%4])
		d, _ := Summed(t, c.spec, c.table)
		parts, n := InBatches(t, rng, d, c.table), floats.Sum(Column(c.table, "w").Numbers)
		names := Names(Must(d.Solve(t.Context(), parts, solver.Options{})).Summary())
		for _, o := range []solver.Options{
			{}, {}, {}, {Ridge: 1e-5}, {Ridge: 30}, {Lasso: 1e-5}, {Lasso: 0.3}, {Lasso: 0.1, L1Ratio: new(0.4)},
			{Ridge: 30, Standardize: true}, {Lasso: 0.1, L1Ratio: new(0.7), Standardize: true},
		} {
			b, ratio := drawBox(rng, len(names)), 1.0
			if o.L1Ratio != nil {
				ratio = *o.L1Ratio
			}
			o.Bounds = b.named(names)
			held += c.checkBounded(t, Must(d.Solve(t.Context(), parts, o)), b, n*o.Lasso*ratio, n*o.Lasso*(1-ratio)+o.Ridge, o.Standardize)
		}
	}
	if held < 2000 {
		t.Errorf("only %d coefficients are at a bound", held)
	}
}

func TestWideNonNegativeFits(t *testing.T) {
	const p = 90
	for name, column := range map[string]func(rng *rand.Rand, row, j float64) float64{
		"independent": func(rng *rand.Rand, _, _ float64) float64 { return rng.NormFloat64() },
		"positive":    func(rng *rand.Rand, _, _ float64) float64 { return 1 + rng.Float64() },
		"overlapping": func(_ *rand.Rand, row, j float64) float64 { return math.Exp(-(row - j) * (row - j) / 0.02) },
	} {
		for _, n := range []int{30, 200} {
			rng := Seeded(n)
			x := mat.NewDense(n, p, Generate(n*p, func(k int) float64 { return column(rng, float64(k/p)/float64(n), float64(k%p)/p) }))
			c := penaltyCase{spec: solver.Spec{Formula: "y ~ 0 + . - w"}, x: x}
			c.table = Generate(p, func(j int) solver.Column { return Numbers(fmt.Sprint("x", j), mat.Col(nil, j, x)...) })
			names := Generate(p, func(j int) string { return c.table[j].Name })
			c.table = append(c.table, Numbers("w", slices.Repeat([]float64{1}, n)...),
				Numbers("y", Generate(n, func(i int) float64 { return x.At(i, 10) + 2*x.At(i, 50) + rng.NormFloat64()/100 })...))
			b := box(slices.Repeat([][2]float64{{0, math.Inf(1)}}, p))
			for _, o := range []solver.Options{{}, {Ridge: 0.01}, {Lasso: 1e-5}} {
				o.Bounds = b.named(names)
				if c.checkBounded(t, Fitted(t, c.spec, c.table, o), b, float64(n)*o.Lasso, o.Ridge, false) == 0 {
					t.Errorf("%s columns: none is at its bound", name)
				}
			}
		}
	}
}

// bestFace tries every choice of the coefficients to hold at a bound, in rational arithmetic. Each row is the columns and then the response.
func bestFace(rows [][]*big.Rat, b box) (best []float64) {
	p, ones := len(b), slices.Repeat([]float64{1}, len(rows))
	least := math.Inf(1)
	for choice := range int(math.Pow(3, float64(p))) {
		w, free := make([]float64, p), []int{}
		for j := range p {
			if side := choice % 3; side < 2 {
				w[j] = b[j][side]
			} else {
				free = append(free, j)
			}
			choice /= 3
		}
		if math.IsInf(floats.Norm(w, math.Inf(1)), 0) {
			continue
		}
		reduced := Generate(len(rows), func(i int) []*big.Rat {
			rest := new(big.Rat).Set(rows[i][p])
			for j := range p {
				rest.Sub(rest, Times(rows[i][j], Rat(w[j])))
			}
			return append(Generate(len(free), func(k int) *big.Rat { return rows[i][free[k]] }), rest)
		})
		estimates, _ := ExactFit(reduced, ones)
		feasible := true
		for k, j := range free {
			w[j], feasible = estimates[k], feasible && b[j][0] <= estimates[k] && estimates[k] <= b[j][1]
		}
		if rss := exactRSS(rows, w); feasible && rss < least {
			best, least = w, rss
		}
	}
	return best
}

func exactRSS(rows [][]*big.Rat, w []float64) (rss float64) {
	for _, row := range rows {
		residual := new(big.Rat).Set(row[len(w)])
		for j := range w {
			residual.Sub(residual, Times(row[j], Rat(w[j])))
		}
		r, _ := residual.Float64()
		rss += r * r
	}
	return rss
}

func TestBoundedPowersOfAFarVariableAreExact(t *testing.T) {
	for seed := range 12 {
		const n = 14
		rng := Seeded(seed)
		year := Generate(n, func(i int) float64 { return float64(2000 + i) })
		x := Generate(n, func(int) float64 { return float64(rng.IntN(20)) })
		y := Generate(n, func(i int) float64 { return 1e3 + x[i] + float64(rng.IntN(40)) })
		table := solver.Table{Numbers("year", year...), Numbers("x", x...), Numbers("y", y...)}
		const formula = "y ~ poly(year, 3) + x"
		free := Summary(t, formula, table, solver.Options{})
		b := box(Generate(5, func(j int) [2]float64 {
			w, inf := free.Coefficients[j].Estimate, math.Inf(1)
			return [][2]float64{{-inf, inf}, {0, inf}, {-inf, 0}, {w + math.Abs(w)/100, inf}}[rng.IntN(4)]
		}))
		want := bestFace(Generate(n, func(i int) []*big.Rat { return append(PowersOf(Rat(year[i]), 3), Rat(x[i]), Rat(y[i])) }), b)
		got := Estimates(Summary(t, formula, table, solver.Options{Bounds: b.named(Names(free))}))
		for j := range want {
			if atBound := slices.Contains(b[j][:], want[j]); atBound && got[j] != want[j] || !(math.Abs(got[j]-want[j]) <= 1e-9*math.Abs(want[j])) {
				t.Errorf("seed %d: within %v got %v, want %v", seed, b, got, want)
				break
			}
		}
	}
}

var (
	nonNegative = solver.Bounds{Lower: new(0.0)}
	nonPositive = solver.Bounds{Upper: new(0.0)}
)

func TestBoundsAreByCoefficientOrByTerm(t *testing.T) {
	table, one := Panel(Seeded(1), 80), solver.Bounds{Lower: new(0.125), Upper: new(0.125)}
	for _, c := range []struct {
		formula string
		bounds  map[string]solver.Bounds
		want    []int
	}{
		{"y ~ x + g", map[string]solver.Bounds{"g": one}, []int{2, 3}},
		{"y ~ x + g", map[string]solver.Bounds{"g": one, "g[b]": {}}, []int{3}},
		{"y ~ x * g", map[string]solver.Bounds{"g[c]:x": one, "(Intercept)": one}, []int{0, 5}},
		{"y ~ x * g", map[string]solver.Bounds{"g : x": one}, []int{4, 5}},
		{"y ~ poly(z, 2)", map[string]solver.Bounds{"poly(z,2)": one}, []int{1, 2}},
		{"y ~ poly(z, 2)", map[string]solver.Bounds{"z^2": one}, []int{2}},
		{"y ~ ns(z, df=3) + scale(x)", map[string]solver.Bounds{"ns(z, df=3)": one}, []int{1, 2, 3}},
		{"y ~ ns(z, df=3) + scale(x)", map[string]solver.Bounds{"scale(x)": one}, []int{4}},
		{"y ~ v + I(x>0) | firm", map[string]solver.Bounds{"I(x > 0)": one}, []int{1}},
	} {
		var got []int
		for j, x := range Estimates(Summary(t, c.formula, table, solver.Options{Bounds: c.bounds})) {
			if x == 0.125 {
				got = append(got, j)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %v bounds the coefficients %v, want %v", c.formula, slices.Collect(maps.Keys(c.bounds)), got, c.want)
		}
	}
}

func TestACoefficientAtItsBoundIsAnOffset(t *testing.T) {
	table := Panel(Seeded(1), 80)
	for _, o := range []solver.Options{{}, {Ridge: 20}} {
		want := Summary(t, "y ~ v + z + offset(x / 2)", table, o)
		o.Bounds = map[string]solver.Bounds{"x": {Upper: new(0.5)}, "z": nonNegative}
		got := Summary(t, "y ~ v + z + x", table, o)
		Near(t, "estimates", Estimates(got), append(Estimates(want), 0.5), 1e-12)
		Near(t, "sigma and its degrees of freedom", []float64{got.Sigma, got.ResidualDF}, []float64{want.Sigma, want.ResidualDF}, 1e-12)
		Near(t, "errors", StdErrors(got), slices.Repeat([]float64{Absent}, 4), 0)
		WantNote(t, got.Notes, note.Penalised, "at a bound: x")
	}
}

func TestDependentColumnsWithinBounds(t *testing.T) {
	table := Panel(Seeded(1), 80)
	const formula = "y ~ z + x + I(-x)"
	free := Estimates(Summary(t, formula, table, solver.Options{}))

	s := Summary(t, formula, table, solver.Options{Bounds: map[string]solver.Bounds{"z": nonNegative}})
	Near(t, "an alias that no bound bears on", Estimates(s), append(free[:3:3], Absent), 1e-12)
	WantNote(t, s.Notes, note.Aliased, "no estimate")

	s = Summary(t, formula, table, solver.Options{Bounds: map[string]solver.Bounds{"x": nonPositive}})
	Near(t, "an alias that takes over", Estimates(s), []float64{free[0], free[1], 0, -free[2]}, 1e-12)
	WantNote(t, s.Notes, note.Aliased, "may fit as well")
}

func TestBoundsCanFitWorseThanTheMean(t *testing.T) {
	table := solver.Table{Numbers("x", 1, 2, 3), Numbers("y", 1, 2, 3)}
	s := Summary(t, "y ~ x", table, solver.Options{Bounds: map[string]solver.Bounds{"x": {Upper: new(-1.0)}}})
	Near(t, "the estimates and R-squared", append(Estimates(s), s.RSquared), []float64{4, -1, 1 - 8.0/2}, 1e-15)
}
