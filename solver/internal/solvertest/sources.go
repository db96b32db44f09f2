package solvertest

import (
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/sum"
)

// Group is the rows of a spec without groups, ready for passes.
type Group struct {
	*estimate.System
	tables pass.Tables
	tally  *estimate.Tally
}

// NewGroup sums the tables, and selects the options' window.
func NewGroup(t testing.TB, spec solver.Spec, o solver.Options, tables ...solver.Table) Group {
	t.Helper()
	d, rows := Must(design.New(spec, tables[0])), multipass.Tables(tables...)
	selected := Must(o.Steps(d).Select(d, Must(sum.Stream(t.Context(), d, rows(nil)))))
	return Group{Must(estimate.NewSystem(t.Context(), d, d.Model, selected)), rows, selected.Tally}
}

// Streamed returns the source that reads the tables anew for each pass.
func (g Group) Streamed(workers int) *pass.Rows { return pass.Stream(g.tables, g.tally, workers) }

// Held returns the source that evaluates them once, and keeps so many bytes of blocks.
func (g Group) Held(t testing.TB, workers int, cacheBytes int64) *pass.Rows {
	held := Must(pass.Hold(t.Context(), g.Design, g.tables, map[string]*estimate.Tally{"": g.tally}, workers))
	return held.Source("", g.tally, workers, cacheBytes)
}

// Number returns the rows' levels.
func (g Group) Number(t testing.TB, source *pass.Rows, by pass.By) *pass.Levels {
	return Must(source.Number(t.Context(), g.Coding, by))
}

// Cut returns a table's rows in tables that end at some rows, and one of the rest.
func Cut(table solver.Table, ends ...int) (tables []solver.Table) {
	from := 0
	for _, to := range append(ends, RowCount(table)) {
		tables = append(tables, Take(table, Generate(to-from, func(i int) int { return from + i })))
		from = to
	}
	return tables
}
