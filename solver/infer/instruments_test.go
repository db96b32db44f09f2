package infer_test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
)

func instrumentTests(t *testing.T, spec solver.Spec, table solver.Table, o solver.Options) []float64 {
	got := Fitted(t, spec, table, o).Summary().InstrumentTests
	return []float64{got.Sargan, got.SarganPValue, got.WuHausman, got.WuHausmanPValue, got.CraggDonald}
}

func TestInstrumentTestsAreFixests(t *testing.T) {
	var answers []struct {
		Formula           string
		Weighted          bool
		Sargan, WuHausman []float64
		CraggDonald       float64
	}
	if err := json.Unmarshal(Must(os.ReadFile("testdata/instruments.json")), &answers); err != nil {
		t.Fatal(err)
	}
	_, table := readMargins(t)
	for _, want := range answers {
		spec := solver.Spec{Formula: want.Formula}
		if want.Weighted {
			spec.Weights = "w"
		}
		if want.Sargan == nil {
			want.Sargan = []float64{Absent, Absent}
		}
		all := slices.Concat(want.Sargan, want.WuHausman, []float64{want.CraggDonald})
		Near(t, want.Formula, instrumentTests(t, spec, table, solver.Options{}), all, 1e-6)
		spec.PartitionBy = "firm"
		Near(t, want.Formula+", by firm", instrumentTests(t, spec, table, solver.Options{Covariance: solver.Cluster}), all, 1e-6)
	}
}

func TestInstrumentTestsCountRowsAndColumnsOnce(t *testing.T) {
	_, table := readMargins(t)
	spec, o := solver.Spec{Formula: "y ~ x | p ~ z + v"}, solver.Options{}
	var repeated []int
	for row, w := range Column(table, "w").Numbers {
		repeated = append(repeated, slices.Repeat([]int{row}, int(w))...)
	}
	counted := solver.Spec{Formula: spec.Formula, Weights: "w", FrequencyWeights: true}
	Near(t, "frequencies", instrumentTests(t, counted, table, o), instrumentTests(t, spec, Take(table, repeated), o), 1e-9)
	aliased := solver.Spec{Formula: "y ~ x + I(2 * x) | p + I(3 * p) ~ z + v + I(z + v)"}
	Near(t, "aliased columns", instrumentTests(t, aliased, table, o), instrumentTests(t, spec, table, o), 1e-9)

	s := Summary(t, "y ~ x | I(z + v) ~ z + v", table, o)
	Near(t, "an exact first stage", []float64{s.InstrumentTests.WuHausman}, []float64{Absent}, 0)
	WantNote(t, s.Notes, note.NoTest, "Wu-Hausman")
	if Summary(t, "y ~ x", table, o).InstrumentTests != nil {
		t.Error("a fit without instruments has their tests")
	}
}

func TestExactInstrumentsHaveNoStrengthToMeasure(t *testing.T) {
	s := Summary(t, "y ~ z | x ~ I(x + z)", Panel(Seeded(1), 100), solver.Options{})
	Near(t, "tests", []float64{s.InstrumentTests.CraggDonald, s.InstrumentTests.WuHausman}, []float64{Absent, Absent}, 0)
}
