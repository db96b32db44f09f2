package basis_test

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/formula"
)

// expand computes a call's columns from x, through its stored form.
func expand(t *testing.T, call string, x ...float64) [][]float64 {
	t.Helper()
	eval := func(e *formula.Expr) []float64 {
		values := make([]float64, len(x))
		e.Eval(values, formula.Numbers(func(string) []float64 { return x }))
		return values
	}
	f, err := formula.Parse("y ~ "+call, formula.Config{
		Quantiles: func(e *formula.Expr, p []float64) ([]float64, error) { return formula.Quantiles(eval(e), p) },
	})
	if err == nil {
		f, err = formula.Parse(f.String(), formula.Config{})
	}
	if err != nil {
		t.Fatal(err)
	}
	b := f.Variables[0].Basis.(basis.Numeric)
	columns := make([][]float64, len(b.Labels()))
	for j := range columns {
		columns[j] = slices.Repeat([]float64{99}, len(x)) // Expand must overwrite every cell
	}
	b.Expand(eval(f.Variables[0].Input), columns)
	return columns
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-12*max(1, math.Abs(b)) }

func TestSplinesMatchR(t *testing.T) {
	data, err := os.ReadFile("testdata/splines.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		call, numbers, _ := strings.Cut(line, "\t")
		var want []float64
		for field := range strings.FieldsSeq(numbers) {
			value, err := strconv.ParseFloat(field, 64)
			if err != nil {
				t.Fatal(err)
			}
			want = append(want, value)
		}
		got := slices.Concat(expand(t, call, -3, 0, 0, 0, 0.7, 2, 3.1, 5, 8.25, 10, 14)...)
		if !slices.EqualFunc(got, want, near) {
			t.Errorf("%s\n got %.6g\nwant %.6g", call, got, want)
		}
	}
}

func TestNaNGivesNaN(t *testing.T) {
	for _, call := range []string{"bs(x, df=6)", "ns(x, df=4)", "fourier(x, 24, 1)", "rbf(x, 0, 1)"} {
		columns := expand(t, call, math.NaN(), 0, 1)
		if !slices.ContainsFunc(columns, func(column []float64) bool { return math.IsNaN(column[0]) }) {
			t.Errorf("%s: got %v", call, columns)
		}
	}
}

func TestASmoothHasTheColumnsOfNs(t *testing.T) {
	x := []float64{-3, 0, 0.7, 2, 3.1, 5, 10, 14}
	got, want := expand(t, "s(x, knots=c(0, 2, 3, 10))", x...), expand(t, "ns(x, knots=c(2, 3), Boundary.knots=c(0, 10))", x...)
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRoughnessIsTheIntegralOfSquaredCurvature(t *testing.T) {
	const steps, step = 10000, 1e-3
	x := floats.Span(make([]float64, steps+1), 0, steps*step)
	for _, call := range []string{"s(x, knots=c(0, 7, 10))", "s(x, knots=c(0, 1, 5, 10))", "s(x, knots=c(0, 0.5, 2, 3, 3.5, 6, 7, 9, 10))"} {
		f, err := formula.Parse("y ~ "+call, formula.Config{})
		if err != nil {
			t.Fatal(err)
		}
		rows, columns := f.Variables[0].Basis.(basis.Smooth).Roughness(), expand(t, call, x...)
		if len(rows) != len(columns)-1 {
			t.Errorf("%s: %d rows for %d columns", call, len(rows), len(columns))
		}
		for j, a := range columns {
			for k, b := range columns {
				var got, want float64
				for _, row := range rows {
					got += row[j] * row[k]
				}
				for i := 1; i < steps; i++ {
					want += (a[i-1] - 2*a[i] + a[i+1]) * (b[i-1] - 2*b[i] + b[i+1]) / (step * step * step)
				}
				if !(math.Abs(got-want) <= 1e-4*math.Abs(want)+step*step) { // what differences miss
					t.Errorf("%s: columns %d and %d give %v, want %v", call, j, k, got, want)
				}
			}
		}
	}
}

func BenchmarkSmooth(b *testing.B) {
	f, _ := formula.Parse("y ~ s(x, knots=c(0, 1, 2, 3, 4, 5, 6, 7, 8, 9))", formula.Config{})
	x, columns := make([]float64, 1<<18), make([][]float64, 9)
	for i := range x {
		x[i] = 9 * rand.Float64()
	}
	for j := range columns {
		columns[j] = make([]float64, 4096)
	}
	for b.Loop() {
		for some := range slices.Chunk(x, 4096) {
			f.Variables[0].Basis.(basis.Numeric).Expand(some, columns)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(x)), "ns/row")
}

func TestFourier(t *testing.T) {
	times := []float64{0, 1, 5.5, 6, 13, 20, -7, 1.7e9 + 0.25, 1e15 + 1, 1e300}
	columns := expand(t, "fourier(x, 24, 3)", times...)
	for h := range 3 {
		for i, time := range times {
			sin, cos := math.Sincos(2 * math.Pi * float64(h+1) * math.Mod(time, 24) / 24)
			if !near(columns[2*h][i], sin) || !near(columns[2*h+1][i], cos) {
				t.Errorf("harmonic %d at %v: got %v and %v, want %v and %v", h+1, time, columns[2*h][i], columns[2*h+1][i], sin, cos)
			}
		}
	}
}

func TestFourierIsExactAtTheNyquistRate(t *testing.T) {
	steps := make([]float64, 500)
	for i := range steps {
		steps[i] = float64(i - 250)
	}
	for _, call := range []string{"fourier(x, 12, 6)", "fourier(x, 98, 49)", "fourier(1.7e9 + 3600*x - 800, 86400, 12)", "fourier(2020 + x/12, 1, 6)", "fourier(x/10, 1.2, 6)"} {
		columns := expand(t, call, steps...)
		sin, cos := columns[len(columns)-2], columns[len(columns)-1]
		for i := range steps {
			if sin[i] != 0 || math.Abs(cos[i]) != 1 {
				t.Fatalf("%s at %v: sine %v, cosine %v", call, steps[i], sin[i], cos[i])
			}
		}
	}
}

func TestRBF(t *testing.T) {
	got := expand(t, "rbf(x, centers=c(1, 3), width=2)", 1, 5, 27, 41)
	want := [][]float64{{1, math.Exp(-2), math.Exp(-84.5), 0}, {math.Exp(-0.5), math.Exp(-0.5), math.Exp(-72), 0}}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestKmers(t *testing.T) {
	f, err := formula.Parse("y ~ kmers(s, 2)", formula.Config{})
	if err != nil {
		t.Fatal(err)
	}
	for s, want := range map[string][]string{"": nil, "é": nil, "AAAC": {"AA", "AA", "AC"}, "né日🙂": {"né", "é日", "日🙂"}} {
		var got []string
		f.Variables[0].Basis.(basis.Text).Count(s, func(key string) { got = append(got, key) })
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", s, got, want)
		}
	}
}

func TestOwnBasisShadowsABuiltInOne(t *testing.T) {
	f, err := formula.Parse("y ~ bs(x)", formula.Config{Bases: basis.Registry{"bs": basis.Func(math.Sinh, math.Cosh)}})
	if err != nil {
		t.Fatal(err)
	}
	if got := f.Variables[0].Basis.(basis.Numeric).Labels(); !slices.Equal(got, []string{"1", "2"}) {
		t.Errorf("got labels %q", got)
	}
}

func TestDurationsAreSeconds(t *testing.T) {
	for duration, seconds := range map[string]float64{"7d": 604800, "365.25d": 31557600, "1y": 31557600, "6mo": 15778800, "1h30m": 5400, "2w": 1209600, "500ms": 0.5} {
		quarter := expand(t, `fourier(x, "`+duration+`", 1)`, seconds/4)
		width := expand(t, `rbf(x, 0, "`+duration+`")`, seconds)
		if quarter[0][0] != 1 || quarter[1][0] != 0 || width[0][0] != math.Exp(-0.5) {
			t.Errorf("%s: got %v a quarter of the way, and %v at one width", duration, quarter, width)
		}
	}
}
