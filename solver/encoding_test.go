package solver_test

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"example.com/gramian/solver"
)

func encodedSum(tb testing.TB) (*solver.Design, solver.Table, []byte) {
	table := panel(seeded(1), 12)
	d := must(solver.NewDesign(solver.Spec{Formula: "y ~ z * g", PartitionBy: "firm", Time: solver.Time{Column: "day", Step: 100}}, table))
	total := must(d.Sum(tb.Context(), table))
	return d, table, must(total[solver.PartKey{Label: column(table, "firm").Strings[0]}].MarshalBinary())
}

func TestDamagedSumsAreRefused(t *testing.T) {
	d, _, encoded := encodedSum(t)
	for i := range encoded {
		flipped := slices.Clone(encoded)
		flipped[i] ^= 4
		for _, damaged := range [][]byte{flipped, encoded[:i]} {
			_, err := d.UnmarshalSum(damaged)
			wantError(t, err, solver.Damaged, "checksum")
		}
	}
	other, _ := summed(t, solver.Spec{Formula: "y ~ z"}, panel(seeded(1), 3))
	_, err := other.UnmarshalSum(encoded)
	wantError(t, err, solver.Damaged, "does not match")
}

// An imported sum can hold anything under a good checksum. No read may panic on it.
func FuzzUnmarshalSum(f *testing.F) {
	d, table, encoded := encodedSum(f)
	sound := must(d.UnmarshalSum(encoded))
	f.Add(encoded[:len(encoded)-crc32.Size])
	f.Fuzz(func(t *testing.T, body []byte) {
		sum, err := d.UnmarshalSum(binary.LittleEndian.AppendUint32(slices.Clip(body), crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli))))
		if err != nil {
			wantError(t, err, solver.Damaged, "")
			return
		}
		if again := must(d.UnmarshalSum(must(sum.MarshalBinary()))); again.Rows() != sum.Rows() || again.Skipped() != sum.Skipped() {
			t.Fatal("the counts changed in a round trip")
		}
		for _, o := range []solver.Options{
			{Anova: true, Eigenvalues: true, CovarianceMatrix: true, CrossValidate: true}, {HalfLife: 100, Covariance: solver.Cluster},
			{Ridge: 1}, {Lasso: 0.1}, {MinimumNorm: true}, {Formula: "y ~ z | firm"},
		} {
			for _, parts := range []solver.Parts{{{Label: "a"}: sum}, {{Label: "a"}: sum, {Label: "b", Step: 1}: sound}} {
				if fit, err := d.Solve(t.Context(), parts, o); err == nil {
					fit.Summary()
					_, _ = fit.Predict(t.Context(), table, solver.PredictionInterval)
				}
			}
		}
	})
}
