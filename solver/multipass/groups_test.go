package multipass_test

import (
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/sum"
)

// In so little room the small groups share cohorts, and the large one is read anew for each pass.
func TestGroupsInLittleRoomEqualEachAloneAndGiveTheirMemoryBack(t *testing.T) {
	const groups, n = 30, 3000
	ids := Generate(n, func(i int) string { return strconv.Itoa(i / 2 % groups * (i % 2)) })
	table := append(foldedPanel(1, n), Texts("id", ids...))
	for _, c := range []struct {
		spec solver.Spec
		o    solver.Options
	}{
		{spec: solver.Spec{Formula: "won ~ x | g + fold", Loss: multipass.Poisson{}, ClusterBy: []string{"firm"}}},
		{solver.Spec{Formula: "y ~ x | g", Loss: multipass.Huber{}, Weights: "w"}, solver.Options{Covariance: solver.HC1}},
		{solver.Spec{Formula: "y ~ x", Loss: multipass.Quantile{}, Time: solver.Time{Column: "day", Step: 1}}, solver.Options{Window: 15, Covariance: solver.NeweyWest}},
		{solver.Spec{Formula: "y ~ x + z"}, solver.Options{Lasso: 0.1, CrossValidate: true, Folds: 3}},
	} {
		t.Run(fmt.Sprint(c.spec.Formula, " ", c.spec.Loss), func(t *testing.T) {
			var metered, spooled atomic.Int64
			ctx := sum.WithMeter(t.Context(), func(bytes int64) error { metered.Add(bytes); return nil })
			ctx = multipass.WithRoom(ctx, multipass.Room{Bytes: 200 << 10, Spool: func(table design.Table) (func() (design.Table, error), error) {
				spooled.Add(1)
				return func() (design.Table, error) { return table, nil }, nil
			}})
			grouped := c.spec
			grouped.GroupBy = []string{"id"}
			d := Must(design.New(grouped, table))
			parts, records, err := multipass.Sum(ctx, d, multipass.Tables(Cut(table, 7, 1100, 2500)...), c.o)
			for key, s := range Must(parts, err) {
				metered.Add(-int64(s.Bytes() + len(key.Group)))
			}
			for id, group := range parts.Groups() {
				metered.Add(-int64(len(records[id])))
				alone := Where(table, func(row int) bool { return ids[row] == id })
				got, want := Must(infer.Solve(t.Context(), d, group, records[id], c.o)).Summary(), Fitted(t, c.spec, alone, c.o).Summary()
				SameFit(t, got, want, 1e-7, Undefined(c.spec, c.o)...)
				if c.o.CrossValidate {
					Near(t, "the held-out error", []float64{got.CrossValidationError}, []float64{want.CrossValidationError}, 1e-9)
				}
			}
			if len(records) != groups || metered.Load() != 0 || spooled.Load() == 0 {
				t.Errorf("there are %d records, the meter is off by %d bytes, and %d tables were put aside", len(records), metered.Load(), spooled.Load())
			}
		})
	}
}

func TestATimedRecordKeepsItsWindowAsTheClockMoves(t *testing.T) {
	const day, fittedOn = 86400, 14
	table := foldedPanel(1, 400)
	days := Column(table, "day").Numbers
	table = append(table, Numbers("time", Generate(len(days), func(i int) float64 { return day * days[i] })...))
	clock := solver.Time{Column: "time", Step: day, EpochSeconds: true}
	for _, spec := range []solver.Spec{
		{Formula: "won ~ x | firm", Loss: multipass.Poisson{}, Time: clock},
		{Formula: "y ~ x | firm + g", Time: clock},
		{Formula: "y ~ x", Loss: multipass.Huber{}, Time: clock},
	} {
		o := solver.Options{Window: 8 * day, HalfLife: 5 * day, Now: time.Unix(fittedOn*day, 0)}
		stored := Record(t, spec, table, o)
		// The newest step may start a step ahead of the clock.
		want := Fitted(t, spec, Where(table, func(row int) bool { return days[row] > fittedOn+1-8 && days[row] <= fittedOn+1 }), solver.Options{HalfLife: o.HalfLife}).Summary()
		for _, today := range []int64{fittedOn, fittedOn + 2, 1000, 3} {
			o.Now = time.Unix(today*day, 0)
			got := Must(stored.Solve(t, spec, table, o)).Summary()
			SameFit(t, got, want, 1e-9, Undefined(spec, o)...)
			if got.Rows != want.Rows || *got.Span != *want.Span {
				t.Errorf("on day %d it has %d rows of %v, want %d of %v", today, got.Rows, got.Span, want.Rows, want.Span)
			}
		}
		for _, other := range []solver.Options{{}, {Window: 9 * day, HalfLife: o.HalfLife}, {Window: o.Window}, {Window: o.Window, HalfLife: o.HalfLife, AsOf: new(5.0 * day)}} {
			_, err := stored.Solve(t, spec, table, other)
			WantError(t, err, solver.Frozen, "another window")
		}
	}
}
