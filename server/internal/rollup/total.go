package rollup

import (
	"slices"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/sum"
)

const (
	// copies is how many times their size a rollup's tallies take, to be added up, encoded and handed to the database.
	copies = 6
	// batchBytes is the memory after which no more rollups are made for one transaction.
	batchBytes = 64 << 20
)

// A maker adds up rollups of one model, from the level below.
type maker struct {
	tx    *store.Tx
	model *store.Model
	def   *model.Definition
	mem   *budget.Lease
	// The memory of one rollup, and of those made before it, together fit in a lease.
	mostForOne, mostBefore int64
}

// newMaker returns one whose mem must be released.
func newMaker(memory *budget.Budget) maker {
	before := min(batchBytes, memory.Most()/4)
	return maker{mem: memory.Lease(), mostForOne: memory.Most() - before, mostBefore: before}
}

func (m *maker) full() bool { return m.mem.Used() > m.mostBefore }

// complete gives a pending rollup its sums. Appended are its parts from some step on,
// in order, which need not be read. It leaves the rollup pending, and returns
// as shortage what Lease.Take did, if other calls hold the memory.
func (m *maker) complete(r *store.Rollup, level int64, appended []part) (shortage, err error) {
	t := m.newTotal(r.Range)
	if level == 1 {
		err = t.addParts(r.Range, appended)
	} else {
		err = m.tx.Rollups(m.model, level-1, []store.Range{r.Range}, t.addRollup)
	}
	if t.shortage == nil {
		r.Plain, r.Decayed, r.Pending = encode(t.plain), encode(t.decayed), false
	}
	return t.shortage, err
}

// total is a rollup in the making. It has decayed sums for the model's default half-life.
//
// A tally that cannot be made, because it is too large, out of range or damaged, is
// nil and is stored as no bytes: that must refuse no write, and a read then goes to the parts.
type total struct {
	*maker
	plain, decayed *estimate.Tally
	counted        int64 // in mem
	shortage       error
}

func (m *maker) newTotal(steps store.Range) *total {
	t := &total{maker: m, plain: estimate.NewTally(m.def.Design, 0)}
	decay := estimate.Window{Time: m.def.Time(), HalfLife: m.def.Defaults.HalfLife}
	reached := steps.First >= decay.Oldest(steps.Last) // or else no read with this decay takes the rollup
	if decay.HalfLife > 0 && reached {
		t.decayed = estimate.NewTally(m.def.Design, decay.HalfLifeSteps())
	}
	return t
}

func (t *total) addParts(steps store.Range, appended []part) error {
	for _, p := range slices.Backward(appended) {
		t.addPart(p.step, p.sum)
		steps.Last = p.step - 1
	}
	if steps.Last < steps.First {
		return nil
	}
	return t.tx.PartsNewestFirst(t.model, []store.Range{steps}, func(p store.Part) error {
		if t.plain != nil {
			s, _ := sum.Unmarshal(t.def.Design, p.Sum)
			t.addPart(p.Step, s)
		}
		return nil
	})
}

// addPart takes nil for a sum that is damaged.
func (t *total) addPart(step int64, s *sum.Sum) {
	t.plain, t.decayed = add(t.plain, step, s), add(t.decayed, step, s)
	t.count()
}

func (t *total) addRollup(r store.Rollup) error {
	t.plain, t.decayed = t.merge(t.plain, r.Plain), t.merge(t.decayed, r.Decayed)
	t.count()
	return nil
}

// count keeps the tallies within the budget. The decayed one is the larger, and the first to go.
func (t *total) count() {
	if t.bytes() > t.mostForOne {
		t.decayed = nil
	}
	if t.bytes() > t.mostForOne {
		t.plain = nil
	}
	if grown := t.bytes() - t.counted; grown > 0 {
		t.counted += grown
		t.shortage = t.mem.Take(grown)
	}
	if t.shortage != nil {
		t.plain, t.decayed = nil, nil
	}
}

func (t *total) bytes() (bytes int64) {
	for _, tally := range [...]*estimate.Tally{t.plain, t.decayed} {
		if tally != nil {
			bytes += copies * int64(tally.Bytes())
		}
	}
	return bytes
}

// These four give nil, or no bytes, for a tally that cannot be made.

func add(t *estimate.Tally, step int64, s *sum.Sum) *estimate.Tally {
	if t == nil || s == nil || t.Add(step, s) != nil {
		return nil
	}
	return t
}

func (m *maker) merge(t *estimate.Tally, data []byte) *estimate.Tally {
	if t == nil {
		return nil
	}
	other := decode(m.def.Design, data, t.HalfLife())
	if other == nil || t.Merge(other) != nil {
		return nil
	}
	return t
}

func encode(t *estimate.Tally) []byte {
	if t == nil {
		return nil
	}
	data, _ := t.MarshalBinary()
	return data
}

func decode(d *design.Design, data []byte, halfLife float64) *estimate.Tally {
	t, err := estimate.UnmarshalTally(d, data)
	if err != nil || t.HalfLife() != halfLife {
		return nil
	}
	return t
}
