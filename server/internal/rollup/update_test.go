package rollup

import (
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/estimate"
)

// randomEdits returns new steps, late rows, a backfill or a deletion.
func randomEdits(random *rand.Rand, last int64) edits {
	anywhere := func() int64 { return random.Int64N(last+200) - 200 }
	steps := edits{}
	switch random.IntN(5) {
	case 0, 1:
		return stepsFrom(last+1+random.Int64N(2)*50, 1+random.Int64N(60))
	case 2:
		for range 20 {
			steps[anywhere()] = float64(random.IntN(4))
		}
	case 3:
		return stepsFrom(anywhere(), 100)
	case 4:
		for step := range stepsFrom(anywhere(), random.Int64N(600)) {
			steps[step] = 0
		}
	}
	return steps
}

// checkTree checks that each rollup is the total of its steps, and lies after the one before.
func (h *history) checkTree(group string) {
	h.t.Helper()
	levels := h.groups[group].Coverage.Levels
	for level := int64(1); level <= levels+1; level++ {
		rollups := h.rollups(group, level)
		if (len(rollups) > 0) != (level <= levels) {
			h.t.Fatalf("level %d of %d has %d rollups", level, levels, len(rollups))
		}
		slices.SortFunc(rollups, func(a, b store.Rollup) int { return int(a.First - b.First) })
		for i, r := range rollups {
			if i > 0 && r.First <= rollups[i-1].Last {
				h.t.Fatalf("%v overlaps %v", r.Range, rollups[i-1].Range)
			}
			h.checkTally(must(estimate.UnmarshalTally(h.def.Design, r.Plain)), r.Range)
			h.checkTally(must(estimate.UnmarshalTally(h.def.Design, r.Decayed)), r.Range)
		}
	}
}

func TestAnyWindowIsTheTotalOfItsPartsThroughWritesAndDeletions(t *testing.T) {
	for seed := range uint64(2) {
		h, random := newHistory(t), rand.New(rand.NewPCG(seed, 1))
		h.write(map[string]edits{"long": stepsFrom(0, 700), "short": stepsFrom(0, 30)})
		if levels := h.groups["long"].Coverage.Levels; levels != 2 {
			t.Fatalf("700 parts have %d levels", levels)
		}
		for round := range 30 {
			byGroup := map[string]edits{"long": randomEdits(random, h.groups["long"].LastStep), "short": randomEdits(random, h.groups["short"].LastStep)}
			if random.IntN(3) == 0 {
				h.withoutMemory(func() { h.write(byGroup) })
			} else {
				h.write(byGroup)
			}
			var ends []int64
			for _, end := range random.Perm(int(h.groups["long"].LastStep) + 250)[:4] {
				ends = append(ends, int64(end)-220)
			}
			slices.Sort(ends)
			for _, halfLife := range []float64{0, defaultHalfLife, 77} {
				h.check(halfLife, allSteps)
				h.check(halfLife, [2]int64(ends[:2]), [2]int64(ends[2:]))
			}
			if round%5 == 4 {
				h.completePending()
				h.checkTree("long")
				h.checkTree("short")
			}
		}
	}
}

func (h *history) stamps(group string) (stamps []int64) {
	for level := range h.groups[group].Coverage.Levels {
		for _, r := range h.rollups(group, level+1) {
			stamps = append(stamps, r.Stamp)
		}
	}
	return stamps
}

func TestAWriteReplacesOneRollupOfEachLevelOrInThePresentNone(t *testing.T) {
	h := newHistory(t)
	h.write(map[string]edits{"": stepsFrom(0, 1000)})
	for step, want := range map[int64]int{999: 0, 1000: 0, 500: 2} {
		before := h.stamps("")
		h.write(map[string]edits{"": {step: 3}})
		made := slices.DeleteFunc(h.stamps(""), func(stamp int64) bool { return slices.Contains(before, stamp) })
		if len(made) != want {
			t.Errorf("a write to step %d made %d rollups, want %d", step, len(made), want)
		}
	}
}

func TestDeletingEveryPartLeavesNoRollup(t *testing.T) {
	h := newHistory(t)
	steps := stepsFrom(0, 700)
	h.write(map[string]edits{"": steps})
	for step := range steps {
		steps[step] = 0
	}
	h.write(map[string]edits{"": steps})
	if levels := h.groups[""].Coverage.Levels; levels != 0 || len(h.rollups("", 1))+len(h.rollups("", 2)) > 0 {
		t.Fatalf("%d levels are left", levels)
	}
}

func TestAWriteWithoutMemoryLeavesItsRollupsPending(t *testing.T) {
	h := newHistory(t)
	h.withoutMemory(func() { h.write(map[string]edits{"": stepsFrom(0, 700)}) })
	if !h.hasPending() {
		t.Fatal("nothing is pending")
	}
	h.check(0, allSteps)
	h.completePending()
	h.checkTree("")
}

// The decayed sums are the larger, and the first to be left out.
func TestRollupsTooLargeForTheBudgetAreLeftOut(t *testing.T) {
	var seen [][2]bool
	for memory := int64(1 << 20); memory >= 64; memory /= 2 {
		h := newHistory(t)
		h.memory = budget.New(memory, 0)
		h.write(map[string]edits{"": stepsFrom(0, 30)})
		r := h.rollups("", 1)[0]
		seen = append(seen, [2]bool{len(r.Plain) > 0, len(r.Decayed) > 0})
		h.check(0, allSteps)
		h.check(defaultHalfLife, allSteps)
	}
	if want := [][2]bool{{true, true}, {true, false}, {false, false}}; !slices.Equal(slices.Compact(seen), want) {
		t.Fatalf("got %v, want %v", seen, want)
	}
}
