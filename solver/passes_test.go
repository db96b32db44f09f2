package solver_test

import (
	"fmt"
	"iter"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

// fitInPasses also counts them.
func fitInPasses(t *testing.T, spec solver.Spec, table solver.Table) (s *solver.Summary, passes int, err error) {
	d := Must(solver.NewDesign(spec, table))
	parts, records, err := multipass.Sum(t.Context(), d.Inner(), func(columns []string) iter.Seq2[design.Table, error] {
		passes++
		return multipass.Tables(table)(columns)
	}, solver.Options{})
	if err != nil {
		return nil, passes, err
	}
	return Must(infer.Solve(t.Context(), d.Inner(), parts, records[""], solver.Options{})).Summary(), passes, nil
}

// Half of the rows lie on the fit of the sample, which is wrong in one of these.
func TestAQuantileLooksPastTiedRows(t *testing.T) {
	const n = 30_001
	for ones := range 2 {
		y := Generate(n, func(i int) float64 { return float64((i + ones) % 2) })
		s, passes, err := fitInPasses(t, solver.Spec{Formula: "y ~ 1", Loss: multipass.Quantile{}}, solver.Table{Numbers("y", y...)})
		if median := slices.Sorted(slices.Values(y))[n/2]; err != nil || math.Abs(Estimates(s)[0]-median) > 1e-12 || passes > 8 {
			t.Errorf("want %v in a few passes, got %v in %d: %v", median, Estimates(s), passes, err)
		}
	}
}

func TestTheLevelsOfAResponseAreThoseOfAllItsTables(t *testing.T) {
	var tables []solver.Table
	for _, y := range []string{"", "No", "Yes"} {
		tables = append(tables, solver.Table{Texts("y", y)})
	}
	spec := solver.Spec{Formula: "y ~ 1", Loss: multipass.Logistic{}}
	if got := Must(multipass.Resolve(t.Context(), spec, []string{"y"}, multipass.Tables(tables...))).Formula; got != `y == "Yes" ~ 1` {
		t.Errorf("got %s", got)
	}
	_, err := multipass.Resolve(t.Context(), spec, []string{"y"}, multipass.Tables(append(slices.Clip(tables), solver.Table{Texts("y", "Maybe")})...))
	WantError(t, err, solver.BadValue, `it has "Maybe", "No" and "Yes"; make any that stands for no value missing, or name the event, as in y == "Yes"`)
}

func TestEachOfManyGroupsIsFittedAsIfAlone(t *testing.T) {
	const groups = 4200
	table := ManyGroups(groups)
	Column(table, "x").Numbers[17] = math.NaN()
	// The second table lists its missing value, and has its weights as integers.
	first, second := Where(table, func(row int) bool { return row < 5*groups }), Where(table, func(row int) bool { return row >= 5*groups })
	for j, c := range second {
		if c.Name == "w" {
			second[j] = solver.Column{Name: "w", Integers: Generate(len(c.Numbers), func(i int) int64 { return int64(c.Numbers[i]) }), Missing: []uint32{17}}
		}
	}
	Column(table, "w").Numbers[5*groups+17] = math.NaN()

	for _, c := range []struct {
		spec solver.Spec
		o    solver.Options
	}{
		{spec: solver.Spec{Formula: "p ~ x", Loss: multipass.Logistic{}}},
		{spec: solver.Spec{Formula: "y ~ x | g", ClusterBy: []string{"firm"}}},
		{solver.Spec{Formula: "y ~ x"}, solver.Options{Covariance: solver.HC1}},
	} {
		c.spec.Weights, c.spec.GroupBy = "w", []string{"id"}
		d := Must(solver.NewDesign(c.spec, table))
		all, records, err := multipass.Sum(t.Context(), d.Inner(), multipass.Tables(first, second), c.o)
		parts := Must(all, err).Groups()
		c.spec.GroupBy = nil
		for _, id := range []int{0, 17, 2500, groups - 1} {
			alone := Where(table, func(row int) bool { return row%groups == id })
			key := fmt.Sprint(id)
			SameFit(t, Must(infer.Solve(t.Context(), d.Inner(), parts[key], records[key], c.o)).Summary(), Fitted(t, c.spec, alone, c.o).Summary(), 1e-8, Undefined(c.spec, c.o)...)
		}
	}
}

// Each group's fit is that of its rows alone, however tables cut them and spell their levels.
func TestGroupsOfEffectsEqualFitsApart(t *testing.T) {
	table := Careers(Seeded(3), 9000, 200, 6, 1, 0.3)
	for row := 0; row < 9000; row += 97 {
		Column(table, []string{"x", "worker", "year"}[row%3]).Numbers[row] = math.NaN()
	}
	for i := range Column(table, "worker").Numbers {
		Column(table, "worker").Numbers[i] *= -1e12
	}
	first, second := Where(table, func(row int) bool { return row < 5000 }), Where(table, func(row int) bool { return row >= 5000 })
	second[0] = Texts("worker", Generate(4000, func(i int) string {
		return strings.TrimPrefix(strconv.FormatFloat(second[0].Numbers[i]+0, 'f', 0, 64), "NaN")
	})...)
	spec := solver.Spec{Formula: "y ~ x + z | worker + firm", ClusterBy: []string{"worker", "year"}, Weights: "w"}
	grouped := spec
	grouped.GroupBy = []string{"g"}
	d := Must(solver.NewDesign(grouped, table))
	parts, records, err := multipass.Sum(t.Context(), d.Inner(), multipass.Tables(first, second), solver.Options{})
	groups := Must(parts, err).Groups()
	for _, g := range []string{"a", "b", "c"} {
		own := Where(table, func(row int) bool { return Column(table, "g").Strings[row] == g })
		SameFit(t, Must(infer.Solve(t.Context(), d.Inner(), groups[g], records[g], solver.Options{})).Summary(), Fitted(t, spec, own, solver.Options{}).Summary(), 1e-9)
	}
}

func TestConstantsCostNoMoreThanTheirNumber(t *testing.T) {
	for _, term := range []string{"scale(x%d)", "I(scale(x%d)^2)"} {
		allocations := func(n int) float64 {
			rng := Seeded(n)
			var table solver.Table = Generate(n+1, func(j int) solver.Column {
				return Numbers(fmt.Sprint("x", j), Generate(20, func(int) float64 { return rng.Float64() })...)
			})
			spec := solver.Spec{Formula: "x0 ~ " + strings.Join(Generate(n, func(j int) string { return fmt.Sprintf(term, j+1) }), " + ")}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			Must(multipass.Resolve(t.Context(), spec, table.Names(), multipass.Tables(table)))
			runtime.ReadMemStats(&after)
			return float64(after.TotalAlloc - before.TotalAlloc)
		}
		if few, many := allocations(60), allocations(600); many > 15*few {
			t.Errorf("%s: 60 allocate %v bytes, and 600 allocate %v", term, few, many)
		}
	}
}
