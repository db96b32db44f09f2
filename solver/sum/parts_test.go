package sum_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
)

func TestMergedShardsEqualTheSingleFit(t *testing.T) {
	for seed := range 10 {
		table := Panel(Seeded(seed), 150)
		spec := solver.Spec{Formula: "y ~ poly(z, 3) * g + x"}
		z, g := Column(table, "z").Numbers, Column(table, "g").Strings
		// The shards have different ranges of z, and only the last has the reference level.
		shardOf := func(row int) int {
			if g[row] == "a" {
				return 3
			}
			return int(z[row]-100) / 7
		}
		total := solver.Parts{}
		for shard := range 4 {
			rows := Where(table, func(row int) bool { return shardOf(row) == shard })
			slices.Reverse(rows[:shard+1])
			_, parts := Summed(t, spec, rows)
			if err := total.Add(parts); err != nil {
				t.Fatal(err)
			}
		}
		d, whole := Summed(t, spec, table)
		SameFit(t, Must(d.Solve(t.Context(), total, solver.Options{})).Summary(), Must(d.Solve(t.Context(), whole, solver.Options{})).Summary(), 1e-10)
	}
}

func TestSumsOfDifferentSpecsDoNotAdd(t *testing.T) {
	table := Panel(Seeded(1), 10)
	_, parts := Summed(t, solver.Spec{Formula: "y ~ x"}, table)
	_, weighted := Summed(t, solver.Spec{Formula: "y ~ x", Weights: "w"}, table)
	_, categorical := Summed(t, solver.Spec{Formula: "y ~ x"}, solver.Table{Texts("x", "a"), Numbers("y", 1)})
	WantError(t, parts.Add(weighted), solver.SpecDiffers, "weights")
	WantError(t, parts.Add(categorical), solver.SpecDiffers, `column "x"`)
}

func TestGroupsAndWindowsEqualFreshFits(t *testing.T) {
	rng := Seeded(2)
	table := Panel(rng, 1200)
	day, firm := Column(table, "day").Numbers, Column(table, "firm").Strings
	for row := range day {
		if day[row] < 2 {
			Column(table, "x").Numbers[row] *= 1e15 // no window below may show a trace of these
		}
	}
	const formula = "y ~ poly(z, 2) + x + g"
	d, _ := Summed(t, solver.Spec{Formula: formula, GroupBy: []string{"firm"}, Time: solver.Time{Column: "day", Step: 2}}, table)
	groups := InBatches(t, rng, d, table).Groups()
	if len(groups) != 5 {
		t.Fatalf("got %d groups", len(groups))
	}
	for group, parts := range groups {
		for _, c := range []struct {
			options solver.Options
			span    design.Span
		}{
			{solver.Options{Window: 6}, design.Span{Start: 14, End: 20}},
			{solver.Options{Window: 8, AsOf: new(10.5)}, design.Span{Start: 4, End: 12}},
			{solver.Options{Window: 8, AsOf: new(23.0)}, design.Span{Start: 16, End: 20}},
		} {
			got := Must(d.Solve(t.Context(), parts, c.options)).Summary()
			rows := Where(table, func(row int) bool { return firm[row] == group && day[row] >= c.span.Start && day[row] < c.span.End })
			SameFit(t, got, Summary(t, formula, rows, solver.Options{}), 1e-10)
			if *got.Span != c.span || got.Group[0] != group {
				t.Errorf("got %v over %v, want %s over %v", got.Group, got.Span, group, c.span)
			}
		}
	}
}

func TestGroupKeysSortAsTheirValues(t *testing.T) {
	rng := Seeded(3)
	byKey := map[string][]string{}
	for range 500 {
		values := Generate(2, func(int) string { return string(Generate(1+rng.IntN(3), func(int) byte { return byte(rng.IntN(4)) })) })
		byKey[design.GroupKey(values...)] = values
	}
	var previous []string
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		if !slices.Equal(design.GroupValues(key), byKey[key]) || slices.Compare(previous, byKey[key]) >= 0 {
			t.Fatalf("%q has the key %q, after %q", byKey[key], key, previous)
		}
		previous = byKey[key]
	}
}

func TestMistypedYearDoesNotEmptyTheWindow(t *testing.T) {
	const now = 1.7e9
	table := solver.Table{Numbers("t", now-2, now-1, now, 10*now), Numbers("x", 1, 2, 3, 4), Numbers("y", 2, 4, 6, 0)}
	spec := solver.Spec{Formula: "y ~ 0 + x", Time: solver.Time{Column: "t", Step: 1, EpochSeconds: true}}
	s := Fitted(t, spec, table, solver.Options{Window: 3, Now: time.Unix(now, 0)}).Summary()
	Near(t, "slope", Estimates(s), []float64{2}, 1e-15)
	WantNote(t, s.Notes, note.FutureRows, "1 rows")
}

func TestDecayFollowsItsDefinition(t *testing.T) {
	const n, halfLife = 80, 4.0
	table := Panel(Seeded(4), n)
	x, y, day := Column(table, "x").Numbers, Column(table, "y").Numbers, Column(table, "day").Numbers
	s := Fitted(t, solver.Spec{Formula: "y ~ x", Time: solver.Time{Column: "day", Step: 1}}, table, solver.Options{HalfLife: halfLife}).Summary()

	// With hat matrix H = X(X'DX)⁻¹X'D, the weighted RSS is y'My for M = D(I − H).
	decay := Generate(n, func(i int) float64 { return math.Exp2((day[i] - slices.Max(day)) / halfLife) })
	design, weights := mat.NewDense(n, 2, slices.Concat(Generate(n, func(i int) []float64 { return []float64{1, x[i]} })...)), mat.NewDiagDense(n, decay)
	var gram, weighted, estimator, m, squared, covariance mat.Dense
	weighted.Mul(design.T(), weights)
	gram.Mul(&weighted, design)
	if err := estimator.Solve(&gram, &weighted); err != nil {
		t.Fatal(err)
	}
	m.Mul(weighted.T(), &estimator)
	m.Sub(weights, &m)
	squared.Mul(&m, &m)
	covariance.Mul(&estimator, estimator.T())
	response := mat.NewVecDense(n, y)
	variance := mat.Inner(response, &m, response) / m.Trace()

	Near(t, "estimates", Estimates(s), Generate(2, func(j int) float64 { return mat.Dot(estimator.RowView(j), response) }), 1e-12)
	Near(t, "standard errors", StdErrors(s), Generate(2, func(j int) float64 { return math.Sqrt(variance * covariance.At(j, j)) }), 1e-11)
	Near(t, "degrees of freedom", []float64{s.ResidualDF}, []float64{m.Trace() * m.Trace() / squared.Trace()}, 1e-11)
	Near(t, "F", []float64{math.Sqrt(s.FStatistic)}, []float64{s.Coefficients[1].TValue}, 1e-11)
}

func TestDecayedLevelsAreUnseen(t *testing.T) {
	table := solver.Table{Numbers("t", 0, 50, 50, 50), Texts("g", "a", "b", "b", "c"), Numbers("y", 0, 9, 11, 30)}
	s := Fitted(t, solver.Spec{Formula: "y ~ g", Time: solver.Time{Column: "t", Step: 1}}, table, solver.Options{HalfLife: 1}).Summary()
	Near(t, "estimates", Estimates(s), []float64{10, 20}, 1e-12)
}

// Without its indicator, such a level would pull on the reference's intercept and on the slope.
func TestAFaintLevelThatLiesFarOutKeepsItsIndicator(t *testing.T) {
	for _, c := range []struct{ age, x, y float64 }{{45, 1e9, 5}, {45, 1, 1e13}, {100, 1e18, 1e18}} {
		table := solver.Table{
			Numbers("t", -c.age, 0, 0, 0, 0, 0, 0), Texts("g", "a", "b", "b", "b", "c", "c", "c"),
			Numbers("x", c.x, 0, 1, 2, 0, 1, 2), Numbers("y", c.y, 10, 13, 14, 30, 31, 34),
		}
		s := Fitted(t, solver.Spec{Formula: "y ~ x + g", Time: solver.Time{Column: "t", Step: 1}}, table, solver.Options{HalfLife: 1}).Summary()
		Near(t, "estimates", Estimates(s), []float64{31.0 / 3, 2, c.y - 2*c.x - 31.0/3, 58.0 / 3}, 1e-12)
		Near(t, "sigma", []float64{s.Sigma}, []float64{2.0 / 3}, 1e-12)
		if Names(s)[2] != "g[a]" || c.age < 50 && math.IsNaN(s.FStatistic) {
			t.Errorf("%v: got %v, and F = %v", c, Names(s), s.FStatistic)
		}
	}
}

// A stream of interleaved groups is summed many tables at a time.
func TestALargeTableOfGroupsEqualsItsStream(t *testing.T) {
	const rows, groups = 150_000, 500
	rng := Seeded(2)
	whole := append(Panel(rng, rows), Numbers("id", Generate(rows, func(int) float64 { return float64(rng.IntN(groups)) })...))
	stream := func(yield func(solver.Table, error) bool) { yield(whole, nil) }
	d, got := Summed(t, solver.Spec{Formula: "y ~ x + z", GroupBy: []string{"id"}}, whole)
	solved := func(p solver.Parts) *solver.Summary { return Must(d.Solve(t.Context(), p, solver.Options{})).Summary() }
	byGroup := got.Groups()
	for group, want := range Must(d.SumStream(t.Context(), stream)).Groups() {
		SameFit(t, solved(byGroup[group]), solved(want), 1e-11)
	}
	Column(whole, "z").Numbers[rows-2] = math.Inf(1)
	_, err := d.Sum(t.Context(), whole)
	WantError(t, err, solver.BadValue, fmt.Sprintf("row %d:", rows-2))
}

func TestInterleavedGroupsInAStream(t *testing.T) {
	const tables, rows, groups = 60, 50, 20
	rng := Seeded(1)
	whole := Panel(rng, tables*rows)
	ids := Generate(tables*rows, func(int) float64 { return float64(rng.IntN(groups)) })
	whole = append(whole, Numbers("id", ids...))
	x, pieces := Column(whole, "x").Numbers, make([]solver.Table, tables)
	for i := range pieces {
		pieces[i] = Where(whole, func(row int) bool { return row/rows == i })
		id := &pieces[i][len(whole)-1]
		switch i / 7 % 3 { // the same keys in each form
		case 1:
			*id = solver.Column{Name: "id", Integers: Generate(rows, func(row int) int64 { return int64(id.Numbers[row]) })}
		case 2:
			*id = solver.Column{Name: "id", Strings: Generate(groups, strconv.Itoa), Codes: Generate(rows, func(row int) uint32 { return uint32(id.Numbers[row]) })}
		}
		if i%5 == 0 {
			pieces[i][0].Missing, x[i*rows+3] = []uint32{3}, math.NaN()
		}
	}
	stream := func(yield func(solver.Table, error) bool) {
		for _, piece := range pieces {
			if !yield(piece, nil) {
				return
			}
		}
	}
	d, want := Summed(t, solver.Spec{Formula: "y ~ x + z + g", Weights: "w", GroupBy: []string{"id"}}, whole)
	got := Must(d.SumStream(t.Context(), stream))
	if len(got) != groups || got.Skipped() != tables/5 || got.Rows() != want.Rows() {
		t.Fatalf("%d groups of %d rows, with %d skipped", len(got), got.Rows(), got.Skipped())
	}
	for group, parts := range want.Groups() {
		solved := func(p solver.Parts) *solver.Summary { return Must(d.Solve(t.Context(), p, solver.Options{})).Summary() }
		SameFit(t, solved(got.Groups()[group]), solved(parts), 1e-11)
	}

	for i := tables - 1; i >= 0; i-- {
		Column(pieces[i], "z").Numbers[i%rows] = math.Inf(1)
		_, err := d.SumStream(t.Context(), stream)
		WantError(t, err, solver.BadValue, fmt.Sprintf("table %d, row %d:", i, i%rows))
	}
}
