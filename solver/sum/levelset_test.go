package sum_test

import (
	"bytes"
	"testing"

	"example.com/gramian/solver"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

func FuzzLevelSet(f *testing.F) {
	d, _, encoded := encodedSum(f)
	total := Must(d.UnmarshalSum(encoded))
	f.Add(Must(sum.MergeLevels(total.Design(), nil, total)))
	f.Add([]byte{1, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1, 0})
	f.Fuzz(func(t *testing.T, levelSet []byte) {
		merged, err := sum.MergeLevels(total.Design(), levelSet, total)
		if refusal.Is(err, refusal.OverLimit) {
			return
		}
		if err != nil {
			WantError(t, err, solver.Damaged, "")
			return
		}
		if again := Must(sum.MergeLevels(total.Design(), merged, total)); !bytes.Equal(again, merged) {
			t.Fatalf("the same levels change %q into %q", merged, again)
		}
	})
}
