package pass_test

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/refusal"

	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/sum"
)

// The pass is of a Poisson fit with weights, an offset, a window, decay, an effect, missing values and a fold left out.
func TestTotalsAreThoseOfTheRowsWhereverTheyAre(t *testing.T) {
	const n, slope, halfLife, firstDay, lastDay = 12_000, 0.3, 6, 5, 19
	table := LossPanel(1, n)
	x, v, y := Column(table, "x").Numbers, Column(table, "v").Numbers, Column(table, "p").Numbers
	w, day, firm, g := Column(table, "w").Numbers, Column(table, "day").Numbers, Column(table, "firm").Strings, Column(table, "g").Strings
	for row := 3; row < n; row += 101 {
		x[row] = math.NaN()
	}
	spec := solver.Spec{Formula: "p ~ x + offset(v) | firm", ClusterBy: []string{"g"}, Weights: "w", Time: solver.Time{Column: "day", Step: 1}, Loss: family.Poisson{}}
	o := solver.Options{Window: lastDay - firstDay + 1, HalfLife: halfLife}

	// Levels are numbered as they come.
	var firms, folds []string
	code := func(levels *[]string, level string) int {
		if !slices.Contains(*levels, level) {
			*levels = append(*levels, level)
		}
		return slices.Index(*levels, level)
	}
	effects := estimate.Floats{0.1, -0.2, 0.3, -0.4, 0.5}
	var rows, weight, deviance, squares, scores float64
	for i := range n {
		if math.IsNaN(x[i]) || day[i] < firstDay {
			continue
		}
		mean := math.Exp(slope*x[i] + v[i] + effects[code(&firms, firm[i])])
		if code(&folds, g[i]) == 1 {
			continue
		}
		own := w[i] * math.Exp2((day[i]-lastDay)/halfLife)
		rows++
		weight += own * mean
		deviance += 2 * own * (y[i]*math.Log(y[i]/mean) - y[i] + mean)
		squares += own * mean * x[i] * x[i]
		scores += own * (y[i] - mean) * x[i]
	}

	for _, ends := range [][]int{nil, {1, 1, 4, 513, 9000}} {
		group := NewGroup(t, spec, o, Cut(table, ends...)...)
		for _, workers := range []int{1, 3} {
			for name, source := range map[string]*pass.Rows{
				"streamed": group.Streamed(workers), "held": group.Held(t, workers, 0), "cached": group.Held(t, workers, 1<<30),
			} {
				levels := group.Number(t, source, pass.By{Columns: [][]string{{"firm"}, {"g"}}})
				p := pass.Pass{
					Coding: group.Coding, Effects: levels.Columns[:1], Select: pass.Selection{Folds: levels.Columns[1], Fold: 1},
					At:   pass.Coefficients{Columns: []dd.Float{{}, dd.New(slope)}, Effects: []estimate.Floats{effects}},
					Loss: family.Newton{Smooth: family.Poisson{}},
				}
				run := func() []float64 {
					totals := Must(pass.Run[pass.Pair](t.Context(), source, p, pass.Both{pass.Gram{}, pass.Count{}}))
					products := totals[0].(*pass.Products)
					return []float64{float64(totals[1].(*pass.Counts).Rows), products.Weight.Hi, products.Deviance.Hi, products.Gram.Row(1)[1].Hi, products.Gram.Row(2)[1].Hi}
				}
				what, first := fmt.Sprint(name, " on ", workers, ", cut at ", ends), run()
				Near(t, what, first, []float64{rows, weight, deviance, squares, scores}, 1e-12)
				Near(t, what+", again", run(), first, 0)
			}
		}
	}
}

func TestAPassOverMoreOrFewerRowsThanWereSummedIsRefused(t *testing.T) {
	table := Panel(Seeded(1), 50)
	d := Must(design.New(solver.Spec{Formula: "y ~ x | firm"}, table))
	selected := Must(solver.Options{}.Steps(d).Select(d, Must(sum.Table(t.Context(), d, table))))
	system := Must(estimate.NewSystem(t.Context(), d, d.Model, selected))
	for _, other := range [][]solver.Table{{table, table}, Cut(table, 30)[:1]} {
		source := pass.Stream(multipass.Tables(other...), selected.Tally, 2)
		_, err := pass.Run[*pass.Counts](t.Context(), source, pass.Pass{Coding: system.Coding}, pass.Count{})
		WantError(t, err, refusal.RowsDiffer, "other rows")
		_, err = source.Number(t.Context(), system.Coding, pass.By{Columns: [][]string{{"firm"}}})
		WantError(t, err, refusal.RowsDiffer, "other rows")
	}
}

// drawn lists what each fold holds, by the rows' texts.
func drawn(t *testing.T, spec solver.Spec, count int, rows []string, tables ...solver.Table) [][]string {
	group := NewGroup(t, spec, solver.Options{}, tables...)
	folds := make([][]string, count)
	for row, fold := range group.Number(t, group.Streamed(2), pass.By{Folds: count}).Folds.Codes {
		folds[fold] = append(folds[fold], rows[row])
	}
	for _, fold := range folds {
		slices.Sort(fold)
	}
	return folds
}

func TestDrawnFoldsAreEvenAndDependOnlyOnWhatTheRowsHold(t *testing.T) {
	const n, count = 1003, 7
	rng := Seeded(1)
	few := func(name string, values ...float64) solver.Column {
		return Numbers(name, Generate(n, func(int) float64 { return values[rng.IntN(len(values))] })...)
	}
	// Most rows have duplicates.
	table := solver.Table{few("id", 7, -3, 1e15), few("x", 0, 1, 2.5), few("y", 1, 2), few("other", 1, 2), few("w", 1, 2)}
	order := rng.Perm(n)
	shuffled := Take(table, order)
	for i, x := range Column(shuffled, "x").Numbers {
		if x == 0 {
			Column(shuffled, "x").Numbers[i] = math.Copysign(0, -1)
		}
	}
	batches := Cut(shuffled, 10, 400)
	batches[1][0] = Texts("id", Generate(390, func(i int) string { return strconv.Itoa(int(shuffled[0].Numbers[10+i])) })...)
	batches[2][0] = solver.Column{Name: "id", Integers: Generate(n-400, func(i int) int64 { return int64(shuffled[0].Numbers[400+i]) })}
	rows := Generate(n, func(i int) string {
		return fmt.Sprint(Generate(len(table), func(j int) float64 { return table[j].Numbers[i] }))
	})

	for _, spec := range []solver.Spec{
		{Formula: "y ~ x + other | id", Weights: "w"},
		{Formula: "y ~ poly(x, 2) + factor(id) + offset(other)", ClusterBy: []string{"w"}},
		{Formula: "cbind(y, other) ~ x + w + factor(id)", Loss: family.Logistic{}},
		{Formula: "y ~ x + w | id", Time: solver.Time{Column: "other", Step: 1}},
	} {
		want := drawn(t, spec, count, rows, table)
		for _, fold := range want {
			if len(fold) != n/count && len(fold) != n/count+1 {
				t.Errorf("%s: a fold has %d of %d rows", spec.Formula, len(fold), n)
			}
		}
		got := drawn(t, spec, count, Generate(n, func(i int) string { return rows[order[i]] }), batches...)
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("%s: the same rows, sent another way, fall into other folds", spec.Formula)
		}
	}
}

func TestDrawnFoldsDoNotFollowARegressor(t *testing.T) {
	const n, count = 4000, 4
	x := Generate(n, func(i int) float64 { return float64(i) })
	group := NewGroup(t, solver.Spec{Formula: "y ~ x"}, solver.Options{}, solver.Table{Numbers("x", x...), Numbers("y", x...)})
	codes := group.Number(t, group.Streamed(1), pass.By{Folds: count}).Folds.Codes
	var pairs [count][count]float64
	for i := 1; i < n; i++ {
		pairs[codes[i-1]][codes[i]]++
	}
	for _, after := range pairs { // each count is 250, give or take 15
		Near(t, "the folds of the next row", after[:], slices.Repeat([]float64{n / count / count}, count), 0.25)
	}
}
