package sum_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/gramian/solver"
	. "example.com/gramian/solver/internal/solvertest"
)

// wide has so many bits that the columns here are exact, and their fit as good as that.
func wide(x float64) *big.Float { return new(big.Float).SetPrec(1024).SetFloat64(x) }

// exactFitted returns the weighted projection of y on the columns, by Gram–Schmidt.
func exactFitted(columns [][]*big.Float, y, weights []float64) []float64 {
	dot := func(a, b []*big.Float) *big.Float {
		total := wide(0)
		for i := range a {
			product := wide(weights[i])
			total.Add(total, product.Mul(product.Mul(product, a[i]), b[i]))
		}
		return total
	}
	residuals := Generate(len(y), func(i int) *big.Float { return wide(y[i]) })
	columns = append(columns, residuals)
	for k, unit := range columns[:len(columns)-1] {
		squares := dot(unit, unit)
		for _, later := range columns[k+1:] {
			share := wide(0).Quo(dot(unit, later), squares)
			for i := range later {
				later[i].Sub(later[i], wide(0).Mul(share, unit[i]))
			}
		}
	}
	return Generate(len(y), func(i int) float64 {
		fitted, _ := wide(0).Sub(wide(y[i]), residuals[i]).Float64()
		return fitted
	})
}

// scaled is rows whose x has another scale or place in each level of f. The
// number z is 1 in the first level and 0 in the others, and g is unrelated.
type scaled struct {
	table      solver.Table
	x, y, w    []float64
	level      []int
	levels     int
	descriptor string
}

func newScaled(rng *rand.Rand, levels int) scaled {
	s := scaled{levels: levels}
	sign := float64(1 - 2*rng.IntN(2))
	for level := range levels {
		start := sign * []float64{0, 1e2, 1e4, 1e6, 1e8}[rng.IntN(5)]
		if level == 0 && rng.IntN(3) > 0 {
			start = 0
		}
		width := []float64{1, max(math.Abs(start), 1)}[rng.IntN(2)]
		rows, weight := []int{12, 12, 150}[rng.IntN(3)], []float64{1, 1, 1e4}[rng.IntN(3)]
		s.descriptor += fmt.Sprintf(" (%d rows of weight %g in %g + %g·u)", rows, weight, start, sign*width)
		for range rows {
			s.x, s.y = append(s.x, start+sign*width*rng.Float64()), append(s.y, rng.NormFloat64())
			s.w, s.level = append(s.w, weight*(0.5+rng.Float64())), append(s.level, level)
		}
	}
	n := len(s.x)
	s.table = solver.Table{
		Numbers("x", s.x...), Numbers("y", s.y...), Numbers("w", s.w...),
		Numbers("z", Generate(n, func(i int) float64 { return float64(1 - min(s.level[i], 1)) })...),
		Texts("f", Generate(n, func(i int) string { return fmt.Sprint("level ", s.level[i]) })...),
		Texts("g", Generate(n, func(i int) string { return fmt.Sprint(i % 2) })...),
	}
	return s
}

// powers returns the columns x^from … x^to for each of the sets that class puts rows in.
func (s scaled) powers(from, to int, class func(row int) int) (columns [][]*big.Float) {
	for set := range slices.Max(Generate(len(s.x), class)) + 1 {
		for k := from; k <= to; k++ {
			columns = append(columns, Generate(len(s.x), func(i int) *big.Float {
				if class(i) != set {
					return wide(0)
				}
				power := wide(1)
				for range k {
					power.Mul(power, wide(s.x[i]))
				}
				return power
			}))
		}
	}
	return columns
}

// batchings sums a table whole, in random batches, by rows, and a level at a time.
func (s scaled) batchings(t *testing.T, rng *rand.Rand, d *solver.Design) map[string]solver.Parts {
	t.Helper()
	add := func(batches ...[]int) solver.Parts {
		total := solver.Parts{}
		for _, rows := range batches {
			if err := total.Add(Must(d.Sum(t.Context(), Take(s.table, rows)))); err != nil {
				t.Fatal(err)
			}
		}
		return total
	}
	byLevel := make([][]int, s.levels)
	place := rng.Perm(s.levels)
	for row, level := range s.level {
		byLevel[place[level]] = append(byLevel[place[level]], row)
	}
	sorted := slices.Concat(byLevel...)
	return map[string]solver.Parts{
		"whole":          add(sorted),
		"random batches": InBatches(t, rng, d, s.table),
		"single rows":    add(slices.Collect(slices.Chunk(sorted, 1))...),
		"level by level": add(byLevel...),
		"one stream": Must(d.SumStream(t.Context(), func(yield func(solver.Table, error) bool) {
			for rows := range slices.Chunk(sorted, 7) {
				if !yield(Take(s.table, rows), nil) {
					return
				}
			}
		})),
	}
}

// miss returns a fit's rank, and the weighted norm of its fitted values' errors
// over that of the response.
func (s scaled) miss(t *testing.T, d *solver.Design, parts solver.Parts, want []float64) (rank int, miss float64) {
	t.Helper()
	fit := Must(d.Solve(t.Context(), parts, solver.Options{}))
	var errors, response float64
	for i, got := range Must(fit.Predict(t.Context(), s.table, solver.NoInterval)).Values {
		errors, response = errors+s.w[i]*(got-want[i])*(got-want[i]), response+s.w[i]*s.y[i]*s.y[i]
	}
	return fit.Summary().Rank, math.Sqrt(errors / response)
}

func TestEachLevelKeepsItsDigitsAboutItsOwnCentre(t *testing.T) {
	SkipIfShort(t)
	for seed := range 24 {
		rng := Seeded(seed)
		s, degree := newScaled(rng, []int{2, 3, 3, 10}[seed%4]), 1+seed%3
		var want []float64
		for level := range s.levels {
			from, to := slices.Index(s.level, level), len(s.level)
			if level+1 < s.levels {
				to = slices.Index(s.level, level+1)
			}
			alone := scaled{x: s.x[from:to]}
			want = append(want, exactFitted(alone.powers(0, degree, func(int) int { return 0 }), s.y[from:to], s.w[from:to])...)
		}
		formula := fmt.Sprintf([]string{"y ~ f/poly(x, %d)", "y ~ 0 + f + f:poly(x, %d)"}[rng.IntN(2)], degree)
		d := Must(solver.NewDesign(solver.Spec{Formula: formula, Weights: "w"}, s.table))
		for how, parts := range s.batchings(t, rng, d) {
			if rank, miss := s.miss(t, d, parts, want); rank != s.levels*(degree+1) || !(miss < 1e-13) {
				t.Errorf("seed %d, %s, %s,%s: rank %d, and fitted values off by %.1e", seed, formula, how, s.descriptor, rank, miss)
			}
		}
	}
}

// Terms such as I(x^2) are rounded before any centre is taken off, so they show
// what leaving a column alone gives.
func TestCentringLosesNoDigitsThatPlainPowersKeep(t *testing.T) {
	SkipIfShort(t)
	compared := 0
	for seed := range 96 {
		rng := Seeded(seed)
		s, degree := newScaled(rng, 2+rng.IntN(2)), 1+rng.IntN(3)
		all, f := func(int) int { return 0 }, func(row int) int { return s.level[row] }
		spec := solver.Spec{Weights: "w"}
		var columns [][]*big.Float
		switch seed % 6 {
		case 0:
			spec.Formula, columns = "y ~ f*X", s.powers(0, degree, f)
		case 1:
			spec.Formula, columns = "y ~ z*X", s.powers(0, degree, func(row int) int { return min(s.level[row], 1) })
		case 2:
			spec.Formula, columns = "y ~ f + X", append(s.powers(0, 0, f), s.powers(1, degree, all)...)
		case 3:
			spec.Formula, spec.PartitionBy, columns = "y ~ X | f", "f", append(s.powers(0, 0, f), s.powers(1, degree, all)...)
		case 4:
			spec.Formula, columns = "y ~ X", s.powers(0, degree, all)
		case 5:
			spec.Formula, columns = "y ~ g/X", s.powers(0, degree, func(row int) int { return row % 2 })
		}
		want, plain := exactFitted(columns, s.y, s.w), spec
		spec.Formula = strings.Replace(spec.Formula, "X", fmt.Sprintf("poly(x, %d)", degree), 1)
		plain.Formula = strings.Replace(plain.Formula, "X", "("+strings.Join([]string{"x", "I(x^2)", "I(x^3)"}[:degree], " + ")+")", 1)
		d, parts := Summed(t, plain, s.table)
		plainRank, plainMiss := s.miss(t, d, parts, want)
		if plainRank == len(columns) {
			compared++
		}
		d = Must(solver.NewDesign(spec, s.table))
		for how, parts := range s.batchings(t, rng, d) {
			rank, miss := s.miss(t, d, parts, want)
			if rank < plainRank || plainRank == len(columns) && !(miss < 30*plainMiss+1e-13) {
				t.Errorf("seed %d, %s, %s,%s: rank %d and an error of %.1e, where plain powers have %d and %.1e",
					seed, spec.Formula, how, s.descriptor, rank, miss, plainRank, plainMiss)
			}
		}
	}
	if compared < 48 {
		t.Errorf("only %d cases have full rank in plain powers", compared)
	}
}

// Values that fill (0, 1) have no small cluster to protect, and at this degree
// they need their centre.
func TestHighDegreeKeepsItsDigitsNearZero(t *testing.T) {
	SkipIfShort(t)
	const n, degree = 400, 18
	rng := Seeded(1)
	s := scaled{levels: 2, level: Generate(n, func(i int) int { return i % 2 }), w: slices.Repeat([]float64{1}, n)}
	s.x, s.y = Generate(n, func(int) float64 { return rng.Float64() }), Generate(n, func(int) float64 { return rng.NormFloat64() })
	s.table = solver.Table{Numbers("x", s.x...), Numbers("y", s.y...), Texts("f", Generate(n, func(i int) string { return fmt.Sprint(i % 2) })...)}
	want := exactFitted(s.powers(0, degree, func(row int) int { return s.level[row] }), s.y, s.w)
	for _, formula := range []string{"y ~ f/poly(x, 18)", "y ~ f*poly(x, 18)"} {
		d, parts := Summed(t, solver.Spec{Formula: formula}, s.table)
		if rank, miss := s.miss(t, d, parts, want); rank != 2*(degree+1) || !(miss < 1e-9) {
			t.Errorf("%s: rank %d, and fitted values off by %.1e", formula, rank, miss)
		}
	}
}
