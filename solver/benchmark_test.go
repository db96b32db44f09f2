package solver_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"example.com/gramian/solver"
	. "example.com/gramian/solver/internal/solvertest"
)

func randomTable(rows, columns int) solver.Table {
	rng := Seeded(1)
	table := Generate(columns+1, func(j int) solver.Column {
		return Numbers(fmt.Sprint("x", j), Generate(rows, func(int) float64 { return rng.NormFloat64() })...)
	})
	table[0].Name = "y"
	return table
}

func BenchmarkFit(b *testing.B) {
	for _, size := range []struct{ rows, columns, groups int }{{2_000_000, 10, 0}, {200_000, 100, 0}, {10_000, 1000, 0}, {1_000_000, 5, 10_000}} {
		b.Run(fmt.Sprintf("rows=%d/columns=%d/groups=%d", size.rows, size.columns, size.groups), func(b *testing.B) {
			table, spec := randomTable(size.rows, size.columns), solver.Spec{Formula: "y ~ ."}
			if rng := Seeded(2); size.groups > 0 {
				spec.GroupBy = []string{"id"}
				table = append(table, solver.Column{Name: "id", Integers: Generate(size.rows, func(int) int64 { return rng.Int64N(int64(size.groups)) })})
			}
			for b.Loop() {
				d := Must(solver.NewDesign(spec, table))
				for _, parts := range Must(d.Sum(b.Context(), table)).Groups() {
					Must(d.Solve(b.Context(), parts, solver.Options{})).Summary()
				}
			}
		})
	}
}

func BenchmarkEffects(b *testing.B) {
	const rows = 2_000_000
	table, rng := randomTable(rows, 5), Seeded(2)
	for i, levels := range []int64{200_000, 20_000, 20} {
		table = append(table, solver.Column{Name: fmt.Sprint("f", i), Integers: Generate(rows, func(int) int64 { return rng.Int64N(levels) })})
	}
	for _, effects := range []string{"f0", "f0 + f1 + f2"} {
		b.Run(effects, func(b *testing.B) {
			spec := solver.Spec{Formula: "y ~ x1 + x2 + x3 + x4 + x5 | " + effects, ClusterBy: []string{"f0"}}
			for b.Loop() {
				Must(solver.Regress(b.Context(), spec, table, solver.Options{})).Summary()
			}
		})
	}
}

func BenchmarkPredict(b *testing.B) {
	const rows = 200_000
	table, rng := randomTable(rows, 20), Seeded(2)
	table = append(table, Texts("f", Generate(rows, func(int) string { return fmt.Sprint(rng.IntN(600)) })...))
	numbers := "y ~ " + strings.Join(table.Names()[1:21], " + ")
	for _, c := range []struct {
		name, formula string
		options       solver.Options
	}{
		{"numbers", numbers, solver.Options{}},
		{"robust", numbers, solver.Options{Covariance: solver.HC1}},
		{"curves", "y ~ poly(x1, 4) * x2 + ns(x3, df=5)", solver.Options{}},
		{"levels", "y ~ x1 + x2 + f", solver.Options{}},
		{"effects", "y ~ x1 + x2 | f", solver.Options{}},
	} {
		fit := Fitted(b, solver.Spec{Formula: c.formula}, table, c.options)
		for _, t := range []solver.Table{Take(table, []int{0}), table} {
			for name, call := range map[string]func(){
				"values":    func() { Must(fit.Predict(b.Context(), t, solver.NoInterval)) },
				"intervals": func() { Must(fit.Predict(b.Context(), t, solver.PredictionInterval)) },
				"diagnose":  func() { Must(fit.Diagnose(b.Context(), t)) },
			} {
				b.Run(fmt.Sprintf("%s/%s/rows=%d", c.name, name, t.Len()), func(b *testing.B) {
					for b.Loop() {
						call()
					}
				})
			}
		}
	}
}

// BenchmarkStreamMemory reports the peak live heap of a stream of fresh tables,
// and its ratio at ten times the rows.
func BenchmarkStreamMemory(b *testing.B) {
	const rows, columns = 4096, 100
	table := randomTable(rows, columns)
	d := Must(solver.NewDesign(solver.Spec{Formula: "y ~ ."}, table))
	peak := func(tables int) (bytes float64) {
		Must(d.SumStream(b.Context(), func(yield func(solver.Table, error) bool) {
			for i := 0; i < tables && yield(Where(table, func(int) bool { return true }), nil); i++ {
				var stats runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&stats)
				bytes = max(bytes, float64(stats.HeapAlloc))
			}
		}))
		return bytes
	}
	for b.Loop() {
		short, long := peak(25), peak(250)
		b.ReportMetric(short/(1<<20), "MiB")
		b.ReportMetric(long/short, "x-at-10x-rows")
	}
}
