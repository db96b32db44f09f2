package multipass_test

import (
	"sync/atomic"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/basis"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

func TestPassesReadRowsInProportionToTheGroups(t *testing.T) {
	SkipIfShort(t)
	readsPerRow := func(groups int) float64 {
		var read atomic.Int64
		counted := basis.Func(func(x float64) float64 {
			read.Add(1)
			return x
		})
		spec := solver.Spec{Formula: "p ~ counted(x)", GroupBy: []string{"id"}, Loss: multipass.Logistic{}, Bases: basis.Registry{"counted": counted}}
		Summed(t, spec, ManyGroups(groups))
		return float64(read.Load()) / float64(12*groups)
	}
	if few, many := readsPerRow(2000), readsPerRow(12_000); many > 1.3*few {
		t.Errorf("a row is read %.1f times among 2,000 groups, and %.1f among 12,000", few, many)
	}
}

// These take several passes. Clustering also by the row adds its meat and takes it away again.
func TestMoreClustersThanAPassHolds(t *testing.T) {
	const n = 48_000
	index := func(name string, value func(i int) int) solver.Column {
		return Numbers(name, Generate(n, func(i int) float64 { return float64(value(i)) })...)
	}
	table := append(Panel(Seeded(1), n), index("row", func(i int) int { return i }), index("pair", func(i int) int { return i / 2 }), index("f", func(i int) int { return i % 251 }))
	spec := solver.Spec{Formula: "y ~ x + factor(f)", ClusterBy: []string{"pair"}}
	want := Fitted(t, spec, table, solver.Options{}).Summary()
	spec.ClusterBy = []string{"pair", "row"}
	Near(t, "standard errors", StdErrors(Fitted(t, spec, table, solver.Options{}).Summary()), StdErrors(want), 1e-10)
}
