package rollup

import (
	"testing"

	"example.com/gramian/server/store"
)

func (h *history) damageParts(steps edits) {
	var damaged []store.Part
	for step := range steps {
		damaged = append(damaged, store.Part{PartKey: store.PartKey{Step: step}, Rows: 1, Sum: []byte("damaged")})
	}
	h.update(func(tx *store.Tx) error { return tx.PutParts(h.model, damaged) })
}

func TestAReadTakesOnlyThePartsAtItsEnds(t *testing.T) {
	const cachedHalfLife = 300
	h := newHistory(t)
	h.write(map[string]edits{"": stepsFrom(0, 1500)})
	window := [2]int64{100, 1400}
	h.check(cachedHalfLife, window)
	h.damageParts(stepsFrom(100+2*fanout, 1300-4*fanout))
	for _, halfLife := range []float64{0, defaultHalfLife, cachedHalfLife} {
		h.check(halfLife, window)
	}
	if _, err := h.read(cachedHalfLife+1, window); err == nil {
		t.Error("a new half-life was read without the parts")
	}
	if _, err := h.read(0, [2]int64{700, 703}); err == nil {
		t.Error("a damaged part was read")
	}
}

func TestADamagedRollupGivesWayToItsParts(t *testing.T) {
	h := newHistory(t)
	h.write(map[string]edits{"": stepsFrom(0, 600)})
	for level := int64(1); level <= 2; level++ {
		damaged := h.rollups("", level)
		for i, r := range damaged {
			r.Plain[7*i%len(r.Plain)]++
			r.Decayed[7*i%len(r.Decayed)]++
		}
		h.update(func(tx *store.Tx) error {
			must(0, tx.DeleteRollups(h.model, level, []store.Range{store.Whole("")}))
			return tx.PutRollups(h.model, level, damaged)
		})
	}
	for range 2 {
		h.check(0, allSteps)
		h.check(defaultHalfLife, allSteps)
		h.write(map[string]edits{"": {100: 50}}) // which makes a rollup of damaged ones
	}
}
