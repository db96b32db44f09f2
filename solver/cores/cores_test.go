package cores_test

import (
	"runtime"
	"testing"

	"example.com/gramian/solver/cores"
)

func TestSpareThreadsDoNotCompute(t *testing.T) {
	before := runtime.GOMAXPROCS(0)
	for _, spare := range []int{2, 2, 1, 0} {
		cores.SetSpare(spare)
		if count, threads := cores.Count(), runtime.GOMAXPROCS(0); count != before || threads != before+spare {
			t.Errorf("with %d cores and %d spare threads, %d of %d compute", before, spare, count, threads)
		}
	}
}
