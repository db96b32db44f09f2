package plot

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestCloudKeepsEveryRowAndEachOutliersPlace(t *testing.T) {
	for _, offset := range []float64{0, 1.7e9} {
		r, c := rand.New(rand.NewPCG(1, 2)), &cloud{}
		outliers := []clump{{offset + 0.25, 40.125, 1}, {offset - 300.5, -7, 1}}
		c.add([]float64{outliers[0].x, math.NaN(), 1}, []float64{outliers[0].y, 1, math.Inf(1)})
		const batches, rows = 100, 500
		sum := outliers[0].y + outliers[1].y
		for batch := range batches { // sorted, so the grid has to widen again and again
			x, y := make([]float64, rows), make([]float64, rows)
			for i := range x {
				x[i], y[i] = offset+float64(batch)+r.Float64(), r.NormFloat64()
				sum += y[i]
			}
			c.add(x, y)
		}
		c.add([]float64{outliers[1].x}, []float64{outliers[1].y})
		var all clump
		for _, p := range c.points() {
			all.absorb(p)
		}
		near(t, "rows", all.n, batches*rows+2, 0)
		near(t, "mean", all.y, sum/all.n, 1e-12)
		near(t, "cells", float64(len(c.clumps)), gridSide*gridSide, 0)
		for _, p := range outliers {
			if !slices.Contains(c.clumps, p) {
				t.Errorf("offset %v: %v is lost", offset, p)
			}
		}
	}
}

func TestRanksMatchASort(t *testing.T) {
	for _, n := range []int{1, 2, 499, 500, 1000, 1001, 100_000} {
		r, order, all := rand.New(rand.NewPCG(3, 4)), &ranks{}, make([]float64, n)
		for i := range all {
			all[i] = r.NormFloat64() / math.Sqrt(r.Float64())
			order.add(all[i])
			order.add(math.NaN())
		}
		slices.Sort(all)
		value, shown := order.sorted(), order.shown()
		for rank, want := range all {
			tolerance := 2e-5 * (1 + math.Abs(want)) * (1 + math.Abs(want))
			if rank < tailRows || rank >= n-tailRows {
				tolerance = 0
				if _, ok := slices.BinarySearch(shown, int64(rank)); !ok {
					t.Fatalf("rank %d of %d is not shown", rank, n)
				}
			}
			near(t, "order statistic", value(int64(rank)), want, tolerance)
		}
		if len(shown) > 3000 {
			t.Errorf("%d of %d ranks are shown", len(shown), n)
		}
	}
}

func TestScoresAreRs(t *testing.T) {
	near(t, "qnorm(ppoints(10))[1]", (&ranks{n: 10}).score(0), -1.5466352714, 1e-9)
	near(t, "qnorm(ppoints(333))[333]", (&ranks{n: 333}).score(332), 2.9674303617, 1e-9)
}

// The expected values are from R's lowess, given the same x and y.
func TestSmoothIsRsLowess(t *testing.T) {
	for _, c := range []struct {
		rows        int
		first, last float64
		tolerance   float64
	}{
		{30, 1.0572041, 3.2539912, 1e-6},
		{999, 1.0909556, 3.0325949, 1e-6},
		{9000, 0.9990771, 3.0025434, 0.01}, // from the grid
	} {
		x, y := make([]float64, c.rows), make([]float64, c.rows)
		for i := range x {
			k := float64(i + 1)
			x[i] = 3 * math.Sin(k)
			y[i] = x[i]*x[i]/4 + x[i]/3 + max(-8, min(math.Tan(k*k)/5, 8))
		}
		rows := &cloud{}
		rows.add(x, y)
		_, smooth := rows.smooth(3)
		near(t, fmt.Sprint("first of ", c.rows), smooth[0], c.first, c.tolerance)
		near(t, fmt.Sprint("last of ", c.rows), smooth[len(smooth)-1], c.last, c.tolerance)
	}
}

// diagnostics makes those of a fit with three coefficients.
func diagnostics(r *rand.Rand, rows int) *pb.DiagnoseResponse {
	d := &pb.DiagnoseResponse{}
	for range rows {
		z, h := r.NormFloat64(), r.ExpFloat64()/float64(rows+100)
		d.Fitted, d.Residuals, d.Standardized = append(d.Fitted, r.NormFloat64()), append(d.Residuals, 2*z), append(d.Standardized, z)
		d.Leverages, d.CooksDistances = append(d.Leverages, h), append(d.CooksDistances, z*z*h/(1-h)/3)
	}
	return d
}

func BenchmarkResiduals(b *testing.B) {
	const rows = 1 << 16
	d, r := diagnostics(rand.New(rand.NewPCG(5, 6)), rows), drawing(KindResiduals, "y ~ x")
	for b.Loop() {
		r.AddRows(d, nil, func(int) string { return "" })
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}
