package solver_test

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/infer"
	. "example.com/gramian/solver/internal/solvertest"
)

// widePanel has a factor of many levels, and text for a basis.
func widePanel(seed, n int) solver.Table {
	rng, table := Seeded(seed), LossPanel(seed, n)
	x, z := Column(table, "x").Numbers, Column(table, "z").Numbers
	return append(table,
		Texts("town", Generate(n, func(int) string { return fmt.Sprint("t", rng.IntN(40)) })...),
		Texts("dna", Generate(n, func(int) string {
			return strings.Join(Generate(3+rng.IntN(3), func(int) string { return "acgt"[rng.IntN(4):][:1] }), "")
		})...),
		Numbers("both", Generate(n, func(i int) float64 { return x[i] + z[i] })...))
}

// spoil gives some rows each kind of problem.
func spoil(table solver.Table) {
	for row := 5; row < RowCount(table)-4; row += 97 {
		Column(table, "x").Numbers[row] = math.NaN()
		Column(table, "town").Strings[row+1] = "new"
		Column(table, "firm").Strings[row+2] = "new"
		Column(table, "both").Numbers[row+3]++
		Column(table, "dna").Strings[row+4] = "acgn"
	}
}

// answersAt spells all that a prediction says of a row.
func answersAt(p *solver.Prediction, row int) string {
	var answers []any
	for _, list := range [][]float64{p.Values, p.StdErrors, p.Lower, p.Upper, p.Leverages, p.Residuals, p.ZScores} {
		if list != nil {
			answers = append(answers, list[row])
		}
	}
	for _, problem := range p.Problems {
		if problem.Row == row {
			answers = append(answers, problem.Reason, problem.Message)
		}
	}
	return fmt.Sprint(answers)
}

// Many rows go down the kernel's vectors, on several cores, and a lone row does not.
func TestARowHasTheSameBitsAloneAndAmongMany(t *testing.T) {
	fitted, rows := widePanel(1, 1500), widePanel(2, 4500)
	spoil(rows)
	for _, c := range []struct {
		solver.Spec
		solver.Options
	}{
		{Spec: solver.Spec{Formula: "y ~ x + z + both"}, Options: solver.Options{Covariance: solver.HC3}},
		{Spec: solver.Spec{Formula: "y ~ g * poly(z, 3) + x:v + offset(day)", Weights: "w"}},
		{Spec: solver.Spec{Formula: "y ~ town * x + firm / poly(z, 2)"}},
		{Spec: solver.Spec{Formula: "y ~ scale(z) + ns(x, df=4) + kmers(dna, 3)"}},
		{Spec: solver.Spec{Formula: "y ~ x + z | firm", PartitionBy: "firm"}},
		{Spec: solver.Spec{Formula: "y ~ x + z | town"}},
		{Spec: solver.Spec{Formula: "y ~ town * z + x"}, Options: solver.Options{Ridge: 2, ColdStart: true}},
		{Spec: solver.Spec{Formula: "p ~ x + z + town", Loss: family.Logistic{}}},
	} {
		fit := Fitted(t, c.Spec, fitted, c.Options).Inner()
		extras := infer.Extras{Interval: solver.ConfidenceInterval, Scores: true}
		all := Must(fit.Predict(t.Context(), rows, extras))
		if len(all.Problems) == 0 || len(all.Problems) > 200 || !slices.IsSortedFunc(all.Problems, func(a, b infer.Problem) int { return a.Row - b.Row }) {
			t.Errorf("%s: the problems are %v", c.Spec.Formula, all.Problems)
		}
		for row := 0; row < RowCount(rows); row += 13 {
			alone := Must(fit.Predict(t.Context(), Take(rows, []int{row}), extras))
			if got, want := answersAt(all, row), answersAt(alone, 0); got != want {
				t.Fatalf("%s: row %d is %s, but alone %s", c.Spec.Formula, row, got, want)
			}
		}
	}
}

func TestInterleavedGroupsGetTheirOwnFitsAnswers(t *testing.T) {
	fitted, rows := widePanel(1, 1500), widePanel(2, 9000)
	spoil(rows)
	Column(rows, "town").Strings[8000] = ""
	d, parts := Summed(t, solver.Spec{Formula: "y ~ x + firm", GroupBy: []string{"town"}}, fitted)
	extras := infer.Extras{Interval: solver.PredictionInterval}
	predictor := Must(infer.NewPredictor(d.Inner(), rows, extras, solver.Options{}))
	fits := infer.Fits{}
	for group, parts := range parts.Groups() {
		fits[group] = infer.Outcome{Fit: Must(d.Solve(t.Context(), parts, solver.Options{})).Inner()}
	}
	for groups := range slices.Chunk(predictor.Groups(), 30) {
		Must(0, predictor.Answer(t.Context(), groups, fits))
	}
	all := predictor.Prediction()
	for _, row := range append(Seeded(3).Perm(9000)[:300], 6, 8000) {
		town := Column(rows, "town").Strings[row]
		fit := fits[design.GroupKey(town)].Fit
		if fit == nil {
			fit = fits["t0"].Fit
		}
		if got, want := answersAt(all, row), answersAt(Must(fit.Predict(t.Context(), Take(rows, []int{row}), extras)), 0); got != want {
			t.Fatalf("row %d is %s, but alone %s", row, got, want)
		}
	}
}

// The polynomial's terms cancel by ten digits, and it fits its rows exactly.
func TestManyPredictionsAreRoundedOnce(t *testing.T) {
	const n = 300
	curve := func(x float64) float64 {
		t := new(big.Rat).Sub(Rat(x), Rat(1e5))
		y, _ := new(big.Rat).Sub(Times(t, t, t), Times(Rat(7), t)).Float64()
		return y
	}
	x := Generate(n, func(i int) float64 { return 1e5 + float64(i-n/2) })
	fit := Fitted(t, solver.Spec{Formula: "y ~ poly(x, 3)"}, solver.Table{Numbers("x", x...), Numbers("y", Generate(n, func(i int) float64 { return curve(x[i]) })...)}, solver.Options{})
	rng := Seeded(1)
	at := Generate(n, func(int) float64 { return 1e5 + 50*rng.NormFloat64() })
	got := Must(fit.Predict(t.Context(), solver.Table{Numbers("x", at...)}, solver.NoInterval)).Values
	if want := Generate(n, func(i int) float64 { return curve(at[i]) }); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
