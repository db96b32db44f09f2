package solver_test

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/family"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

// asSparse returns the table with every column of numbers sparse.
func asSparse(table solver.Table) solver.Table {
	table = slices.Clone(table)
	for i, c := range table {
		if c.Numbers == nil {
			continue
		}
		s := &solver.Sparse{Length: len(c.Numbers)}
		for row, x := range c.Numbers {
			if x != 0 {
				s.Rows, s.Numbers = append(s.Rows, uint32(row)), append(s.Numbers, x)
			}
		}
		table[i] = solver.Column{Name: c.Name, Sparse: s}
	}
	return table
}

const sparseTerms = 40

// mostlyZeros has x0 to x39, which are 0 in most rows, and other columns for each feature.
func mostlyZeros(rows int) (table solver.Table, terms string) {
	rng := Seeded(1)
	column := func(name string, value func(row int) float64) {
		table = append(table, Numbers(name, Generate(rows, value)...))
	}
	for j := range sparseTerms {
		column(fmt.Sprint("x", j), func(row int) float64 {
			if rng.IntN(16) > 0 && row != 700 { // one row is full
				return 0
			}
			return rng.NormFloat64()
		})
	}
	terms = strings.Join(table.Names(), " + ")
	column("u", func(row int) float64 { return table[2].Numbers[row] + rng.NormFloat64() })
	column("y", func(row int) float64 { return table[0].Numbers[row] - table[1].Numbers[row] + rng.NormFloat64() })
	column("z", func(int) float64 { return float64(rng.IntN(2)) })
	column("w", func(int) float64 { return float64(rng.IntN(4)) })
	column("k", func(int) float64 { return float64(rng.IntN(5)) })
	table[3].Numbers[11] = math.NaN()
	return table, terms
}

func TestSparseColumnsGiveWhatTheirNumbersDo(t *testing.T) {
	dense, terms := mostlyZeros(2500)
	sparse, plain := asSparse(dense), "y ~ "+terms
	for name, c := range map[string]struct {
		solver.Spec
		solver.Options
	}{
		"plain":         {Spec: solver.Spec{Formula: plain}},
		"no intercept":  {Spec: solver.Spec{Formula: "y ~ 0 + " + terms + " + u", Weights: "w"}},
		"other terms":   {Spec: solver.Spec{Formula: "y ~ poly(u, 2) + " + terms + " + x1:x2 + I(x4^2) + scale(k) + offset(x5)"}},
		"knots":         {Spec: solver.Spec{Formula: plain + " + ns(u, df=3)"}},
		"factor":        {Spec: solver.Spec{Formula: plain + " + factor(k)"}},
		"effects":       {Spec: solver.Spec{Formula: plain + " | k + w", ClusterBy: []string{"k"}}},
		"partition":     {Spec: solver.Spec{Formula: plain + " | k", PartitionBy: "k"}},
		"instruments":   {Spec: solver.Spec{Formula: "y ~ " + strings.Replace(terms, "x2 + ", "", 1) + " | u ~ x2"}},
		"decay":         {solver.Spec{Formula: plain, Time: solver.Time{Column: "k", Step: 1}}, solver.Options{HalfLife: 2, Window: 4}},
		"sub-model":     {solver.Spec{Formula: plain}, solver.Options{Formula: "x0 ~ x1 + x7", Covariance: covariance.HC1}},
		"robust":        {solver.Spec{Formula: plain, Weights: "w"}, solver.Options{Covariance: covariance.HC3}},
		"ridge":         {solver.Spec{Formula: plain}, solver.Options{Ridge: 2}},
		"drawn folds":   {solver.Spec{Formula: plain}, solver.Options{LassoCV: true, Folds: 3}},
		"logistic":      {solver.Spec{Formula: "z ~ " + terms, Loss: family.Logistic{}}, solver.Options{Covariance: covariance.HC0}},
		"Poisson":       {Spec: solver.Spec{Formula: "k ~ " + terms + " | w", Loss: family.Poisson{}}},
		"Huber":         {Spec: solver.Spec{Formula: plain, Loss: multipass.Huber{}}},
		"groups":        {Spec: solver.Spec{Formula: plain, GroupBy: []string{"z"}}},
		"grouped again": {solver.Spec{Formula: plain, GroupBy: []string{"z"}}, solver.Options{Covariance: covariance.HC1}},
	} {
		t.Run(name, func(t *testing.T) {
			// With no room to hold them, each pass reads the columns as they were sent.
			ctx := multipass.WithRoom(t.Context(), multipass.Room{Bytes: 1 << 16})
			answers := func(table solver.Table) (all []float64) {
				d, parts, err := solver.SumAll(ctx, c.Spec, table, c.Options)
				if err != nil {
					t.Fatal(err)
				}
				groups := parts.Groups()
				for _, group := range []string{"", "0", "1"} {
					if groups[group].Rows() == 0 {
						continue
					}
					fit := Must(d.Solve(ctx, groups[group], c.Options))
					s, p := fit.Summary(), Must(fit.Score(ctx, table))
					all = slices.Concat(all, Estimates(s), StdErrors(s), p.Values, p.ZScores, []float64{float64(len(p.Problems)), float64(parts.Skipped())})
					if r, err := fit.Diagnose(ctx, table); err == nil {
						all = slices.Concat(all, r.Residuals, r.Leverages)
					}
				}
				for i, x := range all {
					if math.IsNaN(x) {
						all[i] = -7
					}
				}
				return all
			}
			want := answers(dense)
			if len(want) == 0 {
				t.Fatal("nothing was fitted")
			}
			Near(t, "answers", answers(sparse), want, 1e-10)
		})
	}
}

func TestSparseRowsMayFollowRowsFarFromZero(t *testing.T) {
	table, terms := mostlyZeros(600)
	for row := range 300 {
		table[0].Numbers[row] = 1e6 + float64(row)
	}
	spec, halves := solver.Spec{Formula: "y ~ " + terms}, Cut(table, 300)
	d, far := Summed(t, spec, halves[0])
	fit := Must(d.Solve(t.Context(), far, solver.Options{Ridge: 1}))
	values := func(rows solver.Table) []float64 {
		return Must(fit.Predict(t.Context(), rows, solver.NoInterval)).Values
	}
	Near(t, "predictions", values(asSparse(halves[1])), values(halves[1]), 1e-14)

	// Each core has a dense table first.
	both := Must(d.SumStream(t.Context(), multipass.Tables(halves[0], halves[0], asSparse(halves[1]), asSparse(halves[1]))(nil)))
	want := Must(d.SumStream(t.Context(), multipass.Tables(table, table)(nil)))
	SameFit(t, Must(d.Solve(t.Context(), both, solver.Options{})).Summary(), Must(d.Solve(t.Context(), want, solver.Options{})).Summary(), 1e-12)
}

// Groups so small are copied together before they are summed.
func TestSparseRowsOfManyInterleavedGroups(t *testing.T) {
	table, _ := mostlyZeros(2400)
	table = append(table, Numbers("id", Generate(2400, func(row int) float64 { return float64(row % 60) })...))
	d := Must(solver.NewDesign(solver.Spec{Formula: "y ~ x0 + x3 + u", GroupBy: []string{"id"}}, table))
	tables := Cut(table, Generate(23, func(i int) int { return 100 * (i + 1) })...)
	want := Must(d.SumStream(t.Context(), multipass.Tables(tables...)(nil))).Groups()
	for i := range 20 {
		tables[i] = asSparse(tables[i])
	}
	got := Must(d.SumStream(t.Context(), multipass.Tables(tables...)(nil))).Groups()
	for group := range want {
		estimates := func(parts solver.Parts) []float64 {
			return Estimates(Must(d.Solve(t.Context(), parts, solver.Options{Ridge: 1})).Summary())
		}
		Near(t, "group "+group, estimates(got[group]), estimates(want[group]), 1e-13)
	}
}

func TestBadSparseColumnsAreRefused(t *testing.T) {
	listing := func(rows []uint32, numbers ...float64) *solver.Sparse {
		return &solver.Sparse{Length: 8, Rows: rows, Numbers: numbers}
	}
	for mention, c := range map[string]struct {
		solver.Column
		kind solver.ErrorKind
	}{
		"lists row 2 after row 2":  {solver.Column{Sparse: listing([]uint32{2, 2}, 1, 1)}, solver.BadTable},
		"lists row 8 but":          {solver.Column{Sparse: listing([]uint32{8}, 1)}, solver.BadTable},
		"1 rows but has 2 numbers": {solver.Column{Sparse: listing([]uint32{1}, 1, 2)}, solver.BadTable},
		"one or the other":         {solver.Column{Sparse: listing(nil), Numbers: []float64{1}}, solver.BadTable},
		"with NaN":                 {solver.Column{Sparse: listing(nil), Missing: []uint32{1}}, solver.BadTable},
		"one length":               {solver.Column{Sparse: &solver.Sparse{Length: 9}}, solver.BadTable},
		"must be finite":           {solver.Column{Sparse: listing([]uint32{5}, math.Inf(1))}, solver.BadValue},
		"too large to square":      {solver.Column{Sparse: listing([]uint32{5}, 1e200)}, solver.BadValue},
		"too small to square":      {solver.Column{Sparse: listing([]uint32{5}, 1e-200)}, solver.BadValue},
	} {
		c.Name = "x"
		_, err := solver.Regress(t.Context(), solver.Spec{Formula: "y ~ x"}, solver.Table{Numbers("y", 1, 2, 4, 3, 5, 9, 7, 8), c.Column}, solver.Options{})
		WantError(t, err, c.kind, mention)
	}
}

func TestManySparseColumnsAreNotFilledInWhole(t *testing.T) {
	table := Generate(9, func(j int) solver.Column {
		return solver.Column{Name: fmt.Sprint("x", j), Sparse: &solver.Sparse{Length: 1 << 30}}
	})
	spec := solver.Spec{Formula: "x0 ~ ns(" + strings.Join(solver.Table(table).Names()[1:], " * ") + ", df=3)"}
	_, err := solver.Regress(t.Context(), spec, table, solver.Options{})
	WantError(t, err, solver.BadTable, "rows at a time")
}

// A column that is 0 in most of a table may have a large value in every row of one group.
func TestASparseColumnKeepsItsDigitsInAGroupThatItFills(t *testing.T) {
	const rows, filled = 1000, 100
	rng := Seeded(1)
	x := Generate(rows, func(i int) float64 { return float64(1-min(i%10, 1)) * (1e11 + rng.NormFloat64()) })
	rare := Generate(rows, func(i int) float64 { return float64(1-min(i%30, 1)) * rng.NormFloat64() })
	table := solver.Table{
		Numbers("x", x...), Numbers("rare", rare...), Numbers("y", Generate(rows, func(int) float64 { return rng.NormFloat64() })...),
		Numbers("w", slices.Repeat([]float64{3}, rows)...), Texts("g", Generate(rows, func(i int) string { return fmt.Sprint(i % 10) })...),
	}
	want, _ := ExactFit(Generate(filled, func(i int) []*big.Rat {
		return []*big.Rat{Rat(1), Rat(x[10*i]), Rat(rare[10*i]), Rat(Column(table, "y").Numbers[10*i])}
	}), slices.Repeat([]float64{3}, filled))
	d, parts := Summed(t, solver.Spec{Formula: "y ~ x + rare", Weights: "w", GroupBy: []string{"g"}}, asSparse(table))
	Near(t, "estimates", Estimates(Must(d.Solve(t.Context(), parts.Groups()["0"], solver.Options{})).Summary()), want, 1e-13)
}
