package solver_test

import (
	"context"
	"errors"
	"flag"
	"math"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/sum"
)

var wholeGrid = flag.Bool("grid", false, "test every cell of the grid, which takes minutes")

// Each cell equals the oracle, or is a listed refusal. To try some that the
// sample lacks: go test ./solver -grid -run 'TestGrid/poisson.*twoEffects'
func TestGrid(t *testing.T) {
	table, cells := gridTable(), everyCell()
	switch {
	case *wholeGrid:
	case testing.Short():
		cells = sampleOf(cells, 2)
	default:
		cells = sampleOf(cells, 3)
	}
	for i, c := range cells {
		t.Run(c.String(), func(t *testing.T) {
			fits, err := c.fit(t.Context(), table, nil)
			if reason := c.refusal(); reason != "" {
				wantRefusal(t, err, reason)
				return
			}
			if err != nil {
				t.Fatal("no refusal is listed, but:", err)
			}
			groups := c.groups(table)
			if len(fits) != len(groups) {
				t.Fatalf("there are %d fits of %d groups", len(fits), len(groups))
			}
			var distributed map[string]*infer.Fit
			if *wholeGrid || i%4 == 0 {
				distributed = c.fitOnCluster(t, table)
			}
			for key, rows := range groups {
				want := oracle(c, rows)
				wantAnswer(t, fits[key], want)
				if distributed != nil {
					t.Run("on a cluster", func(t *testing.T) { wantAnswer(t, distributed[key], want) })
				}
			}
		})
	}
}

// fitOnCluster returns nil for a cell that is rightly refused there.
func (c cell) fitOnCluster(t *testing.T, table solver.Table) map[string]*infer.Fit {
	rows := RowCount(table)
	fits, err := c.fit(t.Context(), table, &Cluster{Partitions: Cut(table, 1, 1, rows/5, rows/2)})
	if c.has(quantile) {
		wantRefusal(t, err, "a linear program is not distributed")
	} else if err != nil {
		t.Fatal("on a cluster:", err)
	}
	return fits
}

// fit is the grid's one way into the engine. It returns each group's fit, by key, as a
// model has it after an export and an import, and after a merge if it needs no record.
func (c cell) fit(ctx context.Context, table solver.Table, cluster *Cluster) (map[string]*infer.Fit, error) {
	d, err := design.New(c.spec(), table)
	if err != nil {
		return nil, err
	}
	var parts solver.Parts
	var records multipass.Records
	if cluster == nil {
		parts, records, err = multipass.Sum(ctx, d, multipass.Tables(table), c.options())
	} else {
		parts, records, err = cluster.Sum(ctx, d, c.options())
	}
	if err != nil {
		return nil, err
	}
	sources := []solver.Parts{parts}
	if len(records) == 0 {
		half := RowCount(table) / 2
		sources = []solver.Parts{
			Must(sum.Table(ctx, d, Where(table, func(row int) bool { return row < half }))),
			Must(sum.Table(ctx, d, Where(table, func(row int) bool { return row >= half }))),
		}
	}
	imported, merged := Must(design.New(d.Spec(), table)), solver.Parts{}
	for _, source := range sources {
		for key, s := range source {
			source[key] = Must(sum.Unmarshal(imported, Must(s.MarshalBinary())))
		}
		if err := merged.Add(source); err != nil {
			return nil, err
		}
	}
	fits := map[string]*infer.Fit{}
	for key, group := range merged.Groups() {
		if fits[key], err = infer.Solve(ctx, imported, group, records[key], c.options()); err != nil {
			return nil, err
		}
	}
	return fits, nil
}

// groups returns each group's rows, by key.
func (c cell) groups(table solver.Table) map[string]solver.Table {
	if !c.has(grouped) {
		return map[string]solver.Table{"": table}
	}
	groups, regions := map[string]solver.Table{}, Column(table, "region").Strings
	for _, region := range []string{"north", "south"} {
		groups[design.GroupKey(region)] = Where(table, func(row int) bool { return regions[row] == region })
	}
	return groups
}

// wantRefusal takes no failure of a fit for a refusal of its settings.
func wantRefusal(t *testing.T, err error, reason string) {
	t.Helper()
	e, ok := errors.AsType[*solver.Error](err)
	if !ok || e.Kind != solver.BadSpec && e.Kind != solver.BadOptions {
		t.Fatalf("it is listed as refused (%s), but the error is %v", reason, err)
	}
}

func wantAnswer(t *testing.T, fit *infer.Fit, want answer) {
	t.Helper()
	const tolerance = 1e-6
	s := fit.Summary()
	if !slices.Equal(Names(s), want.names) || s.Rows != int64(RowCount(want.rows)) {
		t.Fatalf("got %q from %d rows, want %q from %d", Names(s), s.Rows, want.names, RowCount(want.rows))
	}
	sameEstimate := func(got, want float64) bool {
		if want == 0 { // the lasso dropped it
			return got == 0
		}
		return math.Abs(got-want) <= tolerance*max(math.Abs(want), 0.1)
	}
	if !slices.EqualFunc(Estimates(s), want.estimates, sameEstimate) {
		t.Errorf("estimates:\n got %v\nwant %v", Estimates(s), want.estimates)
	}
	Near(t, "standard errors", StdErrors(s), want.stdErrors, tolerance)
	Near(t, "half-widths of the intervals", Each(s.Coefficients, func(c solver.Coefficient) float64 { return c.Upper - c.Estimate }), want.halfWidths, tolerance)
	if want.covariance != nil {
		Near(t, "correlations, plus 2", shiftedCorrelations(s.CovarianceMatrix), shiftedCorrelations(want.covariance), tolerance)
	}
	if want.sigma != 0 {
		Near(t, "sigma", []float64{s.Sigma}, []float64{want.sigma}, tolerance)
	}
	if want.deviance != 0 {
		Near(t, "deviance", []float64{s.Deviance}, []float64{want.deviance}, tolerance)
	}
	// Only predictions show the absorbed effects.
	Near(t, "predictions", Must(fit.Predict(t.Context(), want.rows, infer.Extras{})).Values, want.means, tolerance)
}

// shiftedCorrelations keeps them from 0, where a relative tolerance would ask too much.
func shiftedCorrelations(covariance []float64) []float64 {
	p := int(math.Sqrt(float64(len(covariance))))
	return Generate(p*p, func(k int) float64 {
		i, j := k/p, k%p
		return 2 + covariance[k]/math.Sqrt(covariance[i*p+i]*covariance[j*p+j])
	})
}
