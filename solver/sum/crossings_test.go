package sum_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/refusal"

	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/sum"
)

// Later tables bring new levels and move the centres, while products are held back.
// A sum of one row holds none back, and integers have exact products.
func TestAStreamOfCrossedFactorsEqualsItsRowsAddedOneByOne(t *testing.T) {
	const rows = 1600
	ends := append([]int{18, 36, 54, 72}, Generate(15, func(i int) int { return 100 * (i + 1) })...)
	rng, table := Seeded(1), randomTable(1, rows, 2, 12)
	table = append(table, Numbers("w", Generate(rows, func(int) float64 { return float64(1 + 3*rng.IntN(2)) })...),
		Texts("id", Generate(rows, func(row int) string { return fmt.Sprint(row / 250 % 2) })...))
	for row := range rows {
		for _, c := range table[:3] {
			c.Numbers[row] = float64([]int{500, 600, 3}[row*3/rows] + rng.IntN(4))
		}
		if row > rows/2 && row%50 == 0 {
			Column(table, "f").Strings[row] = fmt.Sprint("early", 3-row/400)
		}
	}
	for _, spec := range []design.Spec{
		{Formula: "y ~ x0 + f + g", Weights: "w"}, {Formula: "y ~ f*x0 + g*x0*x1"}, {Formula: "y ~ f/poly(x0, 2) + g/x1", Weights: "w"},
		{Formula: "y ~ f + g", GroupBy: []string{"id"}}, {Formula: "y ~ f*g", Limits: design.Limits{Columns: 170}},
	} {
		d := Must(design.New(spec, table))
		streamed := Must(sum.Stream(t.Context(), d, multipass.Tables(Cut(table, ends...)...)(nil)))
		added := sum.Parts{}
		for row := range rows {
			if err := added.Add(Must(sum.Table(t.Context(), d, rowsOf(table, row, row+1)))); err != nil {
				t.Fatal(err)
			}
		}
		for key, want := range added {
			columns, plain := addresses(want), make([]sum.Centre, len(d.Variables))
			if !slices.Equal(streamed[key].CentredAt(plain).Gram(columns).Data, want.CentredAt(plain).Gram(columns).Data) {
				t.Errorf("%s: the sums of part %v differ", spec.Formula, key)
			}
		}
	}
}

func TestSquaresThatVanishInOneOfManyLevelsAreRefused(t *testing.T) {
	table := randomTable(1, 200, 1, 12)
	for row, level := range Column(table, "f").Strings {
		if level == "f3" {
			table[0].Numbers[row] = math.Copysign(1e-200, table[0].Numbers[row])
		}
	}
	d := Must(design.New(design.Spec{Formula: "y ~ f:x0"}, table))
	WantError(t, sumOf(t, d, table).CheckRange(), refusal.BadValue, "too small")
}
