package rollup

import (
	"maps"
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/sum"
)

const defaultHalfLife = 200

// history is a stored model with one row to a part. Each row has a frequency, so
// a total of parts can be checked against a plain sum of those.
type history struct {
	t       *testing.T
	catalog *model.Catalog
	cache   *Cache
	model   *store.Model
	def     *model.Definition
	memory  *budget.Budget // of its writes

	groups      map[string]*store.Group
	frequencies map[string]map[int64]float64 // by group and step
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newHistory(t *testing.T) *history {
	s := must(store.Open(t.Context(), filepath.Join(t.TempDir(), "models.db")))
	h := &history{
		t: t, catalog: model.NewCatalog(model.Config{Store: s}), cache: NewCache(16 << 20),
		model:  store.NewModel("m", "uid", time.Now()),
		groups: map[string]*store.Group{}, frequencies: map[string]map[int64]float64{},
	}
	h.memory = h.catalog.Memory
	t.Cleanup(func() {
		if used := h.catalog.Memory.Used(); used != 0 {
			t.Errorf("%d bytes are still counted", used)
		}
		h.cache.Close()
		h.catalog.Close()
		s.Close()
	})
	spec := &pb.ModelSpec{
		Formula: "y ~ 1", Weights: "w", WeightKind: pb.WeightKind_WEIGHT_KIND_FREQUENCY,
		Time: &pb.Time{Column: "t", Step: 1}, Options: &pb.Options{HalfLife: new(float64(defaultHalfLife))},
	}
	h.def = must(model.Define(spec, model.Sample{Table: row(0, 1)}, &h.catalog.Limits))
	h.model.Definition = must(proto.Marshal(h.def.Message()))
	h.update(func(tx *store.Tx) error { return tx.PutModel(h.model) })
	return h
}

func row(step int64, frequency float64) design.Table {
	return design.Table{
		{Name: "y", Numbers: []float64{1}}, {Name: "w", Numbers: []float64{frequency}}, {Name: "t", Numbers: []float64{float64(step)}},
	}
}

func (h *history) update(write func(*store.Tx) error) {
	must(0, h.catalog.Store.Update(h.t.Context(), []string{h.model.ID}, write))
}

// edits are new frequencies, by step. One of 0 deletes the part.
type edits map[int64]float64

func stepsFrom(first, count int64) edits {
	steps := edits{}
	for step := first; step < first+count; step++ {
		steps[step] = float64(1 + step&15)
	}
	return steps
}

// write changes the parts of some groups in one transaction, as the ledger does.
func (h *history) write(byGroup map[string]edits) {
	h.update(func(tx *store.Tx) error {
		var changes []*Changes
		for _, key := range slices.Sorted(maps.Keys(byGroup)) {
			changes = append(changes, h.writeGroup(tx, key, byGroup[key]))
		}
		_, err := Update(tx, h.model, h.def, changes, h.memory)
		return err
	})
}

func (h *history) writeGroup(tx *store.Tx, key string, steps edits) *Changes {
	if h.groups[key] == nil {
		h.groups[key] = &store.Group{Key: key, LastStep: design.NoStep}
		h.frequencies[key] = map[int64]float64{}
	}
	g, held, c := h.groups[key], h.frequencies[key], &Changes{}
	var written []store.Part
	var deleted []store.PartKey
	for _, step := range slices.Sorted(maps.Keys(steps)) {
		partKey := store.PartKey{Group: key, Step: step}
		if held[step] > 0 {
			c.Note(g, step, -1)
			delete(held, step)
			deleted = append(deleted, partKey)
		}
		if steps[step] == 0 {
			continue
		}
		s := must(sum.Table(h.t.Context(), h.def.Design, row(step, steps[step])))[design.PartKey{Step: step}]
		written = append(written, store.Part{PartKey: partKey, Rows: 1, Sum: must(s.MarshalBinary())})
		held[step] = steps[step]
		c.Note(g, step, 1)
		if step > g.LastStep {
			c.Append(step, s)
			g.LastStep = step
		}
	}
	must(0, tx.DeleteParts(h.model, deleted, func(store.Part) error { return nil }))
	must(0, tx.PutParts(h.model, written))
	return c
}

func (h *history) hasPending() bool { return len(must(h.catalog.Store.Backlog(h.t.Context()))) > 0 }

func (h *history) completePending() {
	for h.hasPending() {
		must(0, CompletePending(h.t.Context(), h.catalog, h.model.ID))
	}
}

// withoutMemory runs writes that can add up no rollup.
func (h *history) withoutMemory(write func()) {
	h.memory = budget.New(1<<20, 0)
	must(0, h.memory.Lease().Grow(h.t.Context(), h.memory.Most()))
	for h.memory.Lease().Take(64) == nil { // the share that is kept for small leases
		must(0, h.t.Context().Err())
	}
	write()
	h.memory = h.catalog.Memory
}

func (h *history) rollups(group string, level int64) (all []store.Rollup) {
	must(0, h.catalog.Store.View(h.t.Context(), func(tx *store.Tx) error {
		return tx.Rollups(h.model, level, []store.Range{store.Whole(group)}, func(r store.Rollup) error {
			r.Plain, r.Decayed = slices.Clone(r.Plain), slices.Clone(r.Decayed)
			all = append(all, r)
			return nil
		})
	}))
	return all
}

// read adds up some steps of each group. They are in order.
func (h *history) read(halfLife float64, spans ...[2]int64) (reads []*Read, err error) {
	for _, key := range slices.Sorted(maps.Keys(h.groups)) {
		r := &Read{Group: key, Coverage: h.groups[key].Coverage, Tally: estimate.NewTally(h.def.Design, halfLife)}
		for _, span := range spans {
			r.Ranges = append(r.Ranges, store.Range{Group: key, First: span[0], Last: span[1]})
		}
		reads = append(reads, r)
	}
	return reads, h.catalog.Store.View(h.t.Context(), func(tx *store.Tx) error { return h.cache.AddUp(tx, h.model, h.def, reads) })
}

var allSteps = [2]int64{math.MinInt64, math.MaxInt64}

// check compares a read with the plain totals of its parts.
func (h *history) check(halfLife float64, spans ...[2]int64) {
	h.t.Helper()
	reads, err := h.read(halfLife, spans...)
	if err != nil {
		h.t.Fatal(err)
	}
	for _, r := range reads {
		if r.Refusal != nil {
			h.t.Fatal(r.Refusal)
		}
		h.checkTally(r.Tally, r.Ranges...)
	}
}

func (h *history) checkTally(got *estimate.Tally, ranges ...store.Range) {
	h.t.Helper()
	held := h.frequencies[ranges[0].Group]
	var steps []int64
	for step := range held {
		if slices.ContainsFunc(ranges, func(r store.Range) bool { return r.First <= step && step <= r.Last }) {
			steps = append(steps, step)
		}
	}
	slices.Sort(steps)
	var want float64
	for _, step := range steps {
		decay := 1.0
		if got.HalfLife() > 0 {
			decay = math.Exp2(float64(step-steps[len(steps)-1]) / got.HalfLife())
		}
		want += decay * held[step]
	}
	if got.Rows() != int64(len(steps)) || !(math.Abs(got.Observations(1)-want) <= 1e-12*want) {
		h.t.Fatalf("%v under a half-life of %v has %d rows that weigh %v, want %d and %v",
			ranges, got.HalfLife(), got.Rows(), got.Observations(1), len(steps), want)
	}
}
