package sum_test

import (
	"hash/crc32"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	. "example.com/gramian/solver/internal/solvertest"
)

func encodedSum(tb testing.TB) (*solver.Design, solver.Table, []byte) {
	table := Panel(Seeded(1), 12)
	d := Must(solver.NewDesign(solver.Spec{Formula: "y ~ z * g", PartitionBy: "firm", Time: solver.Time{Column: "day", Step: 100}}, table))
	total := Must(d.Sum(tb.Context(), table))
	return d, table, Must(total[design.PartKey{Label: Column(table, "firm").Strings[0]}].MarshalBinary())
}

func TestDamagedSumsAreRefused(t *testing.T) {
	d, _, encoded := encodedSum(t)
	for i := range encoded {
		flipped := slices.Clone(encoded)
		flipped[i] ^= 4
		for _, damaged := range [][]byte{flipped, encoded[:i]} {
			_, err := d.UnmarshalSum(damaged)
			WantError(t, err, solver.Damaged, "checksum")
		}
	}
	other, _ := Summed(t, solver.Spec{Formula: "y ~ z"}, Panel(Seeded(1), 3))
	_, err := other.UnmarshalSum(encoded)
	WantError(t, err, solver.Damaged, "does not match")
}

// An imported sum can hold anything under a good checksum. No read may panic on it.
func FuzzUnmarshalSum(f *testing.F) {
	d, table, encoded := encodedSum(f)
	sound := Must(d.UnmarshalSum(encoded))
	f.Add(encoded[:len(encoded)-crc32.Size])
	f.Fuzz(func(t *testing.T, body []byte) {
		total, err := d.UnmarshalSum(sealed(body))
		if err != nil {
			WantError(t, err, solver.Damaged, "")
			return
		}
		if again := Must(d.UnmarshalSum(Must(total.MarshalBinary()))); again.Rows() != total.Rows() || again.Skipped() != total.Skipped() {
			t.Fatal("the counts changed in a round trip")
		}
		for _, o := range []solver.Options{
			{Anova: true, Eigenvalues: true, CovarianceMatrix: true, CrossValidate: true}, {HalfLife: 100, Covariance: solver.Cluster},
			{Ridge: 1}, {Lasso: 0.1}, {MinimumNorm: true}, {Formula: "y ~ z | firm"},
		} {
			for _, parts := range []solver.Parts{{{Label: "a"}: total}, {{Label: "a"}: total, {Label: "b", Step: 1}: sound}} {
				if fit, err := d.Solve(t.Context(), parts, o); err == nil {
					fit.Summary()
					_, _ = fit.Predict(t.Context(), table, solver.PredictionInterval)
				}
			}
		}
	})
}
