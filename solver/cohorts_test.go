package solver_test

import (
	"fmt"
	"math"
	"strconv"
	"sync/atomic"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/multipass"
)

// manyGroups has 12 rows to a group, interleaved.
func manyGroups(groups int) solver.Table {
	return append(lossPanel(1, 12*groups), texts("id", generate(12*groups, func(i int) string { return strconv.Itoa(i % groups) })...))
}

func TestPassesReadRowsInProportionToTheGroups(t *testing.T) {
	readsPerRow := func(groups int) float64 {
		var read atomic.Int64
		counted := basis.Func(func(x float64) float64 {
			read.Add(1)
			return x
		})
		spec := solver.Spec{Formula: "p ~ counted(x)", GroupBy: []string{"id"}, Loss: multipass.Logistic{}, Bases: basis.Registry{"counted": counted}}
		summed(t, spec, manyGroups(groups))
		return float64(read.Load()) / float64(12*groups)
	}
	if few, many := readsPerRow(2000), readsPerRow(12_000); many > 1.3*few {
		t.Errorf("a row is read %.1f times among 2,000 groups, and %.1f among 12,000", few, many)
	}
}

func TestEachOfManyGroupsIsFittedAsIfAlone(t *testing.T) {
	const groups = 4200
	table := manyGroups(groups)
	column(table, "x").Numbers[17] = math.NaN()
	// The second table lists its missing value, and has its weights as integers.
	first, second := where(table, func(row int) bool { return row < 5*groups }), where(table, func(row int) bool { return row >= 5*groups })
	for j, c := range second {
		if c.Name == "w" {
			second[j] = solver.Column{Name: "w", Integers: generate(len(c.Numbers), func(i int) int64 { return int64(c.Numbers[i]) }), Missing: []uint32{17}}
		}
	}
	column(table, "w").Numbers[5*groups+17] = math.NaN()

	for _, c := range []struct {
		spec solver.Spec
		o    solver.Options
	}{
		{spec: solver.Spec{Formula: "p ~ x", Loss: multipass.Logistic{}}},
		{spec: solver.Spec{Formula: "y ~ x | g", ClusterBy: []string{"firm"}}},
		{solver.Spec{Formula: "y ~ x"}, solver.Options{Covariance: solver.HC1}},
	} {
		c.spec.Weights, c.spec.GroupBy = "w", []string{"id"}
		d := must(solver.NewDesign(c.spec, table))
		parts := must(multipass.Sum(t.Context(), d.Inner(), multipass.Tables(first, second), c.o)).Groups()
		c.spec.GroupBy = nil
		for _, id := range []int{0, 17, 2500, groups - 1} {
			alone := where(table, func(row int) bool { return row%groups == id })
			sameFit(t, must(d.Solve(t.Context(), parts[fmt.Sprint(id)], c.o)).Summary(), fitted(t, c.spec, alone, c.o).Summary(), 1e-8)
		}
	}
}

// These take several passes. Clustering also by the row adds its meat and takes it away again.
func TestMoreClustersThanAPassHolds(t *testing.T) {
	const n = 48_000
	index := func(name string, value func(i int) int) solver.Column {
		return numbers(name, generate(n, func(i int) float64 { return float64(value(i)) })...)
	}
	table := append(panel(seeded(1), n), index("row", func(i int) int { return i }), index("pair", func(i int) int { return i / 2 }), index("f", func(i int) int { return i % 251 }))
	spec := solver.Spec{Formula: "y ~ x + factor(f)", ClusterBy: []string{"pair"}}
	want := fitted(t, spec, table, solver.Options{}).Summary()
	spec.ClusterBy = []string{"pair", "row"}
	near(t, "standard errors", stdErrors(fitted(t, spec, table, solver.Options{}).Summary()), stdErrors(want), 1e-10)
}
