package solver_test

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
	"example.com/gramian/solver/infer"
)

func TestMergedShardsEqualTheSingleFit(t *testing.T) {
	for seed := range 10 {
		table := panel(seeded(seed), 150)
		spec := solver.Spec{Formula: "y ~ poly(z, 3) * g + x"}
		z, g := column(table, "z").Numbers, column(table, "g").Strings
		// The shards have different ranges of z, and only the last has the reference level.
		shardOf := func(row int) int {
			if g[row] == "a" {
				return 3
			}
			return int(z[row]-100) / 7
		}
		total := solver.Parts{}
		for shard := range 4 {
			rows := where(table, func(row int) bool { return shardOf(row) == shard })
			slices.Reverse(rows[:shard+1])
			_, parts := summed(t, spec, rows)
			if err := total.Add(parts); err != nil {
				t.Fatal(err)
			}
		}
		d, whole := summed(t, spec, table)
		sameFit(t, must(d.Solve(t.Context(), total, solver.Options{})).Summary(), must(d.Solve(t.Context(), whole, solver.Options{})).Summary(), 1e-10)
	}
}

func TestSumsOfDifferentSpecsDoNotAdd(t *testing.T) {
	table := panel(seeded(1), 10)
	_, parts := summed(t, solver.Spec{Formula: "y ~ x"}, table)
	_, weighted := summed(t, solver.Spec{Formula: "y ~ x", Weights: "w"}, table)
	_, categorical := summed(t, solver.Spec{Formula: "y ~ x"}, solver.Table{texts("x", "a"), numbers("y", 1)})
	wantError(t, parts.Add(weighted), solver.SpecDiffers, "weights")
	wantError(t, parts.Add(categorical), solver.SpecDiffers, `column "x"`)
}

func TestGroupsAndWindowsEqualFreshFits(t *testing.T) {
	rng := seeded(2)
	table := panel(rng, 1200)
	day, firm := column(table, "day").Numbers, column(table, "firm").Strings
	for row := range day {
		if day[row] < 2 {
			column(table, "x").Numbers[row] *= 1e15 // no window below may show a trace of these
		}
	}
	const formula = "y ~ poly(z, 2) + x + g"
	d, _ := summed(t, solver.Spec{Formula: formula, GroupBy: []string{"firm"}, Time: solver.Time{Column: "day", Step: 2}}, table)
	groups := inBatches(t, rng, d, table).Groups()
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
			got := must(d.Solve(t.Context(), parts, c.options)).Summary()
			rows := where(table, func(row int) bool { return firm[row] == group && day[row] >= c.span.Start && day[row] < c.span.End })
			sameFit(t, got, summary(t, formula, rows, solver.Options{}), 1e-10)
			if *got.Span != c.span || got.Group[0] != group {
				t.Errorf("got %v over %v, want %s over %v", got.Group, got.Span, group, c.span)
			}
		}
	}
}

func TestPredictRoutesRowsToGroups(t *testing.T) {
	d, parts := summed(t, solver.Spec{Formula: "y ~ x", GroupBy: []string{"a", "b"}}, solver.Table{
		texts("a", "p", "p", "p", "p", ""), {Name: "b", Integers: []int64{7, 7, 8, 8, 8}}, numbers("x", 0, 1, 0, 1, 2), numbers("y", 0, 1, 0, -1, 9),
	})
	table := solver.Table{texts("a", "p", "p", "q", ""), numbers("b", 8, 7, 7, 7), numbers("x", 5, 5, 5, 5)}
	predictor := must(infer.NewPredictor(d.Inner(), table, infer.Extras{}, solver.Options{}))
	for _, group := range predictor.Groups() {
		fits := infer.Fits{}
		if parts := parts.Groups()[group]; parts != nil {
			fits = must(d.Solve(t.Context(), parts, solver.Options{})).Inner().Only()
		}
		if err := predictor.Answer(t.Context(), []string{group}, fits); err != nil {
			t.Fatal(err)
		}
	}
	p := predictor.Prediction()
	near(t, "values", p.Values, []float64{-5, 5, math.NaN(), math.NaN()}, 1e-15)
	if p.Problems[0].Reason != infer.UnknownGroup || p.Problems[1].Reason != infer.MissingValue || parts.Skipped() != 1 {
		t.Errorf("got the problems %v and %d skipped rows", p.Problems, parts.Skipped())
	}
	keys, rows, err := d.Inner().Groups(table)
	if err != nil || keys[0] != design.GroupKey("p", "8") || !slices.Equal(rows, []int32{0, 1, 2, -1}) {
		t.Errorf("got the groups %q, %v, %v", keys, rows, err)
	}
}

func TestGroupKeysSortAsTheirValues(t *testing.T) {
	rng := seeded(3)
	byKey := map[string][]string{}
	for range 500 {
		values := generate(2, func(int) string { return string(generate(1+rng.IntN(3), func(int) byte { return byte(rng.IntN(4)) })) })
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
	table := solver.Table{numbers("t", now-2, now-1, now, 10*now), numbers("x", 1, 2, 3, 4), numbers("y", 2, 4, 6, 0)}
	spec := solver.Spec{Formula: "y ~ 0 + x", Time: solver.Time{Column: "t", Step: 1, EpochSeconds: true}}
	s := fitted(t, spec, table, solver.Options{Window: 3, Now: time.Unix(now, 0)}).Summary()
	near(t, "slope", estimates(s), []float64{2}, 1e-15)
	wantNote(t, s.Notes, design.NoteFutureRows, "1 rows")
}

func TestDecayFollowsItsDefinition(t *testing.T) {
	const n, halfLife = 80, 4.0
	table := panel(seeded(4), n)
	x, y, day := column(table, "x").Numbers, column(table, "y").Numbers, column(table, "day").Numbers
	s := fitted(t, solver.Spec{Formula: "y ~ x", Time: solver.Time{Column: "day", Step: 1}}, table, solver.Options{HalfLife: halfLife}).Summary()

	// With hat matrix H = X(X'DX)⁻¹X'D, the weighted RSS is y'My for M = D(I − H).
	decay := generate(n, func(i int) float64 { return math.Exp2((day[i] - slices.Max(day)) / halfLife) })
	design, weights := mat.NewDense(n, 2, slices.Concat(generate(n, func(i int) []float64 { return []float64{1, x[i]} })...)), mat.NewDiagDense(n, decay)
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

	near(t, "estimates", estimates(s), generate(2, func(j int) float64 { return mat.Dot(estimator.RowView(j), response) }), 1e-12)
	near(t, "standard errors", stdErrors(s), generate(2, func(j int) float64 { return math.Sqrt(variance * covariance.At(j, j)) }), 1e-11)
	near(t, "degrees of freedom", []float64{s.ResidualDF}, []float64{m.Trace() * m.Trace() / squared.Trace()}, 1e-11)
	near(t, "F", []float64{math.Sqrt(s.FStatistic)}, []float64{s.Coefficients[1].TValue}, 1e-11)
}

func TestDecayedLevelsAreUnseen(t *testing.T) {
	table := solver.Table{numbers("t", 0, 50, 50, 50), texts("g", "a", "b", "b", "c"), numbers("y", 0, 9, 11, 30)}
	s := fitted(t, solver.Spec{Formula: "y ~ g", Time: solver.Time{Column: "t", Step: 1}}, table, solver.Options{HalfLife: 1}).Summary()
	near(t, "estimates", estimates(s), []float64{10, 20}, 1e-12)
}

// Without its indicator, such a level would pull on the reference's intercept and on the slope.
func TestAFaintLevelThatLiesFarOutKeepsItsIndicator(t *testing.T) {
	for _, c := range []struct{ age, x, y float64 }{{45, 1e9, 5}, {45, 1, 1e13}, {100, 1e18, 1e18}} {
		table := solver.Table{
			numbers("t", -c.age, 0, 0, 0, 0, 0, 0), texts("g", "a", "b", "b", "b", "c", "c", "c"),
			numbers("x", c.x, 0, 1, 2, 0, 1, 2), numbers("y", c.y, 10, 13, 14, 30, 31, 34),
		}
		s := fitted(t, solver.Spec{Formula: "y ~ x + g", Time: solver.Time{Column: "t", Step: 1}}, table, solver.Options{HalfLife: 1}).Summary()
		near(t, "estimates", estimates(s), []float64{31.0 / 3, 2, c.y - 2*c.x - 31.0/3, 58.0 / 3}, 1e-12)
		near(t, "sigma", []float64{s.Sigma}, []float64{2.0 / 3}, 1e-12)
		if names(s)[2] != "g[a]" || c.age < 50 && math.IsNaN(s.FStatistic) {
			t.Errorf("%v: got %v, and F = %v", c, names(s), s.FStatistic)
		}
	}
}

// A stream of interleaved groups is summed many tables at a time.
func TestALargeTableOfGroupsEqualsItsStream(t *testing.T) {
	const rows, groups = 150_000, 500
	rng := seeded(2)
	whole := append(panel(rng, rows), numbers("id", generate(rows, func(int) float64 { return float64(rng.IntN(groups)) })...))
	stream := func(yield func(solver.Table, error) bool) { yield(whole, nil) }
	d, got := summed(t, solver.Spec{Formula: "y ~ x + z", GroupBy: []string{"id"}}, whole)
	solved := func(p solver.Parts) *solver.Summary { return must(d.Solve(t.Context(), p, solver.Options{})).Summary() }
	byGroup := got.Groups()
	for group, want := range must(d.SumStream(t.Context(), stream)).Groups() {
		sameFit(t, solved(byGroup[group]), solved(want), 1e-11)
	}
	column(whole, "z").Numbers[rows-2] = math.Inf(1)
	_, err := d.Sum(t.Context(), whole)
	wantError(t, err, solver.BadValue, fmt.Sprintf("row %d:", rows-2))
}

func TestInterleavedGroupsInAStream(t *testing.T) {
	const tables, rows, groups = 60, 50, 20
	rng := seeded(1)
	whole := panel(rng, tables*rows)
	ids := generate(tables*rows, func(int) float64 { return float64(rng.IntN(groups)) })
	whole = append(whole, numbers("id", ids...))
	x, pieces := column(whole, "x").Numbers, make([]solver.Table, tables)
	for i := range pieces {
		pieces[i] = where(whole, func(row int) bool { return row/rows == i })
		id := &pieces[i][len(whole)-1]
		switch i / 7 % 3 { // the same keys in each form
		case 1:
			*id = solver.Column{Name: "id", Integers: generate(rows, func(row int) int64 { return int64(id.Numbers[row]) })}
		case 2:
			*id = solver.Column{Name: "id", Strings: generate(groups, strconv.Itoa), Codes: generate(rows, func(row int) uint32 { return uint32(id.Numbers[row]) })}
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
	d, want := summed(t, solver.Spec{Formula: "y ~ x + z + g", Weights: "w", GroupBy: []string{"id"}}, whole)
	got := must(d.SumStream(t.Context(), stream))
	if len(got) != groups || got.Skipped() != tables/5 || got.Rows() != want.Rows() {
		t.Fatalf("%d groups of %d rows, with %d skipped", len(got), got.Rows(), got.Skipped())
	}
	for group, parts := range want.Groups() {
		solved := func(p solver.Parts) *solver.Summary { return must(d.Solve(t.Context(), p, solver.Options{})).Summary() }
		sameFit(t, solved(got.Groups()[group]), solved(parts), 1e-11)
	}

	for i := tables - 1; i >= 0; i-- {
		column(pieces[i], "z").Numbers[i%rows] = math.Inf(1)
		_, err := d.SumStream(t.Context(), stream)
		wantError(t, err, solver.BadValue, fmt.Sprintf("table %d, row %d:", i, i%rows))
	}
}
